/* All that the core knows about a workload. */
#pragma once

#include "device/device.h"

/* A plural key of a sweep. Each of its values goes into a column of results.csv. */
typedef struct {
    const char *key, *column, *help;
    const char *fallback; /* the value where the config gives none */
    /* Returns the one spelling of a value. */
    char *(*parse)(const char *text, GError **error);
} Axis;

/* A singular key of a sweep. Its value is one of `words` or, where `file` is set, a file's path. */
typedef struct {
    const char *key, *help;
    const char *const *words; /* the first is the default */
    bool file;
} Option;

typedef struct {
    const char *name;
    const char *device; /* the name of a DeviceKind */
    const char *file;   /* lib/ksweep/WORKLOAD/DEVICE/FILE-PRECISION.so */
    bool vendor;
    const char *summary;
    const char *const *tunable; /* names for `tune`, or NULL */
} BuiltIn;

/* One value of a sweep's `input` axis. */
typedef struct {
    char *id;       /* says which it is, on any machine */
    char *label;    /* short, for people; where two are the same, the planner uses their ids */
    char *path;     /* of its file, if it has one; otherwise it is crossed with `sizes` */
    char *url;      /* to download the file from, if it is not there */
    char *digest;   /* that the file must have, if any */
    double hint[3]; /* the workload's own, for `estimate` */
} Input;

void input_free(Input *input);

/* Where a config's inputs are looked for. */
typedef struct {
    const char *folder;         /* of the config file */
    const char *collection_url; /* NULL for the usual one */
} InputPlace;

typedef struct {
    double bytes; /* moved by one call */
    double device_memory, host_memory;
    double load_seconds;
} Cost;

/* What a worker is asked to set up. */
typedef struct {
    const char *id, *path; /* of the input; `path` is "" where it has no file */
    int64_t size;          /* 0 where it has none */
    uint64_t seed;
    const Precision *precision;
    const json_t *axes;    /* by column */
    const json_t *options; /* by key: a word, or an absolute path */
} Request;

/* Kernels are prepared on DATA_OTHER and timed on DATA_TIMED, which have the same fixed operands.
 * DATA_EXACT has small integers everywhere, so that any right kernel gives the exact answer. */
typedef enum { DATA_TIMED, DATA_OTHER, DATA_EXACT, DATASETS } Dataset;

typedef enum {
    OPERAND_FIXED, /* a kernel may convert it when it prepares, from its host copy */
    OPERAND_INPUT,
    OPERAND_OUTPUT,
} Role;

typedef struct {
    const char *name;
    Role role;
    size_t bytes;        /* a multiple of 4 */
    void *device, *host; /* set by the core; the same on the CPU */
} Operand;

enum { MOST_OPERANDS = 8 };

typedef struct {
    Operand operands[MOST_OPERANDS]; /* end at a NULL name */
    double flops, bytes;             /* nominal, for one call */
    bool needs_exact;                /* the error bound alone would miss a lost term */
    bool denormals;
    void *state;
} Problem;

typedef struct {
    const char *name, *summary;
    const char *input_key, *input_help; /* the plural key that names inputs */
    const Axis *axes;                   /* beside the core's; may be NULL */
    const Option *options;              /* tables end at a NULL name */
    const BuiltIn *kernels;

    /* For the report: columns of numbers that describe an input, with how figures label them. The
     * first says how large it is. `rate` is the column that counts as throughput. */
    const char *const (*facts)[2];
    const char *rate;

    /* Planning, which touches no device and reads no more than headers. */
    bool (*find_inputs)(const json_t *value, const InputPlace *place, GPtrArray *inputs,
                        GError **error);
    void (*list_inputs)(GString *text);
    int64_t largest_size;
    Cost (*estimate)(Input *input, int64_t size, const Precision *precision);

    /* In a worker. An input is loaded once for all of its problems, and puts its facts in `facts`.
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

extern const Workload *const workloads[]; /* ends at NULL */

const Workload *workload_find(const char *name, GError **error);
