/* For a CPU: one thread's rows, in strips that stay in its cache, with no vector lane left idle.
 *
 * A slice is as many rows as a cache line has values. Where most of them have an entry on one
 * diagonal, or in one column, that is a step, which needs one load of x and no index for each
 * entry. Slices with the same steps or values share one copy. The entries that are left are cut
 * into pieces of rows, and pieces of equal length go side by side in groups, which add to y. */
#pragma once

#include "ops/spmv/cpu/sharing.h"

#include <math.h>

enum { LINE_VALUES = 64 / sizeof(ksweep_value), STRIP_ROWS = 2048, LONGEST_PIECE = 64 };
enum { LEAST_HALVED = 8, MOST_HALVINGS = LINE_VALUES * LONGEST_PIECE };

/* Lane r of a step has x[row + key + r], or in columns x[row + key]. The value -0 is padding. */
typedef struct {
    uint32_t keys_at, values_at; /* in units */
    uint32_t steps : 31, in_columns : 1;
} Steps;

/* Its groups come first in the arrays of the Strips, and then `singles` entries, each with a row.
 */
typedef struct {
    int32_t row, rows, groups, singles;
    int32_t first_column; /* that 16-bit columns count from; -1 where they take 32 bits */
} Strip;

typedef struct {
    int32_t count;
    Strip *strips;
    Steps *slices;
    Unit *keys, *step_values;
    uint8_t *lengths;     /* of groups */
    uint16_t *rows;       /* of pieces, within the strip */
    uint16_t *columns;    /* [group][step][lane] */
    ksweep_value *values; /* the same; NULL where all are `value` */
    ksweep_value value;
} Strips;

typedef struct {
    int32_t row, first, length, next; /* in a list for each length; 0 ends it */
} RowPiece;

typedef struct {
    const Csr *a;
    int32_t first_row, end_row, least_lanes;
    int32_t first_entry; /* which may be within the first row */
    Strips out, at;      /* the second points past what is written */
    Sharing keys, values;
    int64_t stepped;  /* entries */
    int32_t *left;    /* the strip's entries that no step has */
    RowPiece *pieces; /* of those */
    int32_t left_count, piece_count, lists[LONGEST_PIECE + 1];
} StripMaker;

/* Walks a slice's entries by ascending key. Sets each row's entry with the next key, or -1, and
 * returns how many there are. */
static inline int next_key(const Csr *a, int32_t row, bool in_columns, int32_t *next, int32_t *key,
                           int32_t *entries) {
    int32_t keys[LINE_VALUES], count = 0;
    *key = INT32_MAX;
    for (int32_t r = 0; r < LINE_VALUES; r++) {
        const bool has_more = next[r] < a->row_start[row + r + 1];
        const int32_t origin = in_columns ? row : row + r;
        keys[r] = has_more ? a->columns[next[r]] - origin : INT32_MAX;
        *key = keys[r] < *key ? keys[r] : *key;
    }
    for (int32_t r = 0; r < LINE_VALUES && *key < INT32_MAX; r++) {
        entries[r] = keys[r] == *key ? next[r]++ : -1;
        count += keys[r] == *key;
    }
    return count;
}

static inline bool is_step(const StripMaker *maker, int64_t column, bool in_columns, int count) {
    return count >= maker->least_lanes &&
           (in_columns || (column >= 0 && column + LINE_VALUES <= maker->a->cols));
}

static inline void slice_starts(const StripMaker *maker, int32_t row, int32_t *next) {
    memcpy(next, maker->a->row_start + row, LINE_VALUES * sizeof *next);
    if (row == maker->first_row)
        next[0] = maker->first_entry;
}

/* What steps of one kind would save, in the time of a grouped entry. */
static inline int64_t steps_gain(const StripMaker *maker, int32_t row, bool in_columns) {
    int32_t next[LINE_VALUES], entries[LINE_VALUES], key;
    int64_t gain = 0;
    slice_starts(maker, row, next);
    for (int count; (count = next_key(maker->a, row, in_columns, next, &key, entries));)
        if (is_step(maker, row + key, in_columns, count))
            gain += count + 1 - maker->least_lanes;
    return gain;
}

static inline uint32_t share_newest(Sharing *sharing, size_t bytes) {
    uint32_t length = (uint32_t)((bytes + sizeof(Unit) - 1) / sizeof(Unit));
    Unit *piece = sharing->units + sharing->kept;
    memset((char *)piece + bytes, 0, length * sizeof(Unit) - bytes);
    return share_piece(sharing, sharing->kept, length, hash_words(piece, bytes));
}

/* For the entry -1, padding. An entry that is itself -0 becomes +0. */
static inline ksweep_value step_value(const Csr *a, int32_t entry) {
    if (entry < 0)
        return (ksweep_value)-0.0;
    return a->values[entry] == 0 ? 0 : a->values[entry];
}

