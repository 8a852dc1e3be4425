#include "device/checksum.h"
#include "device/cuda/common.cuh"
#include "device/cuda/probes.h"

enum { BLOCK = 256, READS = 4, CHAINS = 16, STEPS = 4096 };

static __global__ void checksum(const GRID_CONSTANT ProbeSpans spans, unsigned long long *sums) {
    const uint32_t *words = spans.words[blockIdx.y];
    size_t count = spans.counts[blockIdx.y], stride = (size_t)gridDim.x * BLOCK;
    if ((size_t)blockIdx.x * BLOCK >= count)
        return;
    unsigned long long sum = 0;
#pragma unroll 8
    for (size_t i = (size_t)blockIdx.x * BLOCK + threadIdx.x; i < count; i += stride)
        sum += checksum_term(words[i], (uint32_t)i);
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_down_sync(~0U, sum, distance);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&sums[blockIdx.y], sum);
}

void probe_checksum(const ProbeSpans *spans, int count, uint64_t *sums, int processors,
                    cudaStream_t stream) {
    unsigned blocks = 1;
    for (int i = 0; i < count; i++)
        blocks = max(blocks, min(blocks_for((int64_t)spans->counts[i], BLOCK), 4U * processors));
    checksum<<<dim3(blocks, count), BLOCK, 0, stream>>>(*spans, (unsigned long long *)sums);
}

static __global__ void read_zeros(uint4 *zeros) {
    uint4 *mine = zeros + (size_t)blockIdx.x * BLOCK * READS + threadIdx.x;
    unsigned any = 0;
#pragma unroll
    for (size_t i = 0; i < READS; i++) {
        uint4 words = mine[i * BLOCK];
        any |= words.x | words.y | words.z | words.w;
    }
    if (any)
        mine->x = 0;
}

void probe_read(void *zeros, size_t bytes, cudaStream_t stream) {
    read_zeros<<<(unsigned)(bytes / (sizeof(uint4) * BLOCK * READS)), BLOCK, 0, stream>>>(
        (uint4 *)zeros);
}

static __global__ void demote_lines(uint4 *zeros) {
    uint4 *mine = zeros + (size_t)(gridDim.x - 1 - blockIdx.x) * BLOCK + threadIdx.x;
    if (__ldcs(mine).x)
        mine->x = 0;
}

/* Twice, since one pass need not reach the copy of a line in each half of a divided L2. */
void probe_demote(void *zeros, size_t bytes, cudaStream_t stream) {
    for (unsigned skipped = 0; skipped < 2; skipped++)
        demote_lines<<<(unsigned)(bytes / sizeof(uint4) / BLOCK) - skipped, BLOCK, 0, stream>>>(
            (uint4 *)zeros + skipped * BLOCK);
}

template <typename Real> static __global__ void multiply_add(Real a, Real *unused) {
    Real sums[CHAINS], total = 0;
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = (Real)(threadIdx.x + chain);
#pragma unroll 16
    for (int step = 0; step < STEPS; step++)
        for (Real &sum : sums)
            sum = sum * a + a;
    for (Real sum : sums)
        total += sum;
    if (total < 0)
        *unused = total;
}

/* The f64 tensor cores of Ampere and later, on which cuBLAS passes the peak of the ordinary units.
 */
static __global__ void multiply_tiles(double a, double *unused) {
    double sums[CHAINS], total = 0;
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = threadIdx.x + chain;
#pragma unroll 4
    for (int step = 0; step < STEPS; step++)
        for (int i = 0; i < CHAINS; i += 4) {
#if __CUDA_ARCH__ >= 900
            asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%4}, {%4}, "
                "{%0,%1,%2,%3};"
                : "+d"(sums[i]), "+d"(sums[i + 1]), "+d"(sums[i + 2]), "+d"(sums[i + 3])
                : "d"(a));
#else
            for (int half = i; half < i + 4; half += 2)
#if __CUDA_ARCH__ >= 800
                asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%2}, {%0,%1};"
                    : "+d"(sums[half]), "+d"(sums[half + 1])
                    : "d"(a));
#else
                for (int k = 0; k < 8; k++)
                    sums[half + k % 2] = sums[half + k % 2] * a + a;
#endif
#endif
        }
    for (int chain = 0; chain < CHAINS; chain++)
        total += sums[chain] * chain;
    if (total < 0)
        *unused = total;
}

double probe_arithmetic(size_t element_bytes, bool tiles, void *unused, int processors,
                        cudaStream_t stream) {
    int blocks = 16 * processors;
    if (element_bytes == sizeof(float))
        multiply_add<<<blocks, BLOCK, 0, stream>>>(0.5F, (float *)unused);
    else if (tiles)
        multiply_tiles<<<blocks / 4, BLOCK, 0, stream>>>(0.5, (double *)unused);
    else
        multiply_add<<<blocks, BLOCK, 0, stream>>>(0.5, (double *)unused);
    return 2.0 * blocks * BLOCK * CHAINS * STEPS;
}

static __global__ void idle(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;)
        ;
}

void probe_idle(int cycles, cudaStream_t stream) {
    idle<<<1, 1, 0, stream>>>(cycles);
}
