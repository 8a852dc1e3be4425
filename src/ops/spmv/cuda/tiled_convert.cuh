/* Makes the layout of tiled.cuh, in three steps.
 *
 * The host deals runs of rows to the tiles. A counting sort orders each tile's entries by column.
 * Then a block for each tile plays through its rounds, and gives each entry a seat. */
#pragma once

#include "ops/spmv/cuda/survey.cuh"
#include "ops/spmv/cuda/tiled.cuh"

#include <queue>

enum { RUNS_A_TILE = 64, CANDIDATES = 2 * TILE_THREADS };

/* Running totals over the rows. A row that is longer than a tile's share is left out of them. */
struct RowTotals {
    uint32_t *entries, *slots, *left_out;
};

static __global__ void weigh_rows(Csr a, int32_t share, RowTotals totals) {
    const int64_t row = work_item();
    if (row >= a.rows)
        return;
    /* A slot is busy in a quarter of the rounds at most, so that few entries wait for it. */
    const int32_t slot_entries = 4 + share / TILE_THREADS / 4;
    const bool left_out = a.length(row) > share;
    totals.left_out[row] = left_out;
    totals.entries[row] = left_out ? 0 : a.length(row);
    totals.slots[row] = blocks_for(totals.entries[row], slot_entries);
}

/* Those totals at a run's first row, or the same for a tile. */
struct Mark {
    uint32_t rows, entries, slots;
};

/* Runs have about equally many entries plus rows. */
static __global__ void find_runs(int32_t rows, RowTotals totals, int32_t runs, Mark *marks) {
    if (work_item() > runs)
        return;
    const int64_t weight = ((int64_t)totals.entries[rows] + rows) * work_item() / runs;
    uint32_t low = 0, high = rows;
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        if (totals.entries[middle] + middle < weight)
            low = middle + 1;
        else
            high = middle;
    }
    marks[work_item()] = {low, totals.entries[low], totals.slots[low]};
}

struct Dealt {
    int32_t tile;
    uint32_t first_row, first_slot; /* within it */
};

struct Deal {
    RowTotals totals;
    std::vector<Mark> runs, tiles; /* where each starts; what each holds */
    std::vector<Dealt> dealt;      /* by run */
    uint32_t most_slots;
};

/* Gives each run to the tile with the least, heavy runs first. So all tiles get a like mix of long
 * and short rows, and fill up in entries and in slots together. */
static void deal_runs(Deal *deal) {
    using Load = std::pair<int64_t, int32_t>;
    std::priority_queue<Load, std::vector<Load>, std::greater<>> lightest;
    for (int32_t tile = 0; tile < (int32_t)deal->tiles.size(); tile++)
        lightest.emplace(0, tile);
    const Mark all = deal->runs.back();
    const int64_t usual = ((int64_t)all.entries + all.rows) / (int64_t)deal->dealt.size();
    for (const bool heavy : {true, false})
        for (size_t run = 0; run < deal->dealt.size(); run++) {
            const Mark from = deal->runs[run], to = deal->runs[run + 1];
            const int64_t weight = (int64_t)(to.entries - from.entries) + (to.rows - from.rows);
            if ((2 * weight > 3 * usual) != heavy)
                continue;
            const auto [load, number] = lightest.top();
            lightest.pop();
            lightest.emplace(load + weight, number);
            Mark &tile = deal->tiles[number];
            deal->dealt[run] = {number, tile.rows, tile.slots};
            tile.rows += to.rows - from.rows;
            tile.entries += to.entries - from.entries;
            tile.slots += to.slots - from.slots;
            deal->most_slots = std::max(deal->most_slots, tile.slots);
        }
}

static Deal deal_rows(Workshop &shop, const Csr &a, RowTotals totals, int32_t tiles) {
    shop.for_each(a.rows, weigh_rows, a, a.nnz / tiles + TILE_THREADS, totals);
    sizes_to_starts(shop, totals.entries, a.rows);
    sizes_to_starts(shop, totals.slots, a.rows);
    const int32_t runs = tiles * RUNS_A_TILE;
    Mark *marks = shop.borrow<Mark>(runs + 1);
    shop.for_each(runs + 1, find_runs, a.rows, totals, runs, marks);
    Deal deal = {totals, shop.download(marks, runs + 1), std::vector<Mark>(tiles),
                 std::vector<Dealt>(runs), 0};
    deal_runs(&deal);
    return deal;
}

