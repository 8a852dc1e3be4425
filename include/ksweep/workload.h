/* What a workload is written against, whether it is yours or built in. A workload says what a
 * problem is: its parameters, its operands, and what the right answer looks like.
 *
 *   #include "softmax.h"            // KSWEEP_PROBLEM({ ... }), which its kernels include too
 *   #include <ksweep/workload.h>
 *
 *   static void describe(ksweep_case *c, ksweep_problem *p) { ... }
 *   static void reference(ksweep_case *c, const ksweep_problem *p) { ... }
 *
 *   KSWEEP_WORKLOAD(.parameters = parameters, .describe = describe, .reference = reference);
 *
 * It is compiled once, and its functions always see ksweep_value as double, in host memory. ksweep
 * converts to and from each case's precision, and copies to and from its device. They run in a
 * worker process, where OpenMP may be used; call the services below outside parallel regions. */
#ifndef KSWEEP_WORKLOAD_H
#define KSWEEP_WORKLOAD_H

#include <ksweep/kernel.h>
#include <ksweep/matrix.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A key of the config. It takes a list, and each value goes into a column of the results. */
typedef struct ksweep_parameter {
    const char *name;
    const char *fallback; /* its value where the config gives none; NULL if the config must */
    const char *help;
    enum {
        KSWEEP_INTEGER_PARAMETER, /* from `least` to `most`, or from 1 up if both are 0 */
        KSWEEP_NUMBER_PARAMETER,
        KSWEEP_TEXT_PARAMETER /* one of `choices`, or any text if there are none */
    } kind;
    int64_t least, most;
    const char *choices; /* between spaces; giving any implies KSWEEP_TEXT_PARAMETER */
    const char *key;     /* in the config, where that differs from the column's name */

    /* Figures run along it, means are taken over it, and `cutoff` ends its ranges. If no parameter
     * says so, the first that is an integer is the size. */
    bool is_size;
} ksweep_parameter;

/* A number that the workload reports with ksweep_report. It becomes a column. */
typedef struct ksweep_metric_kind {
    const char *name;
    const char *label; /* for a figure's axis, with the unit: "Error (ulps)" */
} ksweep_metric_kind;

/* What the inputs hold. A kernel is checked on each kind that the case has, and timed on the first.
 */
typedef enum ksweep_data {
    KSWEEP_TIMED = 1,
    KSWEEP_OTHER = 2,   /* of the same kind, and new each time */
    KSWEEP_WIDE = 4,    /* both signs, large and small magnitudes, duplicates, all low bits */
    KSWEEP_EXACT = 8,   /* whole numbers, on which rounding hides nothing. Fixed operands too */
    KSWEEP_PRECISE = 16 /* needs every bit of the precision. Failing gives the flag low-precision */
} ksweep_data;

/* One combination of the sweep's values. */
typedef struct ksweep_case {
    /* Given. */
    const char *precision;       /* "f32" */
    const char *device;          /* "cpu", "gpu" or "opencl" */
    const ksweep_matrix *matrix; /* for a workload that takes matrices */
    uint64_t seed;               /* the config's */

    /* For `describe` to set. */
    double flops;       /* of one call; without them the rows have no gflops */
    double bytes;       /* that one call must move; by default, all operands once */
    double cache_bytes; /* that the operands take in a cache, where that is more than `bytes` */
    bool compute_bound; /* its ceiling is the peak, whatever bytes it moves */
    unsigned more_data; /* kinds beside the first two; KSWEEP_WIDE at first, unless it is raw */
    /* A processor learns the branches of a small input that comes again. So on a CPU the timed
     * calls may go through this many copies of the inputs, each with other values. */
    int input_copies;
    void *state; /* yours */

    /* Given to `fill`, `reference` and `check`. */
    ksweep_data data;
    uint64_t data_seed; /* the same seed must give the same values */

    /* Given to `check`. */
    double allowed_error;     /* the kernel's own `allow.tolerance`, or 0: a fraction of the largest
                                 magnitude in the output that any element may be off by */
    const char *kernel_flags; /* what it gave ksweep_flag, each word between spaces */
    /* For `check` to raise, unless it uses ksweep_expect: the largest error over its bound. */
    double error;
} ksweep_case;

