/* CSR with balanced work, in one launch.
 *
 * The prepare step cuts the entries into tiles of whole rows. A block loads its tile with coalesced
 * reads, whatever the rows' lengths, leaves the products in shared memory, and then sums each row
 * with as many lanes as the tile's rows leave it. A row too long for one tile gets several. */
#include "ops/cuda/lanes.cuh"
#include "workloads/spmv/formats/common.h"

#include <algorithm>

enum { BLOCK = 128, LANE_LIMIT = 16 };

/* Rows [row, row + rows) with entries [first, end). For part k of a long row, rows is -k - 1. */
struct __align__(16) Tile {
    int32_t row, rows, first, end;
};

struct Plan {
    const Tile *tiles;
    ksweep_value *part_sums; /* by tile */
    int32_t count, items;
};

/* Skews shared memory, so that lanes on rows of equal length meet different banks. */
static __host__ __device__ constexpr int skewed(int i) {
    return i + i / (128 / (int)sizeof(ksweep_value));
}

static __device__ ksweep_value sum_range(const ksweep_value *products, int first, int end,
                                         int step) {
    ksweep_value sum = 0;
    for (int i = first; i < end; i += step)
        sum += products[skewed(i)];
    return sum;
}

static __device__ void finish_part(const Plan &plan, Tile tile, int parts, ksweep_value sum,
                                   ksweep_value *shared, ksweep_value *y) {
    const int thread = (int)threadIdx.x, part = -tile.rows - 1, first = (int)blockIdx.x - part;
    sum = sum_lanes(sum, WARP);
    if (thread % WARP == 0)
        shared[thread / WARP] = sum;
    __syncthreads();
    if (thread < WARP)
        finish_long_row(sum_range(shared, 0, BLOCK / WARP, 1), part, parts, plan.part_sums + first,
                        &y[tile.row]);
}

template <int ITEMS>
static __global__ void __launch_bounds__(BLOCK)
    multiply(Plan plan, ksweep_csr a, const ksweep_value *__restrict__ x,
             ksweep_value *__restrict__ y) {
    __shared__ __align__(16) char storage[skewed(BLOCK * ITEMS) * sizeof(ksweep_value)];
    ksweep_value *products = (ksweep_value *)storage;
    __shared__ int32_t starts[BLOCK * ITEMS / 2 + 1];
    const Tile tile = plan.tiles[blockIdx.x];
    const int thread = (int)threadIdx.x, count = tile.end - tile.first, rows = max(tile.rows, 1);

    /* All loads of one kind are issued before any is used. */
    int32_t columns[ITEMS];
    ksweep_value values[ITEMS], total = 0;
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        columns[k] =
            k * BLOCK + thread < count ? __ldcs(&a.columns[tile.first + k * BLOCK + thread]) : -1;
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        values[k] =
            k * BLOCK + thread < count ? load_once(&a.values[tile.first + k * BLOCK + thread]) : 0;
    int32_t start = thread <= rows ? __ldcs(&a.row_start[tile.row + thread]) : 0;
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        values[k] *= columns[k] >= 0 ? x[columns[k]] : 0;
    if (thread <= rows)
        starts[thread] = start - tile.first;
    for (int row = thread + BLOCK; row <= rows; row += BLOCK)
        starts[row] = __ldcs(&a.row_start[tile.row + row]) - tile.first;
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        total += values[k];
        if (tile.rows > 0)
            products[skewed(k * BLOCK + thread)] = values[k];
    }
    __syncthreads();
    if (tile.rows < 0) {
        int parts = (starts[1] - starts[0] + BLOCK * ITEMS - 1) / (BLOCK * ITEMS);
        finish_part(plan, tile, parts, total, products, y);
        return;
    }

    const int shift = min(max(__clz(rows - 1) - __clz(BLOCK - 1), 0), 5), lanes = 1 << shift;
    const int lane = thread & (lanes - 1);
    for (int base = 0; base < rows; base += BLOCK >> shift) {
        int row = base + (thread >> shift), first = starts[min(row, rows)],
            end = starts[min(row + 1, rows)];
        bool outlier = end - first > LANE_LIMIT << shift && lanes < WARP;
        ksweep_value sum =
            sum_lanes(outlier ? 0 : sum_range(products, first + lane, end, lanes), lanes);
        /* A row far longer than its neighbours gets the whole warp. */
        sum = sum_outliers(sum, outlier && !lane, first, end, [&](int from, int to, int step) {
            return sum_range(products, from, to, step);
        });
        if (!lane && row < rows)
            y[tile.row + row] = sum;
    }
}

/* Returns the number of tiles. */
static int32_t cut_tiles(const ksweep_spmv *problem, int32_t size, Tile *tiles) {
    const int32_t *row_start = problem->host.row_start;
    int32_t count = 0;
    for (int32_t row = 0, end; row < problem->rows; row = end) {
        int32_t first = row_start[row], most = min(problem->rows, row + size / 2);
        end = (int32_t)(std::upper_bound(row_start + row, row_start + most + 1, first + size) -
                        row_start) -
              1;
        if (end > row) {
            tiles[count++] = {row, end - row, first, row_start[end]};
            continue;
        }
        end = row + 1;
        for (int32_t part = 0; first < row_start[end]; part++, first += size)
            tiles[count++] = {row, -part - 1, first, min(first + size, row_start[end])};
    }
    return count;
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    /* Small tiles spread a small matrix over the chip; large ones keep more loads in flight. */
    long items = ksweep_tuning(context, "ITEMS", problem->nnz < 400000 ? 2 : 4);
    if (items != 2 && items != 4 && items != 8)
        ksweep_fail(context, "ITEMS is %ld, and must be 2, 4 or 8", items);
    Plan *plan = (Plan *)ksweep_state(context, sizeof *plan);
    plan->items = (int32_t)items;
    int32_t size = BLOCK * plan->items;
    size_t most = 4 * ((size_t)problem->nnz / size) + 2 * ((size_t)problem->rows / size) + 4;
    Tile *tiles = (Tile *)ksweep_scratch(context, most * sizeof *tiles);
    size_t count = plan->count = cut_tiles(problem, size, tiles);
    plan->tiles = (Tile *)ksweep_upload(context, tiles, count * sizeof *tiles);
    plan->part_sums = (ksweep_value *)ksweep_alloc(context, count * sizeof *plan->part_sums);
    context->memory_bytes =
        format_csr_bytes(problem) + count * (sizeof *tiles + sizeof(ksweep_value));
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    const Plan *plan = (const Plan *)context->state;
    auto *kernel = multiply<8>;
    if (plan->items == 2)
        kernel = multiply<2>;
    else if (plan->items == 4)
        kernel = multiply<4>;
    kernel<<<plan->count, BLOCK, 0, context->stream>>>(*plan, problem->a, problem->x, problem->y);
}
