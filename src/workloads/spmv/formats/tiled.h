/* For a large matrix whose columns are scattered, where the gathers of x set the time.
 *
 * A tile is the share of one multiprocessor: some thousands of rows, whose sums stay in shared
 * memory. Its entries are sorted by column, so that a warp's gathers share cache lines. They are
 * dealt into rounds, an entry a thread, in which no two add to the same sum; so there are no
 * atomics, and the order of each sum is fixed. A long row has several sums, or slots. */
#pragma once

#include "workloads/spmv/formats/dictionary.h"

enum { TILE_THREADS = 1024, TILE_LANES = 32, BATCH_ROUNDS = 4, NO_SLOT = 0xffff };

typedef struct __attribute__((aligned(16))) {
    int32_t first_batch, batches, first_row, rows;
} Tile;

typedef struct {
    int32_t count, slots; /* of the tile with the most */
    const Tile *tiles;
    const int32_t *bases;       /* [batch][warp][round]: the column that offsets count from */
    const uint32_t *places;     /* [batch][thread][round]: offset << 16 | slot */
    const ksweep_value *values; /* [batch][round][thread]; NULL where all are `value` */
    ksweep_value value;
    const int32_t *rows;  /* of each tile in turn */
    const uint16_t *ends; /* of those rows' slots */
} Tiled;

/* The cache lines of x that neighbouring entries use, for each entry: 1 where none is shared. */
static inline double format_scatter(ksweep_context *context, const ksweep_spmv *problem) {
    enum { WINDOWS = 16, WINDOW = 8192, LINE = 128 / sizeof(ksweep_value) };
    uint8_t *seen_in = FORMAT_ARRAY(context, uint8_t, problem->cols / LINE + 1);
    int lines = 0;
    for (int64_t window = 1; window <= WINDOWS && problem->nnz >= WINDOW; window++) {
        int64_t first = (problem->nnz - WINDOW) * window / (WINDOWS + 1);
        for (int64_t i = first; i < first + WINDOW; i++) {
            lines += seen_in[problem->host.columns[i] / LINE] != window;
            seen_in[problem->host.columns[i] / LINE] = (uint8_t)window;
        }
    }
    return (double)lines / (WINDOWS * WINDOW);
}

/* Which rows each tile has. */
typedef struct {
    int32_t count, slot_entries, most_slots;
    int32_t *tile_of; /* by row; -1 for one that is longer than a tile's share */
    int64_t *entries, *slots, *rows;
} Deal;

static inline int32_t row_slots(const ksweep_spmv *problem, const Deal *deal, int32_t row) {
    return (row_length(problem, row) + deal->slot_entries - 1) / deal->slot_entries;
}

/* Gives runs of rows to the tile with the least, long rows first. So all tiles get a like mix of
 * long and short rows, and fill up in entries and in slots together. */
static inline Deal deal_rows(ksweep_context *context, const ksweep_spmv *problem, int32_t count) {
    int32_t share = problem->nnz / count + TILE_THREADS, run = share / 256;
    /* A slot is busy in a quarter of the rounds at most, so that few entries wait for it. */
    Deal deal = {count,
                 4 + share / TILE_THREADS / 4,
                 0,
                 FORMAT_ARRAY(context, int32_t, problem->rows),
                 FORMAT_ARRAY(context, int64_t, count),
                 FORMAT_ARRAY(context, int64_t, count),
                 FORMAT_ARRAY(context, int64_t, count)};
    for (int long_rows = 1; long_rows >= 0; long_rows--)
        for (int32_t row = 0, tile = 0, left = 0; row < problem->rows; row++) {
            int32_t length = row_length(problem, row);
            if ((length > run) != long_rows)
                continue;
            for (int32_t other = 0; left <= 0 && other < count; other++)
                if (deal.entries[other] + deal.rows[other] < deal.entries[tile] + deal.rows[tile])
                    tile = other;
            left = (left > 0 ? left : run) - length - 1;
            if ((deal.tile_of[row] = length > share ? -1 : tile) < 0)
                continue;
            deal.entries[tile] += length;
            deal.rows[tile]++;
            deal.slots[tile] += row_slots(problem, &deal, row);
            if (deal.slots[tile] > deal.most_slots)
                deal.most_slots = (int32_t)deal.slots[tile];
        }
    return deal;
}

