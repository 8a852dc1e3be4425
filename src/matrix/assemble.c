/* Scattering entries straight to their rows would miss the cache on each one. Instead the rows are
 * cut into bands whose entries fit in cache. Each batch is ordered by band as it is stored, while
 * it is still in cache; then each band collects its piece of every batch. Entries that arrive in
 * CSR order are never moved again. */
#include "matrix/assemble.h"

#include "base/resources.h"

enum { BAND_ENTRIES = 1 << 15, MOST_BANDS = 1024, WIDEST_SHIFT = 16 };

struct Batch {
    size_t offset; /* of its entries in the assembly */
    uint32_t first_band, bands;
    uint64_t first_key, last_key;
    bool ordered;          /* as in CSR, with no duplicates */
    bool lower, upper;     /* with a symmetry: the halves that have entries */
    uint32_t band_start[]; /* bands + 1, counted from `offset` */
};

struct Assembly {
    Header header;
    int shift; /* row >> shift is its band */
    uint32_t bands;
    GPtrArray *batches;
    size_t count;
    uint64_t last_key;
    bool ordered, lower, upper;

    uint16_t *rows;    /* within the band */
    uint32_t *columns; /* with a symmetry, doubled, plus 1 for a mirror image */
    double *values;
};

Assembly *assembly_new(const Header *header, GError **error) {
    g_autoptr(Assembly) assembly = g_new0(Assembly, 1);
    bool mirrored = header->symmetry != GENERAL;
    size_t room =
        (size_t)(header->array ? header->rows * header->cols : header->entries * (1 + mirrored));
    size_t rows = (size_t)header->rows, wanted = CLAMP(room / BAND_ENTRIES, 1, MOST_BANDS);
    while (assembly->shift < WIDEST_SHIFT && rows >> assembly->shift > wanted)
        assembly->shift++;
    assembly->header = *header;
    assembly->bands = (rows + (1U << assembly->shift) - 1) >> assembly->shift;
    assembly->batches = g_ptr_array_new_with_free_func(g_free);
    assembly->ordered = !mirrored;
    size_t value_bytes = header->parts * sizeof(double);
    if (!memory_suffices(room * (sizeof(uint16_t) + sizeof(uint32_t) + value_bytes), error) ||
        !(assembly->rows = pages_allocate(room * sizeof(uint16_t), error)) ||
        !(assembly->columns = pages_allocate(room * sizeof(uint32_t), error)) ||
        !(assembly->values = pages_allocate(room * value_bytes, error)))
        return NULL;
    return g_steal_pointer(&assembly);
}

void assembly_free(Assembly *assembly) {
    g_ptr_array_unref(assembly->batches);
    pages_free(assembly->rows);
    pages_free(assembly->columns);
    pages_free(assembly->values);
    g_free(assembly);
}

static uint64_t key_of(const Entries *entries, size_t i) {
    return ((uint64_t)entries->rows[i] << 32 | entries->columns[i]) + 1;
}

/* Counts in four tables, so that a run of entries in one band does not wait on one counter. */
static void count_bands(const Assembly *assembly, const Entries *entries, Batch *batch) {
    uint32_t(*counts)[4] = g_malloc0_n(batch->bands, sizeof *counts);
    const uint32_t *rows = entries->rows, *columns = entries->columns, first = batch->first_band;
    int shift = assembly->shift;
    for (size_t i = 0; i < entries->count; i++)
        counts[(rows[i] >> shift) - first][i % 4]++;
    for (size_t i = 0; assembly->header.symmetry != GENERAL && i < entries->count; i++)
        counts[(columns[i] >> shift) - first][i % 4] += rows[i] != columns[i];
    for (uint32_t b = 0; b < batch->bands; b++)
        batch->band_start[b + 1] =
            batch->band_start[b] + counts[b][0] + counts[b][1] + counts[b][2] + counts[b][3];
    g_free(counts);
}

Batch *assembly_survey(const Assembly *assembly, const Entries *entries) {
    const uint32_t *rows = entries->rows, *columns = entries->columns;
    bool mirrored = assembly->header.symmetry != GENERAL;
    uint32_t least = UINT32_MAX, most = 0, lower = 0, upper = 0, disorder = mirrored;
    for (size_t i = 0; i < entries->count; i++) {
        uint32_t other = mirrored ? columns[i] : rows[i];
        least = MIN(least, MIN(rows[i], other));
        most = MAX(most, MAX(rows[i], other));
        lower |= rows[i] > other;
        upper |= rows[i] < other;
    }
    for (size_t i = 1; i < entries->count; i++)
        disorder |=
            (rows[i - 1] > rows[i]) | ((rows[i - 1] == rows[i]) & (columns[i - 1] >= columns[i]));
    uint32_t first = least >> assembly->shift, bands = (most >> assembly->shift) - first + 1;
    Batch *batch = g_malloc0(sizeof *batch + (bands + 1) * sizeof *batch->band_start);
    *batch = (Batch){.first_band = first,
                     .bands = bands,
                     .first_key = key_of(entries, 0),
                     .last_key = key_of(entries, entries->count - 1),
                     .ordered = !disorder,
                     .lower = lower,
                     .upper = upper};
    count_bands(assembly, entries, batch);
    return batch;
}

