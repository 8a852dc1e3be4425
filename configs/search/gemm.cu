/* C = A B. A block makes a BM x BN tile from slices BK deep, and a thread TM x TN of its elements.
 * The config's `require` keeps it to sizes that the tiles divide. */
#include <ksweep/gemm.h>

#ifndef BM
#define BM 128
#define BN 128
#define BK 8
#define TM 8
#define TN 8
#endif

#define THREADS (BM / TM * (BN / TN))

extern "C" __global__ void __launch_bounds__(THREADS)
    multiply(int k, const float *__restrict__ a, int lda, const float *__restrict__ b, int ldb,
             float *__restrict__ c, int ldc) {
    __shared__ __align__(16) float a_slice[BK][BM + 4], b_slice[BK][BN];
    const int thread = threadIdx.x;
    const int row = thread / (BN / TN) * TM, column = thread % (BN / TN) * TN;
    float sums[TM][TN] = {};
    a += (size_t)blockIdx.y * BM * lda;
    b += blockIdx.x * BN;
    for (int first = 0; first < k; first += BK) {
#pragma unroll
        for (int i = thread; i < BM * BK; i += THREADS)
            a_slice[i % BK][i / BK] = a[i / BK * lda + first + i % BK];
#pragma unroll
        for (int i = thread; i < BK * BN; i += THREADS)
            b_slice[i / BN][i % BN] = b[(size_t)(first + i / BN) * ldb + i % BN];
        __syncthreads();
#pragma unroll
        for (int l = 0; l < BK; l++)
#pragma unroll
            for (int i = 0; i < TM; i++)
#pragma unroll
                for (int j = 0; j < TN; j++)
                    sums[i][j] += a_slice[l][row + i] * b_slice[l][column + j];
        __syncthreads();
    }
    c += ((size_t)blockIdx.y * BM + row) * ldc + blockIdx.x * BN + column;
#pragma unroll
    for (int i = 0; i < TM; i++)
#pragma unroll
        for (int j = 0; j < TN; j++)
            c[(size_t)i * ldc + j] = sums[i][j];
}

void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
    const dim3 blocks(p->n / BN, p->m / BM);
    multiply<<<blocks, THREADS, 0, context->stream>>>(p->k, p->a, p->lda, p->b, p->ldb, p->c,
                                                      p->ldc);
}
