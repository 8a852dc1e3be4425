/* For small dense blocks, which need one index each, and for symmetry, which halves the bytes.
 *
 * A lane has one block, and a warp 32 blocks in the order of their rows. A block above the diagonal
 * whose mirror image equals it stands for both, and adds to the rows of each. So a matrix need be
 * symmetric only in part. All sums are added to a zeroed y by atomics, so their order, and with it
 * the last bits of the result, may differ from call to call. */
#pragma once

#include "ops/cuda/workshop.cuh"

enum { LARGEST_SIDE = 3, BLOCKED_WARPS = 4, MIRRORED = WARP, COLUMN_SHIFT = 6 };

/* A block's place is column << COLUMN_SHIFT, plus MIRRORED or not, plus its rows past the first of
 * its group. Those count blocks. A row that has no blocks gets one of padding. */
struct Blocked {
    int32_t side, rows, cols;
    uint32_t groups; /* of 32 blocks */
    bool mirrors;
    const int32_t *first_rows;  /* by group */
    const uint32_t *places;     /* by block */
    const ksweep_value *values; /* [group][row][column][lane]; padding has the real part -0 */
};

static __device__ inline bool is_padding(ksweep_value value) {
    return is_negative_zero(part_of(value, 0));
}

template <int SIDE> struct Block {
    int32_t row, column; /* of its first entry */
    bool mirrored;
    ksweep_value values[SIDE][SIDE];
};

template <int SIDE> static __device__ Block<SIDE> load_block(const Blocked &a, size_t group) {
    const unsigned lane = threadIdx.x % WARP;
    const uint32_t place = __ldcs(&a.places[group * WARP + lane]);
    const int32_t first_row = __ldg(&a.first_rows[group]);
    const ksweep_value *values = a.values + group * SIDE * SIDE * WARP + lane;
    Block<SIDE> block;
#pragma unroll
    for (int i = 0; i < SIDE * SIDE; i++)
        block.values[i / SIDE][i % SIDE] = load_once(&values[i * WARP]);
    block.row = (first_row + (int32_t)(place % WARP)) * SIDE;
    block.column = (int32_t)(place >> COLUMN_SHIFT) * SIDE;
    block.mirrored = place & MIRRORED;
    return block;
}

/* The block, or its transpose, times its part of x. */
template <int SIDE, bool TRANSPOSED>
static __device__ ksweep_value multiply_row(const Block<SIDE> &block, int i,
                                            const ksweep_value *x) {
    ksweep_value sum = 0;
#pragma unroll
    for (int j = 0; j < SIDE; j++) {
        const ksweep_value value = TRANSPOSED ? block.values[j][i] : block.values[i][j];
        if (!is_padding(value))
            sum += value * x[j];
    }
    return sum;
}

/* An atomic costs as much as its sectors, so the sums pass through `exchange`, from which
 * neighbouring lanes take those of neighbouring rows. */
template <int SIDE>
static __device__ void add_to_own_rows(const Blocked &a, const Block<SIDE> &block,
                                       const ksweep_value *x, ksweep_value *exchange,
                                       ksweep_value *y) {
    const int lane = (int)(threadIdx.x % WARP);
    const int32_t first_row = __shfl_sync(~0U, block.row, 0);
    const int32_t end_row = min(__shfl_sync(~0U, block.row, WARP - 1) + SIDE, a.rows);
    const unsigned firsts = __ballot_sync(~0U, __shfl_up_sync(~0U, block.row, 1) != block.row);
    const bool ends_row = lane == WARP - 1 || (firsts >> lane & 2);
#pragma unroll
    for (int i = 0; i < SIDE; i++) {
        const ksweep_value sum =
            sum_within_segments(multiply_row<SIDE, false>(block, i, x), firsts);
        if (ends_row)
            exchange[block.row - first_row + i] = sum;
    }
    __syncwarp();
#pragma unroll 1
    for (int32_t row = first_row + lane; row < end_row; row += WARP)
        add_atomically(&y[row], exchange[row - first_row]);
    __syncwarp();
}

template <int SIDE>
static __device__ void add_to_mirror_rows(const Blocked &a, const Block<SIDE> &block,
                                          const ksweep_value *x, ksweep_value *exchange,
                                          ksweep_value *y) {
    const int lane = (int)(threadIdx.x % WARP);
#pragma unroll
    for (int i = 0; i < SIDE; i++)
        exchange[lane * SIDE + i] = multiply_row<SIDE, true>(block, i, x);
    __syncwarp();
    const int32_t first_row = block.mirrored ? block.column : a.rows;
#pragma unroll
    for (int turn = 0; turn < SIDE; turn++) {
        const int index = turn * WARP + lane;
        const int32_t row = __shfl_sync(~0U, first_row, index / SIDE) + index % SIDE;
        if (row < a.rows)
            add_atomically(&y[row], exchange[index]);
    }
    __syncwarp();
}

template <int SIDE>
static __global__ void __launch_bounds__(BLOCKED_WARPS *WARP)
    multiply_blocked(const GRID_CONSTANT Blocked a, const ksweep_value *x, ksweep_value *y) {
    __shared__ __align__(16) char storage[BLOCKED_WARPS * WARP * SIDE * sizeof(ksweep_value)];
    const unsigned warp = __shfl_sync(~0U, threadIdx.x / WARP, 0);
    ksweep_value *exchange = (ksweep_value *)storage + warp * WARP * SIDE;
    let_next_kernel_begin();
    const Block<SIDE> block = load_block<SIDE>(a, (size_t)blockIdx.x * BLOCKED_WARPS + warp);
    wait_for_earlier_kernel();
    ksweep_value of_columns[SIDE], of_rows[SIDE];
#pragma unroll
    for (int j = 0; j < SIDE; j++) {
        of_columns[j] = x[min(block.column + j, a.cols - 1)];
        of_rows[j] = x[min(block.row + j, a.cols - 1)];
    }
    if (a.mirrors)
        add_to_mirror_rows(a, block, of_rows, exchange, y);
    add_to_own_rows(a, block, of_columns, exchange, y);
}

enum { ZEROED_BY_THREAD = 8 };

static __global__ void write_zeros(ksweep_value *y, int32_t rows) {
    let_next_kernel_begin();
    wait_for_earlier_kernel();
    const int64_t first = (int64_t)blockIdx.x * WORK_BLOCK * ZEROED_BY_THREAD + threadIdx.x;
    for (int64_t k = 0; k < ZEROED_BY_THREAD; k++)
        if (first + k * WORK_BLOCK < rows)
            y[first + k * WORK_BLOCK] = 0;
}

static void run_blocked(Queue queue, const Blocked &a, const ksweep_value *x, ksweep_value *y) {
    launch(queue, write_zeros, {blocks_for(a.rows, WORK_BLOCK * ZEROED_BY_THREAD), WORK_BLOCK, 0},
           y, a.rows);
    launch(queue, a.side == 2 ? multiply_blocked<2> : multiply_blocked<3>,
           {a.groups / BLOCKED_WARPS, BLOCKED_WARPS * WARP, 0}, a, x, y);
}
