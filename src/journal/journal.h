/* The journal, read back. docs/results.md describes its records.
 *
 * Names and other short texts here are interned, so equal ones are the same pointer. An absent text
 * is "", and an absent number NaN. */
#pragma once

#include "base/base.h"
#include "base/random.h"
#include "base/statistics.h"

enum { JOURNAL_FORMAT = 1 };

typedef enum {
    STATUS_OK,
    STATUS_WRONG,
    STATUS_FAILED,
    STATUS_CRASHED,
    STATUS_TIMEOUT,
    STATUS_SKIPPED,
    STATUSES
} Status;
extern const char *const status_names[];

static inline bool status_is_failure(Status status) {
    return status != STATUS_OK && status != STATUS_SKIPPED;
}

/* One process's start. */
typedef struct {
    int64_t time;
    json_t *record;           /* host, version, config, devices... */
    json_t *builds;           /* the build records, by name */
    const char *log, *folder; /* its file, and the result folder that has it */
    const char *origin;       /* the same as `folder`, unless a merge copied the log there */
} Session;

typedef struct {
    const char *name, *digest;
} Dependency;

typedef struct Group Group;

/* One measurement of one run. */
typedef struct {
    const Group *group;
    const char *label; /* the kernel's name and tuning */
    Status status;
    const char *reason, *log, *note, *flags, *saved;
    const char *environment; /* a digest of the software that it ran on */
    Dependency source;       /* of a user's kernel */
    bool reference;          /* a baseline, measured again only to compare others with */
    bool baseline;
    bool transient; /* skipped for a cause that need not come again, such as lack of memory */
    double cutoff;  /* in force, where that is why it was skipped */
    int64_t winner; /* for the best tuning, measured again: the rival_mark of all that it beat,
                       summed */
    Estimate time;
    double time_min, compute_s, transfer_s, prepare_s, memory_bytes, error, joules;
    int calls, sample_count;
    float *samples; /* NULL unless the journal was asked to keep them */
} Result;

/* Never 0, and small enough that a sum stays exact in JSON. */
static inline int64_t rival_mark(const char *label) {
    return (int64_t)(random_at(g_str_hash(label), 0) >> 36) + 1;
}

/* Runs of one case that were measured together. */
struct Group {
    int64_t time;
    const Session *session;
    const char *settings, *roster; /* digests */
    const char *device, *device_name, *timing, *flags;
    json_t *facts;
    double flops, bytes, bandwidth, peak, threads, timeout;
    bool arithmetic; /* the ceiling is the peak alone */
    Dependency *files;
    size_t file_count, count;
    Result results[];
};

typedef struct {
    const char *name, *workload, *rate, *rate_label, *input_column;
    GPtrArray *axes; /* their columns */
    json_t *facts;   /* pairs of a column and its label */
} PlannedSweep;

typedef struct {
    const char *kernel, *tuning, *label;
    json_t *values; /* by parameter */
    bool baseline;
} PlannedRun;

typedef struct {
    const PlannedSweep *sweep;
    const char *settings;
    size_t count;
    PlannedRun runs[];
} PlannedRoster;

typedef struct {
    const char *id, *file;
    const char *after;   /* the case before it in an open-ended range */
    const char *against; /* the case that has its baseline, where that is on another device */
    const PlannedRoster *roster;
    int shard;            /* 0 where the plan was not split */
    const char *values[]; /* by axis */
} PlannedCase;

/* The newest content that a file or a user's kernel was seen to have, in one origin. */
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

    GPtrArray *sweeps, *rosters, *all_cases; /* what `cases` point to */
    GHashTable *planned, *shared_facts, *bookmarks;
} Journal;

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

/* The device models on which a case has been measured. */
GPtrArray *journal_models(const Journal *journal, const char *case_id);

/* The results that stand for a case's runs on one device model, by label: the newest that were
 * measured with these settings and with the newest revision of everything they depend on. */
GHashTable *journal_current(const Journal *journal, const char *case_id, const char *settings,
                            const char *model);
