#include "plan/mend.h"

#include "base/download.h"
#include "base/files.h"
#include "base/frozen.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>

enum { DEEPEST_INCLUDE = 10, DEEPEST_NESTING = 32, LARGEST_CONFIG = 16 << 20 };
enum { MOST_INCLUDES = 1000, MOST_KEYS_A_GROUP = 500, MOST_TOKENS = 1000000 };

typedef struct {
    Mended *mended;
    char closers[DEEPEST_NESTING];
    Place openers[DEEPEST_NESTING];
    int keys[DEEPEST_NESTING + 1]; /* so far, in the group at each depth */
    int nesting, includes;         /* the depths of both */
    size_t files_read, bytes_read, tokens;
    bool in_private_setting; /* the `slurm` group, which may hold tokens and addresses */
    enum { AFTER_SEPARATOR, AFTER_EQUALS, AFTER_NAME, AFTER_VALUE } state;
    size_t token_end; /* in the mended text */
    char *root;       /* the folder of the first file */
} Pass;

typedef struct {
    const char *at;
    Place place;
    GString *public; /* the file so far, without what must not be published */
} Scanner;

static bool mend_file(Pass *pass, const char *path, const Place *from, GError **error);

#define refuse(place, error, format, ...) \
    fail_as(error, ERROR_USAGE, "%s:%d: " format, (place).file, (place).line, __VA_ARGS__)

static void emit(Pass *pass, const char *text, size_t length, int state) {
    g_string_append_len(pass->mended->text, text, (gssize)length);
    pass->token_end = pass->mended->text->len;
    pass->state = state;
}

static void start_line(Pass *pass, Place place) {
    if (pass->mended->places->len)
        g_string_append_c(pass->mended->text, '\n');
    g_array_append_val(pass->mended->places, place);
}

static bool in_list(const Pass *pass) {
    return pass->nesting && pass->closers[pass->nesting - 1] != '}';
}

static bool check_comma(const Pass *pass, const Scanner *scanner, GError **error) {
    if (in_list(pass) && pass->state == AFTER_VALUE)
        return refuse(scanner->place, error, "a comma is missing before %.*s",
                      (int)MIN(strcspn(scanner->at, ",;])\r\n"), 40), scanner->at);
    return true;
}

/* Returns where the string at `scanner` ends, after its quote. */
static const char *string_end(const Scanner *scanner, GError **error) {
    const char *at = scanner->at + 1;
    for (; *at && !strchr("\"\r\n", *at); at++) {
        if (g_ascii_strncasecmp(at, "\\x", 2) == 0 && g_ascii_isxdigit(at[2]) &&
            g_ascii_isxdigit(at[3])) {
            (void)refuse(scanner->place, error,
                         "%.4s would become another character; type the one you "
                         "mean, and \\\\ for a backslash",
                         at);
            return NULL;
        }
        at += *at == '\\' && at[1] && strchr("\"\\", at[1]);
    }
    if (*at != '"')
        (void)refuse(
            scanner->place, error, "%s",
            "this line has a quote that is not closed; quotes must be straight, and come in pairs");
    else if (!g_utf8_validate(scanner->at, at - scanner->at, NULL))
        (void)refuse(scanner->place, error, "%s", "this text is not UTF-8; save the file as UTF-8");
    else
        return at + 1;
    return NULL;
}

static bool mend_string(Pass *pass, Scanner *scanner, GError **error) {
    const char *end = string_end(scanner, error);
    if (!end || !check_comma(pass, scanner, error))
        return false;
    emit(pass, scanner->at, end - scanner->at, AFTER_VALUE);
    scanner->at = end;
    return true;
}

static void emit_quoted(Pass *pass, const char *word) {
    g_string_append_printf(pass->mended->text, "\"%s", word);
    emit(pass, "\"", 1, AFTER_VALUE);
}