typedef struct ksweep_workload {
    const char *name;       /* in the results; the file's name by default */
    const char *summary;    /* for `ksweep list` */
    const char *precisions; /* between spaces; "f32 f64" by default. Also f16, bf16 and tf32 */
    const ksweep_parameter *parameters; /* these two end at a NULL name */
    const ksweep_metric_kind *metrics;

    /* The column that figures show: "gbytes_s" by default, "gflops", "time_s", or a new name for
     * the first metric a second, with its label. */
    const char *throughput, *throughput_label;

    /* Its config has `matrices`, with `sizes` for generated ones and `orderings`. Each case has one
     * of them, reordered already. */
    bool takes_matrices;

    /* Its functions see ksweep_value operands as kernels do, in the case's own precision. It may
     * then have complex and integer precisions too, and needs `fill` and `check`. */
    bool raw;

    /* Sets the problem's numbers, declares its operands, and says how much work a call is. */
    void (*describe)(ksweep_case *c, ksweep_problem *p);

    /* Optional: changes an input's values, which are random when it is called. Inputs come in the
     * order in which they were declared. */
    void (*fill)(ksweep_case *c, const ksweep_problem *p, const char *operand, void *values);

    /* One of these two. The first computes the outputs as a plain kernel would. The second judges
     * those that a kernel made, with ksweep_expect or ksweep_wrong. */
    void (*reference)(ksweep_case *c, const ksweep_problem *p);
    void (*check)(ksweep_case *c, const ksweep_problem *p);

    /* Optional, for `save_output`: prints the outputs with ksweep_print. By default each value
     * gets a line, in a file that ends in "txt". */
    void (*save)(ksweep_case *c, const ksweep_problem *p);
    const char *saved_extension;

    /* Optional: frees c->state. */
    void (*release)(ksweep_case *c);

    size_t problem_bytes; /* KSWEEP_WORKLOAD sets it */
} ksweep_workload;

extern __attribute__((visibility("default"))) const ksweep_workload ksweep_this_workload;
#define KSWEEP_WORKLOAD(...)                                   \
    const ksweep_workload ksweep_this_workload = {__VA_ARGS__, \
                                                  .problem_bytes = sizeof(ksweep_problem)}

/* The case's value of a parameter. The text is NULL, and the numbers 0, where it has none. */
int64_t ksweep_integer(ksweep_case *c, const char *parameter);
double ksweep_number(ksweep_case *c, const char *parameter);
const char *ksweep_text(ksweep_case *c, const char *parameter);

/* An array that kernels read or write. */
typedef struct ksweep_operand {
    const char *name;
    ksweep_role role;
    ksweep_type type;
    void *field;                           /* the problem's pointer to it */
    int64_t shape[KSWEEP_MOST_DIMENSIONS]; /* by rows; it ends at a 0 after the first */

    /* The rest is optional. */
    double low, high; /* its random values are from `low` up to below `high`; -1 to 1 by default,
                         and 0 to 100 for integers */
    double tolerance; /* of an output, relative to each value and their typical size. By default it
                         follows from the precision, the work and the problem's condition */
    void *second_field; /* another pointer of the problem's to the same array */
    const void *source; /* of a fixed one: its values, which are doubles for a floating type */
    void *host_field; /* of a fixed one: another pointer of the problem's, to a copy on the host */
    int64_t strides[KSWEEP_MOST_DIMENSIONS]; /* in elements, where there are gaps; for raw only */
    int64_t offset;                          /* elements before the first; for raw only */
} ksweep_operand;

/* For `describe`. The result may be changed until that returns. */
ksweep_operand *ksweep_declare(ksweep_case *c, const ksweep_operand *operand);

