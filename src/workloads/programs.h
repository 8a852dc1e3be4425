/* For a workload whose inputs are whole programs. Each run is an executable of its own, and each
 * sample a process, which writes a report to its descriptor 3. */
#pragma once

#include "workloads/planning.h"

/* A kernel's entry in the config, which here is a way to build a program. */
typedef struct {
    const char *name;
    const BuiltIn *built_in; /* or NULL */
    bool on_gpu;
    const char *source;   /* NULL where it has none of its own */
    const json_t *words;  /* lists of arguments, by key: "flags", and the workload's kernel_keys */
    const json_t *tuning; /* by name: a run's values, or for check_kernel any */
} ProgramKernel;

typedef struct {
    const char *folder; /* the config's */
    const Input *input;
    const char *const *values;
    const json_t *options;
    const char *target;
    double timeout;
} ProgramCase;

typedef struct {
    double seconds, compute, transfer;
} ProgramSample;

/* One run's check, in a worker. */
typedef struct ProgramCheck {
    const char *program, *reference; /* the two executables */
    const char *precision;
    const json_t *options;
    double allowed_error;
    bool on_gpu;

    /* Runs either of the two, with these variables set to 1, which end at NULL. Returns the
     * descriptor of its report, for the caller to close; or -1. */
    int (*launch)(struct ProgramCheck *check, const char *executable, const char *const *variables,
                  GError **error);

    /* What the check finds. */
    ProgramSample sample; /* of the process that was checked */
    double error;         /* the largest, as a fraction of what is allowed */
    double size;          /* the workload's first metric */
    bool blind;
    const char *note;
    GString *values; /* where this is given: a table of the values that were compared */
} ProgramCheck;

typedef struct Programs {
    /* Keys of a kernel's entry that hold lists of arguments; they end at NULL. With any of the
     * first list the kernel is the user's own; the second is for built-in ones; the third for both.
     */
    const char *const *own_keys, *const *built_in_keys, *const *common_keys;

    /* On failure, *key is the entry's key that is at fault, or NULL for the whole entry. */
    bool (*check_kernel)(const ProgramKernel *kernel, const GPtrArray *inputs, const char *folder,
                         const char **key, GError **error);

    /* For a NULL kernel, the reference's. Fails with ERROR_SKIPPED where the kernel has no source
     * for this program. */
    Build *(*build)(const ProgramCase *c, const ProgramKernel *kernel, GError **error);

    /* In a worker. `check` may keep the reference's values until `forget`. */
    bool (*check)(ProgramCheck *check, GError **error);
    bool (*read_sample)(int report, ProgramSample *sample, GError **error);
    void (*forget)(void);
} Programs;
