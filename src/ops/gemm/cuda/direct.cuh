/* The kernel for products with a side of a few elements, where a tile would be mostly padding.
 *
 * It reads A and B straight from memory. A block's threads stand along the columns in x, along K in
 * y, and along the rows in z, in any powers of two that suit the shape. Each thread sums every
 * blockDim.y-th term of ROWS elements of one column, and the block then adds those up. */
#pragma once

#include "ops/gemm/cuda/schedule.cuh"

static constexpr __host__ __device__ int direct_most_threads(int rows) {
    return rows == 1 ? 1024 : 256;
}

/* The terms whose loads a thread has in flight together. */
static constexpr __host__ __device__ int direct_batch(int rows) {
    return rows == 1 ? 8 : 4;
}

/* A thread's way along K. */
template <int ROWS> struct Walk {
    static constexpr int batch = direct_batch(ROWS);
    const ksweep_value *a[ROWS], *b;
    int apart;       /* terms from one of its own to the next */
    int64_t b_apart; /* the same in elements of B */

    /* Rows beyond the piece repeat its last. */
    __device__ Walk(const Piece &piece, int row, int col)
        : b(piece.b.first + threadIdx.y * piece.b.ld + col), apart((int)blockDim.y),
          b_apart(apart * piece.b.ld) {
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            a[r] = piece.a.first + min(row + r, piece.a.rows - 1) * piece.a.ld + threadIdx.y;
    }

    /* Adds a batch of terms. Unless it is FULL, only those before `left` exist. */
    template <bool FULL> __device__ void add_batch(ksweep_value (&sums)[ROWS], int left) {
        ksweep_value of_a[batch][ROWS], of_b[batch];
#pragma unroll
        for (int i = 0; i < batch; i++, b += b_apart) {
            const bool present = FULL || i * apart < left;
            of_b[i] = present ? __ldg(b) : 0;
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                of_a[i][r] = present ? __ldg(a[r]) : 0;
                a[r] += apart;
            }
        }
#pragma unroll
        for (int i = 0; i < batch; i++)
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                sums[r] += of_a[i][r] * of_b[i];
    }
};

template <int ROWS>
static __device__ void sum_directly(const Piece &piece, int row, int col,
                                    ksweep_value (&sums)[ROWS]) {
    Walk<ROWS> walk(piece, row, col);
    int left = piece.a.cols - (int)threadIdx.y;
#pragma unroll 1
    for (; left > (walk.batch - 1) * walk.apart; left -= walk.batch * walk.apart)
        walk.template add_batch<true>(sums, left);
    if (left > 0)
        walk.template add_batch<false>(sums, left);
}

/* Leaves the totals with the threads whose y is 0: first within warps, and then across them. */
template <int ROWS> static __device__ void add_along_terms(ksweep_value (&sums)[ROWS]) {
    const int plane = (int)(blockDim.x * blockDim.y); /* the threads of one z */
    int apart = (int)blockDim.x;
    for (; apart < min(plane, (int)WARP); apart *= 2)
        for (int r = 0; r < ROWS; r++)
            sums[r] += __shfl_xor_sync(~0U, sums[r], apart);
    if (apart == plane)
        return;

    __shared__ ksweep_value handed[ROWS][direct_most_threads(ROWS)];
    const int thread = (int)(threadIdx.z * plane + threadIdx.y * blockDim.x + threadIdx.x);
    for (int r = 0; r < ROWS; r++)
        handed[r][thread] = sums[r];
    __syncthreads();
    if (threadIdx.y == 0) {
#pragma unroll 4
        for (int other = apart; other < plane; other += apart)
            for (int r = 0; r < ROWS; r++)
                sums[r] += handed[r][thread + other];
    }
    __syncthreads();
}

/* A block is whole warps. */
template <int ROWS>
static __global__ void __launch_bounds__(direct_most_threads(ROWS))
    multiply_directly(Gemm p, Schedule schedule) {
    for_each_piece(p, schedule, [](const Piece &piece) {
        const int row = (int)threadIdx.z * ROWS, col = (int)threadIdx.x;
        const bool inside = row < piece.c.rows && col < piece.c.cols;
        ksweep_value sums[ROWS] = {};
        if (inside)
            sum_directly(piece, row, col, sums);
        add_along_terms(sums);
        if (inside && threadIdx.y == 0)
            for (int r = 0; r < ROWS; r++)
                if (row + r < piece.c.rows)
                    piece.c.first[(row + r) * piece.c.ld + col] = sums[r];
    });
}
