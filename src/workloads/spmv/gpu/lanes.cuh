/* What the GPU kernels do with a ksweep_value that CUDA offers only for real numbers. */
#pragma once

#include <ksweep/spmv.h>

enum { WARP = 32 };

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

/* Of memory that another block has just written. */
static __device__ inline ksweep_value load_fresh(const ksweep_value *value) {
    return by_parts([&](int part) { return __ldcg((const ksweep_real *)value + part); });
}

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

/* For a warp whose lane `holder` has the sum of one part of a row that several blocks share. The
 * block that finishes last adds the parts in order, so the result never depends on timing. `done`
 * starts at 0, and is 0 again for the next call. */
static __device__ inline void finish_long_row(ksweep_value sum, int holder, int part, int parts,
                                              ksweep_value *sums, unsigned *done, ksweep_value *y) {
    const int lane = (int)threadIdx.x % WARP;
    unsigned before = 0;
    if (lane == holder) {
        sums[part] = sum;
        __threadfence();
        before = atomicInc(done, parts - 1);
        __threadfence();
    }
    if ((int)__shfl_sync(~0U, before, holder) != parts - 1)
        return;
    __syncwarp();
    sum = 0;
    for (int other = lane; other < parts; other += WARP)
        sum += load_fresh(&sums[other]);
    sum = sum_lanes(sum, WARP);
    if (lane == 0)
        *y = sum;
}

static inline unsigned blocks_for(int64_t threads, int block) {
    return (unsigned)((threads + block - 1) / block);
}
