/* One case of a workload, in a worker: the other side of <ksweep/workload.h>.
 *
 * It knows no device. Its caller owns the operands' memory, and passes `host`: for each operand,
 * the address of its copy in host memory, in the form that kernels see. */
#pragma once

#include "journal/result.h"
#include "workloads/matrices.h"
#include "workloads/workload.h"

typedef struct {
    const ksweep_workload *plugin;
    const Description *description;
    const Precision *precision;
    const char *device;
    uint64_t seed;
    json_t *values;       /* of its axes and options, by name */
    LoadedMatrix *matrix; /* or NULL */
} ProblemRequest;

typedef struct {
    ksweep_operand declared; /* with its strides filled in */
    int dimensions;
    size_t element_bytes;
    size_t count; /* of elements, with those before and between its own */
    size_t bytes;
} Operand;

static inline bool operand_is_written(const Operand *operand) {
    return operand->declared.role == KSWEEP_OUTPUT || operand->declared.role == KSWEEP_UPDATED;
}

static inline bool operand_has_range(const Operand *operand) {
    return operand->declared.low != 0 || operand->declared.high != 0;
}

typedef struct {
    ksweep_data kind;
    uint64_t seed;
} DataSet;

/* What a check has found. */
typedef struct {
    double error; /* the largest, as a fraction of its bound */
    Metrics metrics;
    Fault fault;
    int64_t compared, wrong; /* elements */
    bool blind;              /* outputs of zeros would have passed */
} Verdict;

typedef struct Problem {
    ksweep_case c; /* first, so that the services can find the rest */
    ProblemRequest request;
    ksweep_matrix matrix;
    char *fields;        /* the kernels' struct, without its pointers */
    GPtrArray *operands; /* in the order of their declaration */
    GArray *scalars;     /* of ksweep_argument */
    Metrics facts;
    const char *flags;

    /* While one of the workload's functions runs. */
    const char *function;
    GError *error;
    Verdict *verdict;
    GString *saved;
    uint64_t operand_seed;

    struct View *view;
    struct Expectation *expectation;
} Problem;

static inline const Operand *problem_operand(const Problem *problem, guint index) {
    return problem->operands->pdata[index];
}

/* All of these fail with ERROR_WORKLOAD where the workload contradicts itself. */

Problem *problem_new(const ProblemRequest *request, GError **error);
void problem_free(Problem *problem);

/* Writes the struct that a kernel is handed. */
void problem_bind(const Problem *problem, void *const *device, void *const *host, void *fields);

/* The same as named arguments, which end at a NULL name. */
ksweep_argument *problem_arguments(const Problem *problem, void *const *device);

/* Writes the inputs, and with `fixed_too` the fixed operands. */
bool problem_fill(Problem *problem, DataSet data, bool fixed_too, void *const *host,
                  GError **error);

/* What a kernel says of itself, that its check may depend on. */
typedef struct {
    double allowed_error;
    const char *flags;
} Claims;

/* Judges the outputs, for inputs that are as they were filled. Fails with ERROR_WRONG. */
bool problem_check(Problem *problem, DataSet data, void *const *host, Claims claims,
                   Verdict *verdict, GError **error);

bool problem_save(Problem *problem, void *const *host, GString *text, GError **error);

/* For the other files of this folder. */

/* Around a call of one of the workload's functions. The second passes on what that gave up with. */
void problem_enter(Problem *problem, const char *function);
bool problem_leave(Problem *problem, GError **error);

/* Blames the workload, unless it has failed already. */
void problem_contradict(Problem *problem, const char *format, ...) G_GNUC_PRINTF(2, 3);
