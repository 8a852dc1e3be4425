#include "workloads/vector/chain.h"

#include "workloads/blas.h"

typedef ksweep_value T;

typedef struct {
    Chain chains[2]; /* without axpby, which some libraries have not tuned, and with it */
    int way;
    void (*copy)(int n, const T *x, int x_stride, T *y, int y_stride);
    void (*scal)(int n, T a, T *x, int stride);
    void (*axpy)(int n, T a, const T *x, int x_stride, T *y, int y_stride);
    void (*axpby)(int n, T a, const T *x, int x_stride, T b, T *y, int y_stride);
    T (*dot)(int n, const T *x, int x_stride, const T *y, int y_stride);
    T (*nrm2)(int n, const T *x, int stride), (*asum)(int n, const T *x, int stride);
    size_t (*iamax)(int n, const T *x, int stride);
} Plan;

static T factor(const ksweep_vector *p, Factor given) {
    return given.scalar < 0 ? (T)given.value : *p->scalars[given.scalar].on_device;
}

static void run_chain(const Plan *plan, const Chain *chain, const ksweep_vector *p) {
    for (const ChainCall *c = chain->calls; c < chain->calls + chain->count; c++) {
        const T *x = p->vectors[c->x].data, a = factor(p, c->a);
        const int n = (int)p->n, x_stride = (int)p->vectors[c->x].stride,
                  z_stride = (int)p->out.stride;
        T *z = p->out.data;
        switch (c->kind) {
        case CALL_COPY:
            plan->copy(n, x, x_stride, z, z_stride);
            break;
        case CALL_SCAL:
            plan->scal(n, a, z, z_stride);
            break;
        case CALL_AXPY:
            plan->axpy(n, a, x, x_stride, z, z_stride);
            break;
        case CALL_AXPBY:
            plan->axpby(n, a, x, x_stride, factor(p, c->b), z, z_stride);
            break;
        case CALL_DOT:
            *z = plan->dot(n, x, x_stride, p->vectors[c->y].data, (int)p->vectors[c->y].stride);
            break;
        case CALL_IAMAX:
            *p->index = (int32_t)plan->iamax(n, x, x_stride);
            break;
        case CALL_NRM2:
            *z = plan->nrm2(n, x, x_stride);
            break;
        default:
            *z = plan->asum(n, x, x_stride);
        }
    }
}

static void try_way(ksweep_context *context, const ksweep_vector *p, int way, int times) {
    const Plan *plan = context->state;
    while (times--)
        run_chain(plan, &plan->chains[way], p);
}

void ksweep_prepare(ksweep_context *context, const ksweep_vector *p) {
    Plan *plan = ksweep_state(context, sizeof *plan);
    void *library = blas_open(context);
    if (!BLAS_FIND(library, plan->copy, BLAS_NAME("copy")) ||
        !BLAS_FIND(library, plan->scal, BLAS_NAME("scal")) ||
        !BLAS_FIND(library, plan->axpy, BLAS_NAME("axpy")) ||
        !BLAS_FIND(library, plan->dot, BLAS_NAME("dot")) ||
        !BLAS_FIND(library, plan->nrm2, BLAS_NAME("nrm2")) ||
        !BLAS_FIND(library, plan->asum, BLAS_NAME("asum")) ||
        !BLAS_FIND(library, plan->iamax,
                   sizeof(T) == sizeof(float) ? "cblas_isamax" : "cblas_idamax"))
        ksweep_fail(context, "%s lacks some of CBLAS's level 1", context->library);
    for (int v = 0; v < p->vector_count; v++)
        if (p->n * MAX(p->vectors[v].stride, p->out.stride) > INT32_MAX)
            ksweep_skip(context, "CBLAS has 32-bit indexes");
    plan->chains[0] = chain_for(p->parsed, CBLAS_HAS);
    plan->chains[1] = chain_for(p->parsed, CBLAS_HAS | 1 << CALL_AXPBY);
    bool choice = BLAS_FIND(library, plan->axpby, BLAS_NAME("axpby")) &&
                  chain_has(&plan->chains[1], CALL_AXPBY);
    plan->way = chain_fastest(1 + choice, try_way, context, p);
}

void ksweep_run(ksweep_context *context, const ksweep_vector *p) {
    try_way(context, p, ((const Plan *)context->state)->way, 1);
}
