/* Times the whole solve of examples/cg.c on a GPU, preparing included, with libksweep's SpMV and
 * with cuSPARSE's. Usage: cg-race GENERATOR ROWS [GENERATOR ROWS]...
 *
 * Both start from CSR in the GPU's memory. cuSPARSE's handle is made beforehand. Each time is the
 * least of three solves, so none includes loading a library's code. */
#define ON_GPU
#define main example_main
int example_main(int argc, char **argv);
#include "../../examples/cg.c" // NOLINT(bugprone-suspicious-include)
#undef main

#include "matrix/generate.h"

#include <cusparse.h>

static cusparseHandle_t handle;
static const double one = 1, zero = 0;

typedef struct {
    cusparseSpMVAlg_t algorithm;
    cusparseSpMatDescr_t a;
    cusparseDnVecDescr_t x, y;
    void *workspace;
} Vendor;

#define PRODUCT(vendor)                                                                           \
    handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, (vendor)->a, (vendor)->x, &zero, (vendor)->y, \
        CUDA_R_64F, (vendor)->algorithm

static void multiply_by_vendor(void *matrix, const double *x, double *y) {
    const Vendor *vendor = matrix;
    cusparseDnVecSetValues(vendor->x, (void *)x);
    cusparseDnVecSetValues(vendor->y, y);
    require(cusparseSpMV(PRODUCT(vendor), vendor->workspace) == CUSPARSE_STATUS_SUCCESS,
            "cusparseSpMV fails");
}

static Vendor vendor_new(const ksweep_sparse *a, cusparseSpMVAlg_t algorithm, double *x,
                         double *y) {
    Vendor vendor = {algorithm};
    size_t bytes = 0;
    cusparseCreateCsr(&vendor.a, a->rows, a->cols, a->nnz, (void *)a->row_start, (void *)a->columns,
                      (void *)a->values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                      CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F);
    cusparseCreateDnVec(&vendor.x, a->cols, x, CUDA_R_64F);
    cusparseCreateDnVec(&vendor.y, a->rows, y, CUDA_R_64F);
    cusparseSpMV_bufferSize(PRODUCT(&vendor), &bytes);
    cudaMalloc(&vendor.workspace, bytes);
#if CUSPARSE_VERSION >= 12300
    cusparseSpMV_preprocess(PRODUCT(&vendor), vendor.workspace);
#endif
    return vendor;
}

static void vendor_free(const Vendor *vendor) {
    cusparseDestroySpMat(vendor->a);
    cusparseDestroyDnVec(vendor->x);
    cusparseDestroyDnVec(vendor->y);
    cudaFree(vendor->workspace);
}

typedef enum { OURS, CSR_ALG1, CSR_ALG2, CONTENDERS } Contender;

typedef struct {
    double preparing, whole, residual;
    int iterations;
} Solved;

static Solved solve_once(const ksweep_sparse *a, Contender contender) {
    const ksweep_options options = {ksweep_cuda()};
    double *b = filled(a->rows, 1), *x = filled(a->rows, 0);
    ksweep_plan *plan = NULL;
    Vendor vendor = {0};
    Solved solved;
    cudaDeviceSynchronize();
    const double start = seconds_now();
    if (contender == OURS)
        ksweep_spmv_plan(&plan, a, &options, NULL);
    else
        vendor = vendor_new(
            a, contender == CSR_ALG1 ? CUSPARSE_SPMV_CSR_ALG1 : CUSPARSE_SPMV_CSR_ALG2, b, x);
    cudaDeviceSynchronize();
    solved.preparing = seconds_now() - start;
    if (contender == OURS)
        solved.iterations = solve(multiply_by_plan, plan, a->rows, b, x);
    else
        solved.iterations = solve(multiply_by_vendor, &vendor, a->rows, b, x);
    cudaDeviceSynchronize();
    solved.whole = seconds_now() - start;

    if (contender != OURS) {
        vendor_free(&vendor);
        ksweep_spmv_plan(&plan, a, &options, NULL);
    }
    solved.residual = relative_residual(plan, a->rows, b, x);
    ksweep_plan_destroy(plan);
    free_on_device(b);
    free_on_device(x);
    return solved;
}

static ksweep_sparse generate(const char *name, const char *rows) {
    const Generator *generator = generators;
    while (generator->name && strcmp(generator->name, name) != 0)
        generator++;
    require(generator->name != NULL, "there is no such generator");
    g_autoptr(Matrix) matrix = matrix_generate(generator, (int32_t)strtol(rows, NULL, 10), 1, NULL);
    require(matrix && matrix->parts == 1, "the matrix cannot be made");
    const size_t nnz = (size_t)matrix->nnz;
    return (ksweep_sparse){
        KSWEEP_TYPE_F64,
        matrix->rows,
        matrix->cols,
        matrix->nnz,
        copy_to_device(matrix->row_start, (matrix->rows + (size_t)1) * sizeof(int32_t)),
        copy_to_device(matrix->columns, nnz * sizeof(int32_t)),
        copy_to_device(matrix->values, nnz * sizeof(double))};
}

int main(int argc, char **argv) {
    static const char *const names[CONTENDERS] = {"libksweep", "CSR_ALG1", "CSR_ALG2"};
    require(argc > 1 && argc % 2 == 1, "usage: cg-race GENERATOR ROWS [GENERATOR ROWS]...");
    open_device();
    cusparseCreate(&handle);
    for (int i = 1; i < argc; i += 2) {
        const ksweep_sparse a = generate(argv[i], argv[i + 1]);
        for (Contender contender = OURS; contender < CONTENDERS; contender++) {
            Solved best = {.whole = INFINITY};
            for (int try = 0; try < 3; try++) {
                const Solved solved = solve_once(&a, contender);
                if (solved.whole < best.whole)
                    best = solved;
            }
            printf("%s %d, %s: %.1f ms, of which %.2f preparing; %d iterations, residual %.1e\n",
                   argv[i], a.rows, names[contender], 1e3 * best.whole, 1e3 * best.preparing,
                   best.iterations, best.residual);
            fflush(stdout);
        }
        free_on_device(a.row_start);
        free_on_device(a.columns);
        free_on_device(a.values);
    }
    return 0;
}
