#include "support.h"

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#endif

enum { GUARD = 16 }; /* elements */

const ksweep_device *need_gpu(void) {
#ifdef WITH_CUDA
    int count = 0;
    if (cudaGetDeviceCount(&count) == cudaSuccess && count > 0)
        return ksweep_cuda();
#endif
    cr_skip_test("there is no GPU");
    return NULL;
}

void *to_device(const ksweep_device *device, const void *host, size_t bytes) {
    void *memory = NULL;
#ifdef WITH_CUDA
    if (device) {
        cr_assert(cudaMalloc(&memory, bytes ? bytes : 1) == cudaSuccess);
        cudaMemcpy(memory, host, bytes, cudaMemcpyDefault);
        cudaDeviceSynchronize();
        return memory;
    }
#endif
    memory = malloc(bytes ? bytes : 1);
    return memcpy(memory, host, bytes);
}

void to_host(const ksweep_device *device, void *host, const void *from, size_t bytes) {
#ifdef WITH_CUDA
    if (device) {
        cr_assert(cudaDeviceSynchronize() == cudaSuccess);
        cudaMemcpy(host, from, bytes, cudaMemcpyDefault);
        return;
    }
#endif
    memcpy(host, from, bytes);
}

void free_on(const ksweep_device *device, void *memory) {
#ifdef WITH_CUDA
    if (device) {
        cudaFree(memory);
        return;
    }
#endif
    free(memory);
}

uint32_t random_below(uint64_t *seed, uint32_t end) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*seed >> 32) * end >> 32);
}

static bool is_complex(ksweep_datatype type) {
    return type == KSWEEP_TYPE_C32 || type == KSWEEP_TYPE_C64;
}

double complex random_value(uint64_t *seed, ksweep_datatype type) {
    const double real = random_below(seed, 3) - 1.0;
    return is_complex(type) ? real + (random_below(seed, 3) - 1.0) * I : real;
}

size_t bytes_of(ksweep_datatype type) {
    static const size_t bytes[] = {4, 8, 8, 16, 2, 2, 4, 8, 4, 8};
    return bytes[type];
}

Scalar scalar_of(ksweep_datatype type, double complex value) {
    if (type == KSWEEP_TYPE_F64 || type == KSWEEP_TYPE_C64)
        return (Scalar){.wide = {creal(value), cimag(value)}};
    return (Scalar){.narrow = {(float)creal(value), (float)cimag(value)}};
}

Scaling scaling_at(ksweep_datatype type, int index) {
    const double complex turn = is_complex(type) ? I : 1;
    const Scaling scalings[SCALINGS] = {{1, 0, true, 0},          {1, 0, true, 1},
                                        {-2 * turn, 0, false, 0}, {2, -2 * turn, false, 1},
                                        {1, 1, false, 0},         {0, 2, false, 0}};
    return scalings[index];
}

void scale_into(double complex *out, Scaling scaling, double complex product) {
    const double complex kept = scaling.beta == 0 ? 0 : scaling.beta * *out;
    /* A complex product would turn an infinity into NaN. */
    *out = kept + (scaling.alpha == 1 ? product : scaling.alpha * product);
}

/* In 16 bits, for NaN and for whole numbers that the type holds. */
static void encode(ksweep_datatype type, double complex value, void *to) {
    const Scalar scalar = scalar_of(type, value);
    uint32_t bits;
    memcpy(&bits, &scalar, sizeof bits);
    uint16_t half = (uint16_t)(bits >> 16);
    if (type == KSWEEP_TYPE_F16 && value != 0)
        half = (half & 0x8000) | (uint16_t)(((bits & 0x7fffffff) >> 13) - (112 << 10));
    if (isnan(creal(value)))
        half = 0x7fff;
    memcpy(to, bytes_of(type) == sizeof half ? (const void *)&half : &scalar, bytes_of(type));
}

static double complex decode(ksweep_datatype type, const void *from) {
    Scalar scalar = {.wide = {0, 0}};
    uint16_t half;
    memcpy(&scalar, from, bytes_of(type));
    memcpy(&half, from, sizeof half);
    if (type == KSWEEP_TYPE_F16) {
        const int exponent = half >> 10 & 31;
        const double magnitude = ldexp((exponent ? 1024 : 0) + (half & 1023), exponent - 25);
        return exponent == 31 ? NAN : copysign(magnitude, (int16_t)half);
    }
    if (type == KSWEEP_TYPE_BF16)
        memcpy(&scalar, &(uint32_t){(uint32_t)half << 16}, sizeof(uint32_t));
    const bool is_wide = type == KSWEEP_TYPE_F64 || type == KSWEEP_TYPE_C64;
    const double real = is_wide ? scalar.wide[0] : scalar.narrow[0];
    const double imaginary = is_wide ? scalar.wide[1] : scalar.narrow[1];
    return is_complex(type) ? real + imaginary * I : real;
}

static void *upload(const ksweep_device *device, ksweep_datatype type, const double complex *values,
                    size_t count) {
    char *encoded = calloc(count + 1, bytes_of(type));
    for (size_t i = 0; i < count; i++)
        encode(type, values[i], encoded + i * bytes_of(type));
    void *memory = to_device(device, encoded, count * bytes_of(type));
    free(encoded);
    return memory;
}