void assembly_reserve(Assembly *assembly, Batch *batch) {
    batch->offset = assembly->count;
    assembly->count += batch->band_start[batch->bands];
    assembly->ordered &= batch->ordered && batch->first_key > assembly->last_key;
    assembly->last_key = batch->last_key;
    assembly->lower |= batch->lower;
    assembly->upper |= batch->upper;
    g_ptr_array_add(assembly->batches, batch);
}

void assembly_store(const Assembly *assembly, Batch *batch, const Entries *entries) {
    size_t parts = assembly->header.parts, count = entries->count;
    uint16_t *rows = assembly->rows + batch->offset;
    uint32_t *columns = assembly->columns + batch->offset, first = batch->first_band;
    double *values = assembly->values + batch->offset * parts;
    int shift = assembly->shift;
    uint32_t within = (1U << shift) - 1;
    if (batch->ordered) {
        for (size_t i = 0; i < count; i++)
            rows[i] = entries->rows[i] & within;
        memcpy(columns, entries->columns, count * sizeof *columns);
        memcpy(values, entries->values, count * parts * sizeof *values);
        return;
    }
    Symmetry symmetry = assembly->header.symmetry;
    uint32_t mirrored = symmetry != GENERAL;
    const double signs[2] = {symmetry == SKEW_SYMMETRIC ? -1 : 1, symmetry == SYMMETRIC ? 1 : -1};
    uint32_t *next = g_memdup2(batch->band_start, batch->bands * sizeof *next);
    for (size_t i = 0; i < count; i++) {
        uint32_t row = entries->rows[i], column = entries->columns[i];
        size_t to = next[(row >> shift) - first]++;
        rows[to] = row & within;
        columns[to] = column << mirrored;
        for (size_t part = 0; part < 2 && part < parts; part++)
            values[to * parts + part] = entries->values[i * parts + part];
        if (!mirrored || row == column)
            continue;
        to = next[(column >> shift) - first]++;
        rows[to] = column & within;
        columns[to] = 2 * row + 1;
        for (size_t part = 0; part < 2 && part < parts; part++)
            values[to * parts + part] = signs[part] * entries->values[i * parts + part];
    }
    g_free(next);
}

typedef struct {
    size_t first, end;
} Piece;

/* The band's piece of each batch that has one, in the file's order. */
static size_t find_pieces(const Assembly *assembly, uint32_t band, Piece *pieces) {
    size_t count = 0;
    FOR_EACH(const Batch, batch, assembly->batches) {
        uint32_t b = band - batch->first_band;
        if (b < batch->bands && batch->band_start[b] < batch->band_start[b + 1])
            pieces[count++] = (Piece){batch->offset + batch->band_start[b],
                                      batch->offset + batch->band_start[b + 1]};
    }
    return count;
}

/* Most pieces are too short for the processor to see them coming. */
static inline void prefetch(const void *array, size_t element_bytes, Piece piece) {
    size_t first = piece.first * element_bytes, end = MIN(piece.end * element_bytes, first + 1024);
    for (size_t at = first - first % 64; at < end; at += 64)
        __builtin_prefetch((const char *)array + at);
}

/* Fills the band's rows, whose entries start at `start`. Returns whether they hold duplicates. */
static bool build_band(const Assembly *assembly, uint32_t band, int32_t start, Matrix *matrix) {
    enum { AHEAD = 4 };
    int32_t first_row = (int32_t)(band << assembly->shift);
    int32_t rows = MIN(1 << assembly->shift, matrix->rows - first_row);
    Piece *pieces = g_new0(Piece, assembly->batches->len + AHEAD);
    size_t count = find_pieces(assembly, band, pieces), parts = matrix->parts;
    int32_t *next = g_new0(int32_t, rows), first_entry = start;
    for (const Piece *piece = pieces; piece < pieces + count; piece++) {
        prefetch(assembly->rows, sizeof(uint16_t), piece[AHEAD]);
        for (size_t i = piece->first; i < piece->end; i++)
            next[assembly->rows[i]]++;
    }
    for (int32_t row = 0; row < rows; row++) {
        int32_t length = next[row];
        next[row] = start;
        start += length;
        if (row + 1 < rows) /* the band's end is the next band's start, and already there */
            matrix->row_start[first_row + row + 1] = start;
    }
    /* Clearing the rows' places brings them into cache in order, ahead of the scattered writes. */
    if (!assembly->ordered && start - first_entry <= 4 * BAND_ENTRIES) {
        memset(matrix->columns + first_entry, 0, (start - first_entry) * sizeof(int32_t));
        memset(matrix->values + first_entry * parts, 0,
               (start - first_entry) * parts * sizeof(double));
    }
    /* The mirror's mark is needed only where the file has entries in both halves. */
    int unmark = matrix->symmetry != GENERAL && !(assembly->lower && assembly->upper);
    for (const Piece *piece = pieces; !assembly->ordered && piece < pieces + count; piece++) {
        prefetch(assembly->columns, sizeof(uint32_t), piece[AHEAD]);
        prefetch(assembly->values, parts * sizeof(double), piece[AHEAD]);
        for (size_t i = piece->first; i < piece->end; i++) {
            size_t to = next[assembly->rows[i]]++;
            matrix->columns[to] = (int32_t)(assembly->columns[i] >> unmark);
            for (size_t part = 0; part < 2 && part < parts; part++)
                matrix->values[to * parts + part] = assembly->values[i * parts + part];
        }
    }
    g_free(next);
    g_free(pieces);
    return !assembly->ordered && matrix_sort_rows(matrix, first_row, first_row + rows);
}