/* With a whole number of tiles for each multiprocessor, and slots that fit its shared memory. */
static Deal deal_to_fit(Workshop &shop, const Csr &a) {
    const int64_t room = std::min<int64_t>(shop.shared_bytes / sizeof(ksweep_value), NO_SLOT);
    const RowTotals totals = {shop.borrow<uint32_t>(a.rows + 1), shop.borrow<uint32_t>(a.rows + 1),
                              shop.borrow<uint32_t>(a.rows + 1)};
    for (int64_t turns = 1;;) {
        Deal deal = deal_rows(shop, a, totals, (int32_t)turns * shop.processors);
        if (deal.most_slots <= room)
            return deal;
        turns = turns * deal.most_slots / room + 1;
    }
}

struct Home {
    int32_t tile;
    uint16_t first_slot, slots; /* none for a row that is empty or left out */
};

/* A block for each run. */
static __global__ void house_rows(RowTotals totals, const Mark *runs, const Dealt *all_dealt,
                                  Tiled tiled, Home *homes) {
    const Mark run = runs[blockIdx.x];
    const Dealt dealt = all_dealt[blockIdx.x];
    const uint32_t first = tiled.tiles[dealt.tile].first_row + dealt.first_row;
    for (uint32_t row = run.rows + threadIdx.x; row < runs[blockIdx.x + 1].rows;
         row += WORK_BLOCK) {
        const uint32_t slot = dealt.first_slot + totals.slots[row] - run.slots;
        const uint32_t slots = totals.slots[row + 1] - totals.slots[row];
        homes[row] = {dealt.tile, (uint16_t)slot, (uint16_t)slots};
        ((int32_t *)tiled.rows)[first + row - run.rows] = (int32_t)row;
        ((uint16_t *)tiled.ends)[first + row - run.rows] = (uint16_t)(slot + slots);
    }
}

struct alignas(8) Sorted {
    int32_t entry;
    uint16_t slot, offset; /* the second from its warp's base, once it is seated */
};

/* Columns that differ only in their last `shift` bits share a bucket, and are in no order. */
struct Sorting {
    int32_t shift, buckets; /* of a tile */
    uint32_t *cursors;      /* [tile][bucket]; in the end, where each bucket ends */
    Sorted *sorted;
    uint32_t *seats; /* round * TILE_THREADS + thread, within the tile */

    __device__ uint32_t tile_start(int64_t tile) const {
        return tile ? cursors[tile * buckets - 1] : 0;
    }
};

/* Counts the buckets' entries, and once the cursors are their starts, `places` them. */
static __global__ void sort_entries(Csr a, const Home *homes, Sorting sorting, bool places) {
    const int64_t entry = work_item();
    if (entry >= a.nnz)
        return;
    const int32_t row = row_of_entry(a, entry);
    const Home home = homes[row];
    if (!home.slots)
        return;
    const int64_t bucket =
        (int64_t)home.tile * sorting.buckets + (a.columns[entry] >> sorting.shift);
    const uint32_t place = atomicAdd(&sorting.cursors[bucket], 1U);
    const int32_t slot = home.first_slot + ((int32_t)entry - a.row_start[row]) % home.slots;
    if (places)
        sorting.sorted[place] = {(int32_t)entry, (uint16_t)slot, 0};
}

static Sorting sort_tiles(Workshop &shop, const Csr &a, const Home *homes, int32_t tiles) {
    int32_t shift = 2;
    while (shift < 15 && a.cols >> shift > a.nnz / tiles / 2)
        shift++;
    const int32_t buckets = (a.cols >> shift) + 1;
    const int64_t all = (int64_t)tiles * buckets;
    const Sorting sorting = {shift, buckets, shop.borrow<uint32_t>(all + 1),
                             shop.borrow<Sorted>(a.nnz), shop.borrow<uint32_t>(a.nnz)};
    shop.for_each(a.nnz, sort_entries, a, homes, sorting, false);
    sizes_to_starts(shop, sorting.cursors, all);
    shop.for_each(a.nnz, sort_entries, a, homes, sorting, true);
    return sorting;
}

