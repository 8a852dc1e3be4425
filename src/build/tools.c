#include "build/tools.h"

#include "base/files.h"
#include "base/text.h"
#include "build/inputs.h"

#include <sys/wait.h>

enum { LONGEST_LOG = 8000, LOG_BEFORE_ERROR = 400 };

char *tool_find(const char *folder, const char *name) {
    g_autofree char *named = NULL;
    if (starts_with(name, KSWEEP_TREE))
        named = inputs_path(name, folder);
    else
        named = strchr(name, '/') ? resolve_path(folder, name) : g_strdup(name);
    char *path = g_find_program_in_path(named);
    if (path || !same(name, "nvcc"))
        return path;
    g_autofree char *host = g_find_program_in_path("gcc"); /* without which nvcc is of no use */
    return host ? g_find_program_in_path("/usr/local/cuda/bin/nvcc") : NULL;
}

char *tool_version(const char *path) {
    g_autofree char *text = command_output((const char *[]){path, "--version", NULL});
    g_autoptr(GPtrArray) lines = text_matches("^(?!Build|\\w+:)(.*\\d\\.\\d.*)$", text ? text : "");
    return text_join(lines, "; ");
}

static bool matches(const char *pattern, const char *text) {
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

/* Compilers indent the source lines that they quote, but for clang, which puts a caret below. */
static bool is_quotation(char *const *line) {
    return g_ascii_isspace(line[0][0]) || (line[1] && matches("^[ ~]*\\^[ ~]*$", line[1]));
}

static bool is_error(const char *line) {
    static const char pattern[] = "^(?:(?!\\b(?:warning|note|remark)\\b ?[:#]).)*?"
                                  "(?:(?:^|\\s)(?:error|fatal)(?: #?[\\w-]+)?\\s*:|syntax "
                                  "error|undefined (?:reference|symbol)|"
                                  "multiple definition|: cannot find )";
    return matches(pattern, line);
}

static const char *without_dot(const char *line) {
    return starts_with(line, "./") ? line + strlen("./") : line;
}

char *tool_first_error(const char *log) {
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    const char *place = NULL; /* gfortran has it on a line of its own */
    const char *first_other = NULL;
    for (char **line = lines; *line; line++) {
        if (!**line || is_quotation(line))
            continue;
        if (is_error(*line) && place && matches("^(fatal )?error", *line))
            return g_strconcat(without_dot(place), " ", *line, NULL);
        if (is_error(*line))
            return g_strdup(without_dot(*line));
        if (matches(":\\d+:\\d+:$", *line))
            place = *line;
        else if (!first_other && !matches("\\b(warning|note|remark)\\b|: In |^In file", *line))
            first_other = *line;
    }
    return first_other ? g_strdup(first_other) : g_strndup(log, strcspn(log, "\n"));
}

char *tool_shorten_log(const char *log, const char *first_error) {
    const char *error = strstr(log, first_error);
    if (!error || error - log < 2 * LOG_BEFORE_ERROR)
        return g_strndup(log, LONGEST_LOG);
    const char *start = error - LOG_BEFORE_ERROR;
    const char *line_end = memchr(start, '\n', LOG_BEFORE_ERROR);
    return g_strdup_printf("...\n%.*s", LONGEST_LOG, line_end ? line_end + 1 : error);
}

bool tool_failed_to_link(const char *log) {
    return log && *log && matches("ld returned|linker command failed|nvlink", log);
}

bool tool_lacked_room(const Command *command) {
    static const char pattern[] = "No space left on device|quota exceeded|File too large|"
                                  "File size limit|out of memory|memory exhausted|Killed signal|"
                                  "Cannot allocate memory|Resource temporarily unavailable";
    return WIFSIGNALED(command->wait_status) || matches(pattern, command->output->str);
}

SourcePlace tool_error_place(const char *error) {
    g_autoptr(GRegex) pattern = g_regex_new("^(.+?)(?::|\\()(\\d+)[:)]", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, error, 0, &match))
        return (SourcePlace){0};
    g_autofree char *file = g_match_info_fetch(match, 1);
    g_autofree char *line = g_match_info_fetch(match, 2);
    return (SourcePlace){intern(file), (int)g_ascii_strtoll(line, NULL, 10)};
}
