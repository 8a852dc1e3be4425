/* Conjugate gradients with libksweep: solves Poisson's equation on a square grid.
 *
 *   cc -O2 cg.c $(pkg-config --cflags --libs libksweep) -o cg
 *   ./cg 500
 *
 * For a GPU, where cuBLAS does the work on vectors:
 *
 *   cc -O2 -DON_GPU cg.c $(pkg-config --cflags --libs libksweep-cuda) -lcublas -o cg */
#include <ksweep/ops.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(int condition, const char *message) {
    if (!condition) {
        fprintf(stderr, "cg: %s\n", message);
        exit(1);
    }
}

static void *zeros(size_t count, size_t size) {
    void *memory = calloc(count, size);
    require(memory != NULL, "out of memory");
    return memory;
}

/* All that differs between the devices. */
#ifdef ON_GPU
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

static cublasHandle_t blas;

static const ksweep_device *open_device(void) {
    require(cublasCreate(&blas) == CUBLAS_STATUS_SUCCESS, "no GPU can be used");
    return ksweep_cuda();
}

static void *copy_to_device(const void *array, size_t bytes) {
    void *copy;
    require(cudaMalloc(&copy, bytes) == cudaSuccess, "out of GPU memory");
    cudaMemcpy(copy, array, bytes, cudaMemcpyDefault);
    return copy;
}

static void free_on_device(const void *array) {
    cudaFree((void *)array);
}

static double dot(int n, const double *x, const double *y) {
    double sum = 0;
    cublasDdot(blas, n, x, 1, y, 1, &sum);
    return sum;
}

/* y = a x + b y */
static void update(int n, double a, const double *x, double b, double *y) {
    cublasDgeam(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, &a, x, n, &b, y, n, y, n);
}
#else
static const ksweep_device *open_device(void) {
    return NULL;
}

static void *copy_to_device(const void *array, size_t bytes) {
    return memcpy(zeros(bytes, 1), array, bytes);
}

static void free_on_device(const void *array) {
    free((void *)array);
}

static double dot(int n, const double *x, const double *y) {
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

static void update(int n, double a, const double *x, double b, double *y) {
    for (int i = 0; i < n; i++)
        y[i] = a * x[i] + b * y[i];
}
#endif

/* Five points of the grid in each row, in ascending order of column. It ends up on the device. */
static ksweep_sparse poisson(int side) {
    const int rows = side * side;
    int32_t *row_start = zeros((size_t)rows + 1, sizeof *row_start);
    int32_t *columns = zeros(5 * (size_t)rows, sizeof *columns);
    double *values = zeros(5 * (size_t)rows, sizeof *values);
    int32_t nnz = 0;
    for (int row = 0; row < rows; row++) {
        const int down = row / side, across = row % side;
        const int offsets[] = {-side, -1, 0, 1, side};
        const int inside[] = {down > 0, across > 0, 1, across < side - 1, down < side - 1};
        for (int k = 0; k < 5; k++)
            if (inside[k]) {
                columns[nnz] = row + offsets[k];
                values[nnz++] = offsets[k] == 0 ? 4 : -1;
            }
        row_start[row + 1] = nnz;
    }
    ksweep_sparse a = {KSWEEP_TYPE_F64, rows, rows, nnz, NULL, NULL, NULL};
    a.row_start = copy_to_device(row_start, ((size_t)rows + 1) * sizeof *row_start);
    a.columns = copy_to_device(columns, (size_t)nnz * sizeof *columns);
    a.values = copy_to_device(values, (size_t)nnz * sizeof *values);
    free(row_start);
    free(columns);
    free(values);
    return a;
}

typedef void Multiply(void *matrix, const double *x, double *y);

static void multiply_by_plan(void *plan, const double *x, double *y) {
    ksweep_error error;
    require(ksweep_spmv_run(plan, NULL, x, NULL, y, &error) == KSWEEP_SUCCESS, error.message);
}

/* x starts as zeros. Returns the iterations that it took to cut the residual to 1e-8 of b. */
static int solve(Multiply *multiply, void *matrix, int n, const double *b, double *x) {
    const size_t bytes = (size_t)n * sizeof *b;
    double *residual = copy_to_device(b, bytes);
    double *direction = copy_to_device(b, bytes);
    double *product = copy_to_device(b, bytes);
    double squared = dot(n, b, b);
    const double enough = 1e-16 * squared;
    int iterations = 0;
    for (; squared > enough && iterations < 10 * n; iterations++) {
        multiply(matrix, direction, product);
        const double step = squared / dot(n, direction, product);
        update(n, step, direction, 1, x);
        update(n, -step, product, 1, residual);
        const double before = squared;
        squared = dot(n, residual, residual);
        update(n, 1, residual, squared / before, direction);
    }
    free_on_device(residual);
    free_on_device(direction);
    free_on_device(product);
    return iterations;
}

static double *filled(int n, double value) {
    double *host = zeros((size_t)n, sizeof *host);
    for (int i = 0; i < n; i++)
        host[i] = value;
    double *vector = copy_to_device(host, (size_t)n * sizeof *host);
    free(host);
    return vector;
}

/* |b - A x| / |b|. It overwrites b. */
static double relative_residual(ksweep_plan *plan, int n, double *b, const double *x) {
    const double minus_one = -1, one = 1, squared = dot(n, b, b);
    ksweep_error error;
    require(ksweep_spmv_run(plan, &minus_one, x, &one, b, &error) == KSWEEP_SUCCESS, error.message);
    return sqrt(dot(n, b, b) / squared);
}

int main(int argc, char **argv) {
    const long side = argc > 1 ? strtol(argv[1], NULL, 10) : 300;
    require(argc <= 2 && side >= 1 && side <= 14000, "usage: cg [SIDE], from 1 to 14000");
    const ksweep_options options = {.device = open_device()};
    const ksweep_sparse a = poisson((int)side);

    ksweep_plan *plan;
    ksweep_error error;
    require(ksweep_spmv_plan(&plan, &a, &options, &error) == KSWEEP_SUCCESS, error.message);
    free_on_device(a.row_start);
    free_on_device(a.columns);
    free_on_device(a.values);

    double *b = filled(a.rows, 1), *x = filled(a.rows, 0);
    const int iterations = solve(multiply_by_plan, plan, a.rows, b, x);
    const double residual = relative_residual(plan, a.rows, b, x);
    printf("%d unknowns, %d iterations, residual %.1e\n", a.rows, iterations, residual);
    printf("Plan: %s\n", ksweep_plan_summary(plan));

    ksweep_plan_destroy(plan);
    free_on_device(b);
    free_on_device(x);
    return residual < 1e-5 ? 0 : 1;
}
