/* What the kernels of `auto` share: arrays of pairs, sums over a block, and launches that overlap.
 */
#pragma once

#include "ops/cuda/launch.cuh"
#include "ops/sort/cuda/keys.cuh"

/* Keys, and their payloads where `payload_bytes` is not 0. The width of a payload is a value and no
 * template parameter, which keeps the build small. */
struct Pairs {
    Key *keys;
    char *payloads;
    uint32_t payload_bytes;

    __host__ __device__ Pairs operator+(size_t count) const {
        return {keys + count, payloads + count * payload_bytes, payload_bytes};
    }
};

/* Calls `use` with a 0 of the payloads' type, if there are any. */
template <typename Use> static __device__ void with_payload_type(const Pairs &pairs, Use use) {
    if (pairs.payload_bytes == sizeof(uint32_t))
        use(0U);
    else if (pairs.payload_bytes == sizeof(uint64_t))
        use(UINT64_C(0));
}

static __device__ void copy_payload(const Pairs &to, size_t place, const Pairs &from,
                                    size_t index) {
    with_payload_type(from, [&](auto type) {
        using Payload = decltype(type);
        ((Payload *)to.payloads)[place] = ((const Payload *)from.payloads)[index];
    });
}

/* For a whole block: starts to bring payloads into the L2 cache. */
static __device__ void prefetch_payloads(const Pairs &pairs, uint32_t count) {
    enum { LINE = 128 };
#pragma unroll 1
    for (uint32_t at = threadIdx.x * LINE; at < count * pairs.payload_bytes;
         at += blockDim.x * LINE)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(pairs.payloads + at));
}

/* From global to shared memory, through no register. It is there after await_copies. */
template <typename T> static __device__ void start_copy(T *to, const T *from, bool wanted) {
#if __CUDA_ARCH__ >= 800
    const uint32_t address = (uint32_t)__cvta_generic_to_shared(to);
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %3, 0;"
                 "@p cp.async.ca.shared.global [%0], [%1], %2; }" ::"r"(address),
                 "l"(from), "n"(sizeof(T)), "r"((uint32_t)wanted)
                 : "memory");
#else
    if (wanted)
        *to = *from;
#endif
}

/* To global memory. After an `if`, the compiler would load each value in a branch of its own. */
template <typename T> static __device__ void store_if(bool wanted, T *to, T value) {
    if constexpr (sizeof(T) == sizeof(uint32_t))
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p st.global.u32 [%0], %1; }" ::"l"(to),
                     "r"(value), "r"((uint32_t)wanted));
    else
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p st.global.u64 [%0], %1; }" ::"l"(to),
                     "l"(value), "r"((uint32_t)wanted));
}

static __device__ void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

extern __shared__ uint4 shared_memory[];

static __device__ uint32_t sum_of_warp(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(~0U, value);
#else
    for (int distance = WARP / 2; distance; distance /= 2)
        value += __shfl_xor_sync(~0U, value, distance);
    return value;
#endif
}

/* For a whole block: the sum of `value` over the threads before this one. Holds a barrier. */
static __device__ uint32_t sum_before(uint32_t value) {
    __shared__ uint32_t of_warps[WARP];
    const unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    uint32_t sum = value;
#pragma unroll
    for (unsigned distance = 1; distance < WARP; distance *= 2) {
        const uint32_t below = __shfl_up_sync(~0U, sum, distance);
        sum += lane >= distance ? below : 0;
    }
    if (lane == WARP - 1)
        of_warps[warp] = sum;
    __syncthreads();
    return sum - value + sum_of_warp(lane < warp ? of_warps[lane] : 0);
}

/* Bits that follow no pattern. */
static __device__ uint32_t noise_of(uint32_t number) {
    uint32_t noise = (number + 1) * 0x9e3779b9U;
    noise = (noise ^ noise >> 15) * 0x85ebca6bU;
    return (noise ^ noise >> 13) * 0xc2b2ae35U;
}

/* Each kernel that a Launcher starts must call this before it touches memory. */
static __device__ void await_kernel_before() {
    let_next_kernel_begin();
    wait_for_earlier_kernel();
}

/* Starts a chain of kernels. Each but the first overlaps the one before it, where the queue can. */
struct Launcher {
    Queue queue;
    bool started = false;

    template <typename... Arguments>
    void operator()(void (*kernel)(Arguments...), dim3 blocks, unsigned threads,
                    size_t shared_bytes, Arguments... arguments) {
        const Queue next = {queue.stream, queue.overlaps && started};
        launch(next, kernel, {blocks, threads, shared_bytes}, arguments...);
        started = true;
    }
};