typedef struct {
    int32_t entry, column, slot;
    int32_t seat; /* round * TILE_THREADS + thread, within its tile */
} Seated;

/* One tile's entries, and room to arrange them. Columns that differ only below `shift` bits are in
 * no order. */
typedef struct {
    Seated *entries;
    int32_t count, shift;
    int32_t *buckets, *waiting, *busy_until;
} Seating;

static inline void sort_tile(const ksweep_spmv *problem, const Deal *deal, const int32_t *rows,
                             int32_t row_count, uint16_t *ends, const Seating *seating) {
    const int32_t *row_start = problem->host.row_start, *columns = problem->host.columns;
    for (const int32_t *row = rows; row < rows + row_count; row++)
        for (int32_t i = row_start[*row]; i < row_start[*row + 1]; i++)
            seating->buckets[(columns[i] >> seating->shift) + 1]++;
    for (int32_t bucket = 0; bucket < problem->cols >> seating->shift; bucket++)
        seating->buckets[bucket + 1] += seating->buckets[bucket];
    for (int32_t r = 0, first = 0; r < row_count; first = ends[r++]) {
        ends[r] = (uint16_t)(first + row_slots(problem, deal, rows[r]));
        for (int32_t i = row_start[rows[r]], slot = first; i < row_start[rows[r] + 1]; i++) {
            Seated seated = {i, columns[i], slot, 0};
            seating->entries[seating->buckets[columns[i] >> seating->shift]++] = seated;
            slot = slot + 1 == ends[r] ? first : slot + 1;
        }
    }
}

/* An entry whose slot is busy waits for the next round. Returns the number of rounds. */
static inline int32_t seat_tile(const Seating *seating) {
    int32_t round = 0;
    for (int32_t fresh = 0, waiting = 0; fresh < seating->count || waiting; round++) {
        int32_t thread = 0, base = 0, before = waiting;
        waiting = 0;
        for (int32_t i = 0; i < before || (fresh < seating->count && thread < TILE_THREADS); i++) {
            int32_t index = i < before ? seating->waiting[i] : fresh++;
            Seated *seated = &seating->entries[index];
            thread += seated->column - base > UINT16_MAX ? -thread & (TILE_LANES - 1) : 0;
            if (thread == TILE_THREADS || seating->busy_until[seated->slot] > round) {
                seating->waiting[waiting++] = index;
                continue;
            }
            base = thread % TILE_LANES ? base : seated->column >> seating->shift << seating->shift;
            seating->busy_until[seated->slot] = round + 1;
            seated->seat = round * TILE_THREADS + thread++;
        }
    }
    return round;
}

static inline void encode_tile(const ksweep_spmv *problem, const Seating *seating, const Tile *tile,
                               const Tiled *tiled) {
    size_t first = (size_t)tile->first_batch * BATCH_ROUNDS * TILE_THREADS;
    int32_t *bases = (int32_t *)tiled->bases + first / TILE_LANES;
    uint32_t *places = (uint32_t *)tiled->places + first;
    memset(places, 0xff, sizeof *places * tile->batches * BATCH_ROUNDS * TILE_THREADS);
    /* A warp's first entry comes before its others here too. */
    for (const Seated *at = seating->entries; at < seating->entries + seating->count; at++) {
        size_t round = at->seat / TILE_THREADS,
               thread = round / BATCH_ROUNDS * TILE_THREADS + at->seat % TILE_THREADS;
        int32_t *base = &bases[thread / TILE_LANES * BATCH_ROUNDS + round % BATCH_ROUNDS];
        *base = thread % TILE_LANES ? *base : at->column >> seating->shift << seating->shift;
        places[thread * BATCH_ROUNDS + round % BATCH_ROUNDS] =
            (uint32_t)(at->column - *base) << 16 | at->slot;
        if (tiled->values)
            ((ksweep_value *)tiled->values)[first + at->seat] = problem->host.values[at->entry];
    }
}

