/* For the regular parts of a large matrix, where only fewer bytes are faster.
 *
 * A slice is 32 rows of about one length. Its columns are stored relative to its rows, in 16 bits
 * where they fit, and its values as one-byte codes where there is a dictionary; both four to a
 * lane, for wide loads. Slices whose columns or codes are then the same share one copy, which stays
 * in cache. That one rule finds stencils, bands, repeated blocks and constant coefficients without
 * knowing of any. */
#pragma once

#include "workloads/spmv/formats/dictionary.h"

enum {
    SLICE_ROWS = 32,
    QUAD = 4,
    WIDEST_SLICE = 256,
    TWINS = 3,
    NARROW_PADDING = 0xffff,
    WIDE_PADDING = INT32_MIN
};

/* Slices' columns and codes are placed in these. */
typedef struct {
    uint32_t words[8];
} Unit;

/* Entry 4q + k of lane r is in column
 *   row + base[q][k] + offset[q][r][k]   if narrow: int32 bases, padded to a unit, then uint16
 * offsets row + r + offset[q][r][k]            if wide: int32 offsets and its value is
 * dictionary[code[q][r][k]], or without a dictionary, value[4q + k][r]. */
typedef struct __attribute__((aligned(16))) {
    uint32_t columns_at; /* in units */
    uint32_t values_at;  /* in units, or without a dictionary in rows of 32 values */
    int32_t row;
    uint16_t width, wide;
    int32_t twins[TWINS]; /* the rows of slices with the same columns and codes, or 0 */
} Slice;

typedef struct {
    int32_t count, rows;
    const Slice *slices;
    const Unit *units;
    const ksweep_value *values; /* or the dictionary */
    bool coded;
} Sliced;

static inline uint32_t slice_quads(const Slice *slice) {
    return (slice->width + QUAD - 1U) / QUAD;
}

static inline uint32_t slice_column_units(const Slice *slice) {
    return slice->wide ? 16 * slice_quads(slice)
                       : (slice_quads(slice) + 1) / 2 + 8 * slice_quads(slice);
}

/* The least and the most column that the slice's rows have as entry k. */
static inline void slice_range(const ksweep_spmv *problem, int32_t first_row, int32_t k,
                               int32_t *least, int32_t *most) {
    *least = INT32_MAX;
    *most = 0;
    for (int32_t row = first_row; row < first_row + SLICE_ROWS; row++)
        if (k < row_length(problem, row)) {
            int32_t column = problem->host.columns[problem->host.row_start[row] + k];
            *least = column < *least ? column : *least;
            *most = column > *most ? column : *most;
        }
}

/* Sets the row to -1 where padding would cost more than the format saves. */
static inline Slice slice_survey(const ksweep_spmv *problem, int32_t first_row, bool coded) {
    int32_t width = 0, entries = problem->host.row_start[first_row + SLICE_ROWS] -
                                 problem->host.row_start[first_row];
    for (int32_t row = first_row; row < first_row + SLICE_ROWS; row++)
        width = row_length(problem, row) > width ? row_length(problem, row) : width;
    bool regular =
        width <= WIDEST_SLICE && (width - 1) * SLICE_ROWS <= (coded ? 1.8 : 1.35) * entries;
    Slice slice = {0, 0, regular ? first_row : -1, (uint16_t)width, false, {0}};
    for (int32_t k = 0, least, most; regular && k < width && !slice.wide; k++) {
        slice_range(problem, first_row, k, &least, &most);
        slice.wide = most - least >= NARROW_PADDING;
    }
    return slice;
}

static inline void slice_encode(const ksweep_spmv *problem, const Dictionary *dictionary,
                                const Slice *slice, Unit *units, ksweep_value *values) {
    int32_t *words = (int32_t *)(units + slice->columns_at);
    uint16_t *offsets = (uint16_t *)(units + slice->columns_at + (slice_quads(slice) + 1) / 2);
    for (int32_t k = 0, least = 0, most; k < (int32_t)slice_quads(slice) * QUAD; k++) {
        if (!slice->wide && k < slice->width) {
            slice_range(problem, slice->row, k, &least, &most);
            words[k] = least - slice->row;
        }
        for (int32_t r = 0; r < SLICE_ROWS; r++) {
            int32_t row = slice->row + r, at = (k / QUAD * SLICE_ROWS + r) * QUAD + k % QUAD;
            size_t i = (size_t)problem->host.row_start[row] + k;
            bool padding = k >= row_length(problem, row);
            if (slice->wide)
                words[at] = padding ? WIDE_PADDING : problem->host.columns[i] - row;
            else
                offsets[at] =
                    (uint16_t)(padding ? NARROW_PADDING : problem->host.columns[i] - least);
            if (!padding && dictionary->count)
                ((uint8_t *)(units + slice->values_at))[at] =
                    dictionary_code(dictionary, &problem->host.values[i]);
            else if (!padding)
                values[((size_t)slice->values_at + k) * SLICE_ROWS + r] = problem->host.values[i];
        }
    }
}

typedef struct {
    uint32_t at, length;
} Piece;

/* Moves pieces to the front of the units, keeping one of each content. */
typedef struct {
    Unit *units;
    uint32_t kept;
    Piece *table;
    size_t size;
} Sharing;

