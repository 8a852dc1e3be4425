/* cublasLtMatmul, with the algorithm that is fastest on this shape.
 *
 * The entrants are all that the library's heuristic offers. Where C is small and K is long, the
 * first few of those also enter with other splits of K. Preparing races them. */
#include "ops/gemm/cuda/race.h"
#include "workloads/gemm/gpu/vendor.h"

#include <cublasLt.h>

enum { MOST_OFFERED = 32, RESPLIT = 4, WORKSPACE = 128 << 20 };

typedef struct {
    ksweep_gemm p;
    Sums sums;
    cudaStream_t stream;
    cublasLtHandle_t handle;
    void *workspace;
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t a, b, c;
    cublasLtMatmulAlgo_t algorithms[RACE_MOST];
    int count, winner;
} Matmul;

static cublasStatus_t multiply(Matmul *matmul, int algorithm) {
    const ksweep_gemm *p = &matmul->p;
    return cublasLtMatmul(matmul->handle, &matmul->operation, matmul->sums.one, p->b, &matmul->b,
                          p->a, &matmul->a, matmul->sums.zero, p->c, &matmul->c, p->c, &matmul->c,
                          &matmul->algorithms[algorithm], matmul->workspace, WORKSPACE,
                          matmul->stream);
}

static bool enqueue(void *matmul, int algorithm) {
    return multiply(matmul, algorithm) == CUBLAS_STATUS_SUCCESS;
}

/* One handle and one workspace serve every prepare step, as in cublas.h. */
static void open_library(ksweep_context *context, Matmul *matmul) {
    static cublasLtHandle_t handle;
    static void *workspace;
    if (!handle)
        cublas_check(context, cublasLtCreate(&handle));
    if (!workspace && cudaMalloc(&workspace, WORKSPACE) != cudaSuccess)
        cublas_check(context, CUBLAS_STATUS_ALLOC_FAILED);
    matmul->handle = handle;
    matmul->workspace = workspace;
}

static void describe(ksweep_context *context, Matmul *matmul) {
    const ksweep_gemm *p = &matmul->p;
    const Sums *sums = &matmul->sums;
    cublas_check(context, cublasLtMatmulDescInit(&matmul->operation, sums->compute, sums->scalar));
    cublas_check(context, cublasLtMatrixLayoutInit(&matmul->a, ELEMENT_TYPE, p->k, p->m, p->lda));
    cublas_check(context, cublasLtMatrixLayoutInit(&matmul->b, ELEMENT_TYPE, p->n, p->k, p->ldb));
    cublas_check(context, cublasLtMatrixLayoutInit(&matmul->c, ELEMENT_TYPE, p->n, p->m, p->ldc));
}

static void prefer_alignment(cublasLtMatmulPreference_t preference,
                             cublasLtMatmulPreferenceAttributes_t attribute, const void *operand) {
    uint32_t bytes = 256;
    while ((uintptr_t)operand % bytes)
        bytes /= 2;
    cublasLtMatmulPreferenceSetAttribute(preference, attribute, &bytes, sizeof bytes);
}

static void enter_offered(ksweep_context *context, Matmul *matmul) {
    const uint64_t workspace = WORKSPACE;
    /* The other schemes round partial sums to the output's type. */
    const bool output_is_narrower = matmul->sums.scalar != ELEMENT_TYPE;
    const uint32_t schemes = output_is_narrower && !matmul->sums.narrow
                                 ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
                                 : CUBLASLT_REDUCTION_SCHEME_MASK;
    cublasLtMatmulPreferenceOpaque_t preference;
    cublas_check(context, cublasLtMatmulPreferenceInit(&preference));
    cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                         &workspace, sizeof workspace);
    cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                         &schemes, sizeof schemes);
    prefer_alignment(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, matmul->p.b);
    prefer_alignment(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, matmul->p.a);
    prefer_alignment(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, matmul->p.c);
    prefer_alignment(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, matmul->p.c);

    cublasLtMatmulHeuristicResult_t offers[MOST_OFFERED];
    int count = 0;
    cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        matmul->handle, &matmul->operation, &matmul->b, &matmul->a, &matmul->c, &matmul->c,
        &preference, MOST_OFFERED, offers, &count);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED && status != CUBLAS_STATUS_ARCH_MISMATCH)
        cublas_check(context, status);
    for (int i = 0; i < count; i++)
        if (offers[i].state == CUBLAS_STATUS_SUCCESS)
            matmul->algorithms[matmul->count++] = offers[i].algo;
}