/* Marks the entries that its steps have in `stepped`, which starts at the slice's first. */
static inline Steps make_steps(StripMaker *maker, int32_t row, bool *stepped) {
    const Csr *a = maker->a;
    Steps slice = {.in_columns = steps_gain(maker, row, true) > steps_gain(maker, row, false)};
    int32_t *keys = (int32_t *)(maker->keys.units + maker->keys.kept);
    ksweep_value *values = (ksweep_value *)(maker->values.units + maker->values.kept);
    int32_t next[LINE_VALUES], entries[LINE_VALUES], key;
    slice_starts(maker, row, next);
    for (int count; (count = next_key(maker->a, row, slice.in_columns, next, &key, entries));) {
        if (!is_step(maker, row + key, slice.in_columns, count))
            continue;
        for (const int32_t *i = entries; i < entries + LINE_VALUES; i++) {
            *values++ = step_value(a, *i);
            if (*i >= 0)
                stepped[*i - a->row_start[row]] = true;
        }
        keys[slice.steps++] = key;
        maker->stepped += count;
    }
    slice.keys_at = share_newest(&maker->keys, slice.steps * sizeof *keys);
    slice.values_at =
        share_newest(&maker->values, (size_t)slice.steps * LINE_VALUES * sizeof *values);
    return slice;
}

static inline void list_piece(StripMaker *maker, int32_t index) {
    RowPiece *piece = &maker->pieces[index];
    piece->next = maker->lists[piece->length];
    maker->lists[piece->length] = index;
}

static inline void leave_row(StripMaker *maker, int32_t row, const bool *stepped) {
    int32_t first = maker->left_count, start = maker->a->row_start[row];
    for (int32_t i = 0; i < length_of(maker->a, row); i++)
        if (!stepped[i] && start + i >= maker->first_entry)
            maker->left[maker->left_count++] = start + i;
    for (int32_t length; (length = maker->left_count - first) > 0; first += LONGEST_PIECE)
        maker->pieces[++maker->piece_count] =
            (RowPiece){row, first, length < LONGEST_PIECE ? length : LONGEST_PIECE, 0};
}

/* Writes the next entry of a piece. */
static inline void take_entry(StripMaker *maker, const Strip *strip, RowPiece *piece) {
    int32_t i = maker->left[piece->first++], column = maker->a->columns[i];
    piece->length--;
    if (strip->first_column >= 0)
        *maker->at.columns = (uint16_t)(column - strip->first_column);
    else
        memcpy(maker->at.columns++, &column, sizeof column);
    maker->at.columns++;
    if (maker->at.values)
        *maker->at.values++ = maker->a->values[i];
}

/* Takes up to a line of the longest pieces off their lists, longest first. Returns how many. */
static inline int32_t take_longest(StripMaker *maker, int32_t longest, int32_t *lanes) {
    int32_t count = 0;
    for (int32_t length = longest; length > 0 && count < LINE_VALUES; length--)
        while (maker->lists[length] && count < LINE_VALUES) {
            const int32_t index = maker->lists[length];
            lanes[count++] = index;
            maker->lists[length] = maker->pieces[index].next;
        }
    return count;
}

/* Cuts the first of too few pieces in two, and lists them all again. */
static inline void halve_first(StripMaker *maker, const int32_t *lanes, int32_t count) {
    RowPiece *first = &maker->pieces[lanes[0]];
    int32_t half = first->length / 2;
    first->length -= half;
    maker->pieces[++maker->piece_count] =
        (RowPiece){first->row, first->first + first->length, half, 0};
    list_piece(maker, maker->piece_count);
    for (int32_t r = 0; r < count; r++)
        list_piece(maker, lanes[r]);
}

static inline void make_singles(StripMaker *maker, Strip *strip, const int32_t *lanes,
                                int32_t count) {
    for (int32_t r = 0; r < count; r++)
        for (RowPiece *piece = &maker->pieces[lanes[r]]; piece->length; strip->singles++) {
            *maker->at.rows++ = (uint16_t)(piece->row - strip->row);
            take_entry(maker, strip, piece);
        }
}

/* A group goes as far as the shortest of its pieces; the rest of each waits again. */
static inline void make_group(StripMaker *maker, Strip *strip, const int32_t *lanes) {
    const int32_t length = maker->pieces[lanes[LINE_VALUES - 1]].length;
    *maker->at.lengths++ = (uint8_t)length;
    for (int32_t i = 0; i < length * LINE_VALUES; i++)
        take_entry(maker, strip, &maker->pieces[lanes[i % LINE_VALUES]]);
    for (int32_t r = 0; r < LINE_VALUES; r++) {
        *maker->at.rows++ = (uint16_t)(maker->pieces[lanes[r]].row - strip->row);
        if (maker->pieces[lanes[r]].length)
            list_piece(maker, lanes[r]);
    }
    strip->groups++;
}

/* Singles of one row wait for each other, which counts in a small share; so the last pieces are
 * halved while they are long. */
