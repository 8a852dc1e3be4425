/* What a built-in workload adds to <ksweep/workload.h>: its kernels, and config syntax of its own.
 *
 * These functions run in the scheduler's process, where no user's code may. That is why they are
 * not in the public header. They touch no device, and read no more of a file than its header. */
#pragma once

#include "base/precision.h"
#include "build/build.h"
#include "device/device.h"
#include "workloads/input.h"

/* The axes that every workload has. Its other parameters follow them, in their order. Where a
 * function takes a case's `values`, they are in this order, with NULL where an axis does not apply.
 */
enum {
    AXIS_INPUT,
    AXIS_SIZE,
    AXIS_PRECISION,
    AXIS_DEVICE,
    AXIS_CACHE,
    AXIS_THREADS,
    AXIS_LIBRARY,
    CORE_AXES
};

/* Fails where a value makes no sense for a sweep's inputs. */
typedef bool Fits(const GPtrArray *inputs, const char *value, GError **error);

/* Returns the one spelling of a value. */
typedef char *Parse(const char *text, GError **error);

/* More about one of the workload's parameters. All of it is optional. */
typedef struct {
    const char *parameter;
    Parse *parse;
    /* Whether a case has this parameter, given its values of the earlier ones. */
    bool (*applies)(const char *const *values);
    Fits *fits;
    /* Its default is part of a case's identity too, as it is in the journals of format 1. */
    bool always_identifies;
} ParameterRules;

/* A singular key of a sweep. Its value is one of `words` or, where `file` is set, a file's path. A
 * worker gets it from ksweep_text: a file as its absolute path, and a list or a group as JSON. */
typedef struct {
    const char *key, *help;
    const char *const *words; /* the first is the default */
    bool file;
    bool (*check)(const json_t *value, GError **error); /* instead of words: any that it passes */
    Fits *fits;                                         /* optional, for each text or key in it */
    bool incidental;                                    /* changing it changes no result */
} Option;

typedef struct {
    const char *name;
    const char *device; /* the name of a DeviceKind */
    const char *file;   /* lib/ksweep/WORKLOAD/DEVICE/FILE-PRECISION.so; NULL for a whole program */
    bool vendor;
    const char *summary;
    const char *const *tunable; /* names for `tune`, or NULL */
    bool loads_library;         /* so its cases have the `libraries` axis */
    bool by_width; /* its file is built for u32 and u64 alone, and serves all types of those widths
                    */
    const char *opens; /* a library that it always loads by this name, for its fingerprint */
} BuiltIn;

#define TUNABLE(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    double bytes, flops; /* of one call */
    double device_memory, host_memory;
    double kernel_memory; /* that each kernel may add, such as the input in its own format */
    double load_seconds;
} Cost;

/* A run of a case, as the hooks below see it. */
typedef struct {
    const BuiltIn *built_in; /* NULL for a user's kernel */
    const json_t *tuning;    /* texts, by name */
    const Input *input;
    const char *const *values; /* the case's */
    const json_t *options;
} RunRequest;

typedef struct {
    /* The plural key that names inputs, and a column that repeats `input` under their own name.
     * Without a key there is one input, with no name. */
    const char *input_key, *input_help, *input_fallback, *input_column;
    bool (*find_inputs)(const json_t *value, const InputPlace *place, GPtrArray *inputs,
                        GError **error);
    void (*list_inputs)(GString *text);

    const ParameterRules *rules; /* tables end at a NULL name */
    const Option *options;
    const BuiltIn *kernels;
    double cutoff;                 /* the default, or 0 */
    const char *const *size_parts; /* for `require`: the names of the numbers of a size like 2x3 */

    /* For `ksweep list`: what this machine lacks for a kernel, or NULL. */
    const char *(*lacks)(const BuiltIn *kernel);

    Cost (*estimate)(Input *input, const char *const *values, const Precision *precision);

    /* Whether a kernel, or for NULL a user's, can run a case. If not, it is not planned. */
    bool (*suits)(const BuiltIn *kernel, const char *const *values, const json_t *options);

    /* For a built-in kernel that compiles when it prepares: adds those builds, for this machine or
     * for any. They are made ahead, and their code is part of the run's fingerprint. It must not
     * depend on the case's size. */
    void (*generate)(const RunRequest *run, bool anywhere, GPtrArray *builds);

    /* A kernel on the CPU that is the baseline on every device, unless the config names one. */
    const char *cpu_baseline;

    /* Where the workload's kernels are ways to build whole programs: see programs.h. */
    const struct Programs *programs;
} Planning;

/* A built-in workload's plug-in exports this beside ksweep_this_workload. */
extern const Planning ksweep_planning;