/* The same, with the name and type of a field: ksweep_input(c, p->x, rows, cols). A pointer to
 * double stands for ksweep_value; for one that is double in all precisions, set its `type`.
 *
 *   input    its values change between calls
 *   fixed    its values do not, so a kernel may convert it when it prepares
 *   output   a kernel writes all of it, whatever it held
 *   updated  both input and output; it is restored before each call */
#define ksweep_input(c, field, ...) KSWEEP_DECLARE(c, KSWEEP_INPUT, field, __VA_ARGS__)
#define ksweep_fixed(c, field, ...) KSWEEP_DECLARE(c, KSWEEP_FIXED, field, __VA_ARGS__)
#define ksweep_output(c, field, ...) KSWEEP_DECLARE(c, KSWEEP_OUTPUT, field, __VA_ARGS__)
#define ksweep_updated(c, field, ...) KSWEEP_DECLARE(c, KSWEEP_UPDATED, field, __VA_ARGS__)

#define KSWEEP_DECLARE(c, role_, field_, ...)                                    \
    ksweep_declare(c, &(const ksweep_operand){.name = #field_,                   \
                                              .role = (role_),                   \
                                              .type = KSWEEP_TYPE_OF(*(field_)), \
                                              .field = (void *)&(field_),        \
                                              .shape = {__VA_ARGS__}})
/* clang-format off */
#define KSWEEP_TYPE_OF(element)                                                     \
    _Generic((element), double: KSWEEP_VALUE, float: KSWEEP_FLOAT,                  \
             int8_t: KSWEEP_INT8, uint8_t: KSWEEP_UINT8, int16_t: KSWEEP_INT16,     \
             uint16_t: KSWEEP_UINT16, int32_t: KSWEEP_INT32, uint32_t: KSWEEP_UINT32, \
             int64_t: KSWEEP_INT64, uint64_t: KSWEEP_UINT64)
/* clang-format on */

/* Declares the case's matrix as the three fixed operands of `csr`, a field of the problem. `host`
 * is NULL, or another that gets the same in host memory. */
void ksweep_declare_matrix(ksweep_case *c, ksweep_csr *csr, ksweep_csr *host);

/* Gives a name to a number of the problem's, for kernels that take their arguments by name, as
 * those in OpenCL and Python do. Parameters have theirs already. */
void ksweep_name_integer(ksweep_case *c, const char *name, int64_t value);
void ksweep_name_number(ksweep_case *c, const char *name, double value);

/* For `fill`: a number from 0 up to below 1, which depends on the seed, the operand and `index`
 * alone. Any thread may call it. */
double ksweep_random(const ksweep_case *c, int64_t index);

/* A metric's value: from `describe` for the case, and from `check` for the run. */
void ksweep_report(ksweep_case *c, const char *metric, double value);

/* For `describe`: a word for the `flags` of all of the case's rows. */
void ksweep_flag_case(ksweep_case *c, const char *word);

/* For `check`: an element is wrong unless it is within `bound` of the expected value. */
void ksweep_expect(ksweep_case *c, const char *operand, int64_t index, double got, double expected,
                   double bound);

/* For `check`: the output is wrong, for a reason of your own. `index` is -1 if no element is to
 * blame. The first reason stands. */
void ksweep_wrong(ksweep_case *c, const char *operand, int64_t index, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Ends the case for all of its kernels, once your function has returned. */
typedef enum ksweep_cause {
    KSWEEP_UNSUITED,  /* `skipped`: these values make no problem of this kind */
    KSWEEP_NO_MEMORY, /* `skipped`, until --retry */
    KSWEEP_BROKEN     /* `failed` */
} ksweep_cause;
void ksweep_give_up(ksweep_case *c, ksweep_cause cause, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For `save`. */
void ksweep_print(ksweep_case *c, const char *format, ...) __attribute__((format(printf, 2, 3)));

#ifdef __cplusplus
}
#endif

#endif
