/* What the GPU kernels do with a ksweep_value that CUDA offers only for real numbers. */
#pragma once

#include "device/cuda/common.cuh"

#include <ksweep/value.h>
#include <string.h>
#include <type_traits>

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

/* The same, for a struct of 8 or 16 bytes. */
template <typename Struct> static __device__ Struct load_several_once(const Struct *from) {
    using Words = std::conditional_t<sizeof(Struct) == sizeof(uint4), uint4, uint2>;
    static_assert(sizeof(Struct) == sizeof(Words));
    const Words words = __ldcs((const Words *)from);
    Struct loaded;
    memcpy((void *)&loaded, &words, sizeof loaded);
    return loaded;
}

/* Of memory that no kernel writes meanwhile. */
static __device__ inline ksweep_value load_constant(const ksweep_value *value) {
    return by_parts([&](int part) { return __ldg((const ksweep_real *)value + part); });
}

static __device__ inline bool is_negative_zero(ksweep_real value) {
    std::conditional_t<sizeof value == sizeof(int32_t), int32_t, int64_t> bits;
    memcpy(&bits, &value, sizeof bits);
    return bits == (sizeof value == sizeof(int32_t) ? INT32_MIN : INT64_MIN);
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

static __device__ inline ksweep_value from_lane(ksweep_value value, int lane) {
    return by_parts([&](int part) { return __shfl_sync(~0U, part_of(value, part), lane); });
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
    const int lane = (int)(threadIdx.x % WARP);
    for (unsigned waiting = __ballot_sync(~0U, outlier); waiting; waiting &= waiting - 1) {
        int owner = __ffs((int)waiting) - 1;
        ksweep_value whole = sum_lanes(
            add(__shfl_sync(~0U, first, owner) + lane, __shfl_sync(~0U, end, owner), WARP), WARP);
        sum = lane == owner ? whole : sum;
    }
    return sum;
}

/* Gives each lane the sum from the start of its segment up to itself. A segment starts at lane 0,
 * and at each lane whose bit is in `firsts`. */
static __device__ inline ksweep_value sum_within_segments(ksweep_value sum, unsigned firsts) {
    const int lane = (int)(threadIdx.x % WARP);
    const int before = __clz((int)((firsts | 1) << (WARP - 1 - lane)));
    unsigned unfinished = ~(firsts | 1); /* lanes with `distance` or more before them */
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        if (!unfinished)
            break;
        const ksweep_value below = from_lane_below(sum, distance);
        if (before >= distance)
            sum += below;
        unfinished &= unfinished << distance;
    }
    return sum;
}

/* Neighbouring blocks or warps share a long row. The last of them, which starts no sooner than the
 * others, waits for their parts and adds them in a fixed order. A part is its own flag, which saves
 * two fences: it is +0 until it is there, and again for the next call. */
static __device__ inline void publish_part(ksweep_value sum, ksweep_value *place) {
    by_parts([&](int half) {
        const ksweep_real value = part_of(sum, half) == 0 ? (ksweep_real)-0.0 : part_of(sum, half);
        ((volatile ksweep_real *)place)[half] = value;
        return value;
    });
}

/* For a whole warp. A first look at several parts at once finds most of them there. */
static __device__ inline ksweep_value collect_parts(ksweep_value *parts, int count, int step = 1) {
    enum { AT_ONCE = 4, STRIDE = WARP * sizeof(ksweep_value) / sizeof(ksweep_real) };
    ksweep_value sum = 0;
#pragma unroll 1
    for (int first = (int)(threadIdx.x % WARP); first < count; first += AT_ONCE * WARP)
        sum += by_parts([&](int half) {
            volatile ksweep_real *places = (ksweep_real *)&parts[first * step] + half;
            ksweep_real seen[AT_ONCE], total = 0;
#pragma unroll
            for (int k = 0; k < AT_ONCE; k++)
                seen[k] = first + k * WARP < count ? places[k * STRIDE * step] : 0;
#pragma unroll
            for (int k = 0; k < AT_ONCE && first + k * WARP < count; k++) {
                while (seen[k] == 0 && !is_negative_zero(seen[k]))
                    seen[k] = places[k * STRIDE * step];
                places[k * STRIDE * step] = 0;
                total += seen[k];
            }
            return total;
        });
    return sum_lanes(sum, WARP);
}

/* For a warp whose lanes all have the sum of one part. */
static __device__ inline void finish_long_row(ksweep_value sum, int part, int parts,
                                              ksweep_value *sums, ksweep_value *y) {
    const bool first_lane = threadIdx.x % WARP == 0;
    if (part < parts - 1) {
        if (first_lane)
            publish_part(sum, &sums[part]);
        return;
    }
    if (part)
        sum += collect_parts(sums, part);
    if (first_lane)
        *y = sum;
}

/* Gives each lane the sum of its own and of the `before` lanes below it, fewer than `reach`. */
static __device__ inline ksweep_value sum_with_lanes_below(ksweep_value sum, int before,
                                                           int reach) {
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        if (distance >= reach)
            break;
        const ksweep_value below = from_lane_below(sum, distance);
        if (before >= distance)
            sum += below;
    }
    return sum;
}
