/* Converts CSR to the layout of tiles.h, on the GPU. It is compiled once for all precisions. */
#include "ops/spmm/cuda/order.cuh"
#include "ops/spmm/cuda/pieces.cuh"
#include "ops/spmm/cuda/stacks.cuh"

#include <new>

/* Tiles are filled greedily, which is sequential. So a thread does that for each stretch of about
 * this many, and leaves its last one partly empty. */
enum { STRETCH_TILES = 32 };

static __global__ void count_seats(Sequence sequence, TileShape shape, uint32_t *seats) {
    if (work_item() < sequence.count)
        seats[work_item()] = sequence[work_item()].seats(shape);
}

/* Counts a stretch's tiles; or with `firsts`, lists the first piece of each. */
static __global__ void pack_stretches(const uint32_t *starts, int64_t pieces, int64_t capacity,
                                      uint32_t stretches, uint32_t *counts, uint32_t *firsts) {
    const int64_t stretch = work_item(), seats = STRETCH_TILES * capacity;
    if (stretch >= stretches)
        return;
    const int64_t end = count_up_to(starts, pieces, (stretch + 1) * seats - 1);
    uint32_t tiles = 0;
    for (int64_t first = count_up_to(starts, pieces, stretch * seats - 1); first < end; tiles++) {
        if (firsts)
            firsts[counts[stretch] + tiles] = (uint32_t)first;
        first +=
            count_up_to(starts + first + 1, min(end - first, capacity), starts[first] + capacity);
    }
    if (!firsts)
        counts[stretch] = tiles;
    else if (stretch + 1 == stretches)
        firsts[counts[stretches]] = (uint32_t)pieces;
}

/* Each piece's first seat as if there were no gaps, and each tile's first piece; and their ends. */
struct Packing {
    uint32_t count, *starts, *firsts;
};

static Packing pack(Workshop &shop, const Sequence &sequence, const TileShape &shape) {
    const int64_t capacity = shape.seats * shape.slices;
    Packing packing = {0, shop.borrow<uint32_t>(sequence.count + 1), nullptr};
    shop.for_each(sequence.count, count_seats, sequence, shape, packing.starts);
    const uint32_t seats = total_of_sizes(shop, packing.starts, sequence.count);
    const uint32_t stretches = blocks_for(seats, STRETCH_TILES * capacity);
    uint32_t *counts = shop.borrow<uint32_t>(stretches + 1);
    shop.for_each(stretches, pack_stretches, packing.starts, sequence.count, capacity, stretches,
                  counts, nullptr);
    packing.count = total_of_sizes(shop, counts, stretches);
    packing.firsts = shop.borrow<uint32_t>(packing.count + 1);
    shop.for_each(stretches, pack_stretches, packing.starts, sequence.count, capacity, stretches,
                  counts, packing.firsts);
    return packing;
}

/* Entries `first`, `first + stride` and so on, below `end`. */
struct Seat {
    int32_t first, end;
    uint32_t stride;
};

struct Seating {
    Seat *seats;
    uint32_t *targets;
    uint16_t *followers;
    Slice *slices;
    uint32_t *later_batches; /* by slice: sizes first, and then starts */
};

enum { MOST_SEATS = 1024, MOST_SLICES = 32 };

/* A block for each tile, and a thread for each piece. The longest seats go first, and rows of
 * several seats before others, so that few slices have any. */
static __global__ void seat_pieces(Sequence sequence, TileShape shape, const uint32_t *firsts,
                                   Seating to) {
    __shared__ uint32_t keys_and_seats[MOST_SEATS];
    __shared__ uint32_t batches[MOST_SLICES], followers[MOST_SLICES], joins;
    const uint32_t count = firsts[blockIdx.x + 1] - firsts[blockIdx.x], own = threadIdx.x;
    const Piece piece = sequence[firsts[blockIdx.x] + min(own, count - 1)];
    const uint32_t seats = piece.seats(shape), key = piece.batches(shape) + (seats > 1 ? 256 : 0);
    keys_and_seats[own] = key << 16 | seats;
    if (own < MOST_SLICES)
        batches[own] = followers[own] = 0;
    if (own == 0)
        joins = 0;
    __syncthreads();
    uint32_t first = 0;
    for (uint32_t other = 0; other < count; other++)
        if ((keys_and_seats[other] >> 16) + (other < own) > key)
            first += keys_and_seats[other] & 0xffff;
    for (uint32_t k = 0; own < count && k < seats; k++) {
        const size_t seat = (size_t)blockIdx.x * shape.slices * shape.seats + first + k;
        const uint32_t slice = (first + k) / shape.seats, after = seats - 1 - k;
        const uint32_t room = shape.seats - 1 - (first + k) % shape.seats;
        to.seats[seat] = {piece.first + (int32_t)k, piece.first + piece.length, seats};
        to.targets[seat] = k ? NO_TARGET : piece.target;
        to.followers[seat] = (uint16_t)after;
        atomicMax(&batches[slice], piece.batches(shape) - 1);
        atomicMax(&followers[slice], min(after, room));
        if (after > room)
            atomicMax(&joins, 1U);
    }
    __syncthreads();
    if (own >= (uint32_t)shape.slices)
        return;
    const size_t slice = (size_t)blockIdx.x * shape.slices + own;
    to.slices[slice] = {0, (uint8_t)(batches[own] + 1), (uint8_t)followers[own], joins != 0};
    to.later_batches[slice] = batches[own];
}

