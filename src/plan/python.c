#include "plan/python.h"

#include "base/files.h"
#include "base/frozen.h"

enum { MOST_MODULES = 100 };

const char *const python_keys[] = {"device", "function", "compile", NULL};

/* Its text without comments, and that of the modules beside it that it imports. */
static void append_code(const char *path, GHashTable *seen, GString *code) {
    if (g_hash_table_size(seen) == MOST_MODULES || !g_hash_table_add(seen, (char *)intern(path)))
        return;
    g_autofree char *text = frozen_text(path);
    if (!text)
        return;
    g_autoptr(GRegex) comment = g_regex_new("(?s:\"\"\".*?\"\"\")|#.*", G_REGEX_RAW, 0, NULL);
    g_autofree char *own = g_regex_replace_literal(comment, without_bom(text), -1, 0, "", 0, NULL);
    if (!own)
        return;
    g_string_append_printf(code, "\n%s", own);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GPtrArray) modules = text_matches("^\\s*(?:from|import)\\s+([\\w.]+)", own);
    FOR_EACH(char, module, modules) {
        g_autofree char *file = g_strdup_printf("%s/%s.py", folder, g_strdelimit(module, ".", '/'));
        append_code(file, seen, code);
    }
}

static bool imports(const char *code, const char *packages) {
    g_autofree char *pattern =
        g_strdup_printf("(^|;)\\s*(from\\s+|import\\s+(.*,\\s*)?)(%s)\\b", packages);
    return g_regex_match_simple(pattern, code, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

static void guess_devices(const char *path, GPtrArray *devices) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) code = g_string_new(NULL);
    append_code(path, seen, code);
    bool needs_gpu = imports(code->str, "triton|cupy") ||
                     g_regex_match_simple("\\bcuda\\b", code->str, G_REGEX_RAW, 0);
    if (!needs_gpu)
        g_ptr_array_add(devices, (void *)CPU);
    if (needs_gpu || imports(code->str, "torch"))
        g_ptr_array_add(devices, (void *)GPU);
}

GPtrArray *python_devices(const Setting *entry, const char *folder, const char *source,
                          GError **error) {
    const Setting *given = setting_member(entry, "device");
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GPtrArray) devices = g_ptr_array_new();
    if (!setting_values(given, NULL, names, error))
        return NULL;
    FOR_EACH(const char, name, names) {
        g_autofree char *word =
            parse_word(name, "device", (const char *const[]){"cpu", "gpu", NULL}, error);
        if (!word) {
            setting_prefix(given, error);
            return NULL;
        }
        g_ptr_array_add(devices, (void *)(same(word, CPU->name) ? CPU : GPU));
    }
    g_autofree char *path = resolve_path(folder, source);
    if (!devices->len)
        guess_devices(path, devices);
    return g_steal_pointer(&devices);
}

bool python_read_options(const Setting *entry, const Sweep *sweep, Kernel *kernel, GError **error) {
    static const char *const for_compilers[] = {"compiler", "flags", "libraries"};
    for (size_t i = 0; i < G_N_ELEMENTS(for_compilers); i++)
        if (setting_member(entry, for_compilers[i]))
            return setting_fail(setting_member(entry, for_compilers[i]), error,
                                "a kernel in Python has no %s; it runs in the python3 on PATH",
                                for_compilers[i]);
    const char *function =
        kernel->sources->pdata[0] == sweep->workload->source ? "reference" : "run";
    const char *compile = "false";
    if (!setting_text(setting_member(entry, "function"), &function, error) ||
        !setting_text(setting_member(entry, "compile"), &compile, error))
        return false;
    put_text(kernel->words, "function", function);
    put_text(kernel->words, "compile", compile);
    return true;
}
