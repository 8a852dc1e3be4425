#include "workloads/vector/chain.h"

#include "workloads/cublas.h"

#ifdef KSWEEP_F32
#define CUBLAS(name) cublasS##name##_64
#define CUBLAS_INDEX(name) cublasIs##name##_64
#else
#define CUBLAS(name) cublasD##name##_64
#define CUBLAS_INDEX(name) cublasId##name##_64
#endif

/* A call's factor, and where cuBLAS reads it. A call takes both from the host, or both from the
 * device. */
typedef struct {
    ksweep_value value;
    const ksweep_value *place;
} PlacedFactor;

typedef struct {
    Chain chain;
    PlacedFactor a[KSWEEP_MOST_VECTORS + 1], b[KSWEEP_MOST_VECTORS + 1]; /* by call */
    int64_t rows;                                                        /* for geam */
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
    if (status != CUBLAS_STATUS_SUCCESS || whole == n)
        return status;
    return add_scaled(plan, n - whole, n - whole, a, x + whole, b, y + whole, z + whole);
}

static cublasStatus_t call(const Plan *plan, const Way *way, const ksweep_vector *p, int i) {
    const ChainCall *c = &way->chain.calls[i];
    const ksweep_slice x = p->vectors[c->x], y = p->vectors[c->y], z = p->out;
    const ksweep_value *a = way->a[i].place, *b = way->b[i].place;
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
    case CALL_IAMAX:
        return CUBLAS_INDEX(amax)(handle, p->n, x.data, x.stride, p->index + 1);
    default:
        return CUBLAS_INDEX(amin)(handle, p->n, x.data, x.stride, p->index + 1);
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

static void place_factor(ksweep_context *context, const ksweep_vector *p, Factor factor,
                         PlacedFactor *placed) {
    const Plan *plan = context->state;
    placed->value = (ksweep_value)factor.value;
    if (factor.scalar >= 0)
        placed->place = p->scalars[factor.scalar].on_device;
    else if (plan->device_mode)
        placed->place = ksweep_upload(context, &placed->value, sizeof placed->value);
    else
        placed->place = &placed->value;
}

/* Neither thin nor flat, and if it can be, with nothing left over. */
static int64_t square_rows(int64_t n) {
    int64_t rows = MIN(n, 1024);
    for (int64_t other = 256; other <= 4096 && n % rows; other += 4)
        if (n % other == 0)
            rows = other;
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
        const unsigned left_out = i == LEVEL_1 ? 1 << CALL_GEAM : 0;
        way->chain = chain_for(p->parsed, CUBLAS_HAS & ~left_out);
        way->rows = i == GEAM_COLUMN ? MIN(p->n, 1 << 24) : square_rows(p->n);
        for (int c = 0; c < way->chain.count; c++) {
            place_factor(context, p, way->chain.calls[c].a, &way->a[c]);
            place_factor(context, p, way->chain.calls[c].b, &way->b[c]);
        }
    }
    if (chain_has(&plan->ways->chain, CALL_PRODUCT) && strided)
        ksweep_skip(context, "cuBLAS has no product of strided vectors");
    const bool can_use_geam = !strided && chain_has(&plan->ways[GEAM_SQUARE].chain, CALL_GEAM);
    plan->way = can_use_geam ? chain_fastest(WAYS, try_way, context, p) : LEVEL_1;
}

void ksweep_run(ksweep_context *context, const ksweep_vector *p) {
    run_way(context, p, ((const Plan *)context->state)->way);
}