static inline Seating *seatings_for(ksweep_context *context, const ksweep_spmv *problem,
                                    const Deal *deal) {
    int32_t shift = 2;
    while (shift < 15 && problem->cols >> shift > problem->nnz / deal->count)
        shift++;
    size_t buckets = (problem->cols >> shift) + 2;
    Seating *seatings = FORMAT_ARRAY(context, Seating, deal->count);
    Seated *entries = FORMAT_ARRAY(context, Seated, problem->nnz);
    int32_t *room =
        FORMAT_ARRAY(context, int32_t, problem->nnz + deal->count * (buckets + deal->most_slots));
    for (int32_t t = 0; t < deal->count; t++) {
        int32_t count = (int32_t)deal->entries[t];
        Seating seating = {entries, count, shift, room, room + buckets, room + buckets + count};
        seatings[t] = seating;
        entries += count;
        room += buckets + count + deal->most_slots;
    }
    return seatings;
}

/* Makes a whole number of tiles for each of `processors`, with at most `room` slots each, and marks
 * their rows as `taken`. The result is uploaded. */
static inline Tiled format_tiled(ksweep_context *context, const ksweep_spmv *problem,
                                 const Dictionary *dictionary, int32_t processors, int32_t room,
                                 bool *taken) {
    Deal deal = deal_rows(context, problem, processors);
    while (deal.most_slots > room)
        deal = deal_rows(context, problem,
                         (int32_t)((int64_t)deal.count / processors * deal.most_slots / room + 1) *
                             processors);
    Tile *tiles = FORMAT_ARRAY(context, Tile, deal.count + 1);
    int32_t *rows = FORMAT_ARRAY(context, int32_t, problem->rows);
    uint16_t *ends = FORMAT_ARRAY(context, uint16_t, problem->rows);
    for (int32_t t = 0; t < deal.count; t++)
        tiles[t + 1].first_row = tiles[t].first_row + (int32_t)deal.rows[t];
    for (int32_t row = 0; row < problem->rows; row++)
        if ((taken[row] = deal.tile_of[row] >= 0))
            rows[tiles[deal.tile_of[row]].first_row + tiles[deal.tile_of[row]].rows++] = row;

    const Seating *seatings = seatings_for(context, problem, &deal);
#pragma omp parallel for schedule(dynamic)
    for (int32_t t = 0; t < deal.count; t++) {
        sort_tile(problem, &deal, rows + tiles[t].first_row, tiles[t].rows,
                  ends + tiles[t].first_row, &seatings[t]);
        tiles[t].batches = (seat_tile(&seatings[t]) + BATCH_ROUNDS - 1) / BATCH_ROUNDS;
    }
    for (int32_t t = 0; t < deal.count; t++)
        tiles[t + 1].first_batch = tiles[t].first_batch + tiles[t].batches;
    size_t seats = (size_t)tiles[deal.count].first_batch * BATCH_ROUNDS * TILE_THREADS;
    Tiled tiled = {deal.count,
                   deal.most_slots,
                   tiles,
                   FORMAT_ARRAY(context, int32_t, seats / TILE_LANES),
                   FORMAT_ARRAY(context, uint32_t, seats),
                   dictionary->count == 1 ? NULL : FORMAT_ARRAY(context, ksweep_value, seats),
                   dictionary->values[0],
                   rows,
                   ends};
#pragma omp parallel for schedule(dynamic)
    for (int32_t t = 0; t < deal.count; t++)
        encode_tile(problem, &seatings[t], &tiles[t], &tiled);
    FORMAT_UPLOAD(context, tiled.tiles, deal.count);
    FORMAT_UPLOAD(context, tiled.bases, seats / TILE_LANES);
    FORMAT_UPLOAD(context, tiled.places, seats);
    FORMAT_UPLOAD(context, tiled.values, seats);
    FORMAT_UPLOAD(context, tiled.rows, problem->rows);
    FORMAT_UPLOAD(context, tiled.ends, problem->rows);
    return tiled;
}
