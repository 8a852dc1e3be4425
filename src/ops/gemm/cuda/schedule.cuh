/* How the blocks of a launch share a product.
 *
 * C is cut into tiles, and the sum over K into slabs. The first tiles have a block each. The rest,
 * which would leave multiprocessors idle, are shared: their slabs are laid end to end, and each
 * further block takes an equal run of them. A run may cross from one tile into the next. Such a
 * block leaves partial sums, and a second kernel adds those in a fixed order. */
#pragma once

#include "ops/cuda/launch.cuh"
#include "ops/gemm/gemm.h"

enum { WIDE = 16 / sizeof(ksweep_value) };
using Pack = Several<ksweep_value, WIDE>;
using Pair = Several<ksweep_value, 2>;

/* Divides numbers below 2^31 by a multiplication, since a block's start would feel a division. */
struct Divisor {
    unsigned value;
    uint64_t reciprocal; /* 2^63 / value, rounded up */

    Divisor() = default;
    explicit Divisor(unsigned by) : value(by), reciprocal(((1ULL << 63) + by - 1) / by) {}

    __device__ unsigned quotient(unsigned number) const {
        return (unsigned)__umul64hi(2 * number, reciprocal);
    }
};

/* Tiles are numbered down each column of a band of this many rows of tiles, so that blocks that run
 * together share their slabs in L2. */
enum { BAND = 8 };

struct Schedule {
    int rows, cols, depth; /* of a tile, and of a slab */
    unsigned full_bands;
    Divisor band_tiles, last_band_height;
    unsigned whole_tiles, shared_tiles;
    Divisor stride;         /* slabs from one tile to the next: those of K, or a few more */
    Divisor share;          /* slabs of a block that shares; no more than `stride` */
    ksweep_value *partials; /* a slot for each piece of a shared tile */

    __host__ __device__ unsigned sharing_blocks() const {
        return blocks_for((int64_t)shared_tiles * stride.value, share.value);
    }
    __host__ __device__ int slot_cols() const {
        return cols < WIDE ? WIDE : cols;
    }
    /* Each piece has a later block than the one before, or a later tile. So their sum is unique. */
    __host__ __device__ int64_t slot_start(unsigned sharing_block, unsigned shared_tile) const {
        return (int64_t)(sharing_block + shared_tile) * rows * slot_cols();
    }
};

/* Part of a matrix. */
template <typename Element> struct Window {
    Element *first;
    int64_t ld;
    int rows, cols;

    /* Whether every row consists of whole, aligned packs. */
    __host__ __device__ bool in_packs() const {
        return (uintptr_t)first % sizeof(Pack) == 0 && ld % WIDE == 0 && cols % WIDE == 0;
    }
};

/* What a block does for one tile: c = a b. */
struct Piece {
    Window<const ksweep_value> a, b;
    Window<ksweep_value> c;
};

static __device__ Piece whole_tile(const Gemm &p, const Schedule &schedule, unsigned tile) {
    const unsigned band = schedule.band_tiles.quotient(tile);
    const unsigned within = tile - band * schedule.band_tiles.value;
    const bool full = band < schedule.full_bands;
    const unsigned height = full ? BAND : schedule.last_band_height.value;
    const unsigned across = full ? within / BAND : schedule.last_band_height.quotient(within);
    const int row = (int)(band * BAND + within - across * height) * schedule.rows;
    const int col = (int)across * schedule.cols;
    const int rows = min(schedule.rows, (int)p.m - row);
    const int cols = min(schedule.cols, (int)p.n - col);
    return {{p.a + row * p.lda, p.lda, rows, (int)p.k},
            {p.b + col, p.ldb, (int)p.k, cols},
            {p.c + row * p.ldc + col, p.ldc, rows, cols}};
}

/* Calls `multiply` with this block's one or two pieces. */
template <typename Multiply>
static __device__ void for_each_piece(const Gemm &p, const Schedule &schedule, Multiply multiply) {
    const bool shares = blockIdx.x >= schedule.whole_tiles;
    const unsigned sharing_block = blockIdx.x - schedule.whole_tiles;
    unsigned tile = blockIdx.x;
    unsigned slab = 0;
    unsigned slabs_left = schedule.stride.value;
    if (shares) {
        let_next_kernel_begin();
        const unsigned start = sharing_block * schedule.share.value;
        const unsigned shared_tile = schedule.stride.quotient(start);
        tile = schedule.whole_tiles + shared_tile;
        slab = start - shared_tile * schedule.stride.value;
        slabs_left = schedule.share.value;
    }
#pragma unroll 1
    for (; slabs_left > 0 && tile < schedule.whole_tiles + schedule.shared_tiles; tile++) {
        const unsigned slabs = min(slabs_left, schedule.stride.value - slab);
        const int term = (int)slab * schedule.depth;
        Piece piece = whole_tile(p, schedule, tile);
        piece.a.first += term;
        piece.b.first += term * p.ldb;
        piece.a.cols = piece.b.rows = min((int)slabs * schedule.depth, (int)p.k - term);
        if (shares) {
            piece.c.first =
                schedule.partials + schedule.slot_start(sharing_block, tile - schedule.whole_tiles);
            piece.c.ld = schedule.slot_cols();
        }
        multiply(piece);
        slabs_left -= slabs;
        slab = 0;
    }
}

enum { ADDING_THREADS = 256 };

/* blockIdx.y is a shared tile. A team of blockDim.x lanes, within a warp, adds up one pack. */
static __global__ void __launch_bounds__(ADDING_THREADS) add_partials(Gemm p, Schedule schedule) {
    const Window<ksweep_value> c = whole_tile(p, schedule, schedule.whole_tiles + blockIdx.y).c;
    const unsigned start = blockIdx.y * schedule.stride.value;
    const unsigned first_block = schedule.share.quotient(start);
    const unsigned last_block = schedule.share.quotient(start + schedule.stride.value - 1);
    const int offset = (int)(blockIdx.x * blockDim.y + threadIdx.y) * WIDE;
    const int row = offset / schedule.slot_cols();
    const int col = offset % schedule.slot_cols();
    const bool inside = row < c.rows && col < c.cols;
    wait_for_earlier_kernel();

    Pack sum = {};
    if (inside) {
#pragma unroll 4
        for (unsigned block = first_block + threadIdx.x; block <= last_block; block += blockDim.x) {
            const ksweep_value *slot = schedule.partials + schedule.slot_start(block, blockIdx.y);
            const Pack part = *(const Pack *)(slot + offset);
            for (int e = 0; e < WIDE; e++)
                sum.at[e] += part.at[e];
        }
    }
    for (int apart = (int)blockDim.x / 2; apart > 0; apart /= 2)
        for (int e = 0; e < WIDE; e++)
            sum.at[e] += __shfl_xor_sync(~0U, sum.at[e], apart);

    if (!inside || threadIdx.x > 0)
        return;
    ksweep_value *to = c.first + row * c.ld + col;
    if (c.in_packs()) {
        *(Pack *)to = sum;
        return;
    }
    for (int e = 0; e < WIDE; e++)
        if (col + e < c.cols)
            to[e] = sum.at[e];
}
