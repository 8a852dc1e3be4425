/* Runs GEMM's packed kernels without the rest of ksweep, so that a cross-compiler needs no
 * libraries. The operands are small whole numbers and a few infinities, so every element must be
 * exact. */
#include "device/isa.h"

#include <ksweep/gemm.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void *ksweep_alloc(ksweep_context *context, size_t bytes) {
    return calloc(bytes + 1, 1);
}

void *ksweep_state(ksweep_context *context, size_t bytes) {
    return context->state = calloc(bytes, 1);
}

/* Blocks so small that every loop goes round. */
long ksweep_tuning(ksweep_context *context, const char *name, long otherwise) {
    return context->threads > 1 ? 24 : otherwise;
}

int64_t ksweep_cache_bytes(int level) {
    return (int64_t)4096 << 3 * level;
}

void ksweep_note(ksweep_context *context, const char *format, ...) {}

void ksweep_skip(ksweep_context *context, const char *format, ...) {
    fprintf(stderr, "%s: %s\n", context->kernel, format);
    exit(1);
}

void ksweep_fail(ksweep_context *context, const char *format, ...) {
    ksweep_skip(context, "%s", format);
}

static ksweep_value *matrix(int64_t rows, int64_t cols) {
    ksweep_value *elements = malloc(rows * (cols + 1) * sizeof *elements);
    for (int64_t i = 0; i < rows * (cols + 1); i++)
        elements[i] = i % (cols + 1) < cols ? (ksweep_value)(rand() % 19 - 9) : NAN;
    if (rand() % 2)
        elements[rand() % rows * (cols + 1) + rand() % cols] = INFINITY;
    return elements;
}

static int wrong_elements(ksweep_context context, int64_t m, int64_t n, int64_t k) {
    const ksweep_gemm p = {m, n, k, k + 1, n + 1, n + 1, matrix(m, k), matrix(k, n), matrix(m, n)};
    int wrong = 0;
    ksweep_prepare(&context, &p);
    ksweep_run(&context, &p);
    for (int64_t i = 0; i < m; i++)
        for (int64_t j = 0; j <= n; j++) {
            double sum = 0;
            for (int64_t l = 0; l < k; l++)
                sum += p.a[i * p.lda + l] * p.b[l * p.ldb + j];
            const double got = p.c[i * p.ldc + j];
            wrong += j == n || isnan(sum) ? !isnan(got) : got != sum;
        }
    if (wrong)
        printf("%s on %d threads: %d wrong at %ldx%ldx%ld\n", context.kernel, context.threads,
               wrong, m, n, k);
    return wrong;
}

int main(void) {
    const char *widest = isa_name(isa_widest());
    int wrong = 0, products = 0;
    for (; products < 2000; products++) {
        int most = products % 40 < 4 ? 150 : 40, m = 1 + rand() % most, n = 1 + rand() % most;
        wrong += wrong_elements((ksweep_context){.kernel = products % 2 ? widest : "auto",
                                                 .threads = 1 + products / 2 % 2 * 2},
                                m, n, 1 + rand() % (2 * most));
    }
    printf("%d products, %d wrong elements\n", products, wrong);
    return wrong > 0;
}