/* Enters a copy of an algorithm with K in that many parts, if the library takes it. */
static void enter_split(Matmul *matmul, cublasLtMatmulAlgo_t algorithm, int32_t parts) {
    const uint32_t scheme =
        parts > 1 ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE : CUBLASLT_REDUCTION_SCHEME_NONE;
    cublasLtMatmulAlgoConfigSetAttribute(&algorithm, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, &parts,
                                         sizeof parts);
    cublasLtMatmulAlgoConfigSetAttribute(&algorithm, CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, &scheme,
                                         sizeof scheme);
    cublasLtMatmulHeuristicResult_t verdict;
    cublasStatus_t status =
        cublasLtMatmulAlgoCheck(matmul->handle, &matmul->operation, &matmul->b, &matmul->a,
                                &matmul->c, &matmul->c, &algorithm, &verdict);
    if (status == CUBLAS_STATUS_SUCCESS && verdict.workspaceSize <= WORKSPACE &&
        matmul->count < RACE_MOST)
        matmul->algorithms[matmul->count++] = algorithm;
}

static int32_t setting(const cublasLtMatmulAlgo_t *algorithm,
                       cublasLtMatmulAlgoConfigAttributes_t attribute) {
    int32_t value = 0;
    size_t written = 0;
    cublasLtMatmulAlgoConfigGetAttribute(algorithm, attribute, &value, sizeof value, &written);
    return value;
}

/* From half the heuristic's own split to many times it, while the parts stay long and their sums
 * stay few. */
static void enter_other_splits(Matmul *matmul) {
    const ksweep_gemm *p = &matmul->p;
    const int64_t shortest_part = 64, most_sums = 16 << 20;
    const int offered = matmul->count;
    for (int i = 0; i < offered && i < RESPLIT; i++) {
        const int32_t own = setting(&matmul->algorithms[i], CUBLASLT_ALGO_CONFIG_SPLITK_NUM);
        if (own > 1)
            enter_split(matmul, matmul->algorithms[i], own / 2);
        int32_t parts = own > 1 ? 2 * own : 2;
        for (int tries = 0; tries < 6; tries++, parts *= 2)
            if (parts * shortest_part <= p->k && parts * p->m * p->n <= most_sums)
                enter_split(matmul, matmul->algorithms[i], parts);
    }
}

void ksweep_prepare(ksweep_context *context, const ksweep_gemm *p) {
    refuse_emulation(context);
    Matmul *matmul = ksweep_state(context, sizeof *matmul);
    matmul->p = *p;
    matmul->sums = sums_for(context);
    matmul->stream = context->stream;
    open_library(context, matmul);
    describe(context, matmul);
    enter_offered(context, matmul);
    enter_other_splits(matmul);
    matmul->winner = race_run(&(Race){enqueue, matmul, matmul->count, context->stream});
    if (matmul->winner < 0)
        ksweep_skip(context, "cuBLASLt has no algorithm for this product on this GPU");

    const cublasLtMatmulAlgo_t *winner = &matmul->algorithms[matmul->winner];
    ksweep_note(context, "cuBLASLt %s; sums in %s; fastest of %d: algorithm %d, tile %d, split %d",
                cublas_release((int)cublasLtGetVersion()).text, matmul->sums.name, matmul->count,
                setting(winner, CUBLASLT_ALGO_CONFIG_ID),
                setting(winner, CUBLASLT_ALGO_CONFIG_TILE_ID),
                setting(winner, CUBLASLT_ALGO_CONFIG_SPLITK_NUM));
}

void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
    Matmul *matmul = context->state;
    matmul->p = *p;
    cublas_check(context, multiply(matmul, matmul->winner));
}