static inline void make_groups(StripMaker *maker, Strip *strip) {
    for (int32_t index = maker->piece_count; index > 0; index--)
        list_piece(maker, index);
    for (int32_t longest = LONGEST_PIECE;;) {
        while (longest && !maker->lists[longest])
            longest--;
        int32_t lanes[LINE_VALUES], count = take_longest(maker, longest, lanes);
        if (count == LINE_VALUES) {
            make_group(maker, strip, lanes);
        } else if (longest >= LEAST_HALVED) {
            halve_first(maker, lanes, count);
        } else {
            make_singles(maker, strip, lanes, count);
            return;
        }
    }
}

/* As in a Strip, for the entries that are left. */
static inline int32_t first_column_of(const StripMaker *maker) {
    if (!maker->left_count)
        return 0;
    int32_t least = INT32_MAX, most = 0;
    for (const int32_t *i = maker->left; i < maker->left + maker->left_count; i++) {
        const int32_t column = maker->a->columns[*i];
        least = column < least ? column : least;
        most = column > most ? column : most;
    }
    return most - least <= UINT16_MAX ? least : -1;
}

/* Allocates nothing, so threads may do it at once. `stepped` has an element for each entry. */
static inline void strips_make(StripMaker *maker, bool *stepped) {
    const Csr *a = maker->a;
    for (int32_t first = maker->first_row, end; first < maker->end_row; first = end) {
        end = maker->end_row - first > STRIP_ROWS ? first + STRIP_ROWS : maker->end_row;
        maker->left_count = maker->piece_count = 0;
        for (int32_t row = first; row < end; row++) {
            if ((row - first) % LINE_VALUES == 0 && end - row >= LINE_VALUES)
                *maker->at.slices++ = make_steps(maker, row, stepped + a->row_start[row]);
            leave_row(maker, row, stepped + a->row_start[row]);
        }
        Strip *strip = maker->at.strips++;
        *strip = (Strip){.row = first, .rows = end - first, .first_column = first_column_of(maker)};
        make_groups(maker, strip);
    }
}

static inline size_t most_entries_of_a_strip(const Csr *a, int32_t first, int32_t end) {
    size_t most = 0;
    for (int64_t row = first; row < end; row += STRIP_ROWS) {
        const int64_t next = row + STRIP_ROWS < end ? row + STRIP_ROWS : end;
        const size_t own = a->row_start[next] - a->row_start[row];
        if (own > most)
            most = own;
    }
    return most;
}

/* With room for the worst case, most of which is never touched. */
static inline StripMaker strips_begin(ksweep_plan *plan, const Csr *a, const Dictionary *dictionary,
                                      int32_t first, int32_t first_entry, int32_t end,
                                      int32_t least_lanes) {
    const size_t entries = a->row_start[end] - a->row_start[first];
    const size_t slices = (end - first) / LINE_VALUES + 1, slots = 2 * slices;
    const size_t steps = entries / least_lanes;
    const size_t most_left = most_entries_of_a_strip(a, first, end);
    const size_t most_pieces = most_left / LONGEST_PIECE + STRIP_ROWS + MOST_HALVINGS;
    const Strips out = {
        .count = (int32_t)(((int64_t)end - first + STRIP_ROWS - 1) / STRIP_ROWS),
        .strips = SCRATCH(plan, Strip, (end - first) / STRIP_ROWS + 1),
        .slices = SCRATCH(plan, Steps, slices),
        .keys = SCRATCH(plan, Unit, slices + steps * sizeof(int32_t) / sizeof(Unit)),
        .step_values = SCRATCH(plan, Unit, 2 * steps),
        .lengths = SCRATCH(plan, uint8_t, entries / LINE_VALUES),
        .rows = SCRATCH(plan, uint16_t, entries),
        .columns = SCRATCH(plan, uint16_t, 2 * entries),
        .values = dictionary->count == 1 ? NULL : SCRATCH(plan, ksweep_value, entries),
        .value = dictionary->values[0]};
    return (StripMaker){
        .a = a,
        .first_row = first,
        .end_row = end,
        .least_lanes = least_lanes,
        .first_entry = first_entry,
        .out = out,
        .at = out,
        .keys = {.units = out.keys, .table = SCRATCH(plan, Piece, slots), .size = slots},
        .values = {.units = out.step_values, .table = SCRATCH(plan, Piece, slots), .size = slots},
        .left = SCRATCH(plan, int32_t, most_left),
        .pieces = SCRATCH(plan, RowPiece, most_pieces)};
}

static inline Strips strips_keep(ksweep_plan *plan, const StripMaker *maker) {
    Strips out = maker->out;
    KEEP_COPY(plan, out.strips, out.count);
    KEEP_COPY(plan, out.slices, maker->at.slices - maker->out.slices);
    KEEP_COPY(plan, out.keys, maker->keys.kept);
    KEEP_COPY(plan, out.step_values, maker->values.kept);
    KEEP_COPY(plan, out.lengths, maker->at.lengths - maker->out.lengths);
    KEEP_COPY(plan, out.rows, maker->at.rows - maker->out.rows);
    KEEP_COPY(plan, out.columns, maker->at.columns - maker->out.columns);
    KEEP_COPY(plan, out.values, maker->at.values - maker->out.values);
    return out;
}
