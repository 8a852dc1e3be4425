/* The journal, read back. docs/results.md describes its records.
 *
 * Names and other short texts here are interned, so equal ones are the same pointer. An absent text
 * is "", and an absent number NaN. */
#pragma once

#include "journal/result.h"

enum { JOURNAL_FORMAT = 2 };

/* One process's start. */
typedef struct Session {
    int64_t time, format;
    json_t *record;           /* host, version, config, devices... */
    json_t *builds;           /* the build records, by name */
    const char *log, *folder; /* its file, and the result folder that has it */
    const char *origin;       /* the same as `folder`, unless a merge copied the log there */
} Session;

typedef struct {
    const char *name, *workload, *rate, *rate_label;
    const char *input_column, *size_column; /* that repeat `input` and `size`, or "" */
    const char *size_measure;               /* the column that says how large an input is */
    GPtrArray *axes;                        /* their columns */
    json_t *defaults;                       /* of the workload's own axes, by column */
    json_t *facts;                          /* pairs of a metric's column and its label */
} PlannedSweep;

typedef struct {
    const char *kernel, *tuning, *label;
    json_t *values; /* by parameter */
    bool baseline, is_users;
    const char *search; /* the digest of its space, where a search starts from it; or "" */
    int64_t search_mark;
} PlannedRun;

typedef struct {
    const PlannedSweep *sweep;
    const char *settings;
    size_t count;
    PlannedRun runs[];
} PlannedList;

typedef struct {
    const char *id, *file;
    const char *after;   /* the case before it in an open-ended range */
    const char *against; /* the case that has its baseline, where that is on another device */
    const PlannedList *list;
    int shard;            /* 0 where the plan was not split */
    const char *values[]; /* by axis */
} PlannedCase;

/* The newest digest that a file, a kernel's source or a run was seen to have, in one origin. */
typedef struct {
    int64_t time;
    const char *digest, *stamp, *origin;
} Revision;

typedef struct {
    bool keep_samples;
    GPtrArray *sessions; /* oldest first */
    GPtrArray *cases;    /* of the newest plan of each origin */
    GHashTable *groups;  /* case id -> its groups, oldest first */
    GHashTable
        *revisions; /* origin, or NULL for any -> a file's id or a build's name -> Revision */
    int64_t newest; /* time of any record */

    GPtrArray *sweeps, *lists, *all_cases; /* what `cases` point to */
    GHashTable *planned, *bookmarks;
} Journal;

/* There must be one. */
static inline const Session *journal_newest_session(const Journal *journal) {
    return journal->sessions->pdata[journal->sessions->len - 1];
}

Journal *journal_new(bool keep_samples);
void journal_free(Journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Journal, journal_free)

/* Reads the logs of some result folders, and the newest plan of each. A torn or damaged record is
 * passed over, which leaves its runs to be measured again. */
Journal *journal_open(const char *const *folders, bool keep_samples, GError **error);

/* The two halves of that. The first takes a folder that may be new, and reads only what has been
 * added since it was last called. */
bool journal_read_logs(Journal *journal, const char *folder, GError **error);
bool journal_read_plans(Journal *journal, GError **error);

char *journal_plan_path(const char *folder, const char *digest);

/* An empty file, which says that other folders were merged into the session's own after it. */
char *journal_merge_mark_path(const Session *session);

/* The end of a copied log's name, which says where it came from; NULL for any other log. */
const char *journal_origin_mark(const char *log);

/* The two parsers, for text that is already in memory. `name` is for messages. */
typedef struct {
    size_t offset, line; /* of the first record that is still to read */
    Session *session;
} Bookmark;
bool journal_parse_log(Journal *journal, const char *text, size_t length, Bookmark *bookmark,
                       const char *folder, const char *name, GError **error);
bool journal_parse_plan(Journal *journal, const char *text, size_t length, const char *name,
                        GError **error);

/* The newest revision in an origin or, for NULL, in any. NULL if there is none. */
const Revision *journal_revision(const Journal *journal, const char *name, const char *origin);
void journal_revise(Journal *journal, const char *name, Revision revision);

/* The name that a run's fingerprint has among the revisions. */
char *journal_run_name(const char *case_id, const char *model, const char *label);

/* The device models on which a case has been measured. */
GPtrArray *journal_models(const Journal *journal, const char *case_id);

/* The results that stand for a case's runs on one device model, by label: the newest that were
 * measured with these settings and with the newest revision of everything they depend on. */
GHashTable *journal_current(const Journal *journal, const char *case_id, const char *settings,
                            const char *model);
