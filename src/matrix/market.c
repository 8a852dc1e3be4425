#include "matrix/market.h"

#include "base/text.h"
#include "matrix/number.h"

#include <math.h>

enum { MOST_WORDS = 6, WORD_BYTES = 400 };

/* A line split at blanks. Words past MOST_WORDS are only counted. */
typedef struct {
    char words[MOST_WORDS][WORD_BYTES];
    int count;
    bool comment, overlong;
    const char *next;
} Line;

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

static const char *after_line_end(const char *at) {
    return at + 1 + (at[0] == '\r' && at[1] == '\n');
}

/* The width of a blank; text pasted from a web page has no-break spaces. */
static int blank_at(const char *at, bool edges) {
    if (is_blank(*at) || (edges && *at == ','))
        return 1;
    return at[0] == '\xc2' && at[1] == '\xa0' ? 2 : 0;
}

static bool starts_comment(char c, bool edges) {
    return c == '%' || (edges && c == '#');
}

static void split_line(const char *at, bool edges, Line *line) {
    line->count = 0;
    line->comment = line->overlong = false;
    while (blank_at(at, edges) || starts_comment(*at, edges)) {
        line->comment |= starts_comment(*at, edges);
        at += MAX(blank_at(at, edges), 1);
    }
    while (!is_line_end(*at) && !starts_comment(*at, edges)) {
        char *word = line->words[MIN(line->count, MOST_WORDS - 1)];
        size_t length = 0;
        for (; !blank_at(at, edges) && !is_line_end(*at) && !starts_comment(*at, edges); at++) {
            line->overlong |= length == WORD_BYTES - 1;
            if (length < WORD_BYTES - 1)
                word[length++] = g_ascii_isprint(*at) ? *at : '?';
        }
        word[length] = '\0';
        line->count++;
        while (blank_at(at, edges))
            at += blank_at(at, edges);
    }
    while (!is_line_end(*at))
        at++;
    line->next = after_line_end(at);
}

static bool word_number(const char *word, double *value, GError **error) {
    char copy[WORD_BYTES];
    g_strlcpy(copy, word + (word[0] == '+' && word[1] != '-'), sizeof copy);
    const char *end = copy + strlen(g_strdelimit(copy, "dD", 'e')); /* Fortran's exponent */
    const char *stop = number_parse(copy, end, value);
    if (stop == end && stop != copy)
        return true;
    if (strchr(word, ','))
        return fail(error,
                    "\"%.40s\" has a comma; write decimals with a point, and put spaces "
                    "between numbers",
                    word);
    if (stop != copy && (*stop == '-' || *stop == '+'))
        return fail(error, "\"%.40s\" is not a number; an exponent needs its letter, as in 1e-100",
                    word);
    return fail(error, "\"%.40s\" is not a number", word);
}

static bool word_whole(const char *word, const char *what, double *value, GError **error) {
    if (!word_number(word, value, error))
        return false;
    if (*value < 0 || *value != floor(*value))
        return fail(error, "the %s is %.40s, which is not a whole number from 0 up", what, word);
    return true;
}

static bool word_choice(const char *word, const char *what, const char *const *names, int *choice,
                        GError **error) {
    const char *const *found = find_named(names, what, word, error);
    *choice = found ? (int)(found - names) : 0;
    return found != NULL;
}

static const char *usual_name_of_field(const char *word) {
    if (name_matches("double", word) || name_matches("float", word))
        return "real";
    return name_matches("unsigned-integer", word) ? "integer" : word;
}

static int parts_of(Field field) {
    if (field == FIELD_PATTERN)
        return 0;
    return field == FIELD_COMPLEX ? 2 : 1;
}

static bool parse_banner(const Line *line, Header *header, GError **error) {
    static const char *const objects[] = {"matrix", "vector", NULL};
    static const char *const formats[] = {"coordinate", "array", NULL};
    if (line->count == 4 && find_named(field_names, "", usual_name_of_field(line->words[3]), NULL))
        return fail(error, "the banner's symmetry is missing; add \"general\", or \"symmetric\" "
                           "if the file lists only one half");
    if (line->count != 5)
        return fail(error,
                    "the banner needs four words, as in \"%%%%MatrixMarket matrix coordinate "
                    "real general\"");
    const char *field_word = usual_name_of_field(line->words[3]);
    int vector, array, field, symmetry;
    if (!word_choice(line->words[1], "object", objects, &vector, error) ||
        !word_choice(line->words[2], "format", formats, &array, error) ||
        !word_choice(field_word, "field", field_names, &field, error) ||
        !word_choice(line->words[4], "symmetry", symmetry_names, &symmetry, error))
        return false;
    if (field == FIELD_PATTERN && array)
        return fail(error, "an array lists values, so it cannot be a pattern");
    if (symmetry == SKEW_SYMMETRIC && field == FIELD_PATTERN)
        return fail(error, "a pattern cannot be skew-symmetric; is it symmetric?");
    if (symmetry == HERMITIAN && field != FIELD_COMPLEX)
        symmetry = SYMMETRIC;
    *header = (Header){.has_banner = true,
                       .array = array,
                       .vector = vector,
                       .field = field,
                       .symmetry = symmetry,
                       .parts = parts_of(field),
                       .cols = 1};
    return true;
}

