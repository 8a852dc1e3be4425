/* A config, checked and expanded into cases and runs. It depends on no device, so any machine makes
 * the same plan. All texts in it are interned, unless they are `char *`. */
#pragma once

#include "job/job.h"
#include "workloads/programs.h"
#include "workloads/workload.h"

#define MOST_RUNS 10000000
enum { MOST_SHARDS = 100000, MOST_TUNED = 32, MOST_SEARCHED = 10000 };

/* A search ends after so many with no success. */
enum { MOST_FAILED_TUNINGS = 100 };

/* An axis or a tuning parameter, with its values. */
typedef struct {
    const char *key, *column;
    GPtrArray *values;
    double *numbers; /* of a parameter: its values, or NaN for those that are no numbers */
} Dimension;

typedef struct {
    const char *name;
    const DeviceKind *device;
    Digest entry;            /* of what the config says of it, but for its name and tuning */
    double allowed_error;    /* `allow.tolerance`, or 0 */
    const BuiltIn *built_in; /* or else: */
    GPtrArray *sources;      /* relative to the config's folder */
    const char *compiler;    /* NULL for the usual one */
    GPtrArray *flags, *libraries;
    json_t *words; /* in place of those, by key: lists of arguments for a whole program, and texts
                      for Python */
    Dimension *tune;
    size_t parameters;
    const char *require;   /* as the config has it */
    GPtrArray *conditions; /* from that */
    bool depends_on_case;  /* they do */
    bool searched;         /* only one variant a case is planned, and the scheduler adds others */
    GPtrArray *variants;
    bool suited; /* to any case of its sweep */
} Kernel;

bool kernel_is_python(const Kernel *kernel);

static inline ProgramKernel kernel_as_program(const Kernel *kernel, const json_t *tuning) {
    const char *source = kernel->sources->len ? kernel->sources->pdata[0] : NULL;
    return (ProgramKernel){kernel->name, kernel->built_in, kernel->device == GPU,
                           source,       kernel->words,    tuning};
}

/* A kernel with one choice of its tuning values. */
typedef struct {
    const Kernel *kernel;
    const char *tuning; /* "BLOCK=128 ITEMS=4" */
    const char *label;  /* the name and the tuning */
    int choice[];       /* of a value, by parameter */
} Variant;

static inline const char *variant_value(const Variant *variant, size_t parameter) {
    return variant->kernel->tune[parameter].values->pdata[variant->choice[parameter]];
}

/* Its values, by name. */
json_t *variant_tuning(const Variant *variant);

/* For each kernel and case. */
typedef struct {
    int64_t tunings; /* 0 where there is no search */
    double seconds;  /* may be infinite */
    int64_t seed;
} SearchLimits;

typedef struct {
    const char *name, *folder; /* of the config */
    const Workload *workload;
    Dimension *axes; /* in step with the workload's */
    size_t axis_count;
    GPtrArray *inputs; /* in step with the input axis, which holds their ids */
    GPtrArray *kernels, *baselines;
    Settings settings; /* but for its baselines, which each list of runs has for itself */
    json_t *options;   /* those of the settings, incidental or not */
    json_t *files;     /* that the options name: their paths by id */
    struct Rules *rules;
    SearchLimits search;
    double timeout;
    double cutoff;   /* infinite for none */
    guint open_from; /* the first of the sizes that an open-ended range gave; past the last if none
                        did */
    bool finds_devices;    /* the config names none */
    bool all_kernels;      /* nor any of those */
    bool cpu_for_baseline; /* the CPU is among the devices only for that */
} Sweep;

bool sweep_uses(const Sweep *sweep, const DeviceKind *kind);

/* Of a kernel's space and the seed. Two searches that agree in this can be one. */
Digest search_space_digest(const Sweep *sweep, const Kernel *kernel);

/* Of that and the limits. It counts among the rivals of the search's winner. */
int64_t search_mark(const Sweep *sweep, const Kernel *kernel);

/* The runs of a case. Many cases share one. */
typedef struct {
    const Sweep *sweep;
    GPtrArray *variants;
    bool *baseline;    /* by variant: whether it is a candidate */
    json_t *baselines; /* the labels of those */
    Digest settings;   /* of the sweep's, with these baselines */
    size_t index;
} RunList;

typedef struct Case {
    const RunList *list;
    Input *input;
    const DeviceKind *device;
    Digest id;
    /* With a cutoff, the first of the cases that differ from this one only in size; else NULL. */
    const struct Case *series;
    const struct Case *after;   /* in an open-ended range, the size before it, or NULL */
    const struct Case *against; /* the case on the CPU that has its baseline, or NULL */
    bool open_ended;
    int shard;            /* 0 until the plan is split */
    const char *values[]; /* by axis; NULL where one does not apply */
} Case;

/* One more for sbatch. */
typedef struct {
    const char *name, *value; /* "--qos" and "long", or NULL */
    bool joined;              /* they were written as one word */
} SlurmOption;

/* The `slurm` group. What it leaves out is NULL or 0. */
typedef struct {
    bool given;
    const char *partition, *account, *time, *gpus, *memory;
    double seconds; /* `time` */
    int64_t cpus, shards, concurrent;
    GPtrArray *setup, *options;
} Slurm;

bool slurm_has_gpus(const Slurm *slurm);

typedef struct {
    char *name;           /* of the config file, without its ending */
    char *folder;         /* of the config file, absolute */
    json_t *config_files; /* their texts by name, without comments or the `slurm` group */
    json_t *view;         /* its `figures` and `tables` */
    GPtrArray *workloads; /* the user's own */
    GPtrArray *sweeps, *lists, *cases;
    size_t runs;
    Slurm slurm;
} Plan;

/* Builds a user's workload, and has a worker describe it. */
typedef Workload *WorkloadLoader(const char *folder, const char *source, GError **error);

/* What the planner needs done elsewhere. */
typedef struct {
    /* These decide the devices of a sweep that names none, or "all". */
    bool (*has)(const DeviceKind *kind);
    bool job_has_gpus; /* those that the `slurm` group asks for count too */
    WorkloadLoader *load_workload;
} PlanSite;

Plan *plan_load(const char *path, PlanSite site, GError **error);

/* Completes the `slurm` group with the GPUs and CPUs that the sweeps need, or fails if it has too
 * few. */
bool plan_fit_job(Plan *plan, GError **error);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/* A config's `figures`, `tables` and `baselines` alone. A figure or table has its place in the
 * config under the key "@". A workload is loaded only where a baseline's sweep is named after it.
 */
json_t *plan_load_view(const char *path, WorkloadLoader *load_workload, GError **error);

/* Whether its workload is in Python, or any kernel of its sweep for its device. */
bool case_needs_python(const Case *c);

/* "bcsstk16 (f64, gpu)" */
char *case_describe(const Case *c);

static inline const Precision *case_precision(const Case *c) {
    return precision_find(c->values[AXIS_PRECISION], NULL);
}