static size_t length_of(const Dense *dense) {
    return (size_t)(dense->lead + dense->rows * dense->ld + GUARD);
}

Dense dense_new(const ksweep_device *device, ksweep_datatype type, int64_t rows, int64_t cols,
                int64_t ld, int offset) {
    Dense dense = {device, type, rows, cols, ld, GUARD + offset};
    dense.values = malloc(length_of(&dense) * sizeof *dense.values);
    for (size_t i = 0; i < length_of(&dense); i++)
        dense.values[i] = NAN;
    return dense;
}

double complex *dense_at(const Dense *dense, int64_t row, int64_t col) {
    return &dense->values[dense->lead + row * dense->ld + col];
}

void dense_randomise(Dense *dense, uint64_t *seed) {
    for (int64_t row = 0; row < dense->rows; row++)
        for (int64_t col = 0; col < dense->cols; col++)
            *dense_at(dense, row, col) = random_value(seed, dense->type);
}

void dense_upload(Dense *dense) {
    dense->memory = upload(dense->device, dense->type, dense->values, length_of(dense));
    dense->data = (char *)dense->memory + dense->lead * bytes_of(dense->type);
}

void dense_finish(Dense *dense, const char *what) {
    const size_t size = bytes_of(dense->type), length = length_of(dense);
    char *encoded = malloc(length * size);
    to_host(dense->device, encoded, dense->memory, length * size);
    for (size_t i = 0; i < length; i++) {
        const double complex got = decode(dense->type, encoded + i * size);
        const double complex wanted = dense->values[i];
        if (got == wanted || (isnan(creal(got)) && isnan(creal(wanted))))
            continue;
        cr_assert(false, "%s: element %d of %d by %d in type %d is %g, not %g", what,
                  (int)(i - dense->lead), (int)dense->rows, (int)dense->cols, (int)dense->type,
                  creal(got), creal(wanted));
    }
    free(encoded);
    free(dense->values);
    free_on(dense->device, dense->memory);
}

/* The widest step from one of a row's columns to the next. */
static uint32_t widest_gap(Pattern pattern, int32_t row, int32_t cols) {
    const bool is_long = row % 700 == 5;
    if (pattern == BANDED || is_long)
        return 2;
    return (uint32_t)cols / 3 + 1;
}

static void *grown(void *array, size_t bytes) {
    void *larger = realloc(array, bytes);
    cr_assert(larger != NULL);
    return larger;
}

static void add_entry(Sparse *a, int32_t column, double complex value) {
    const int32_t entry = a->on_device.nnz++;
    if ((entry & (entry - 1)) == 0) {
        a->columns = grown(a->columns, (2 * (size_t)entry + 1) * sizeof *a->columns);
        a->values = grown(a->values, (2 * (size_t)entry + 1) * sizeof *a->values);
    }
    a->columns[entry] = column;
    a->values[entry] = value;
}

Sparse sparse_new(const ksweep_device *device, ksweep_datatype type, int32_t rows, int32_t cols,
                  Pattern pattern) {
    uint64_t seed = (uint64_t)rows + cols;
    Sparse a = {device,
                {type, rows, cols},
                calloc((size_t)rows + 1, sizeof(int32_t)),
                calloc(1, sizeof(int32_t)),
                calloc(1, sizeof(double complex))};
    for (int32_t row = 0; row < rows; row++) {
        const int32_t first = pattern == BANDED && row > 6 ? row - 6 : 0;
        int32_t end = pattern == TRIANGLE ? row : cols;
        if (pattern == BANDED && row + 6 < end)
            end = row + 6;
        if (pattern == NO_ENTRIES || (pattern == RAGGED && row % 7 == 3))
            end = 0;
        const uint32_t gap = widest_gap(pattern, row, end);
        int32_t column = first + (int32_t)random_below(&seed, gap);
        for (; column < end; column += 1 + (int32_t)random_below(&seed, gap))
            add_entry(&a, column, random_value(&seed, type));
        if (pattern == TRIANGLE)
            add_entry(&a, row, row % 3 ? 1 : -1);
        a.row_start[row + 1] = a.on_device.nnz;
    }
    return a;
}

void sparse_upload(Sparse *a) {
    ksweep_sparse *to = &a->on_device;
    to->row_start = to_device(a->device, a->row_start, ((size_t)to->rows + 1) * sizeof(int32_t));
    to->columns = to_device(a->device, a->columns, (size_t)to->nnz * sizeof(int32_t));
    to->values = upload(a->device, to->type, a->values, (size_t)to->nnz);
}

void sparse_withdraw(Sparse *a) {
    ksweep_sparse *gone = &a->on_device;
    free_on(a->device, (void *)gone->row_start);
    free_on(a->device, (void *)gone->columns);
    free_on(a->device, (void *)gone->values);
    gone->row_start = gone->columns = gone->values = NULL;
}

void sparse_free(Sparse *a) {
    sparse_withdraw(a);
    free(a->row_start);
    free(a->columns);
    free(a->values);
}

double complex sparse_product(const Sparse *a, int32_t row, const Dense *x, int64_t col) {
    double complex sum = 0;
    for (int32_t i = a->row_start[row]; i < a->row_start[row + 1]; i++)
        sum += a->values[i] * *dense_at(x, a->columns[i], col);
    return sum;
}