static bool mend_number(Pass *pass, const Scanner *scanner, const char *word, GError **error) {
    const char *digits = word + strspn(word, "+-"), *after = scanner->at + strlen(word);
    bool after_comma = pass->token_end && pass->mended->text->str[pass->token_end - 1] == ',';
    if ((!in_list(pass) && after[0] == ',' && g_ascii_isdigit(after[1])) ||
        (digits[0] == '0' && g_ascii_isdigit(digits[1]) && after_comma && scanner->at[-1] == ','))
        return refuse(scanner->place, error, "%s",
                      "a comma inside a number splits it; write 1000000 or 1e6 with no "
                      "separators, 0.5 with a point, and a list as [1, 2]");
    if (digits[0] == '0' && g_ascii_isdigit(digits[1]) && pass->state != AFTER_VALUE)
        return refuse(scanner->place, error,
                      "%s starts with 0, which may mean octal; leave the 0 out", word);
    if (pass->state == AFTER_VALUE)
        return refuse(scanner->place, error,
                      "%s follows another value; put a comma between values, in a list, "
                      "and no spaces inside a number",
                      word);
    emit_quoted(pass, word);
    return true;
}

static bool mend_word(Pass *pass, Scanner *scanner, size_t length, GError **error) {
    g_autofree char *word = g_strndup(scanner->at, length);
    bool truth = g_ascii_strcasecmp(word, "true") == 0;
    bool is_value = in_list(pass) || pass->state == AFTER_EQUALS;
    const char *next = scanner->at + length + strspn(scanner->at + length, " \t\r\n");
    if (g_ascii_isdigit(word[strspn(word, "+-.")])) {
        if (!mend_number(pass, scanner, word, error))
            return false;
    } else if (is_value && (truth || g_ascii_strcasecmp(word, "false") == 0)) {
        if (!check_comma(pass, scanner, error))
            return false;
        emit_quoted(pass, truth ? "true" : "false");
    } else if (in_list(pass) && *next == '=')
        return refuse(scanner->place, error,
                      "the setting %s is inside the list that opens on line %d; close "
                      "the list, or put { } around its settings",
                      word, pass->openers[pass->nesting - 1].line);
    else if (is_value && g_regex_match_simple("^(yes|no|on|off)$", word, G_REGEX_CASELESS, 0))
        return refuse(scanner->place, error, "write true or false, not %s", word);
    else if (is_value)
        return refuse(scanner->place, error, "text needs quotes: \"%.*s\"",
                      (int)strcspn(scanner->at, " ,;])}\r\n"), scanner->at);
    else if (*next != '=' && *next != ':')
        return refuse(scanner->place, error, "expected = after %s", word);
    else if (++pass->keys[pass->nesting] > MOST_KEYS_A_GROUP)
        return refuse(scanner->place, error, "a group may have at most %d keys", MOST_KEYS_A_GROUP);
    else {
        if (!pass->nesting)
            pass->in_private_setting = same(word, "slurm");
        emit(pass, word, length, AFTER_NAME);
    }
    scanner->at += length;
    return true;
}

static bool mend_opener(Pass *pass, Scanner *scanner, GError **error) {
    char opener = *scanner->at;
    if (!check_comma(pass, scanner, error))
        return false;
    if (pass->nesting == DEEPEST_NESTING)
        return refuse(scanner->place, error, "brackets are nested more than %d deep",
                      DEEPEST_NESTING);
    pass->openers[pass->nesting] = scanner->place;
    pass->closers[pass->nesting++] = strchr("(){}[]", opener)[1];
    pass->keys[pass->nesting] = 0;
    emit(pass, opener == '{' ? "{" : "(", 1, AFTER_SEPARATOR);
    scanner->at++;
    return true;
}

static bool mend_closer(Pass *pass, Scanner *scanner, GError **error) {
    char closer = *scanner->at++;
    if (!pass->nesting)
        return refuse(scanner->place, error, "this %c closes nothing", closer);
    if (closer != pass->closers[--pass->nesting])
        return refuse(scanner->place, error, "expected %c, to close the bracket on line %d",
                      pass->closers[pass->nesting], pass->openers[pass->nesting].line);
    /* It goes right after the last value, since libconfig gives a value the line of the next token.
     */
    GString *text = pass->mended->text;
    if (text->str[pass->token_end - 1] == ',')
        g_string_erase(text, (gssize)--pass->token_end, 1);
    g_string_insert_c(text, (gssize)pass->token_end++, closer == '}' ? '}' : ')');
    pass->state = AFTER_VALUE;
    return true;
}