static __device__ inline void copy_value(void *to, int64_t place, const TileSource &a,
                                         int64_t entry) {
    if (a.value_bytes == sizeof(uint16_t))
        ((uint16_t *)to)[place] = ((const uint16_t *)a.values)[entry];
    else if (a.value_bytes == sizeof(uint32_t))
        ((uint32_t *)to)[place] = ((const uint32_t *)a.values)[entry];
    else
        ((uint64_t *)to)[place] = ((const uint64_t *)a.values)[entry];
}

/* A thread for each step of each seat's batches. */
static __global__ void fill_seats(TileSource a, Stacked stacked, Seating from, uint32_t slice_count,
                                  uint32_t seats, int32_t *columns, void *values,
                                  bool values_differ) {
    const int64_t index = work_item() / BATCH, slice = index / seats, step = work_item() % BATCH;
    if (!values_differ && index == 0 && a.nnz)
        copy_value(values, step, a, 0);
    if (slice >= slice_count)
        return;
    const Seat seat = from.seats[index];
    const uint32_t second_batch = slice_count + from.later_batches[slice];
    if (step == 0 && index % seats == 0)
        from.slices[slice].second_batch = second_batch;
    int64_t batch = slice, next = second_batch;
    for (int64_t entry = seat.first + step * seat.stride; entry < seat.end;
         entry += BATCH * seat.stride) {
        const int64_t own = batch * seats + index % seats;
        columns[own * BATCH + step] = stacked.csr.columns[entry];
        if (values_differ && !stacked.entries)
            copy_value(values, own * BATCH + step, a, entry);
        for (int i = 0; values_differ && stacked.entries && i < STACK; i++)
            copy_value(values, (own * STACK + i) * BATCH + step, a,
                       stacked.entries[entry * STACK + i]);
        batch = next++;
    }
}

static __global__ void compare_values(const uint16_t *halves, int64_t count, unsigned last_part,
                                      uint32_t *differ) {
    const int64_t i = work_item();
    if (i < count && halves[i] != halves[i & last_part] && !*(volatile uint32_t *)differ)
        *differ = 1;
}

static bool values_differ(Workshop &shop, const TileSource &a) {
    const unsigned parts = a.value_bytes / sizeof(uint16_t);
    const int64_t count = (int64_t)a.nnz * parts, first_look = std::min<int64_t>(count, 1 << 16);
    uint32_t *differ = shop.borrow<uint32_t>(1);
    for (const int64_t seen : {first_look, count}) {
        shop.for_each(seen, compare_values, (const uint16_t *)a.values, seen, parts - 1, differ);
        if (shop.fetch(differ))
            return true;
    }
    return false;
}

static void fill_tiles(Workshop &shop, const TileSource &a, const Stacked &stacked,
                       const TileShape &shape, const Sequence &sequence, Tiles *tiles) {
    const Packing packing = pack(shop, sequence, shape);
    const size_t slices = (size_t)packing.count * shape.slices, seats = slices * shape.seats;
    const Seating seating = {shop.borrow<Seat>(seats), shop.keep_padding<uint32_t>(seats),
                             shop.keep<uint16_t>(seats), shop.keep<Slice>(slices),
                             shop.borrow<uint32_t>(slices + 1)};
    const unsigned threads = WARP * blocks_for(shape.seats * shape.slices, WARP);
    shop.run(seat_pieces, {packing.count, threads, 0}, sequence, shape, packing.firsts, seating);
    const size_t batches =
        (slices + total_of_sizes(shop, seating.later_batches, slices)) * shape.seats;
    if (batches * tiles->height > UINT32_MAX)
        require(cudaErrorMemoryAllocation);
    const bool differ = values_differ(shop, a);
    int32_t *columns = shop.keep_padding<int32_t>(batches * BATCH);
    void *values = shop.keep<char>((differ ? batches * tiles->height : 1) * BATCH * a.value_bytes);
    shop.for_each(seats * BATCH, fill_seats, a, stacked, seating, slices, shape.seats, columns,
                  values, differ);
    tiles->count = packing.count;
    tiles->slices = seating.slices;
    tiles->columns = columns;
    tiles->values = values;
    tiles->value_stride = differ;
    tiles->targets = seating.targets;
    tiles->followers = seating.followers;
}

static void convert(Workshop &shop, const TileSource &source, const TileWishes &wishes,
                    TilePlan *plan) {
    const Csr given = {source.rows,      source.cols,    source.nnz,
                       source.row_start, source.columns, nullptr};
    const uint32_t *ranks = choose_ranks(shop, given, wishes.clusters);
    const Stacked stacked = stack_rows(shop, given, ranks ? 0 : wishes.stacks);
    Tiles *tiles = &plan->tiles;
    tiles->height = stacked.entries ? STACK : 1;
    tiles->rows = stacked.csr.rows;
    tiles->rows_of_y = given.rows;
    plan->clustered = ranks;
    plan->shape = wishes.shape(stacked.csr.nnz, (int32_t)tiles->height);
    const size_t sum_bytes = source.sum_row_bytes * tiles->height;
    const Pieces pieces = make_pieces(shop, stacked.csr, plan->shape, ranks, sum_bytes, tiles);
    fill_tiles(shop, source, stacked, plan->shape, pieces.sequence(), tiles);
}

void tiles_make(Arena &memory, TilePlan *plan, const TileSource &a, const TileWishes &wishes) {
    Workshop shop(memory);
    convert(shop, a, wishes, plan);
}
