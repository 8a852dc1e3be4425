/* A problem's operands on the device. All kernels of a case work on the same ones. */
#pragma once

#include "job/activity.h"
#include "worker/buffer.h"
#include "workloads/problem/problem.h"

/* One copy of the inputs, with the other operands. */
typedef struct {
    void **device, **host; /* by operand; the same on a CPU */
    const void *fields;    /* the struct that kernels get */
    ksweep_argument *arguments;
} Binding;

typedef struct {
    const Backend *backend;
    Activity *activity;
    Problem *problem;
    bool guards;

    GPtrArray *buffers; /* by operand */
    GPtrArray *others;  /* for further copies of the inputs, and for what updated operands held */
    Restore restore;

    Binding *bindings;
    int copies;
    bool rotating; /* calls go through the copies; otherwise each takes the first */
    int current;   /* the copy that the last call took */
    char *fields;  /* of all bindings. Read-only, so that a kernel that changes them crashes */

    DataSet loaded; /* of the kind 0 where none is */
    bool has_fixed_values, has_copies;
    bool blind;         /* a kernel that computed nothing would pass */
    GHashTable *passed; /* outputs that have, by a digest. The same again needs no second look */
} Bench;

Bench *bench_new(const Backend *backend, const ProblemRequest *request, bool guards,
                 Activity *activity, GError **error);
void bench_free(Bench *bench);

/* The bytes of the operands with this role. */
double bench_bytes(const Bench *bench, ksweep_role role);

/* Of those that a call writes. */
double bench_written_bytes(const Bench *bench);

/* `number` tells apart data of one kind. */
DataSet bench_data(const Bench *bench, ksweep_data kind, uint64_t number);

/* Ordinary data that no kernel has seen. */
DataSet bench_new_data(const Bench *bench);

/* Writes the inputs, even if they hold that data already. */
bool bench_load(Bench *bench, DataSet data, GError **error);

/* Fills the outputs with NaN, or where that can be told from an answer with zeros, and restores
 * what is updated. */
void bench_poison(Bench *bench);
void bench_poison_with_zeros(Bench *bench);

/* Checks the inputs and all guards, a kernel's own included, and repairs what that kernel spoilt.
 */
bool bench_intact(Bench *bench, const GPtrArray *own_buffers, GError **error);

/* Around the workload's functions, so that it gets the blame for a crash in them. */
Activity bench_enter_workload(const Bench *bench, const char *step);
void bench_leave_workload(const Bench *bench, const Activity *before);