static bool mend_include(Pass *pass, Scanner *scanner, GError **error) {
    scanner->at += strlen("@include");
    scanner->at += strspn(scanner->at, " \t");
    if (*scanner->at != '"')
        return refuse(scanner->place, error, "%s", "write @include \"FILE\"");
    const char *end = string_end(scanner, error);
    if (!end)
        return false;
    if (pass->includes == DEEPEST_INCLUDE)
        return refuse(scanner->place, error, "%s",
                      "@include is nested too deeply; does a file include itself?");
    if (pass->files_read > MOST_INCLUDES)
        return refuse(scanner->place, error, "a config may have at most %d includes",
                      MOST_INCLUDES);
    g_autofree char *name = g_strndup(scanner->at + 1, end - scanner->at - 2);
    g_autofree char *folder = g_path_get_dirname(scanner->place.file);
    g_autofree char *path =
        strchr("/~", *name) ? resolve_path("/", name) : g_build_filename(folder, name, NULL);
    scanner->at = end + (*end == ';');
    if (g_file_test(path, G_FILE_TEST_EXISTS) &&
        !g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR))
        return refuse(scanner->place, error, "%s is not a file", path);
    pass->includes++;
    bool mended = mend_file(pass, path, &scanner->place, error);
    pass->includes--;
    start_line(pass, scanner->place);
    return mended;
}

/* A line that has nothing left goes. */
static void end_public_line(GString *text) {
    while (text->len && strchr(" \t", text->str[text->len - 1]))
        g_string_truncate(text, text->len - 1);
    if (text->len && text->str[text->len - 1] != '\n')
        g_string_append_c(text, '\n');
}

/* Skips blanks and comments, counting the lines. */
static bool skip_space(Pass *pass, Scanner *scanner, GError **error) {
    for (const char *comment_end = NULL;; scanner->at++) {
        const char *at = scanner->at;
        if (*at == '\n' || (*at == '\r' && at[1] != '\n')) {
            scanner->place.line++;
            end_public_line(scanner->public);
            start_line(pass, scanner->place);
        } else if (comment_end && at < comment_end + 2)
            continue;
        else if (*at == '#' || starts_with(at, "//"))
            scanner->at += strcspn(at, "\r\n") - 1;
        else if (starts_with(at, "/*")) {
            if (!(comment_end = strstr(at + 2, "*/")))
                return refuse(scanner->place, error, "%s",
                              "this /* comment is never closed; end it with */");
        } else if (starts_with(at, "\xc2\xa0"))
            scanner->at++;
        else if (!g_ascii_isspace(*at))
            return true;
        else if (*at != '\r')
            g_string_append_c(scanner->public, *at);
    }
}

static bool refuse_character(const Scanner *scanner, GError **error) {
    gunichar character = g_utf8_get_char_validated(scanner->at, -1);
    if (character == '\'' || (character >= 0x2018 && character <= 0x201f))
        return refuse(scanner->place, error,
                      "%.*s is a %s quote; use straight double quotes, \"like this\"",
                      (int)(g_utf8_next_char(scanner->at) - scanner->at), scanner->at,
                      character == '\'' ? "single" : "curly");
    if (character > ' ' && character < 0x7f)
        return refuse(scanner->place, error, "unexpected %c; text needs quotes", (char)character);
    return refuse(scanner->place, error, "unexpected character (byte 0x%02x); type this line again",
                  (uint8_t)*scanner->at);
}

