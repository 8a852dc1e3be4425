#include "workloads/vector/chain.h"
#include "workloads/vector/opencl/shared.h"

#include <clblast_c.h>

#ifdef KSWEEP_F32
#define CLBLAST(name) CLBlastS##name
#else
#define CLBLAST(name) CLBlastD##name
#endif

typedef struct {
    cl_mem buffer;
    size_t offset, stride;
} Slice;

#define SLICE(slice) (slice).buffer, (slice).offset, (slice).stride

typedef struct {
    Chain chain;
    Slice vectors[KSWEEP_MOST_VECTORS], out;
} Plan;

static Slice locate(const void *data, int64_t stride) {
    OpenclPlace place = opencl()->locate(data);
    return (Slice){place.buffer, place.offset / sizeof(ksweep_value), stride};
}

void ksweep_prepare(ksweep_context *context, const ksweep_vector *p) {
    Plan *plan = ksweep_state(context, sizeof *plan);
    opencl_require_precision(context);
    plan->chain = chain_for(p->parsed, CLBLAST_HAS);
    plan->out = locate(p->out.data, p->out.stride);
    for (int v = 0; v < p->vector_count; v++) {
        plan->vectors[v] = locate(p->vectors[v].data, p->vectors[v].stride);
        if (plan->vectors[v].offset + p->n * MAX(p->vectors[v].stride, p->out.stride) > INT32_MAX)
            ksweep_skip(context, "CLBlast has 32-bit indexes");
    }
}

static CLBlastStatusCode call(const Plan *plan, const ChainCall *c, size_t n,
                              cl_command_queue *queue) {
    const Slice x = plan->vectors[c->x], y = plan->vectors[c->y], z = plan->out;
    const ksweep_value a = (ksweep_value)c->a.value;
    switch (c->kind) {
    case CALL_COPY:
        return CLBLAST(copy)(n, SLICE(x), SLICE(z), queue, NULL);
    case CALL_SCAL:
        return CLBLAST(scal)(n, a, SLICE(z), queue, NULL);
    case CALL_AXPY:
        return CLBLAST(axpy)(n, a, SLICE(x), SLICE(z), queue, NULL);
    case CALL_DOT:
        return CLBLAST(dot)(n, z.buffer, z.offset, SLICE(x), SLICE(y), queue, NULL);
    case CALL_NRM2:
        return CLBLAST(nrm2)(n, z.buffer, z.offset, SLICE(x), queue, NULL);
    case CALL_ASUM:
        return CLBLAST(asum)(n, z.buffer, z.offset, SLICE(x), queue, NULL);
    default:
        return CLBLAST(sum)(n, z.buffer, z.offset, SLICE(x), queue, NULL);
    }
}

void ksweep_run(ksweep_context *context, const ksweep_vector *p) {
    const Plan *plan = context->state;
    cl_command_queue queue = opencl()->queue;
    for (int i = 0; i < plan->chain.count; i++)
        opencl_check(context, call(plan, &plan->chain.calls[i], p->n, &queue));
}
