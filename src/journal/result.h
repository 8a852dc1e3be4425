/* What a worker answers, and the journal keeps: the results of runs that were measured together.
 *
 * Texts are interned, so equal ones are the same pointer. An absent text is "", and an absent
 * number NaN. */
#pragma once

#include "base/metrics.h"
#include "base/random.h"
#include "base/statistics.h"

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

/* The core's own metrics of a run. report/columns.c has their labels. */
#define METRIC_COMPUTE "compute_s"
#define METRIC_TRANSFER "transfer_s"
#define METRIC_PREPARE "prepare_s"
#define METRIC_MEMORY "memory_bytes"
#define METRIC_ENERGY "joules"
#define METRIC_ERROR "error"
#define METRIC_EVALUATION "evaluation"
#define METRIC_SEARCH "search_s"

/* Where a run went wrong, as far as that is known. */
typedef struct {
    const char *step;    /* "compile", "prepare", "a timed call"... */
    const char *operand; /* with the element's index, and its two values */
    double index, got, expected;
    const char *file; /* with a line of it */
    int64_t line;
    bool of_workload; /* and so not the kernel's fault */
} Fault;

typedef struct Group Group;

/* One measurement of one run. */
typedef struct {
    const Group *group;
    const char *label; /* the kernel's name and tuning */
    Status status;
    const char *reason, *log, *note, *flags, *saved;
    Fault fault;
    bool deferred;  /* not measured: there was no room for it beside the others. Never journalled */
    bool transient; /* it ended so for a cause that need not come again, such as lack of memory */

    const char *fingerprint;    /* of all that it depended on */
    const char *build, *source; /* its kernel's name in the revisions, and its digest there */
    bool baseline;
    bool reference;     /* a baseline, measured again only to compare others with */
    double cutoff;      /* in force, where that is why it was skipped */
    int64_t winner;     /* for the best tuning, measured again: the sum of the rival_mark of all */
    const char *search; /* the identity of the one that has chosen it, or "" */
    json_t *values;     /* its tuning, in that case */

    Estimate time;
    double time_min;
    int64_t calls;
    double *samples; /* a journal drops them, but not their count, unless it is asked not to */
    size_t sample_count;
    Metrics metrics;
} Result;

/* Never 0, and small enough that a sum stays exact in JSON. */
static inline int64_t rival_mark(const char *label) {
    return (int64_t)(random_at(g_str_hash(label), 0) >> 36) + 1;
}

/* A search's results hold for as long as its space does, and the fingerprint of its first run. */
static inline const char *search_identity(const char *space, const char *fingerprint) {
    return intern(digest_format("%s %s", space, fingerprint).text);
}

/* Runs of one case that were measured together. */
struct Group {
    const char *case_id;
    int64_t time;
    const struct Session *session;
    const char *settings, *company; /* digests: of the sweep's, and of all the case's runs */
    json_t *files;                  /* digests of the files that the case reads, by id */

    const char *device, *device_name, *timing, *flags;
    Metrics facts;  /* of the case */
    json_t *labels; /* those that are texts */
    double flops, bytes, bandwidth, peak, threads, timeout, load_s;
    bool arithmetic; /* the ceiling is the peak alone */

    /* From a worker alone, which then exits. */
    const char *lost; /* why its device is; the results mean nothing */
    bool worn;        /* kernels have left too much behind in it */

    const char *notice; /* from a worker, for the user to be told once. Never journalled */

    Result *results;
    size_t count;
};

extern const Layout fault_layout, result_layout, group_layout;

/* With `count` results that are deferred. All else is absent. */
Group *group_new(size_t count);
void group_free(Group *group);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Group, group_free)

#define WORKLOAD_FAULT "the workload is at fault: "

/* Gives a result the status and reason that an error stands for. */
void result_set_error(Result *result, const GError *error);

/* Flags are words between spaces. */
const char *flags_add(const char *flags, const char *word);
bool flags_have(const char *flags, const char *word);