/* An entry that asks for a seat in this round. A thread has two, which are neighbours. */
struct Candidate {
    uint32_t index, claim; /* among the sorted; the earliest has the highest claim to its slot */
    int32_t column, slot;
    bool present, wins;
};

/* Seats the first winners in order, but for those too far from their warp's first column. */
static __device__ void seat_winners(const Sorting &sorting, uint32_t round, Candidate *pair) {
    __shared__ int32_t bases[TILE_THREADS / WARP];
    const uint32_t first_rank = block_prefix(pair[0].wins + pair[1].wins).before;
    const uint32_t ranks[] = {first_rank, first_rank + pair[0].wins};
    for (int k = 0; k < 2; k++) {
        pair[k].wins &= ranks[k] < TILE_THREADS;
        if (pair[k].wins && ranks[k] % WARP == 0)
            bases[ranks[k] / WARP] = pair[k].column >> sorting.shift << sorting.shift;
    }
    __syncthreads();
    for (int k = 0; k < 2; k++) {
        if (!pair[k].wins || pair[k].column - bases[ranks[k] / WARP] > UINT16_MAX)
            continue;
        sorting.sorted[pair[k].index].offset = (uint16_t)(pair[k].column - bases[ranks[k] / WARP]);
        sorting.seats[pair[k].index] = round * TILE_THREADS + ranks[k];
        pair[k].present = false;
    }
}

/* Each round's candidates are those that wait, and then fresh ones. Slots share the `claims` where
 * those are fewer, which only makes some wait. */
static __global__ void __launch_bounds__(TILE_THREADS)
    seat_tiles(Csr a, Sorting sorting, uint32_t claim_count, uint32_t *rounds) {
    extern __shared__ uint32_t claims[];
    __shared__ uint32_t waiting_list[CANDIDATES];
    for (uint32_t i = threadIdx.x; i < claim_count; i += TILE_THREADS)
        claims[i] = 0;
    const uint32_t end = sorting.tile_start(blockIdx.x + 1);
    uint32_t fresh = sorting.tile_start(blockIdx.x), waiting = 0, round = 0;
    for (; fresh < end || waiting; round++) {
        __syncthreads();
        Candidate pair[2] = {};
        for (int k = 0; k < 2; k++) {
            const uint32_t place = 2 * threadIdx.x + k;
            const uint32_t index = place < waiting ? waiting_list[place] : fresh + place - waiting;
            if (index >= end)
                continue;
            const Sorted sorted = sorting.sorted[index];
            pair[k] = {index,
                       (round + 1) * CANDIDATES - place,
                       a.columns[sorted.entry],
                       (int32_t)(sorted.slot % claim_count),
                       true,
                       false};
            atomicMax(&claims[pair[k].slot], pair[k].claim);
        }
        __syncthreads();
        for (Candidate &candidate : pair)
            candidate.wins = candidate.present && claims[candidate.slot] == candidate.claim;
        seat_winners(sorting, round, pair);
        fresh = min(fresh + CANDIDATES - waiting, end);
        Prefix prefix = block_prefix(pair[0].present + pair[1].present);
        for (const Candidate &candidate : pair)
            if (candidate.present)
                waiting_list[prefix.before++] = candidate.index;
        waiting = prefix.total;
    }
    if (threadIdx.x == 0)
        rounds[blockIdx.x] = round;
}

