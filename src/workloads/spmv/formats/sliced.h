/* For the regular parts of a large matrix, where only fewer bytes are faster.
 *
 * A slice is 32 rows of about one length. Its columns are stored relative to its rows, in 8 or 16
 * bits where they fit, and its values as one-byte codes where there is a dictionary; both four to a
 * lane, for wide loads. Slices whose columns or codes are then the same share one copy, which stays
 * in cache. That one rule finds stencils, bands, repeated blocks and constant coefficients without
 * knowing of any. */
#pragma once

#include "workloads/spmv/formats/sharing.h"

#include <stdlib.h>

enum { SLICE_ROWS = 32, QUAD = 4, WIDEST_SLICE = 256, TWINS = 3 };

/* At step 4q + k, lane r has column row + r + base[q][k] + offset[q][r][k], unless that offset has
 * all bits set. The int32 bases come first, padded to a unit. The value is
 * dictionary[code[q][r][k]], or without a dictionary, value[4q + k][r]. */
typedef struct __attribute__((aligned(16))) {
    uint32_t columns_at; /* in units */
    uint32_t values_at;  /* in units, or without a dictionary in rows of 32 values */
    int32_t row;
    uint16_t width, offset_bytes;
    int32_t twins[TWINS]; /* the rows of slices with the same columns and codes, or 0 */
} Slice;

typedef struct {
    const Slice *slices;
    const Unit *units;
    const ksweep_value *values; /* or the dictionary */
    int32_t count;
    bool coded, twinned;
} Sliced;

static inline uint32_t slice_quads(const Slice *slice) {
    return (slice->width + QUAD - 1U) / QUAD;
}

static inline uint32_t slice_column_units(const Slice *slice) {
    return (slice_quads(slice) + 1) / 2 + 4 * slice->offset_bytes * slice_quads(slice);
}

/* One step of a slice: the entry that each row has in it, or -1, and their distances from the
 * diagonal. */
typedef struct {
    int32_t entries[SLICE_ROWS];
    int64_t least, most;
} Step;

/* Takes the next entry of each row, from `next`. With `aligned`, a row that has fewer left than
 * another sits out a step that is for a neighbour it lacks; so the rows of a stencil with
 * boundaries and holes keep to the same diagonals and values. Returns false at the end. */
static inline bool slice_step(const ksweep_spmv *problem, int32_t first_row, bool aligned,
                              int32_t *next, Step *step) {
    const int32_t *ends = problem->host.row_start + first_row + 1, *columns = problem->host.columns;
    int32_t leader = 0;
    int64_t distances[SLICE_ROWS];
    step->most = step->least = INT32_MAX;
    for (int32_t r = 0; r < SLICE_ROWS; r++) {
        distances[r] = next[r] < ends[r] ? columns[next[r]] - (first_row + r) : INT32_MAX;
        step->least = distances[r] < step->least ? distances[r] : step->least;
        leader = ends[r] - next[r] > ends[leader] - next[leader] ? r : leader;
    }
    int32_t left = ends[leader] - next[leader];
    int64_t after = left > 1 ? columns[next[leader] + 1] - (first_row + leader) : INT32_MAX;
    step->most = step->least;
    for (int32_t r = 0; r < SLICE_ROWS; r++) {
        bool early = llabs(distances[r] - distances[leader]) <= llabs(distances[r] - after),
             fits = distances[r] - step->least < UINT8_MAX && (early || ends[r] - next[r] == left);
        step->entries[r] = next[r] < ends[r] && (fits || !aligned) ? next[r]++ : -1;
        step->most = step->entries[r] >= 0 && distances[r] > step->most ? distances[r] : step->most;
    }
    return left > 0;
}

/* Counts the steps, up to one past `limit`. */
static inline Slice slice_measure(const ksweep_spmv *problem, int32_t first_row, bool aligned,
                                  int32_t limit) {
    Slice slice = {0, 0, first_row, 0, (uint16_t)(aligned ? 1 : 2), {0}};
    int32_t next[SLICE_ROWS];
    memcpy(next, problem->host.row_start + first_row, sizeof next);
    for (Step step; slice.width <= limit && slice_step(problem, first_row, aligned, next, &step);
         slice.width++)
        slice.offset_bytes = step.most - step.least >= UINT16_MAX ? 4 : slice.offset_bytes;
    return slice;
}

