/* How warps wait for each other's values without a deadlock.
 *
 * A value is its own flag, which saves two fences: until it is there, its place has all bits set.
 * That is one NaN among many, and a result with those bits is stored as another.
 *
 * A block works on the part that its ticket names, and waits only for earlier parts. Their blocks
 * have drawn tickets, so they are running or done, whatever order the GPU starts blocks in. */
#pragma once

#include "ops/cuda/lanes.cuh"

enum { ABSENT_BYTE = 0xff };

static __device__ inline int32_t high_bits(float part) {
    return (int32_t)__float_as_uint(part);
}

static __device__ inline int32_t high_bits(double part) {
    return __double2hiint(part);
}

static __device__ inline ksweep_value absent_value() {
    ksweep_value value;
    memset((void *)&value, ABSENT_BYTE, sizeof value);
    return value;
}

/* The parts of a complex value may arrive one by one. */
static __device__ inline bool is_absent(const ksweep_value &value) {
    const int last_part = sizeof(ksweep_value) > sizeof(ksweep_real);
    return high_bits(part_of(value, 0)) == -1 || high_bits(part_of(value, last_part)) == -1;
}

static __device__ inline ksweep_value look_at(const ksweep_value *place) {
    return by_parts([&](int part) { return ((const volatile ksweep_real *)place)[part]; });
}

static __device__ inline ksweep_value wait_for(const ksweep_value *place) {
    ksweep_value value = look_at(place);
    while (is_absent(value))
        value = look_at(place);
    return value;
}

static __device__ inline void publish(ksweep_value *place, const ksweep_value &value) {
    by_parts([&](int part) {
        const ksweep_real own = part_of(value, part);
        ((volatile ksweep_real *)place)[part] = high_bits(own) == -1 ? (ksweep_real)NAN : own;
        return own;
    });
}

/* For a whole block. The counter is back at 0 after `count` tickets. */
static __device__ inline unsigned draw_ticket(unsigned *counter, unsigned count) {
    __shared__ unsigned ticket;
    if (threadIdx.x == 0)
        ticket = atomicInc(counter, count - 1);
    __syncthreads();
    return ticket;
}

/* A complex one is scaled, so that the squares of its parts neither overflow nor vanish. */
static __device__ inline ksweep_value reciprocal_of(ksweep_value value) {
#ifdef KSWEEP_COMPLEX
    const ksweep_real scale = fmax(fabs(value.real()), fabs(value.imag()));
    const ksweep_real real = value.real() / scale, imaginary = value.imag() / scale;
    const ksweep_real divisor = (real * real + imaginary * imaginary) * scale;
    return {real / divisor, -imaginary / divisor};
#else
    return 1 / value;
#endif
}
