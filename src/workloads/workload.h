/* All that the core knows about a workload. */
#pragma once

#include "device/device.h"

#include <math.h>

/* The axes that every workload has. Its own follow them. Where a function takes a case's `values`,
 * they are in this order, with NULL where an axis does not apply. */
enum {
    AXIS_INPUT,
    AXIS_SIZE,
    AXIS_PRECISION,
    AXIS_DEVICE,
    AXIS_CACHE,
    AXIS_THREADS,
    AXIS_LIBRARY,
    CORE_AXES,
    MOST_AXES = 12
};

/* Fails where a value makes no sense for a sweep's inputs. */
typedef bool Fits(const GPtrArray *inputs, const char *value, GError **error);

/* A plural key of a sweep. Each of its values goes into a column of results.csv. */
typedef struct {
    const char *key, *column, *help;
    const char *fallback; /* the value where the config gives none */
    /* Returns the one spelling of a value. */
    char *(*parse)(const char *text, GError **error);
    /* Optional: whether a case has this axis, given its values of the earlier ones. */
    bool (*applies)(const char *const *values);
    Fits *fits; /* optional */
    /* It came after a release. So at its fallback it is left out of a case's identity, and older
     * results still match. */
    bool added_later;
} Axis;

/* A singular key of a sweep. Its value is one of `words` or, where `file` is set, a file's path. */
typedef struct {
    const char *key, *help;
    const char *const *words; /* the first is the default */
    bool file;
    bool (*check)(const json_t *value,
                  GError **error); /* instead of words: any value that it passes */
    Fits *fits;                    /* optional, for each text or key of its value */
    bool incidental;               /* changing it is no reason to measure again */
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
} BuiltIn;

#define TUNABLE(...) ((const char *const[]){__VA_ARGS__, NULL})

/* One value of a sweep's `input` axis. */
typedef struct {
    char *id;        /* says which it is, on any machine */
    char *label;     /* short, for people; where two are the same, the planner uses their ids */
    char *path;      /* of its file, if it has one; otherwise it is crossed with `sizes` */
    char *url;       /* to download the file from, if it is not there */
    char *digest;    /* that the file must have, if any */
    double hint[3];  /* the workload's own, for `estimate` */
    json_t *details; /* the workload's own, or NULL */
} Input;

/* Takes the two texts. */
Input *input_add(GPtrArray *inputs, char *id, char *label);
void input_free(Input *input);

/* Where a config's inputs are looked for. */
typedef struct {
    const char *folder;         /* of the config file */
    const char *collection_url; /* NULL for the usual one */
    const json_t *options;      /* as in a Request */
} InputPlace;

typedef struct {
    double bytes, flops; /* of one call */
    double device_memory, host_memory;
    double kernel_memory; /* that each kernel may add, such as the input in its own format */
    double load_seconds;
} Cost;

/* What a worker is asked to set up. */
typedef struct {
    const char *id, *path; /* of the input; `path` is "" where it has no file */
    int64_t size;          /* 0 where it has none */
    uint64_t seed;
    const Precision *precision;
    const json_t *axes;    /* by column */
    const json_t *options; /* by key: a word, an absolute path, or a checked value */
} Request;

/* The value of an axis of whole numbers; 0 where it does not apply. */
static inline int64_t request_count(const Request *request, const char *column) {
    return g_ascii_strtoll(member_text(request->axes, column), NULL, 10);
}

/* Kernels are prepared on DATA_OTHER and timed on DATA_TIMED, which have the same fixed operands.
 * DATA_EXACT has small integers everywhere, so that any right kernel gives the exact answer. */
typedef enum { DATA_TIMED, DATA_OTHER, DATA_EXACT, DATASETS } Dataset;

typedef enum {
    OPERAND_FIXED, /* a kernel may convert it when it prepares, from its host copy */
    OPERAND_INPUT,
    OPERAND_OUTPUT,
    OPERAND_UPDATED, /* both; at most one is. It is restored before each call */
} Role;

typedef struct {
    const char *name;
    Role role;
    size_t bytes;        /* a multiple of 4 */
    void *device, *host; /* set by the core; the same on the CPU */
} Operand;

enum { MOST_OPERANDS = 24, TURN_BYTES = 128 };

