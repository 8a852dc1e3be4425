/* Making and destroying a plan, for any operation. */
#include "ops/memory.h"
#include "ops/planning.h"

#include <omp.h>
#include <stdlib.h>

enum { MOST_THREADS = 4096 };

const Datatype *datatype_of(ksweep_datatype type) {
    static const Datatype datatypes[DATATYPES] = {
        {"f32", 4, 1},  {"f64", 8, 1}, {"c32", 8, 2}, {"c64", 16, 2}, {"f16", 2, 1},
        {"bf16", 2, 1}, {"u32", 4, 1}, {"u64", 8, 1}, {"i32", 4, 1},  {"i64", 8, 1}};
    return (unsigned)type < DATATYPES ? &datatypes[type] : NULL;
}

const char *operation_name(Operation operation) {
    static const char *const names[OPERATIONS] = {"spmv", "spmm", "sptrsv", "gemm", "sort"};
    return names[operation];
}

/* Checks its shape, and works out its bytes and alignment. */
static void measure_array(ksweep_plan *plan, Array *array) {
    if (!array->name)
        return;
    const Datatype *type = datatype_of(plan->type);
    if (!array->element_bytes)
        array->element_bytes = type->bytes;
    /* A GPU loads both parts of a complex number at once. */
    array->alignment = array->element_bytes;
    if (plan->device == &cpu_device)
        array->alignment /= type->parts;

    if (array->rows < 0 || array->cols < 0)
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "%s has a negative size: %" PRId64 " by %" PRId64,
                     array->name, array->rows, array->cols);
    if (array->ld < array->cols)
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT,
                     "the leading dimension of %s is %" PRId64 ", but its rows have %" PRId64
                     " elements; matrices are stored by rows",
                     array->name, array->ld, array->cols);
    if (!array->rows || !array->cols)
        return;
    const int64_t most = PTRDIFF_MAX / (int64_t)array->element_bytes;
    if (array->ld > most || array->rows - 1 > (most - array->cols) / array->ld)
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "%s is larger than any memory", array->name);
    array->bytes = (size_t)((array->rows - 1) * array->ld + array->cols) * array->element_bytes;
}

static void check_setting(ksweep_plan *plan, const ksweep_setting *setting) {
    const Tunable *tunable = plan->method->tunables;
    while (tunable->name && strcmp(tunable->name, setting->name) != 0)
        tunable++;
    if (!tunable->name)
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "%s on the %s has no setting %.64s",
                     operation_name(plan->operation), plan->device->name, setting->name);
    if (setting->value < tunable->least || setting->value > tunable->most)
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT,
                     "%s is %" PRId64 ", and must be from %" PRId64 " to %" PRId64, setting->name,
                     setting->value, tunable->least, tunable->most);
}

/* Whether the output is empty or all zeros, whatever the inputs hold. */
static bool is_trivial(const Request *request) {
    const bool is_sparse = request->operation != OP_GEMM && request->operation != OP_SORT;
    return !request->in[0].bytes || !request->out[0].bytes || (is_sparse && !request->sparse.nnz);
}

static void check_request(ksweep_plan *plan, Request *request) {
    const char *operation = operation_name(plan->operation);
    if (!datatype_of(plan->type))
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "%d is no ksweep_datatype", (int)plan->type);
    plan->method = plan->device->find_method(plan->operation, plan->type);
    if (!plan->method)
        plan_give_up(plan, KSWEEP_UNSUPPORTED, "there is no %s in %s", operation,
                     datatype_of(plan->type)->name);
    if (plan->threads < 1 || plan->threads > MOST_THREADS)
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "threads is %d, and must be from 0 to %d",
                     plan->threads, MOST_THREADS);
    for (const ksweep_setting *setting = request->tuning; setting && setting->name; setting++)
        check_setting(plan, setting);
    for (int i = 0; i < 2; i++) {
        measure_array(plan, &request->in[i]);
        measure_array(plan, &request->out[i]);
    }

    /* The two methods that have other kernels know their names. */
    const Operation with_others = plan->device == &cpu_device ? OP_GEMM : OP_SORT;
    if (plan->operation != with_others && strcmp(request->kernel, "auto") != 0)
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT, "%s on the %s has no kernel %.64s, but only auto",
                     operation, plan->device->name, request->kernel);
}

/* Its steps may leave by plan_give_up. */
static ksweep_status make(ksweep_plan *plan, Request *request) {
    const ksweep_device *device = plan->device;
    check_request(plan, request);
    memcpy(plan->in, request->in, sizeof plan->in);
    memcpy(plan->out, request->out, sizeof plan->out);
    if (device->enter && device->enter(plan, plan->error) != KSWEEP_SUCCESS)
        return plan->error->status;
    if (plan->operation != OP_GEMM && plan->operation != OP_SORT)
        check_csr(plan, &request->sparse, plan->operation == OP_SPTRSV);
    if (is_trivial(request)) {
        plan_describe(plan, "nothing to compute");
        return KSWEEP_SUCCESS;
    }
    if (device->prepare)
        return device->prepare(plan, request);
    plan->method->prepare(plan, request);
    plan->direct = plan->operation;
    return KSWEEP_SUCCESS;
}

static __attribute__((noinline)) ksweep_status try_to_make(ksweep_plan *plan, Request *request) {
    jmp_buf way_out;
    plan->way_out = &way_out;
    ksweep_status status;
    if (setjmp(way_out) == 0)
        status = make(plan, request);
    else
        status = plan->error->status;
    plan->way_out = NULL;
    return status;
}

ksweep_status plan_new(ksweep_plan **plan, Request *request, const ksweep_options *options,
                       ksweep_error *error) {
    if (!plan)
        return refuse(error, KSWEEP_BAD_ARGUMENT, "the place for the plan is NULL");
    ksweep_plan *made = *plan = malloc(sizeof *made);
    if (!made)
        return lack_memory(error, sizeof *made);

    const ksweep_options given = options ? *options : (ksweep_options){0};
    ksweep_error unwanted = {0};
    *made = (ksweep_plan){.direct = OPERATIONS,
                          .threads = given.threads ? given.threads : omp_get_max_threads(),
                          .stream = given.stream,
                          .operation = request->operation,
                          .type = request->type,
                          .device = given.device ? given.device : &cpu_device,
                          .gpu = -1,
                          .error = error ? error : &unwanted};
    request->kernel = given.kernel ? given.kernel : "auto";
    request->tuning = given.tuning;

    const ksweep_status status = try_to_make(made, request);
    allocations_free(&made->scratch);
    made->error = NULL;
    if (status != KSWEEP_SUCCESS) {
        ksweep_plan_destroy(made);
        *plan = NULL;
    }
    return status;
}

void ksweep_plan_destroy(ksweep_plan *plan) {
    if (!plan)
        return;
    if (plan->state && plan->method->release)
        plan->method->release(plan);
    void *stand_ins[] = {plan->in[0].stand_in, plan->in[1].stand_in, plan->out[0].stand_in};
    for (size_t i = 0; i < sizeof stand_ins / sizeof *stand_ins; i++)
        if (stand_ins[i])
            plan->device->free(stand_ins[i]);
    allocations_free(&plan->kept);
    free(plan);
}

void ksweep_plan_set_stream(ksweep_plan *plan, struct CUstream_st *stream) {
    if (plan)
        plan->stream = stream;
}

const char *ksweep_plan_summary(const ksweep_plan *plan) {
    return plan ? plan->summary : "";
}

size_t ksweep_plan_bytes(const ksweep_plan *plan) {
    return plan ? plan->bytes : 0;
}