static __global__ void encode_tiles(Csr a, const Home *homes, Sorting sorting, Tiled tiled) {
    const int64_t index = work_item();
    if (index >= sorting.tile_start(tiled.count))
        return;
    const Sorted sorted = sorting.sorted[index];
    const size_t first_batch = tiled.tiles[homes[row_of_entry(a, sorted.entry)].tile].first_batch;
    const size_t seat = first_batch * BATCH_ROUNDS * TILE_THREADS + sorting.seats[index];
    const size_t round = seat / TILE_THREADS;
    const size_t thread = round / BATCH_ROUNDS * TILE_THREADS + seat % TILE_THREADS;
    if (thread % WARP == 0)
        ((int32_t *)tiled.bases)[thread / WARP * BATCH_ROUNDS + round % BATCH_ROUNDS] =
            a.columns[sorted.entry] - sorted.offset;
    ((uint32_t *)tiled.places)[thread * BATCH_ROUNDS + round % BATCH_ROUNDS] =
        (uint32_t)sorted.offset << 16 | sorted.slot;
    if (tiled.values)
        ((ksweep_value *)tiled.values)[seat] = a.values[sorted.entry];
}

/* Sets each tile's batches, and returns the number of seats in all of them. */
static size_t count_seats(Workshop &shop, const Csr &a, const Sorting &sorting, int32_t slots,
                          std::vector<Tile> *tiles) {
    enum { OTHER_SHARED_BYTES = 9 << 10 };
    const int room = shop.shared_bytes - OTHER_SHARED_BYTES;
    const uint32_t claims = std::clamp(slots, 1, room / (int)sizeof(uint32_t));
    uint32_t *counted = shop.borrow<uint32_t>(tiles->size());
    shop.allow_shared(seat_tiles, room);
    shop.run(seat_tiles, {(unsigned)tiles->size(), TILE_THREADS, claims * sizeof(uint32_t)}, a,
             sorting, claims, counted);
    const std::vector<uint32_t> rounds = shop.download(counted, tiles->size());
    int32_t batches = 0;
    for (size_t t = 0; t < tiles->size(); t++) {
        (*tiles)[t].first_batch = batches;
        (*tiles)[t].batches = (int32_t)blocks_for(rounds[t], BATCH_ROUNDS);
        batches += (*tiles)[t].batches;
    }
    return (size_t)batches * BATCH_ROUNDS * TILE_THREADS;
}

/* Rows that it leaves get a zero, and are listed in `left_out`. Gives no tiles where they would
 * have more than `most_seats`, as when a row's entries crowd into a few columns. */
static Tiled make_tiled(Workshop &shop, const Csr &a, const Survey &survey, size_t most_seats,
                        Rows *left_out) {
    const Deal deal = deal_to_fit(shop, a);
    std::vector<Tile> tiles;
    int32_t rows = 0;
    for (const Mark &held : deal.tiles) {
        tiles.push_back({0, 0, rows, (int32_t)held.rows});
        rows += (int32_t)held.rows;
    }
    Tiled tiled = {(int32_t)tiles.size(),
                   (int32_t)deal.most_slots,
                   shop.upload(shop.scratch, tiles),
                   nullptr,
                   nullptr,
                   nullptr,
                   survey.first_value,
                   shop.keep<int32_t>(a.rows),
                   shop.keep<uint16_t>(a.rows)};
    Home *homes = shop.borrow<Home>(a.rows);
    shop.run(house_rows, {(unsigned)deal.dealt.size(), WORK_BLOCK, 0}, deal.totals,
             shop.upload(shop.scratch, deal.runs), shop.upload(shop.scratch, deal.dealt), tiled,
             homes);
    const Sorting sorting = sort_tiles(shop, a, homes, tiled.count);
    const size_t seats = count_seats(shop, a, sorting, tiled.slots, &tiles);
    if (seats > most_seats)
        return {};

    tiled.tiles = shop.upload(shop.kept, tiles);
    tiled.bases = shop.keep<int32_t>(seats / WARP);
    tiled.places = shop.keep_padding<uint32_t>(seats);
    if (survey.book.count != 1)
        tiled.values = shop.keep<ksweep_value>(seats);
    shop.for_each(a.nnz, encode_tiles, a, homes, sorting, tiled);
    shop.allow_shared(multiply_tiled, shop.shared_bytes);
    *left_out = marked_rows(shop, deal.totals.left_out, a.rows);
    return tiled;
}
