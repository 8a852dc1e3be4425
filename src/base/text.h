/* Text for people and from people: quantities, names and near misses. */
#pragma once

#include "base/base.h"

/* A short text returned by value, for use as an argument: `text_bytes(n).text`. */
typedef struct {
    char text[48];
} Short;

/* In a function with a `format` and "...": declares `text`, which is freed by itself. */
#define FORMATTED(text, format)                                    \
    va_list arguments;                                             \
    va_start(arguments, format);                                   \
    g_autofree char *(text) = g_strdup_vprintf(format, arguments); \
    va_end(arguments)

Short text_whole(int64_t number);
Short text_bytes(double bytes);
Short text_duration(double seconds);
Short text_count(size_t count, const char *noun); /* "1 run", "2 runs" */

/* A whole number written as 1000, 1e6, 2^20, 0x100, 64Ki or 3M. */
bool parse_count(const char *text, int64_t least, int64_t most, int64_t *count, GError **error);
bool parse_number(const char *text, double *number, GError **error);

/* These two return a value's one spelling. `words` ends at NULL. */
char *parse_whole(const char *text, int64_t least, int64_t most, GError **error);
char *parse_word(const char *text, const char *what, const char *const *words, GError **error);

/* Whether `name` matches `pattern`, in which * and ? are wildcards. Case is ignored. */
bool name_matches(const char *pattern, const char *name);

/* Fails with: unknown WHAT "GIVEN", and the nearest of `known`, or all of them. */
#define fail_unknown(...) (error_set_unknown(__VA_ARGS__), false)
void error_set_unknown(GError **error, const char *what, const char *given, const GPtrArray *known);

/* Looks `given` up, ignoring case, in a table whose rows start with their name and which ends at a
 * NULL name. Returns the row, or NULL after fail_unknown. */
#define find_named(table, what, given, error) find_row(table, sizeof *(table), what, given, error)
const void *find_row(const void *table, size_t row_bytes, const char *what, const char *given,
                     GError **error);

#define CSV_LINE_END "\r\n"

/* Appends a text cell in RFC 4180 form. One that a spreadsheet would take for a formula gets a
 * leading apostrophe. */
void csv_append_text(GString *line, const char *text);

/* Letters, digits, '.', '_' and '-' alone, for use in a file name. */
char *text_slug(const char *text);

/* Quoted for a shell, where it needs to be. */
char *text_shell_word(const char *text);

/* The first group of each match of a pattern, in which ^ is the start of any line. */
GPtrArray *text_matches(const char *pattern, const char *text);

char *text_join(const GPtrArray *texts, const char *separator);

static inline const char *without_bom(const char *text) {
    return g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text;
}

/* Unlike GLib's, this does not measure `text` first, so it suits a scanner. */
static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}