static bool build_bands(const Assembly *assembly, Matrix *matrix) {
    int32_t *starts = g_new0(int32_t, assembly->bands + 1);
    FOR_EACH(const Batch, batch, assembly->batches)
        for (uint32_t b = 0; b < batch->bands; b++)
            starts[batch->first_band + b + 1] +=
                (int32_t)(batch->band_start[b + 1] - batch->band_start[b]);
    for (uint32_t band = 1; band <= assembly->bands; band++) {
        starts[band] += starts[band - 1];
        matrix->row_start[MIN(band << assembly->shift, (uint32_t)matrix->rows)] = starts[band];
    }
    bool duplicates = false;
#pragma omp parallel for schedule(dynamic) reduction(| : duplicates) if (assembly->bands > 4)
    for (uint32_t band = 0; band < assembly->bands; band++)
        duplicates |= build_band(assembly, band, starts[band], matrix);
    g_free(starts);
    return duplicates;
}

/* A file may spread its entries over both halves, but not give one in each. */
static bool remove_marks(Matrix *matrix, GError **error) {
    uint32_t *columns = (uint32_t *)matrix->columns;
    for (int32_t row = 0; row < matrix->rows; row++)
        for (int32_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i++) {
            uint32_t column = columns[i] / 2;
            if (i + 1 < matrix->row_start[row + 1] && (columns[i] ^ columns[i + 1]) == 1)
                return fail(error,
                            "a %s file gives each entry once, but this has both (%d, %u) and (%u, "
                            "%d); if it holds the whole matrix, its banner should say general",
                            symmetry_names[matrix->symmetry], row + 1, column + 1, column + 1,
                            row + 1);
            columns[i] = column;
        }
    return true;
}

/* Duplicates add up, so a pattern that has them needs values. */
static bool give_values(Matrix *matrix, GError **error) {
    pages_free(matrix->values);
    if (!(matrix->values = pages_allocate((size_t)matrix->nnz * sizeof(double), error)))
        return false;
    for (int32_t i = 0; i < matrix->nnz; i++)
        matrix->values[i] = 1;
    matrix->parts = 1;
    return true;
}

Matrix *assembly_finish(Assembly *assembly, GError **error) {
    const Header *header = &assembly->header;
    size_t count = assembly->count;
    if (count > MATRIX_LIMIT) {
        error_set(error, ERROR_SKIPPED, "it has %zu entries, and 32-bit indexes allow %d", count,
                  MATRIX_LIMIT);
        return NULL;
    }
    g_autoptr(Matrix) matrix = g_new(Matrix, 1);
    *matrix = (Matrix){.rows = (int32_t)header->rows,
                       .cols = (int32_t)header->cols,
                       .nnz = (int32_t)count,
                       .parts = header->parts,
                       .field = header->field,
                       .symmetry = header->symmetry};
    if (assembly->ordered) {
        matrix->columns = (int32_t *)g_steal_pointer(&assembly->columns);
        matrix->values = g_steal_pointer(&assembly->values);
    } else if (!memory_suffices(count * (sizeof(int32_t) + matrix->parts * sizeof(double)),
                                error) ||
               !(matrix->columns = pages_allocate(count * sizeof(int32_t), error)) ||
               !(matrix->values = pages_allocate(count * matrix->parts * sizeof(double), error)))
        return NULL;
    if (!(matrix->row_start = pages_allocate(((size_t)matrix->rows + 1) * sizeof(int32_t), error)))
        return NULL;

    bool duplicates = build_bands(assembly, matrix);
    g_clear_pointer(&assembly->rows, pages_free);
    g_clear_pointer(&assembly->columns, pages_free);
    if ((assembly->lower && assembly->upper && !remove_marks(matrix, error)) ||
        (duplicates && !matrix->parts && !give_values(matrix, error)))
        return NULL;
    if (duplicates)
        matrix_merge_duplicates(matrix);
    return g_steal_pointer(&matrix);
}
