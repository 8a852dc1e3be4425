/* Reads a MatrixMarket file on all cores. Threads take turns to fetch a chunk of whole lines, so
 * decompression overlaps parsing; parse their chunks at once; and take turns again, in the file's
 * order, to learn which line and entry their chunk starts at. */
#include "base/resources.h"
#include "base/text.h"
#include "matrix/assemble.h"
#include "matrix/source.h"

enum { CHUNK_BYTES = 1 << 19, CHUNK_ENTRIES = CHUNK_BYTES / 2 + 1, HEADER_BYTES = 1 << 13 };

typedef struct {
    Source *source;
    Header header;
    Assembly *assembly;

    GMutex fetching;
    char *rest; /* text fetched and not yet handed out */
    size_t rest_length, fetched;
    bool ended;

    GMutex counting;
    GCond turn;
    size_t counted, entries;
    int64_t lines;
    uint32_t next_row, next_column; /* of an array */
    GError *error;
    int64_t error_line; /* 0 where the error has none */
    int failed;         /* atomic */
} Reader;

static void reader_clear(Reader *reader) {
    source_free(reader->source);
    g_clear_pointer(&reader->assembly, assembly_free);
    g_clear_error(&reader->error);
    g_free(reader->rest);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

static char *new_chunk(void) {
    return g_malloc(CHUNK_BYTES + 1 + TEXT_PADDING);
}

/* The length of the text's whole lines. A last CR may be half of a CRLF. */
static size_t whole_lines(const char *text, size_t length) {
    size_t whole = length - (length && text[length - 1] == '\r');
    while (whole && text[whole - 1] != '\n' && text[whole - 1] != '\r')
        whole--;
    return whole;
}

/* Puts up to `wanted` more bytes of whole lines in `chunk`. */
static bool fetch(Reader *reader, char *chunk, size_t wanted, Cursor *cursor, GError **error) {
    size_t length = reader->rest_length;
    memcpy(chunk, reader->rest, length);
    wanted = MIN(wanted, CHUNK_BYTES - length);
    ssize_t got = source_read(reader->source, chunk + length, wanted, error);
    reader->ended = got < (ssize_t)wanted;
    *cursor = (Cursor){chunk, chunk, 0};
    if (got < 0)
        return false;
    length += got;
    if (reader->ended && length && chunk[length - 1] != '\n')
        chunk[length++] = '\n';
    size_t whole = whole_lines(chunk, length);
    reader->rest_length = length - whole;
    memcpy(reader->rest, chunk + whole, length - whole);
    memset(chunk + length, 0, TEXT_PADDING);
    cursor->end = chunk + whole;
    if (whole || length < CHUNK_BYTES)
        return true;
    reader->ended = true;
    return fail(error, "a line is longer than %s", text_bytes(CHUNK_BYTES).text);
}

static bool read_header(Reader *reader, const char *path) {
    if (!(reader->source = source_open(path, &reader->error)))
        return false;
    reader->rest = new_chunk();
    g_autofree char *chunk = new_chunk();
    g_autofree char *start = NULL;
    Cursor cursor = {chunk, chunk, 0};
    bool parsed = true;
    while (parsed && !reader->header.complete && !reader->ended) {
        if (!fetch(reader, chunk, HEADER_BYTES, &cursor, &reader->error))
            return false;
        if (!start) {
            cursor.at = MIN(without_bom(chunk), cursor.end);
            start = g_strdup(cursor.at);
        }
        parsed = market_parse_header(&cursor, &reader->header, &reader->error);
        reader->lines += cursor.lines;
    }
    reader->error_line =
        reader->header.has_banner || (!parsed && strcasestr(start, "%MatrixMarket"))
            ? reader->lines + !parsed
            : 0;
    if (!reader->error_line) {
        g_clear_error(&reader->error);
        reader->error_line = 1;
        return fail(&reader->error, "%s", market_explain_foreign(start ? start : ""));
    }
    if (!reader->header.complete)
        return parsed && fail(&reader->error, "the file ends before its size line");

    size_t unused = cursor.end - cursor.at;
    memmove(reader->rest + unused, reader->rest, reader->rest_length);
    memcpy(reader->rest, cursor.at, unused);
    reader->rest_length += unused;
    reader->ended = false;
    return true;
}

static bool check_promises(const Reader *reader, GError **error) {
    const Header *header = &reader->header;
    int numbers = (header->array ? 0 : 2 - header->vector) + header->parts;
    double bytes = source_most_bytes(reader->source);
    /* A few missing entries get a better message once they have been counted. */
    if (header->entries > CHUNK_ENTRIES && header->entries * 2 * numbers > bytes)
        return fail(error, "the size line promises %.0f entries, which %s of text cannot hold",
                    header->entries, text_bytes(bytes).text);
    double entries = header->array ? header->rows * header->cols
                     : header->symmetry == GENERAL
                         ? header->entries
                         : MAX(header->entries, 2 * header->entries - header->rows);
    if (MAX(MAX(header->rows, header->cols), entries) > MATRIX_LIMIT)
        return fail_as(error, ERROR_SKIPPED,
                       "it is %.0f by %.0f with %.0f entries, and 32-bit indexes allow %d of each",
                       header->rows, header->cols, entries, MATRIX_LIMIT);
    return true;
}

/* An array lists each column, or with a symmetry its part from the diagonal down. */
static void index_array_entries(Reader *reader, Entries *entries) {
    Symmetry symmetry = reader->header.symmetry;
    uint32_t below = symmetry == SKEW_SYMMETRIC;
    for (size_t i = 0; i < entries->count; i++) {
        entries->rows[i] = reader->next_row + below;
        entries->columns[i] = reader->next_column;
        if (++reader->next_row + below == (uint32_t)reader->header.rows) {
            reader->next_column++;
            reader->next_row = symmetry == GENERAL ? 0 : reader->next_column;
        }
    }
}

/* Called in the file's order, with what a chunk gave. Returns the batch to store, if any. */
static Batch *count_chunk(Reader *reader, Cursor start, Cursor cursor, Entries *entries,
                          Batch *batch, GError **error) {
    size_t left = (size_t)reader->header.entries - reader->entries;
    if (!reader->error && entries->count > left) { /* again, to find the line */
        g_clear_error(error);
        cursor = start;
        entries->count = 0;
        market_parse_entries(&cursor, &reader->header, left, entries, error);
    }
    if (*error && !reader->error) {
        reader->error = g_steal_pointer(error);
        reader->error_line = start.at < start.end ? reader->lines + cursor.lines + 1 : 0;
        g_atomic_int_set(&reader->failed, true);
    }
    reader->lines += cursor.lines;
    if (reader->error || !entries->count) {
        g_free(batch);
        return NULL;
    }
    if (reader->header.array) {
        index_array_entries(reader, entries);
        batch = assembly_survey(reader->assembly, entries);
    }
    reader->entries += entries->count;
    assembly_reserve(reader->assembly, batch);
    return batch;
}

static bool read_chunk(Reader *reader, char *chunk, Entries *entries) {
    g_autoptr(GError) error = NULL;
    Cursor start;
    g_mutex_lock(&reader->fetching);
    bool more = !reader->ended && !g_atomic_int_get(&reader->failed);
    bool fetched = more && fetch(reader, chunk, CHUNK_BYTES, &start, &error);
    size_t number = reader->fetched;
    reader->fetched += more;
    g_mutex_unlock(&reader->fetching);
    if (!more)
        return false;

    Cursor cursor = start;
    entries->count = 0;
    bool parsed =
        fetched && market_parse_entries(&cursor, &reader->header, CHUNK_ENTRIES, entries, &error);
    Batch *batch = parsed && entries->count && !reader->header.array
                       ? assembly_survey(reader->assembly, entries)
                       : NULL;

    g_mutex_lock(&reader->counting);
    while (reader->counted != number)
        g_cond_wait(&reader->turn, &reader->counting);
    batch = count_chunk(reader, start, cursor, entries, batch, &error);
    reader->counted++;
    g_cond_broadcast(&reader->turn);
    g_mutex_unlock(&reader->counting);

    if (batch)
        assembly_store(reader->assembly, batch, entries);
    return true;
}

static Entries entries_new(size_t room) {
    return (Entries){g_new(uint32_t, room), g_new(uint32_t, room), g_new0(double, 2 * room), 0};
}

static void entries_clear(Entries *entries) {
    g_free(entries->rows);
    g_free(entries->columns);
    g_free(entries->values);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Entries, entries_clear)

/* A skew-symmetric array leaves its diagonal out, and an array's zeros are entries like others. */
static void add_zero_diagonal(Assembly *assembly, uint32_t rows) {
    g_auto(Entries) zeros = entries_new(rows);
    for (; zeros.count < rows; zeros.count++)
        zeros.rows[zeros.count] = zeros.columns[zeros.count] = zeros.count;
    Batch *batch = assembly_survey(assembly, &zeros);
    assembly_reserve(assembly, batch);
    assembly_store(assembly, batch, &zeros);
}

static bool read_entries(Reader *reader) {
    const Header *header = &reader->header;
#pragma omp parallel num_threads(CLAMP((int)(header->entries / 32768), 1, usable_processors()))
    {
        g_autofree char *chunk = new_chunk();
        g_auto(Entries) entries = entries_new(CHUNK_ENTRIES);
        while (read_chunk(reader, chunk, &entries))
            ;
    }
    if (reader->error && !reader->error_line)
        return false;
    /* Damage explains a bad line better than the line does. */
    g_autoptr(GError) damage = NULL;
    if (!source_verify(reader->source, &damage)) {
        g_clear_error(&reader->error);
        reader->error = g_steal_pointer(&damage);
        reader->error_line = 0;
    }
    if (reader->error)
        return false;
    reader->error_line = 0;
    if (reader->entries < (size_t)header->entries) {
        reader->error_line = reader->lines;
        return fail(&reader->error, "the file ends after %zu of %.0f entries; is it cut short?",
                    reader->entries, header->entries);
    }
    if (header->array && header->symmetry == SKEW_SYMMETRIC && header->rows > 0)
        add_zero_diagonal(reader->assembly, (uint32_t)header->rows);
    return true;
}

Matrix *matrix_read(const char *path, const char *name, GError **error) {
    g_auto(Reader) reader = {0};
    Matrix *matrix = NULL;
    if (read_header(&reader, path) && check_promises(&reader, &reader.error) &&
        (reader.assembly = assembly_new(&reader.header, &reader.error)) && read_entries(&reader) &&
        (matrix = assembly_finish(reader.assembly, &reader.error)))
        return matrix;
    if (reader.error_line)
        g_prefix_error(&reader.error, "%s:%ld: ", name, reader.error_line);
    else
        g_prefix_error(&reader.error, "%s: ", name);
    g_propagate_error(error, g_steal_pointer(&reader.error));
    return NULL;
}

bool matrix_read_shape(const char *path, MatrixShape *shape) {
    g_auto(Reader) reader = {0};
    const Header *header = &reader.header;
    if (!read_header(&reader, path) || !check_promises(&reader, NULL))
        return false;
    *shape = (MatrixShape){header->rows, header->cols,
                           header->entries * (1 + (header->symmetry != GENERAL))};
    return true;
}