typedef struct {
    Operand operands[MOST_OPERANDS]; /* end at a NULL name */
    double flops, bytes;             /* nominal, for one call */
    double footprint;                /* the bytes of cache that it takes, where that is more */
    /* A processor learns the branches of a small input that comes again. So timed calls may go
     * through several: `arguments` then writes this many structs, TURN_BYTES apart. */
    int turns;
    bool needs_exact; /* the error bound alone would miss a lost term */
    bool arithmetic;  /* its ceiling is the peak, whatever bytes it moves */
    bool denormals;
    const char *flag; /* set by the core for `check`: what the kernel gave ksweep_flag, or NULL */
    void *state;
} Problem;

typedef struct {
    const char *name, *summary;
    /* The plural key that names inputs, and a column that repeats `input` under their own name.
     * Without a key there is one input, with no name. */
    const char *input_key, *input_help, *input_fallback, *input_column;
    const char *precisions; /* their names, each between spaces */
    const char *size_help, *size_fallback;
    char *(*parse_size)(const char *text, GError **error); /* NULL for whole numbers */
    double cutoff;                                         /* the default, or 0 */
    const Axis *axes;                                      /* beside the core's; may be NULL */
    const Option *options;                                 /* tables end at a NULL name */
    const BuiltIn *kernels;
    /* Optional, for `ksweep list`: what this machine lacks for a kernel, or NULL. */
    const char *(*lacks)(const BuiltIn *kernel);

    /* For the report: columns of numbers that describe an input, with how figures label them. The
     * first says how large it is. `rate` is the column that counts as throughput. With a
     * `rate_label` it is the workload's own: the first fact, a second. */
    const char *const (*facts)[2];
    const char *rate, *rate_label;

    /* Planning, which touches no device and reads no more than headers. */
    bool (*find_inputs)(const json_t *value, const InputPlace *place, GPtrArray *inputs,
                        GError **error);
    void (*list_inputs)(GString *text);
    int64_t largest_size;
    Cost (*estimate)(Input *input, const char *const *values, const Precision *precision);
    /* Optional: whether a kernel, or for NULL a user's, can run a case. If not, it is not planned.
     */
    bool (*suits)(const BuiltIn *kernel, const char *const *values, const json_t *options);

    /* Optional, for a kernel that compiles when it prepares: adds the commands that do so ahead,
     * for this machine or for any. */
    void (*precompile)(const BuiltIn *kernel, const json_t *tuning, const char *const *values,
                       const json_t *options, bool anywhere, GPtrArray *commands);

    /* Its inputs are programs, which are built for each run and time themselves. They have no size
     * or cache state, the first kernel is the baseline on every device, and the rest of this table
     * is not used. */
    bool whole_programs;

    /* In a worker. An input is loaded once for all of its problems, and puts its facts in `facts`.
     * `unload` is optional where `load` returns what g_free frees.
     */
    void *(*load)(const Request *request, json_t *facts, GError **error);
    void (*unload)(void *input);
    bool (*pose)(void *input, const Request *request, Problem *problem, GError **error);
    void (*discard)(Problem *problem); /* also after `pose` has failed */

    /* Writes an operand's host copy. */
    void (*fill)(Problem *problem, Dataset dataset, int operand);
    /* Writes the struct that a kernel is handed, in a page of room. */
    void (*arguments)(const Problem *problem, void *arguments);
    /* Judges the outputs' host copies. Sets the largest error as a fraction of its bound, and fails
     * with ERROR_WRONG. It trusts no operand, since a kernel may have changed any. */
    bool (*check)(Problem *problem, Dataset dataset, double *fraction, GError **error);
    /* Appends the outputs' host copies, as the text of a file that ends in `saved_extension`. */
    void (*save)(const Problem *problem, GString *text);
    const char *saved_extension;
} Workload;

/* An error as a fraction of its bound, which may be 0. NaN is infinitely wrong. */
static inline double error_fraction(double difference, double bound) {
    return difference == 0 ? 0 : isnan(difference) ? INFINITY : fabs(difference) / bound;
}

extern const Workload *const workloads[]; /* ends at NULL */

const Workload *workload_find(const char *name, GError **error);
