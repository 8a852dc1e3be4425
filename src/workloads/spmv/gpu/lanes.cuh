/* What the GPU kernels do with a ksweep_value that CUDA offers only for real numbers. */
#pragma once

#include "device/cuda/common.cuh"

#include <ksweep/spmv.h>

/* `operation` is done to each part of a value, and is told which. */
template <typename Operation> static __device__ ksweep_value by_parts(Operation operation) {
#ifdef KSWEEP_COMPLEX
    ksweep_real real = operation(0);
    return {real, operation(1)};
#else
    return operation(0);
#endif
}

static __device__ inline ksweep_real part_of(const ksweep_value &value, int part) {
    return ((const ksweep_real *)&value)[part];
}

/* Of memory that is read once, and should not push x out of the caches. */
static __device__ inline ksweep_value load_once(const ksweep_value *value) {
#ifdef KSWEEP_COMPLEX
    return *value;
#else
    return __ldcs(value);
#endif
}

static __device__ inline void prefetch(const void *memory) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(memory));
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600
static __device__ inline double atomicAdd(double *to, double value) { /* Maxwell has none */
    unsigned long long *bits = (unsigned long long *)to, seen = *bits, expected;
    do {
        expected = seen;
        seen =
            atomicCAS(bits, expected, __double_as_longlong(__longlong_as_double(expected) + value));
    } while (seen != expected);
    return __longlong_as_double(seen);
}
#endif

static __device__ inline void add_atomically(ksweep_value *to, ksweep_value value) {
    by_parts([&](int part) { return atomicAdd((ksweep_real *)to + part, part_of(value, part)); });
}

static __device__ inline ksweep_value from_lane_below(ksweep_value value, int distance) {
    return by_parts([&](int part) { return __shfl_up_sync(~0U, part_of(value, part), distance); });
}

/* Gives each lane the sum over its aligned group of `lanes`, a power of two. */
static __device__ inline ksweep_value sum_lanes(ksweep_value sum, int lanes) {
    for (int distance = lanes / 2; distance; distance /= 2)
        sum +=
            by_parts([&](int part) { return __shfl_xor_sync(~0U, part_of(sum, part), distance); });
    return sum;
}

/* Replaces `sum`, in each lane that is an `outlier`, with that of its range, which the whole warp
 * adds through add(first, end, step). */
template <typename Add>
static __device__ ksweep_value sum_outliers(ksweep_value sum, bool outlier, int first, int end,
                                            Add add) {
    const int lane = (int)threadIdx.x % WARP;
    for (unsigned waiting = __ballot_sync(~0U, outlier); waiting; waiting &= waiting - 1) {
        int owner = __ffs((int)waiting) - 1;
        ksweep_value whole = sum_lanes(
            add(__shfl_sync(~0U, first, owner) + lane, __shfl_sync(~0U, end, owner), WARP), WARP);
        sum = lane == owner ? whole : sum;
    }
    return sum;
}

/* For a warp whose lanes all have the sum of one part of a row that neighbouring blocks share.
 * The last block, which starts no sooner than the others, waits for their parts and adds them in
 * order. A part is its own flag, which saves two fences: it is +0 until it is there, and again for
 * the next call. */
static __device__ inline void finish_long_row(ksweep_value sum, int part, int parts,
                                              ksweep_value *sums, ksweep_value *y) {
    const int lane = (int)threadIdx.x % WARP;
    if (part < parts - 1) {
        if (lane == 0)
            by_parts([&](int half) {
                ksweep_real value =
                    part_of(sum, half) == 0 ? (ksweep_real)-0.0 : part_of(sum, half);
                ((volatile ksweep_real *)&sums[part])[half] = value;
                return value;
            });
        return;
    }
    ksweep_value others = 0;
    for (int other = lane; other < part; other += WARP)
        others += by_parts([&](int half) {
            volatile ksweep_real *place = (ksweep_real *)&sums[other] + half;
            ksweep_real value = *place;
            while (value == 0 && !signbit(value))
                value = *place;
            *place = 0;
            return value;
        });
    sum += part ? sum_lanes(others, WARP) : others;
    if (lane == 0)
        *y = sum;
}