/* Sets the row to -1 where padding would cost more than the format saves. */
static inline Slice slice_survey(const ksweep_spmv *problem, int32_t first_row, bool coded) {
    int32_t width = 0, entries = problem->host.row_start[first_row + SLICE_ROWS] -
                                 problem->host.row_start[first_row];
    for (int32_t row = first_row; row < first_row + SLICE_ROWS; row++)
        width = row_length(problem, row) > width ? row_length(problem, row) : width;
    Slice slice = {0, 0, -1, 0, 0, {0}};
    if (width > WIDEST_SLICE || (width - 1) * SLICE_ROWS > (coded ? 1.8 : 1.35) * entries)
        return slice;
    int32_t limit = coded ? width + width / 3 : width;
    slice = slice_measure(problem, first_row, true, limit);
    return slice.width <= limit ? slice : slice_measure(problem, first_row, false, width);
}

static inline void slice_encode(const ksweep_spmv *problem, const Dictionary *dictionary,
                                const Slice *slice, Unit *units, ksweep_value *values) {
    int32_t *bases = (int32_t *)(units + slice->columns_at), next[SLICE_ROWS];
    void *offsets = units + slice->columns_at + (slice_quads(slice) + 1) / 2;
    memset(offsets, 0xff, sizeof(Unit) * 4 * slice->offset_bytes * slice_quads(slice));
    memcpy(next, problem->host.row_start + slice->row, sizeof next);
    Step step;
    for (int32_t k = 0; slice_step(problem, slice->row, slice->offset_bytes == 1, next, &step);
         k++) {
        bases[k] = (int32_t)step.least;
        int32_t like = 0; /* padding has a neighbour's code, so that more slices are alike */
        for (int32_t r = SLICE_ROWS - 1; r >= 0; r--)
            like = step.entries[r] >= 0 ? step.entries[r] : like;
        for (int32_t r = 0; r < SLICE_ROWS; r++) {
            int32_t at = (k / QUAD * SLICE_ROWS + r) * QUAD + k % QUAD, i = step.entries[r];
            if (dictionary->count)
                ((uint8_t *)(units + slice->values_at))[at] =
                    dictionary_code(dictionary, &problem->host.values[i < 0 ? like : i]);
            else if (i >= 0)
                values[((size_t)slice->values_at + k) * SLICE_ROWS + r] = problem->host.values[i];
            int64_t offset = i < 0 ? -1 : problem->host.columns[i] - (slice->row + r) - step.least;
            if (slice->offset_bytes == 1)
                ((uint8_t *)offsets)[at] = (uint8_t)offset;
            else if (slice->offset_bytes == 2)
                ((uint16_t *)offsets)[at] = (uint16_t)offset;
            else
                ((uint32_t *)offsets)[at] = (uint32_t)offset;
        }
    }
}

/* Whether most of a sample of slices lie along diagonals, as on a structured grid. */
static inline bool format_aligned(const ksweep_spmv *problem, const Dictionary *dictionary) {
    enum { SAMPLES = 64 };
    int aligned = 0;
    for (int64_t s = 0, all = problem->rows / SLICE_ROWS; all && s < SAMPLES; s++)
        aligned += slice_survey(problem, (int32_t)(all * (2 * s + 1) / SAMPLES / 2) * SLICE_ROWS,
                                dictionary->count)
                       .offset_bytes == 1;
    return 2 * aligned > SAMPLES;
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
                      first->offset_bytes != slice->offset_bytes || s - members[slot][0] > NEAR))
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

/* Takes the rows that suit it, unless they hold under a fifth of the entries, and marks them as
 * `taken`. The result is uploaded. */
static inline Sliced format_sliced(ksweep_context *context, const ksweep_spmv *problem,
                                   const Dictionary *dictionary, bool *taken) {
    int32_t all = problem->rows / SLICE_ROWS;
    Sliced sliced = {NULL, NULL, NULL, 0, dictionary->count > 0, false};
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
        memset(&taken[slice->row], true, SLICE_ROWS);
        slice->columns_at =
            share_piece(&sharing, slice->columns_at, slice_column_units(slice), hashes[2 * s]);
        if (sliced.coded)
            slice->values_at =
                share_piece(&sharing, slice->values_at, 4 * slice_quads(slice), hashes[2 * s + 1]);
    }
    /* Twins need many registers, which leaves fewer warps for the slices that have none. */
    Slice *joined = (Slice *)memcpy(FORMAT_ARRAY(context, Slice, sliced.count), slices,
                                    sliced.count * sizeof *slices);
    int32_t left = sliced.coded ? join_twins(joined, sliced.count) : sliced.count;
    if ((sliced.twinned = 2 * left < sliced.count)) {
        slices = joined;
        sliced.count = left;
    }
    sliced.slices = (Slice *)format_upload(context, slices, sliced.count * sizeof *slices);
    sliced.units = (Unit *)format_upload(context, sharing.units, sharing.kept * sizeof(Unit));
    sliced.values = (ksweep_value *)format_upload(
        context, sliced.coded ? dictionary->values : values,
        sizeof *values * (sliced.coded ? dictionary->count : (size_t)value_rows * SLICE_ROWS));
    return sliced;
}