/* With a symmetry it lists one half, and if skew not the diagonal. */
static double values_in_array(const Header *header) {
    const double rows = header->rows;
    if (header->symmetry == GENERAL)
        return rows * header->cols;
    if (header->symmetry == SKEW_SYMMETRIC)
        return rows * fabs(rows - 1) / 2;
    return rows * (rows + 1) / 2;
}

static bool parse_sizes(const Line *line, Header *header, GError **error) {
    /* Lis writes a vector's length alone. */
    header->counts = header->vector && !header->array && line->count == 1;
    bool has_entries = !header->array && !header->counts;
    int expected = 2 - header->vector + has_entries;
    if (!word_whole(line->words[0], "number of rows", &header->rows, error))
        return false;
    if (line->count != expected)
        return fail(error, "the size line needs %s (rows%s%s), and has %d",
                    text_count(expected, "number").text, header->vector ? "" : ", columns",
                    header->array ? "" : ", entries", line->count);
    if ((!header->vector &&
         !word_whole(line->words[1], "number of columns", &header->cols, error)) ||
        (has_entries &&
         !word_whole(line->words[expected - 1], "number of entries", &header->entries, error)))
        return false;
    double rows = header->rows;
    if (header->symmetry != GENERAL && rows != header->cols)
        return fail(error, "a %s matrix must be square, and this is %.0f by %.0f",
                    symmetry_names[header->symmetry], rows, header->cols);
    if (header->array)
        header->entries = values_in_array(header);
    header->complete = true;
    return true;
}

/* The collection's files have lines such as "% name: HB/bcsstk16" and "% kind: structural problem".
 */
static void note_comment(const char *start, const char *end, Header *header) {
    enum { LONGEST = 100 };
    const char *const name = "% name:", *const kind = "% kind:";
    char text[LONGEST + 1] = "";
    if (end - start <= LONGEST)
        memcpy(text, start, end - start);
    if (starts_with(text, kind) && !header->kind && g_str_is_ascii(text))
        header->kind = intern(g_strstrip(text + strlen(kind)));
    if (starts_with(text, name) && !header->group && g_str_is_ascii(text) && strchr(text, '/'))
        header->group = intern(g_strstrip(g_strdelimit(text + strlen(name), "/", '\0')));
}

static bool parse_header_line(const Line *line, Header *header, GError **error) {
    if (!line->count)
        return true;
    if (!header->has_banner && g_ascii_strcasecmp(line->words[0], "MatrixMarket") == 0)
        return parse_banner(line, header, error);
    if (line->comment)
        return true;
    return header->has_banner ? parse_sizes(line, header, error) : fail(error, "no banner");
}

bool market_parse_header(Cursor *cursor, Header *header, GError **error) {
    for (Line line; !header->complete && cursor->at < cursor->end; cursor->lines++) {
        split_line(cursor->at, false, &line);
        if (!parse_header_line(&line, header, error))
            return false;
        if (line.comment)
            note_comment(cursor->at, line.next, header);
        cursor->at = line.next;
    }
    return true;
}

static bool word_index(const char *word, const char *what, const Header *header, double limit,
                       uint32_t *index, GError **error) {
    const double first = header->edges ? 0 : 1;
    double value;
    if (!word_whole(word, what, &value, error))
        return false;
    if (value < first)
        return fail(error, "the %s is 0, but indices start at 1; add 1 to each", what);
    if (value - first >= limit && header->edges)
        return fail(error,
                    "the node %.40s is past the %.0f that an index can hold; number the "
                    "nodes from 0",
                    word, limit);
    if (value - first >= limit)
        return fail(error, "the %s is %.40s, past the %.0f of the size line", what, word, limit);
    *index = (uint32_t)(value - first);
    return true;
}

