/* Reads a MatrixMarket file on all cores. Threads take turns to fetch a chunk of whole lines, so
 * decompression overlaps parsing; parse their chunks at once; and take turns again, in the file's
 * order, to learn which line and entry their chunk starts at. */
#include "base/files.h"
#include "base/resources.h"
#include "base/text.h"
#include "matrix/assemble.h"
#include "matrix/foreign.h"
#include "matrix/smtx.h"
#include "matrix/source.h"

#include <math.h>

enum { CHUNK_BYTES = 1 << 19, CHUNK_ENTRIES = CHUNK_BYTES / 2 + 1, HEADER_BYTES = 1 << 15 };

/* A file may have this much text, and this much more for each entry. */
enum { MOST_IDLE_BYTES = 16 << 20, MOST_ENTRY_BYTES = 512 };

typedef struct {
    Source *source;
    Header header;
    Assembly *assembly; /* NULL while entries are only counted */

    GMutex fetching;
    char *rest; /* text fetched and not yet handed out */
    size_t rest_length, fetched;
    bool ended;

    GMutex counting;
    GCond turn;
    size_t counted, entries, bytes;
    uint32_t last_index; /* the largest, while entries are counted */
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
    *reader = (Reader){0};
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

static bool check_not_idle(const Reader *reader, GError **error) {
    return reader->bytes <= MOST_IDLE_BYTES + MOST_ENTRY_BYTES * reader->entries ||
           fail(error, "it has over %s of blanks and comments", text_bytes(MOST_IDLE_BYTES).text);
}

static bool read_header(Reader *reader) {
    Header *header = &reader->header;
    reader->rest = new_chunk();
    g_autofree char *chunk = new_chunk();
    g_autoptr(GString) start = NULL;
    Cursor cursor = {chunk, chunk, 0};
    bool parsed = true;
    while (parsed && !header->complete && !reader->ended) {
        if (!fetch(reader, chunk, HEADER_BYTES, &cursor, &reader->error) ||
            !check_not_idle(reader, &reader->error))
            return false;
        reader->bytes += cursor.end - cursor.at;
        if (!start && cursor.end > cursor.at) {
            cursor.at = MIN(without_bom(chunk), cursor.end);
            start = g_string_new_len(cursor.at, cursor.end - cursor.at);
            if (!strcasestr(start->str, "MatrixMarket"))
                foreign_is_edge_list(&cursor, header);
        }
        parsed = market_parse_header(&cursor, header, &reader->error);
        reader->lines += cursor.lines;
    }
    bool has_bad_banner = !parsed && start && strcasestr(start->str, "%MatrixMarket");
    if (!header->has_banner && !header->edges && !has_bad_banner) {
        g_clear_error(&reader->error);
        reader->error_line = 1;
        return fail(&reader->error, "%s",
                    start ? foreign_explain(start->str, start->len) : "the file is empty");
    }
    if (!header->complete) {
        reader->error_line = reader->lines + !parsed;
        return parsed && fail(&reader->error, "the file ends before its size line");
    }
    reader->error_line = reader->lines;
    size_t unused = cursor.end - cursor.at;
    memmove(reader->rest + unused, reader->rest, reader->rest_length);
    memcpy(reader->rest, cursor.at, unused);
    reader->rest_length += unused;
    reader->ended = false;
    return true;
}

/* Of the whole matrix. With a symmetry, any entry off the diagonal stands for two. */
static double fewest_entries(const Header *header) {
    if (header->array)
        return header->rows * header->cols;
    if (header->symmetry == GENERAL)
        return header->entries;
    return MAX(header->entries, 2 * header->entries - header->rows);
}

static bool check_promises(const Reader *reader, GError **error) {
    const Header *header = &reader->header;
    const int numbers = header_indexes(header) + header->parts;
    const double bytes = source_most_bytes(reader->source);
    /* A few missing entries get a better message once they have been counted. */
    if (header->entries > CHUNK_ENTRIES && header->entries * 2 * numbers > bytes)
        return fail(error, "the size line promises %.0f entries, which %s of text cannot hold",
                    header->entries, text_bytes(bytes).text);
    return matrix_check_shape((MatrixShape){header->rows, header->cols, fewest_entries(header)},
                              error);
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
    bool has_surplus = entries->count > left || (*error && entries->count == left);
    if (!reader->error && has_surplus && start.at < start.end) { /* again, to find the line */
        g_clear_error(error);
        cursor = start;
        entries->count = 0;
        market_parse_entries(&cursor, &reader->header, left, entries, error);
    }
    reader->bytes += start.end - start.at;
    if (!*error && !check_not_idle(reader, error))
        start.end = start.at; /* no line is to blame */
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
    if (batch)
        assembly_reserve(reader->assembly, batch);
    for (size_t i = 0; !batch && i < entries->count; i++)
        reader->last_index = MAX(reader->last_index, MAX(entries->rows[i], entries->columns[i]));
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
    Batch *batch = NULL; /* an array's entries get their indexes only in their turn */
    if (parsed && entries->count && !reader->header.array && reader->assembly)
        batch = assembly_survey(reader->assembly, entries);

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
    reader->error_line = 0;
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
    if (reader->assembly && reader->entries < (size_t)header->entries) {
        reader->error_line = reader->lines;
        return fail(&reader->error, "the file ends after %zu of %.0f entries; is it cut short?",
                    reader->entries, header->entries);
    }
    if (header->array && header->symmetry == SKEW_SYMMETRIC && header->rows > 0)
        add_zero_diagonal(reader->assembly, (uint32_t)header->rows);
    return true;
}

static bool open_source(Reader *reader, const char *path) {
    return (reader->source = source_open(path, &reader->error)) != NULL;
}

/* Goes through the file once, and leaves the reader where it was, with the header complete. */
static bool count_entries(Reader *reader, const char *path) {
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail(&reader->error, "a list that does not give its length is read twice, so it "
                                    "must be a file and not a pipe");
    reader->header.entries = MATRIX_LIMIT;
    if (!read_entries(reader))
        return false;
    Header counted = reader->header;
    counted.entries = (double)reader->entries;
    if (counted.edges)
        counted.rows = counted.cols = reader->last_index + 1.0;
    reader_clear(reader);
    bool is_back = open_source(reader, path) && read_header(reader);
    reader->header = counted;
    return is_back;
}

static Matrix *read_matrix(Reader *reader, const char *path) {
    MatrixShape shape;
    if (!open_source(reader, path))
        return NULL;
    if (smtx_recognise(reader->source, &shape))
        return smtx_read(reader->source, shape, &reader->error);
    if (!read_header(reader) || (reader->header.counts && !count_entries(reader, path)) ||
        !check_promises(reader, &reader->error))
        return NULL;
    reader->assembly = assembly_new(&reader->header, &reader->error);
    if (!reader->assembly || !read_entries(reader))
        return NULL;
    Matrix *matrix = assembly_finish(reader->assembly, &reader->error);
    if (matrix) {
        matrix->group = reader->header.group;
        matrix->kind = reader->header.kind;
    }
    return matrix;
}

static bool pass_error_on(Reader *reader, const char *name, GError **error) {
    if (reader->error_line)
        g_prefix_error(&reader->error, "%s:%ld: ", name, reader->error_line);
    else
        g_prefix_error(&reader->error, "%s: ", name);
    g_propagate_error(error, g_steal_pointer(&reader->error));
    return false;
}

Matrix *matrix_read(const char *path, const char *name, GError **error) {
    g_auto(Reader) reader = {0};
    Matrix *matrix = read_matrix(&reader, path);
    if (!matrix)
        pass_error_on(&reader, name, error);
    return matrix;
}

bool matrix_read_shape(const char *path, const char *name, MatrixShape *shape, GError **error) {
    const double bytes_an_edge = 8, edges_a_node = 10;
    g_auto(Reader) reader = {0};
    const Header *header = &reader.header;
    if (!file_check_plain(path, error))
        return false;
    if (!open_source(&reader, path))
        return pass_error_on(&reader, name, error);
    if (smtx_recognise(reader.source, shape))
        return true;
    if (!read_header(&reader) || !check_promises(&reader, &reader.error))
        return pass_error_on(&reader, name, error);
    double entries = header->entries * (1 + (header->symmetry != GENERAL));
    if (header->counts)
        entries = fmin((double)file_bytes(path) / bytes_an_edge, MATRIX_LIMIT);
    double nodes = ceil(entries / edges_a_node);
    *shape = header->edges ? (MatrixShape){nodes, nodes, entries}
                           : (MatrixShape){header->rows, header->cols, entries};
    return true;
}
