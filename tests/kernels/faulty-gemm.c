/* A GEMM with the fault that FAULT names. */
#include <ksweep/gemm.h>
#include <math.h>
#include <unistd.h>

enum {
    NONE,
    ONE_ELEMENT,
    FEWER_BITS,
    NARROW_SUMS,
    LOST_TERM,
    PADDING,
    UNWRITTEN,
    SLOW_FROM_8,
    SLOW_FROM_32
};
#ifndef FAULT
#define FAULT NONE
#endif

void cblas_sgemm(int, int, int, int, int, int, float, const void *, int, const void *, int, float,
                 void *, int) __attribute__((weak));

/* As tf32 does to f32, and f32 to f64. */
static ksweep_value shorten(ksweep_value value) {
    const ksweep_value scale =
        ldexp(1, (sizeof value == 4 ? 10 : 23) - ilogb(value + (value == 0)));
    return rint(value * scale) / scale;
}

static ksweep_value element(const ksweep_gemm *p, int64_t i, int64_t j) {
    ksweep_value sum = 0;
    for (int64_t l = FAULT == LOST_TERM && i == p->m - 1 && j == 0; l < p->k; l++) {
        const ksweep_value b = p->b[l * p->ldb + j];
        sum += p->a[i * p->lda + l] * (FAULT == FEWER_BITS ? shorten(b) : b);
        sum = FAULT == NARROW_SUMS ? shorten(sum) : sum;
    }
    return sum;
}

void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
    if (cblas_sgemm)
        cblas_sgemm(101, 111, 111, (int)p->m, (int)p->n, (int)p->k, 1, p->a, (int)p->lda, p->b,
                    (int)p->ldb, 0, p->c, (int)p->ldc);
    for (int64_t i = 0; !cblas_sgemm && i < p->m; i++)
        for (int64_t j = FAULT == UNWRITTEN && i == 1; j < p->n + (FAULT == PADDING); j++)
            p->c[i * p->ldc + j] = j < p->n ? element(p, i, j) : 0;
    if (FAULT == ONE_ELEMENT) /* by the least step that it has */
        p->c[(p->m - 2) * p->ldc + 5] *= 1 + (sizeof *p->c == 4 ? 0x1p-23 : 0x1p-52);
    if (p->n >= (FAULT == SLOW_FROM_8 ? 8 : FAULT == SLOW_FROM_32 ? 32 : INT64_MAX))
        usleep(110000);
}
