#include "workloads/vector/chain.h"

#include "workloads/cublas.h"

#ifdef KSWEEP_F32
#define CUBLAS(name) cublasS##name##_64
#define CUBLAS_INDEX(name) cublasIs##name##_64
#else
#define CUBLAS(name) cublasD##name##_64
#define CUBLAS_INDEX(name) cublasId##name##_64
#endif

typedef struct {
    cublasHandle_t handle;
    Chain chain;
    bool device_mode;
    ksweep_value values[KSWEEP_MOST_VECTORS + 1][2];
    const ksweep_value *factors[KSWEEP_MOST_VECTORS + 1][2];
    int64_t *from_one; /* where cuBLAS puts an index */
    const double *constants;
} Plan;

/* One call takes all of its scalars from the host, or all from the device. */
void ksweep_prepare(ksweep_context *context, const ksweep_vector *p) {
    Plan *plan = ksweep_state(context, sizeof *plan);
    plan->handle = cublas_open(context);
    plan->from_one = p->index ? ksweep_alloc(context, sizeof(int64_t)) : NULL;
    plan->constants =
        p->index ? ksweep_upload(context, (double[]){1, -0x1p-1074}, 2 * sizeof(double)) : NULL;
    plan->device_mode = p->parsed->reduction;
    bool strided = p->out.stride > 1;
    for (int v = 0; v < p->vector_count; v++)
        strided |= p->vectors[v].stride > 1;
    for (int s = 0; s < p->scalar_count; s++)
        plan->device_mode |= p->scalars[s].on_device != NULL;
    /* On long vectors geam is faster even than axpy, copy and scal. On short ones it pays only for
     * a call that it saves. */
    const Chain plain = chain_for(p->parsed, CUBLAS_HAS & ~(1 << CALL_GEAM)),
                with_geam = chain_for(p->parsed, CUBLAS_HAS);
    plan->chain =
        !strided && (p->n >= 1 << 22 || with_geam.count < plain.count) ? with_geam : plain;
    if (plan->chain.calls->kind == CALL_PRODUCT && strided)
        ksweep_skip(context, "cuBLAS has no product of strided vectors");
    for (int i = 0; i < 2 * plan->chain.count; i++) {
        Factor given = i % 2 ? plan->chain.calls[i / 2].b : plan->chain.calls[i / 2].a;
        ksweep_value *value = &plan->values[i / 2][i % 2];
        *value = (ksweep_value)given.value;
        plan->factors[i / 2][i % 2] = given.scalar >= 0 ? p->scalars[given.scalar].on_device
                                      : plan->device_mode
                                          ? ksweep_upload(context, value, sizeof *value)
                                          : value;
    }
}

/* A vector is a matrix of any shape to geam, which is quickest on one that is neither thin nor
 * flat. What is left over takes a second call. */
static cublasStatus_t add_scaled(const Plan *plan, int64_t n, const ksweep_value *a,
                                 const ksweep_value *x, const ksweep_value *b,
                                 const ksweep_value *y, ksweep_value *z) {
    int64_t rows = MIN(n, 1024);
    for (int64_t other = 256; other <= 4096 && n % rows; other += 4)
        rows = n % other ? rows : other;
    const int64_t whole = n - n % rows;
    cublasStatus_t status = CUBLAS(geam)(plan->handle, CUBLAS_OP_N, CUBLAS_OP_N, rows, n / rows, a,
                                         x, rows, b, y, rows, z, rows);
    return status == CUBLAS_STATUS_SUCCESS && whole < n
               ? add_scaled(plan, n - whole, a, x + whole, b, y + whole, z + whole)
               : status;
}

static cublasStatus_t call(const Plan *plan, const ksweep_vector *p, int i) {
    const ChainCall *c = &plan->chain.calls[i];
    const ksweep_slice x = p->vectors[c->x], y = p->vectors[c->y], z = p->out;
    const ksweep_value *a = plan->factors[i][0], *b = plan->factors[i][1];
    cublasHandle_t handle = plan->handle;
    switch (c->kind) {
    case CALL_COPY:
        return CUBLAS(copy)(handle, p->n, x.data, x.stride, z.data, z.stride);
    case CALL_SCAL:
        return CUBLAS(scal)(handle, p->n, a, z.data, z.stride);
    case CALL_AXPY:
        return CUBLAS(axpy)(handle, p->n, a, x.data, x.stride, z.data, z.stride);
    case CALL_GEAM:
        return add_scaled(plan, p->n, a, x.data, b, y.data, z.data);
    case CALL_PRODUCT:
        return CUBLAS(dgmm)(handle, CUBLAS_SIDE_LEFT, p->n, 1, x.data, p->n, y.data, 1, z.data,
                            p->n);
    case CALL_DOT:
        return CUBLAS(dot)(handle, p->n, x.data, x.stride, y.data, y.stride, z.data);
    case CALL_NRM2:
        return CUBLAS(nrm2)(handle, p->n, x.data, x.stride, z.data);
    case CALL_ASUM:
        return CUBLAS(asum)(handle, p->n, x.data, x.stride, z.data);
    default:
        return (c->kind == CALL_IAMAX ? CUBLAS_INDEX(amax) : CUBLAS_INDEX(amin))(
            handle, p->n, x.data, x.stride, plan->from_one);
    }
}

void ksweep_run(ksweep_context *context, const ksweep_vector *p) {
    const Plan *plan = context->state;
    cublasSetPointerMode(plan->handle,
                         plan->device_mode ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST);
    for (int i = 0; i < plan->chain.count; i++)
        cublas_check(context, call(plan, p, i));
    /* It counts from 1. A small whole number has the bits of a subnormal double, so one more of its
     * own calls can subtract. */
    if (p->index)
        cublas_check(context,
                     cublasDgeam(plan->handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, plan->constants,
                                 (double *)plan->from_one, 1, plan->constants, plan->constants + 1,
                                 1, (double *)p->index, 1));
}