static inline uint32_t share_piece(Sharing *sharing, uint32_t at, uint32_t length, uint64_t hash) {
    size_t slot = hash % sharing->size, bytes = length * sizeof(Unit);
    for (const Piece *seen; length && (seen = &sharing->table[slot])->length;
         slot = (slot + 1) % sharing->size)
        if (seen->length == length &&
            memcmp(sharing->units + seen->at, sharing->units + at, bytes) == 0)
            return seen->at;
    Piece piece = {sharing->kept, length};
    if (length)
        sharing->table[slot] = piece;
    memmove(sharing->units + piece.at, sharing->units + at, bytes);
    sharing->kept += length;
    return piece.at;
}

/* Joins slices that are near each other and alike in fours, so that a warp decodes once for all.
 * Returns how many slices are left. */
static inline int32_t join_twins(Slice *slices, int32_t count) {
    enum { OPEN = 509, NEAR = 2048 };
    int32_t members[OPEN][TWINS + 1], found[OPEN] = {0}, left = 0;
    for (int32_t s = 0; s < count; s++) {
        const Slice *slice = &slices[s];
        size_t slot = (slice->columns_at * (size_t)31 + slice->values_at) % OPEN;
        Slice *first = found[slot] ? &slices[members[slot][0]] : NULL;
        if (first && (first->columns_at != slice->columns_at ||
                      first->values_at != slice->values_at || first->width != slice->width ||
                      first->wide != slice->wide || s - members[slot][0] > NEAR))
            found[slot] = 0;
        members[slot][found[slot]++] = s;
        for (int32_t twin = 0; first && found[slot] > TWINS && twin < TWINS; twin++) {
            first->twins[twin] = slices[members[slot][twin + 1]].row;
            slices[members[slot][twin + 1]].row = -1;
        }
        found[slot] %= TWINS + 1;
    }
    for (int32_t s = 0; s < count; s++)
        if (slices[s].row >= 0)
            slices[left++] = slices[s];
    return left;
}

/* Takes the rows that suit it, unless they hold under a fifth of the entries, and marks them in
 * `taken`, which has an element for each 32 rows. The result is uploaded. */
static inline Sliced format_sliced(ksweep_context *context, const ksweep_spmv *problem,
                                   const Dictionary *dictionary, bool *taken) {
    int32_t all = problem->rows / SLICE_ROWS;
    Sliced sliced = {0, 0, NULL, NULL, NULL, dictionary->count > 0};
    Slice *slices = FORMAT_ARRAY(context, Slice, all);
#pragma omp parallel for schedule(dynamic, 256)
    for (int32_t s = 0; s < all; s++)
        slices[s] = slice_survey(problem, s * SLICE_ROWS, sliced.coded);
    uint32_t units = 0, value_rows = 0;
    int64_t entries = 0;
    for (const Slice *surveyed = slices; surveyed < slices + all; surveyed++) {
        if (surveyed->row < 0)
            continue;
        Slice *slice = &slices[sliced.count++];
        *slice = *surveyed;
        slice->columns_at = units;
        units += slice_column_units(slice);
        slice->values_at = sliced.coded ? units : value_rows;
        units += sliced.coded ? 4 * slice_quads(slice) : 0;
        value_rows += sliced.coded ? 0 : slice->width;
        entries +=
            problem->host.row_start[slice->row + SLICE_ROWS] - problem->host.row_start[slice->row];
    }
    if (5 * entries < problem->nnz || !entries) {
        sliced.count = 0;
        return sliced;
    }

    Sharing sharing = {FORMAT_ARRAY(context, Unit, units), 0,
                       FORMAT_ARRAY(context, Piece, 4L * sliced.count + 1), 4UL * sliced.count + 1};
    ksweep_value *values = FORMAT_ARRAY(context, ksweep_value, (size_t)value_rows * SLICE_ROWS);
    uint64_t *hashes = FORMAT_ARRAY(context, uint64_t, 2L * sliced.count);
#pragma omp parallel for schedule(dynamic, 256)
    for (int64_t s = 0; s < sliced.count; s++) {
        slice_encode(problem, dictionary, &slices[s], sharing.units, values);
        hashes[2 * s] = hash_words(sharing.units + slices[s].columns_at,
                                   slice_column_units(&slices[s]) * sizeof(Unit));
        hashes[2 * s + 1] = sliced.coded ? hash_words(sharing.units + slices[s].values_at,
                                                      sizeof(Unit) * 4 * slice_quads(&slices[s]))
                                         : 0;
    }
    for (int64_t s = 0; s < sliced.count; s++) {
        Slice *slice = &slices[s];
        taken[slice->row / SLICE_ROWS] = true;
        slice->columns_at =
            share_piece(&sharing, slice->columns_at, slice_column_units(slice), hashes[2 * s]);
        if (sliced.coded)
            slice->values_at =
                share_piece(&sharing, slice->values_at, 4 * slice_quads(slice), hashes[2 * s + 1]);
    }
    sliced.rows = sliced.count * SLICE_ROWS;
    sliced.count = sliced.coded ? join_twins(slices, sliced.count) : sliced.count;
    sliced.slices = (Slice *)format_upload(context, slices, sliced.count * sizeof *slices);
    sliced.units = (Unit *)format_upload(context, sharing.units, sharing.kept * sizeof(Unit));
    sliced.values = (ksweep_value *)format_upload(
        context, sliced.coded ? dictionary->values : values,
        sizeof *values * (sliced.coded ? dictionary->count : (size_t)value_rows * SLICE_ROWS));
    return sliced;
}
