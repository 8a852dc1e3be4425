#include "device/cpu_peak.h"

#include <math.h>

enum { STEPS = 1 << 19 };

static volatile double factor = 0.5, sink;

/* Defines a function that runs enough independent chains of multiply-adds to fill the pipelines,
 * and returns how many operations that was. */
#define CHAINS(name, attribute, vector_bytes, chains)                                             \
    attribute static double name(void) {                                                          \
        typedef double Vector __attribute__((vector_size(vector_bytes)));                         \
        Vector sums[chains], a = factor + (Vector){0};                                            \
        for (int chain = 0; chain < (chains); chain++)                                            \
            sums[chain] = a * chain;                                                              \
        for (int step = 0; step < STEPS; step++)                                                  \
            _Pragma("GCC unroll 24") for (int chain = 0; chain < (chains); chain++) sums[chain] = \
                sums[chain] * a + a;                                                              \
        for (int chain = 1; chain < (chains); chain++)                                            \
            sums[0] += sums[chain];                                                               \
        for (size_t lane = 0; lane < sizeof a / sizeof a[0]; lane++)                              \
            sink = sums[0][lane];                                                                 \
        return 2.0 * STEPS * (chains) * sizeof a / sizeof a[0];                                   \
    }

#ifdef __x86_64__
CHAINS(chains_sse, , 16, 14)
CHAINS(chains_avx, __attribute__((target("avx"))), 32, 14)
CHAINS(chains_fma, __attribute__((target("fma"))), 32, 14)
CHAINS(chains_avx512, __attribute__((target("avx512f"))), 64, 24)

static double widest_chains(void) {
    return __builtin_cpu_supports("avx512f") ? chains_avx512()
           : __builtin_cpu_supports("fma")   ? chains_fma()
           : __builtin_cpu_supports("avx")   ? chains_avx()
                                             : chains_sse();
}
#else
CHAINS(widest_chains, , 16, 24)
#endif

double cpu_measure_peak(const Precision *precision, GError **error) {
    double best = 0;
    for (int attempt = 0; attempt < 10; attempt++) {
        double operations = 0, start = seconds_now();
#pragma omp parallel reduction(+ : operations)
        operations += widest_chains();
        best = fmax(best, operations / (seconds_now() - start));
    }
    return best * sizeof(double) * (double)precision->parts / (double)precision->bytes;
}