static bool mend_token(Pass *pass, Scanner *scanner, GError **error) {
    char first = *scanner->at;
    size_t length = strspn(scanner->at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.+-*^");
    if (length)
        return mend_word(pass, scanner, length, error);
    if (first == '"')
        return mend_string(pass, scanner, error);
    if (strchr("([{", first))
        return mend_opener(pass, scanner, error);
    if (strchr(")]}", first))
        return mend_closer(pass, scanner, error);
    if (starts_with(scanner->at, "@include"))
        return mend_include(pass, scanner, error);
    if (!strchr("=:;,", first))
        return refuse_character(scanner, error);
    if (in_list(pass) && first == ';')
        return refuse(scanner->place, error,
                      "; inside the list that opens on line %d; separate its values "
                      "with commas, and close it with %c",
                      pass->openers[pass->nesting - 1].line, pass->closers[pass->nesting - 1]);
    if (first == ',' && pass->state != AFTER_VALUE)
        return refuse(scanner->place, error, "%s", "a value is missing before this comma");
    emit(pass, scanner->at++, 1, strchr("=:", first) ? AFTER_EQUALS : AFTER_SEPARATOR);
    return true;
}

static char *read_config(const char *path, size_t room, GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *read = frozen_path(path);
    FILE *file = fopen(read, "rbe");
    char buffer[1 << 16];
    while (file && text->len <= room && !feof(file) && !ferror(file))
        g_string_append_len(text, buffer, (gssize)fread(buffer, 1, sizeof buffer, file));
    const char *cause = NULL;
    if (!file || ferror(file))
        cause = g_strerror(errno);
    else if (strlen(text->str) < text->len)
        cause = "it is not UTF-8 text; save it as UTF-8";
    else if (text->len > room)
        cause = "a config may have at most 16 MiB";
    if (file)
        fclose(file);
    if (!cause)
        return g_string_free(g_steal_pointer(&text), false);
    error_set(error, ERROR_USAGE, "cannot read %s: %s", path, cause);
    return NULL;
}

static bool mend_text(Pass *pass, Scanner *scanner, GError **error) {
    start_line(pass, scanner->place);
    for (;;) {
        if (!skip_space(pass, scanner, error))
            return false;
        if (!*scanner->at)
            return true;
        if (++pass->tokens > MOST_TOKENS)
            return refuse(scanner->place, error,
                          "a config may have at most %d words and signs; use ranges and patterns",
                          MOST_TOKENS);
        const char *token = scanner->at;
        if (!pass->nesting && *token == '@')
            pass->in_private_setting &= pass->state == AFTER_EQUALS;
        if (!mend_token(pass, scanner, error))
            return false;
        if (!pass->in_private_setting)
            g_string_append_len(scanner->public, token, scanner->at - token);
    }
}

static bool mend_file(Pass *pass, const char *path, const Place *from, GError **error) {
    g_autofree char *text = read_config(path, LARGEST_CONFIG - pass->bytes_read, error);
    if (!text)
        return from && fail_within(error, "%s:%d: ", from->file, from->line);
    pass->files_read++;
    pass->bytes_read += strlen(text);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *relative = relative_path(pass->root, absolute);
    g_autofree char *name = g_utf8_make_valid(relative, -1);
    g_autoptr(GString) public = g_string_new(NULL);
    json_object_set_new(pass->mended->files, name, json_string("")); /* before its includes */
    if (!mend_text(pass, &(Scanner){without_bom(text), {intern(path), 1}, public}, error))
        return false;
    end_public_line(public);
    g_autofree char *without_logins = url_without_secrets(public->str);
    put_text(pass->mended->files, name, without_logins);
    return true;
}

bool mend_config(const char *path, Mended *mended, GError **error) {
    *mended = (Mended){g_string_new(NULL), g_array_new(false, false, sizeof(Place)), json_object()};
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *root = g_path_get_dirname(absolute);
    Pass pass = {.mended = mended, .root = root};
    if (!mend_file(&pass, path, NULL, error))
        return false;
    if (pass.nesting)
        return refuse(pass.openers[pass.nesting - 1], error,
                      "this bracket is never closed; add its %c", pass.closers[pass.nesting - 1]);
    return true;
}

void mended_clear(Mended *mended) {
    g_string_free(mended->text, true);
    g_array_unref(mended->places);
    json_decref(mended->files);
}
