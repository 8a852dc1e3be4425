/* The text of a MatrixMarket file: its header and its entries. An edge list has entries alone.
 *
 * Text arrives in whole lines, which end in LF, CRLF or CR, and may be read TEXT_PADDING bytes past
 * its end. */
#pragma once

#include "matrix/matrix.h"

enum { TEXT_PADDING = 16 };

typedef struct {
    bool has_banner, complete;
    bool array;  /* values alone, column by column */
    bool vector; /* one index, not two */
    bool edges;  /* an edge list: its indexes start at 0, and commas may part them */
    bool counts; /* it does not say how many entries it has, so they must be counted first */
    Field field;
    Symmetry symmetry;
    int parts;
    double rows, cols, entries; /* as promised, so perhaps past any limit */
    const char *group, *kind;   /* as in a Matrix */
} Header;

/* In the line of one entry, before its values. */
static inline int header_indexes(const Header *header) {
    if (header->array)
        return 0;
    return header->vector ? 1 : 2;
}

/* A place in the text. `lines` counts those before it, so a parser's error is in line `lines + 1`.
 */
typedef struct {
    const char *at, *end;
    int64_t lines;
} Cursor;

/* Entries with indexes from 0. */
typedef struct {
    uint32_t *rows, *columns;
    double *values;
    size_t count;
} Entries;

/* Reads on until the header is complete or the text ends. */
bool market_parse_header(Cursor *cursor, Header *header, GError **error);

/* Reads entries until the text ends. More than `most` are an error. */
bool market_parse_entries(Cursor *cursor, const Header *header, size_t most, Entries *entries,
                          GError **error);
