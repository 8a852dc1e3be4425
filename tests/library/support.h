/* The tests of libksweep use only its public header, and build wherever it does. Their operands are
 * small whole numbers, so that every result must be exact. */
#pragma once

#include <complex.h>
#include <criterion/criterion.h>
#include <ksweep/ops.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define EACH(Type, item, ...)                                               \
    for (__typeof__(Type) item##_all[] = {__VA_ARGS__}, *item = item##_all; \
         item < item##_all + COUNT(item##_all); item++)

/* Skips the test where there is no GPU. */
const ksweep_device *need_gpu(void);

/* Starts a test that runs once on each device, which it has as `device`. */
#define ON_EACH_DEVICE(name)                       \
    static void name(const ksweep_device *device); \
    Test(library, name) {                          \
        name(NULL);                                \
    }                                              \
    Test(library, gpu_##name) {                    \
        name(need_gpu());                          \
    }                                              \
    static void name(const ksweep_device *device)

/* The call must have `&error` as its last argument. */
#define assert_succeeds(call)                                              \
    do {                                                                   \
        ksweep_error error = {0};                                          \
        cr_assert((call) == KSWEEP_SUCCESS, "it says: %s", error.message); \
    } while (0)

#define expect_refusal(wanted, text, call)                                                     \
    do {                                                                                       \
        ksweep_error error = {0};                                                              \
        const ksweep_status status = (call);                                                   \
        cr_expect(status == (wanted) && error.status == status && strstr(error.message, text), \
                  "status %d: %s", (int)status, error.message);                                \
    } while (0)

/* Seeded, and below `end`. */
uint32_t random_below(uint64_t *seed, uint32_t end);

/* Each part is -1, 0 or 1. */
double complex random_value(uint64_t *seed, ksweep_datatype type);

size_t bytes_of(ksweep_datatype type);

void *to_device(const ksweep_device *device, const void *host, size_t bytes);
void to_host(const ksweep_device *device, void *host, const void *from, size_t bytes);
void free_on(const ksweep_device *device, void *memory);

/* `values` is what the device's array should hold. NaN lies between its rows and around it. */
typedef struct {
    const ksweep_device *device;
    ksweep_datatype type;
    int64_t rows, cols, ld, lead;
    double complex *values; /* from `lead` elements before the first */
    void *memory, *data;
} Dense;

/* Of NaN, and not yet on the device. An `offset` of 1 aligns it to no more than an element. */
Dense dense_new(const ksweep_device *device, ksweep_datatype type, int64_t rows, int64_t cols,
                int64_t ld, int offset);
double complex *dense_at(const Dense *dense, int64_t row, int64_t col);
void dense_randomise(Dense *dense, uint64_t *seed);
void dense_upload(Dense *dense);
/* Expects that the device has the values, and frees both. */
void dense_finish(Dense *dense, const char *what);

/* An alpha or a beta as the library takes it. */
typedef union {
    float narrow[2];
    double wide[2];
} Scalar;
Scalar scalar_of(ksweep_datatype type, double complex value);

/* What a run is given. Imaginary parts count only in a complex type. */
typedef struct {
    double complex alpha, beta;
    bool left_out; /* both are passed as NULL */
    int offset;    /* of the dense operands */
} Scaling;

enum { SCALINGS = 6 };
Scaling scaling_at(ksweep_datatype type, int index);

/* For a run's arguments. */
#define SCALAR(type, scaling, member) \
    ((scaling).left_out ? NULL : (Scalar[]){scalar_of(type, (scaling).member)})
#define ALPHA(type, scaling) SCALAR(type, scaling, alpha)
#define BETA(type, scaling) SCALAR(type, scaling, beta)

/* Does to an element of the output what a run should. */
void scale_into(double complex *out, Scaling scaling, double complex product);

typedef enum { BANDED, RAGGED, NO_ENTRIES, TRIANGLE } Pattern;

typedef struct {
    const ksweep_device *device;
    ksweep_sparse on_device;
    int32_t *row_start, *columns;
    double complex *values;
} Sparse;

/* RAGGED has empty rows and a few long ones. A TRIANGLE's diagonal is 1 or -1. */
Sparse sparse_new(const ksweep_device *device, ksweep_datatype type, int32_t rows, int32_t cols,
                  Pattern pattern);
void sparse_upload(Sparse *a);
/* Frees the device's arrays, which a plan must not need. */
void sparse_withdraw(Sparse *a);
void sparse_free(Sparse *a);
/* Of one row of A and one column of X. */
double complex sparse_product(const Sparse *a, int32_t row, const Dense *x, int64_t col);
