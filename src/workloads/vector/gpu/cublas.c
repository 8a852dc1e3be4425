#include "workloads/vector/chain.h"

#include "workloads/cublas.h"

#ifdef KSWEEP_F32
#define CUBLAS(name) cublasS##name##_64
#define CUBLAS_INDEX(name) cublasIs##name##_64
#else
#define CUBLAS(name) cublasD##name##_64
#define CUBLAS_INDEX(name) cublasId##name##_64
#endif

/* One call takes all of its scalars from the host, or all from the device. */
typedef struct {
    Chain chain;
    ksweep_value values[KSWEEP_MOST_VECTORS + 1][2];
    const ksweep_value *factors[KSWEEP_MOST_VECTORS + 1][2];
    int64_t rows; /* for geam */
} Way;

enum { LEVEL_1, GEAM_COLUMN, GEAM_SQUARE, WAYS };

typedef struct {
    cublasHandle_t handle;
    bool device_mode;
    Way ways[WAYS];
    int way;
} Plan;

/* A vector is a matrix of any shape to geam. What is left over takes a second call. */
static cublasStatus_t add_scaled(const Plan *plan, int64_t n, int64_t rows, const ksweep_value *a,
                                 const ksweep_value *x, const ksweep_value *b,
                                 const ksweep_value *y, ksweep_value *z) {
    const int64_t whole = n - n % rows;
    cublasStatus_t status = CUBLAS(geam)(plan->handle, CUBLAS_OP_N, CUBLAS_OP_N, rows, n / rows, a,
                                         x, rows, b, y, rows, z, rows);
    return status == CUBLAS_STATUS_SUCCESS && whole < n
               ? add_scaled(plan, n - whole, n - whole, a, x + whole, b, y + whole, z + whole)
               : status;
}

static cublasStatus_t call(const Plan *plan, const Way *way, const ksweep_vector *p, int i) {
    const ChainCall *c = &way->chain.calls[i];
    const ksweep_slice x = p->vectors[c->x], y = p->vectors[c->y], z = p->out;
    const ksweep_value *a = way->factors[i][0], *b = way->factors[i][1];
    cublasHandle_t handle = plan->handle;
    switch (c->kind) {
    case CALL_COPY:
        return CUBLAS(copy)(handle, p->n, x.data, x.stride, z.data, z.stride);
    case CALL_SCAL:
        return CUBLAS(scal)(handle, p->n, a, z.data, z.stride);
    case CALL_AXPY:
        return CUBLAS(axpy)(handle, p->n, a, x.data, x.stride, z.data, z.stride);
    case CALL_GEAM:
        return add_scaled(plan, p->n, way->rows, a, x.data, b, y.data, z.data);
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
            handle, p->n, x.data, x.stride, p->index + 1);
    }
}

static void run_way(ksweep_context *context, const ksweep_vector *p, int index) {
    const Plan *plan = context->state;
    cublasSetPointerMode(plan->handle,
                         plan->device_mode ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST);
    for (int i = 0; i < plan->ways[index].chain.count; i++)
        cublas_check(context, call(plan, &plan->ways[index], p, i));
}

static void try_way(ksweep_context *context, const ksweep_vector *p, int way, int times) {
    while (times--)
        run_way(context, p, way);
    cudaStreamSynchronize(context->stream);
}

static void place_factors(ksweep_context *context, const ksweep_vector *p, Way *way,
                          bool on_device) {
    for (int i = 0; i < 2 * way->chain.count; i++) {
        Factor given = i % 2 ? way->chain.calls[i / 2].b : way->chain.calls[i / 2].a;
        ksweep_value *value = &way->values[i / 2][i % 2];
        *value = (ksweep_value)given.value;
        way->factors[i / 2][i % 2] = given.scalar >= 0 ? p->scalars[given.scalar].on_device
                                     : on_device ? ksweep_upload(context, value, sizeof *value)
                                                 : value;
    }
}

/* Neither thin nor flat, and if it can be, with nothing left over. */
static int64_t square_rows(int64_t n) {
    int64_t rows = MIN(n, 1024);
    for (int64_t other = 256; other <= 4096 && n % rows; other += 4)
        rows = n % other ? rows : other;
    return rows;
}

/* On long vectors geam is faster even than axpy, copy and scal. */
void ksweep_prepare(ksweep_context *context, const ksweep_vector *p) {
    Plan *plan = ksweep_state(context, sizeof *plan);
    plan->handle = cublas_open(context);
    plan->device_mode = p->parsed->reduction;
    const bool strided = is_strided(p);
    for (int s = 0; s < p->scalar_count; s++)
        plan->device_mode |= p->scalars[s].on_device != NULL;
    for (int i = 0; i < WAYS; i++) {
        Way *way = &plan->ways[i];
        way->chain = chain_for(p->parsed, CUBLAS_HAS & ~((i == LEVEL_1) << CALL_GEAM));
        way->rows = i == GEAM_COLUMN ? MIN(p->n, 1 << 24) : square_rows(p->n);
        place_factors(context, p, way, plan->device_mode);
    }
    if (chain_has(&plan->ways->chain, CALL_PRODUCT) && strided)
        ksweep_skip(context, "cuBLAS has no product of strided vectors");
    plan->way =
        chain_fastest(!strided && chain_has(&plan->ways[GEAM_SQUARE].chain, CALL_GEAM) ? WAYS : 1,
                      try_way, context, p);
}

void ksweep_run(ksweep_context *context, const ksweep_vector *p) {
    run_way(context, p, ((const Plan *)context->state)->way);
}
