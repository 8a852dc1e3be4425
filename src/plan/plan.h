/* A config, checked and expanded into cases and runs. It depends on no device, so any machine makes
 * the same plan. All texts in it are interned, unless they are `char *`. */
#pragma once

#include "base/digest.h"
#include "workloads/workload.h"

#define MOST_RUNS 10000000

/* The workload's axis with this index. Past the last, its column is NULL. */
Axis sweep_axis(const Workload *workload, size_t index);

enum { MOST_PARAMETERS = 32 };

/* An axis or a tuning parameter, with its values. */
typedef struct {
    const char *key, *column;
    GPtrArray *values;
} Dimension;

typedef struct {
    const char *name;
    const DeviceKind *device;
    const BuiltIn *built_in; /* or else: */
    const char *source;      /* relative to the config's folder */
    const char *compiler;    /* NULL for the usual one */
    GPtrArray *flags, *libraries;
    GPtrArray *depends;           /* files that a whole program's build reads without naming them */
    GPtrArray *translate, *build; /* of a whole program; for a built-in kernel, more arguments */
    Dimension tune[MOST_PARAMETERS];
    size_t parameters;
    GPtrArray *variants;
    bool suited; /* to any case of its sweep */
} Kernel;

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

typedef struct {
    const char *name, *folder; /* of the config */
    const Workload *workload;
    Dimension axes[MOST_AXES];
    size_t axis_count;
    GPtrArray *inputs; /* in step with the input axis, which holds their ids */
    GPtrArray *kernels, *baselines;
    uint64_t seed;
    json_t *options; /* as in a Request */
    json_t *files;   /* that the options name: their paths by id */
    json_t *measure; /* the `measure` group, complete */
    double timeout;
    double cutoff;   /* infinite for none */
    guint open_from; /* the first of the sizes that an open-ended range gave; past the last if none
                        did */
    bool save_output;
    bool finds_devices;    /* the config names none */
    bool all_kernels;      /* nor any of those */
    bool cpu_for_baseline; /* the CPU is among the devices only for that */
} Sweep;

/* The runs of a case. Many cases share one. */
typedef struct {
    const Sweep *sweep;
    GPtrArray *variants;
    bool *baseline;  /* by variant: whether it is a candidate */
    Digest settings; /* changes where the cases must be measured again */
    size_t index;
} Roster;

typedef struct Case {
    const Roster *roster;
    Input *input;
    const DeviceKind *device;
    const char *values[MOST_AXES]; /* NULL where an axis does not apply */
    Digest id;
    /* With a cutoff, the first of the cases that differ from this one only in size; else NULL. */
    const struct Case *series;
    const struct Case *after;   /* in an open-ended range, the size before it, or NULL */
    const struct Case *against; /* the case on the CPU that has its baseline, or NULL */
    bool open_ended;
    int shard; /* 0 until the plan is split */
} Case;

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
    char *name;   /* of the config file, without its ending */
    char *folder; /* of the config file, absolute */
    json_t *config_files, *figures;
    GPtrArray *sweeps, *rosters, *cases;
    size_t runs;
    Slurm slurm;
} Plan;

/* What decides the devices of a sweep that names none, or "all". */
typedef struct {
    bool (*has)(const DeviceKind *kind);
    bool job_has_gpus; /* those that the `slurm` group asks for count too */
} PlanSite;

Plan *plan_load(const char *path, PlanSite site, GError **error);

/* Completes the `slurm` group with the GPUs and CPUs that the sweeps need, or fails if it has too
 * few. */
bool plan_fit_job(Plan *plan, GError **error);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/* A config's `figures` alone. Each has its place in the config under the key "@". */
json_t *plan_load_figures(const char *path, GError **error);

static inline const Precision *case_precision(const Case *c) {
    return precision_find(c->values[AXIS_PRECISION], NULL);
}
