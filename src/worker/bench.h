/* A problem's operands on the device. All kernels of a case work on the same ones. */
#pragma once

#include "worker/buffer.h"
#include "workloads/workload.h"

typedef struct {
    const Backend *backend;
    const Workload *workload;
    Problem problem;
    void *arguments;    /* read-only, so that a kernel that changes them crashes, and alone */
    GPtrArray *buffers; /* by operand */
    Buffer *fresh;      /* what the updated operand is restored from */
    Restore restore;
    bool guards; /* without them a memory checker is at work, so what only serves timing is left out
                  */
    bool turning; /* calls go through the problem's turns; otherwise each takes the first */
    int turn;
    Dataset loaded; /* DATASETS where none is */

    /* The last output that passed. The same again needs no second look. */
    struct {
        bool known;
        uint64_t sum;
        double fraction;
    } passed[DATASETS];
} Bench;

Bench *bench_new(const Backend *backend, const Workload *workload, void *input,
                 const Request *request, bool guards, GError **error);
void bench_free(Bench *bench);

void bench_load(Bench *bench, Dataset dataset);

/* Fills the outputs with NaN, and restores what is updated. */
void bench_poison(Bench *bench);

/* Copies the outputs to the host. */
void bench_fetch(Bench *bench);

bool bench_check(Bench *bench, double *fraction, GError **error);

/* Checks the inputs and all guards, a kernel's own included, and repairs what that kernel spoilt.
 */
bool bench_intact(Bench *bench, const GPtrArray *own_buffers, GError **error);

/* The bytes of the operands with this role. */
double bench_bytes(const Bench *bench, Role role);
