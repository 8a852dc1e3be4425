/* What the scheduler asks of a worker. A job is some runs of one case, and holds all that their
 * results depend on. So a run's fingerprint is the digest of its job, less what job.c declares
 * incidental.
 *
 * Texts are interned. An absent one is "". */
#pragma once

#include "base/codec.h"

/* The config's `measure`, complete. */
typedef struct {
    double tolerance, budget;
    int64_t samples; /* 0 for as many as the tolerance needs */
    const char *timing;
    bool guards; /* without them a memory checker is at work, so what only serves timing is left out
                  */
    bool energy;
    const char *counters; /* their names, between spaces */
} Measure;

/* What a sweep's config says of all its cases. */
typedef struct {
    Measure measure;
    int64_t seed;
    bool save_output;
    json_t *options, *incidental_options; /* the workload's, by key; a file as its id */
    json_t *baselines;                    /* their labels */
} Settings;

typedef struct {
    const char *kernel; /* a built-in one's own name, or the name of a user's */
    json_t *tuning;     /* texts, by name */
    const char *source; /* digest of its entry in the config, and of the user's files */
    const char *code;   /* digest of what it loads */
    json_t *options;    /* of one in Python: texts, by key */
    double allowed_error;
    bool baseline, built_in;

    bool reference;      /* it is there only for the others to be compared with */
    double rival_time;   /* in a search, the best so far; it may be dropped for being far slower */
    const char *object;  /* the shared object or executable */
    const char *library; /* for the kernel to load */
    const char *note;    /* for its row */
    const char *saved;   /* where its output or its files go, below the result folder */

    /* Of a whole program. */
    const char *checker;      /* the reference's executable */
    const char *build_folder; /* with all that its build made */
} JobRun;

typedef enum {
    JOB_MEASURE,
    JOB_CHECK,             /* the same, with nothing timed */
    JOB_OPEN_DEVICE,       /* and load the runs' libraries, for jobs to come; has no answer */
    JOB_DESCRIBE_DEVICES,  /* of the kind `device`; gives {"devices": [...], "problem": TEXT} */
    JOB_IDENTIFY_LIBRARY,  /* `path`; gives {"identity": DIGEST} */
    JOB_DESCRIBE_WORKLOAD, /* `plugin`; gives {"description": ...} or {"problem": TEXT} */
} JobKind;

typedef struct {
    JobKind kind;
    const char *workload; /* its name in the config */
    const char *software; /* digest of ksweep's own code, and of the workload's */
    const char *platform; /* the device's driver and toolkit */
    json_t *axes;         /* the case's values, by column */
    int64_t threads;
    Settings settings;

    const char *device;           /* "gpu:1" */
    const char *plugin, *path;    /* the files of the workload and of the input */
    const char *folder, *results; /* the config's, and the result folder */
    json_t *values;         /* what else the workload may ask for by name: its options, as texts */
    double bandwidth, peak; /* where the case has had them measured on this machine before */
    double timeout;
    JobRun *runs;
    size_t count;
} Job;

extern const Layout measure_layout, settings_layout, job_run_layout, job_layout;

/* Python is not compiled. Its object is a list of files and packages. */
static inline bool object_is_python(const char *object) {
    return g_str_has_suffix(object, ".json");
}

bool job_needs_python(const Job *job);

/* With every member absent. */
Job *job_new(JobKind kind);
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

/* Returns the new run, with every member absent. */
JobRun *job_add_run(Job *job);

/* Sets one for each of its runs. */
void job_fingerprints(const Job *job, Digest *fingerprints);

/* An option's value, whether or not it is incidental. NULL where it has none. */
json_t *settings_option(const Settings *settings, const char *key);

/* Whether the files of a whole program that has passed, or failed, stay in the result folder. */
bool settings_keep_files(const Settings *settings, bool passed);
