/* For a large matrix whose columns are scattered, where the gathers of x set the time.
 *
 * A tile is the share of one multiprocessor: some thousands of rows, whose sums stay in shared
 * memory. Its entries are sorted by column, so that a warp's gathers share cache lines. They are
 * dealt into rounds, an entry a thread, in which no two add to the same sum; so there are no
 * atomics, and the order of each sum is fixed. A long row has several sums, or slots. */
#pragma once

#include "ops/cuda/workshop.cuh"

enum { TILE_THREADS = 1024, BATCH_ROUNDS = 4, NO_SLOT = 0xffff };

struct alignas(16) Tile {
    int32_t first_batch, batches, first_row, rows;
};

struct Tiled {
    int32_t count, slots; /* of the tile with the most */
    const Tile *tiles;
    const int32_t *bases;       /* [batch][warp][round]: the column that offsets count from */
    const uint32_t *places;     /* [batch][thread][round]: offset << 16 | slot */
    const ksweep_value *values; /* [batch][round][thread]; NULL where all are `value` */
    ksweep_value value;
    const int32_t *rows;  /* of each tile in turn */
    const uint16_t *ends; /* of those rows' slots */
};

/* A thread's entries in one batch of rounds. */
struct Batch {
    int4 bases;
    uint4 places;
    ksweep_value values[BATCH_ROUNDS];
};

static __device__ Batch load_batch(const Tiled &a, const Tile &tile, int32_t number) {
    Batch batch = {{}, {~0U, ~0U, ~0U, ~0U}, {a.value, a.value, a.value, a.value}};
    if (number >= tile.batches)
        return batch;
    const size_t first = (size_t)(tile.first_batch + number) * TILE_THREADS;
    batch.bases = __ldcs((const int4 *)a.bases + (first + threadIdx.x) / WARP);
    batch.places = __ldcs((const uint4 *)a.places + first + threadIdx.x);
#pragma unroll
    for (int k = 0; k < BATCH_ROUNDS; k++)
        if (a.values)
            batch.values[k] =
                load_once(&a.values[first * BATCH_ROUNDS + k * TILE_THREADS + threadIdx.x]);
    return batch;
}

/* The gathers of a batch that are on their way. */
struct Gathered {
    uint32_t slots[BATCH_ROUNDS];
    ksweep_value values[BATCH_ROUNDS], x[BATCH_ROUNDS];
};

static __device__ Gathered gather(const Batch &batch, const ksweep_value *__restrict__ x) {
    Gathered gathered;
#pragma unroll
    for (int k = 0; k < BATCH_ROUNDS; k++) {
        const uint32_t place = (&batch.places.x)[k];
        gathered.slots[k] = place & NO_SLOT;
        gathered.values[k] = batch.values[k];
        gathered.x[k] = gathered.slots[k] != NO_SLOT ? x[(&batch.bases.x)[k] + (place >> 16)] : 0;
    }
    return gathered;
}

static __device__ void write_rows(const Tiled &a, const Tile &tile, const ksweep_value *sums,
                                  ksweep_value *__restrict__ y) {
    enum { FEW = 8 };
    const int lane = (int)threadIdx.x % WARP;
#pragma unroll 4
    for (int r = (int)threadIdx.x; r - lane < tile.rows; r += TILE_THREADS) {
        const bool real = r < tile.rows;
        const int at = tile.first_row + r, first = real && r ? __ldg(&a.ends[at - 1]) : 0,
                  end = real ? __ldg(&a.ends[at]) : 0, row = real ? __ldg(&a.rows[at]) : 0;
        auto add = [&](int from, int to, int step) {
            ksweep_value sum = 0;
#pragma unroll 1
            for (int slot = from; slot < to; slot += step)
                sum += sums[slot];
            return sum;
        };
        ksweep_value sum = sum_outliers(end - first > FEW ? 0 : add(first, end, 1),
                                        end - first > FEW, first, end, add);
        if (real)
            y[row] = sum;
    }
}

static __global__ void __launch_bounds__(TILE_THREADS, 1)
    multiply_tiled(const GRID_CONSTANT Tiled a, const ksweep_value *__restrict__ x,
                   ksweep_value *__restrict__ y) {
    extern __shared__ __align__(16) char slot_storage[];
    ksweep_value *sums = (ksweep_value *)slot_storage;
    const Tile tile = a.tiles[blockIdx.x];
    Batch batch = load_batch(a, tile, 0);
    for (int slot = (int)threadIdx.x; slot < a.slots; slot += TILE_THREADS)
        sums[slot] = 0;
    /* While one batch is added, the next one's gathers and the loads of a third are in flight. */
    Gathered gathered = gather(batch, x);
    batch = load_batch(a, tile, 1);
    for (int32_t number = 0; number < tile.batches; number++) {
        uint32_t slots[BATCH_ROUNDS];
        ksweep_value products[BATCH_ROUNDS];
#pragma unroll
        for (int k = 0; k < BATCH_ROUNDS; k++) {
            slots[k] = gathered.slots[k];
            products[k] = gathered.values[k] * gathered.x[k];
        }
        gathered = gather(batch, x);
        batch = load_batch(a, tile, number + 2);
#pragma unroll
        for (int k = 0; k < BATCH_ROUNDS; k++) {
            __syncthreads();
            if (slots[k] != NO_SLOT)
                sums[slots[k]] += products[k];
        }
    }
    __syncthreads();
    write_rows(a, tile, sums, y);
}

static void run_tiled(Queue queue, const Tiled &a, const ksweep_value *x, ksweep_value *y) {
    launch({queue.stream, false}, multiply_tiled,
           {(unsigned)a.count, TILE_THREADS, a.slots * sizeof(ksweep_value)}, a, x, y);
}
