/* CSR on all threads.
 *
 * Each thread gets the same number of entries plus rows, so a cut may fall inside a row; the part
 * before the cut is added once the threads are done. Within a row, the products go through short
 * vectors, so that no sum waits for the one before it. */
#include "workloads/spmv/formats/common.h"

/* Less work than THREADS_FROM, in entries plus rows, does not pay for waking the threads. */
enum { THREADS_FROM = 6000, LANES = 4, AHEAD = 1024 };

/* A share ends where the next begins. Each has a cache line of its own. */
typedef struct {
    int32_t row, entry;
    ksweep_value unfinished; /* its part of the next share's first row */
    char padding[64];
} Share;

typedef struct {
    int count;
    Share shares[]; /* count + 1 */
} Plan;

#ifdef KSWEEP_COMPLEX
/* Part by part, since C's complex product stops to look for infinities. */
static inline ksweep_value dot(const int32_t *columns, const ksweep_value *values,
                               const ksweep_value *x, size_t i, size_t end) {
    ksweep_value by_real = 0, by_imaginary = 0;
    for (; i < end; i++) {
        by_real += __real__ values[i] * x[columns[i]];
        by_imaginary += __imag__ values[i] * x[columns[i]];
    }
    __real__ by_real -= __imag__ by_imaginary;
    __imag__ by_real += __real__ by_imaginary;
    return by_real;
}
#else
typedef ksweep_value Vector
    __attribute__((vector_size(LANES * sizeof(ksweep_value)), aligned(sizeof(ksweep_value))));

static inline __attribute__((always_inline)) ksweep_value dot(const int32_t *columns,
                                                              const ksweep_value *values,
                                                              const ksweep_value *x, size_t i,
                                                              size_t end) {
    ksweep_value sum = 0;
    __builtin_prefetch(&values[i + AHEAD]);
    __builtin_prefetch(&columns[i + AHEAD]);
    if (i + LANES <= end) {
        Vector sums = {0};
        for (; i + LANES <= end; i += LANES) {
            __builtin_prefetch(&values[i + AHEAD]);
            Vector gathered = {x[columns[i]], x[columns[i + 1]], x[columns[i + 2]],
                               x[columns[i + 3]]};
            sums += *(const Vector *)&values[i] * gathered;
        }
        sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    }
    /* Not a loop, which the compiler would vectorise for lengths that cannot occur. */
    if (i + 2 <= end) {
        sum += values[i] * x[columns[i]] + values[i + 1] * x[columns[i + 1]];
        i += 2;
    }
    if (i < end)
        sum += values[i] * x[columns[i]];
    return sum;
}
#endif

#ifdef __x86_64__
__attribute__((target_clones("fma", "default")))
#endif
static void
multiply_share(const ksweep_spmv *problem, Share *share) {
    const int32_t *row_start = problem->a.row_start, *columns = problem->a.columns;
    const ksweep_value *values = problem->a.values, *x = problem->x;
    ksweep_value *y = problem->y;
    size_t entry = share->entry;
    for (int32_t row = share->row, last = share[1].row; row < last; row++) {
        size_t end = row_start[row + 1];
        y[row] = dot(columns, values, x, entry, end);
        entry = end;
    }
    share->unfinished = dot(columns, values, x, entry, share[1].entry);
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    int64_t work = (int64_t)problem->nnz + problem->rows;
    int count = work >= THREADS_FROM ? context->threads : 1;
    Plan *plan = ksweep_state(context, sizeof *plan + (count + 1) * sizeof(Share));
    plan->count = count;
    for (int i = 1; i <= count; i++) {
        int64_t before = work * i / count;
        int32_t low = 0, high = problem->rows;
        while (low < high) { /* the rows that are finished after that much work */
            int32_t middle = low + (high - low + 1) / 2;
            if ((int64_t)problem->a.row_start[middle] + middle <= before)
                low = middle;
            else
                high = middle - 1;
        }
        plan->shares[i].row = low;
        plan->shares[i].entry = (int32_t)(before - low);
    }
    context->memory_bytes = format_csr_bytes(problem);
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    Plan *plan = context->state;
    if (plan->count == 1) {
        multiply_share(problem, plan->shares);
        return;
    }
#pragma omp parallel for
    for (int i = 0; i < plan->count; i++)
        multiply_share(problem, &plan->shares[i]);
    for (int i = 0; i + 1 < plan->count; i++)
        if (plan->shares[i + 1].row < problem->rows)
            problem->y[plan->shares[i + 1].row] += plan->shares[i].unfinished;
}
