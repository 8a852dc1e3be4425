#include "base/tools.h"

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"

char *tool_find(const char *folder, const char *name) {
    g_autofree char *named = strchr(name, '/') ? resolve_path(folder, name) : g_strdup(name);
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

char *tool_first_error(const char *log) {
    g_autoptr(GPtrArray) lines =
        text_matches("^(?:\\./)?(.*(?:error|fatal|undefined|cannot find)\\b.*)$", log);
    return lines->len ? g_strdup(lines->pdata[0]) : g_strndup(log, strcspn(log, "\n"));
}