/* Takes any entry that can be read, and says what is wrong with any other. */
static bool parse_entry(const Line *line, const Header *header, Entries *entries, GError **error) {
    int indexes = header_indexes(header);
    size_t n = entries->count;
    double *values = &entries->values[n * header->parts];
    entries->columns[n] = 0;
    if (line->overlong)
        return fail(error, "a number is longer than %d characters", WORD_BYTES - 1);
    if (indexes &&
        !word_index(line->words[0], "row", header, header->rows, &entries->rows[n], error))
        return false;
    if (line->count != indexes + header->parts && header->edges)
        return fail(error, "the first edge has %d numbers, and this line has %d",
                    indexes + header->parts, line->count);
    if (line->count != indexes + header->parts)
        return fail(error, "the banner says %s %s, which means %s a line, and this has %d",
                    header->array ? "array" : "coordinate", field_names[header->field],
                    text_count(indexes + header->parts, "number").text, line->count);
    if (indexes == 2 &&
        !word_index(line->words[1], "column", header, header->cols, &entries->columns[n], error))
        return false;
    for (int part = 0; part < header->parts; part++)
        if (!word_number(line->words[indexes + part], &values[part], error))
            return false;
    if (header->symmetry == SKEW_SYMMETRIC && indexes && entries->rows[n] == entries->columns[n] &&
        (values[0] != 0 || values[header->parts - 1] != 0))
        return fail(error, "a skew-symmetric matrix has only zeros on its diagonal");
    entries->count++;
    return true;
}

static inline const char *skip_blanks(const char *at) {
    while (is_blank(*at))
        at++;
    return at;
}

/* Up to eight digits at once, without a branch on their number, and then a ninth. */
static inline const char *quick_index(const char *at, uint32_t *value) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word ^= 0x3030303030303030U;
    uint64_t others = ((word + 0x7676767676767676U) | word) & 0x8080808080808080U;
    int digits = others ? __builtin_ctzll(others) / 8 : 8;
    word = digits ? word << (64 - 8 * digits) : 0;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
    *value = (uint32_t)(word * 10000 + (word >> 32));
    at += digits;
    if (G_UNLIKELY(!others) && *at >= '0' && *at <= '9')
        *value = *value * 10 + (*at++ - '0');
    return at;
}

/* Takes lines for as long as they are written the usual way. */
static inline __attribute__((always_inline)) void
quick_entries(Cursor *cursor, const Header *header, size_t most, Entries *entries, int parts) {
    uint32_t rows = (uint32_t)header->rows, cols = (uint32_t)header->cols;
    bool indexed = !header->array, skew = header->symmetry == SKEW_SYMMETRIC;
    const uint32_t first = header->edges ? 0 : 1;
    const char *line = cursor->at, *end = cursor->end;
    size_t n = entries->count;
    for (; line < end && n < most; n++) {
        const char *at = skip_blanks(line);
        if (indexed) {
            uint32_t row, column;
            const char *after_row = quick_index(at, &row);
            if (!is_blank(*after_row))
                break;
            const char *second = skip_blanks(after_row + 1);
            at = quick_index(second, &column);
            if (row - first >= rows || column - first >= cols || at == second ||
                (skew && row == column))
                break;
            entries->rows[n] = row - first;
            entries->columns[n] = column - first;
        }
        int part = 0;
        for (; part < parts && (is_blank(*at) || (!indexed && !part)); part++) {
            const char *start = skip_blanks(at + (indexed || part));
            if ((at = number_parse(start, end, &entries->values[n * parts + part])) == start)
                break;
        }
        if (part < parts || (*at != '\n' && !is_line_end(*(at = skip_blanks(at)))))
            break;
        line = after_line_end(at);
    }
    cursor->at = line;
    cursor->lines += (int64_t)(n - entries->count);
    entries->count = n;
}

static bool fail_surplus(const Line *line, const Header *header, GError **error) {
    if (header->array && header->symmetry == SKEW_SYMMETRIC)
        return fail(error, "more than %.0f values; a skew-symmetric array leaves out its diagonal",
                    header->entries);
    if (!header->array && line->count != header_indexes(header) + header->parts)
        return fail(error,
                    "other data follows the %.0f entries of the size line; if that is a "
                    "right-hand side, cut it off",
                    header->entries);
    return fail(error, "more entries than the %.0f of the size line", header->entries);
}

bool market_parse_entries(Cursor *cursor, const Header *header, size_t most, Entries *entries,
                          GError **error) {
    for (Line line;; cursor->at = line.next, cursor->lines++) {
        if (header->parts == 1 && !header->vector)
            quick_entries(cursor, header, most, entries, 1);
        else if (!header->vector)
            quick_entries(cursor, header, most, entries, header->parts);
        if (cursor->at >= cursor->end)
            return true;
        split_line(cursor->at, header->edges, &line);
        if (line.comment || !line.count)
            continue;
        if (entries->count == most)
            return fail_surplus(&line, header, error);
        if (!parse_entry(&line, header, entries, error))
            return false;
    }
}
