/* Checks a kernel's entry in the config, which is a way to build a program. */
#include "base/files.h"
#include "base/frozen.h"
#include "base/text.h"
#include "workloads/program/program.h"

GPtrArray *program_words(const ProgramKernel *kernel, const char *key) {
    const json_t *list = kernel ? json_object_get(kernel->words, key) : NULL;
    GPtrArray *words = g_ptr_array_new();
    for (size_t i = 0; text_at(list, i); i++)
        g_ptr_array_add(words, (char *)text_at(list, i));
    return words;
}

static char *line_of(const ProgramKernel *kernel, const char *key) {
    g_autoptr(GPtrArray) words = program_words(kernel, key);
    return text_join(words, " ");
}

static GPtrArray *known_placeholders(const ProgramKernel *kernel) {
    static const char *const usual[] = {"{source}",  "{program}", "{output}",
                                        "{defines}", "{flags}",   "{harness}"};
    GPtrArray *known = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        g_ptr_array_add(known, g_strdup(usual[i]));
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)kernel->tuning, name, value)
        g_ptr_array_add(known, g_strdup_printf("{%s}", name));
    return known;
}

static bool check_placeholders(const ProgramKernel *kernel, const char *key, GError **error) {
    static const char *const lists[] = {"{defines}", "{flags}", "{harness}", NULL};
    g_autoptr(GPtrArray) known = known_placeholders(kernel);
    g_autoptr(GPtrArray) arguments = program_words(kernel, key);
    for (guint i = 0; i < arguments->len; i++) {
        const char *argument = arguments->pdata[i];
        g_autoptr(GPtrArray) used = text_matches("(?<!\\$)(\\{[A-Za-z_]\\w*\\})", argument);
        FOR_EACH(const char, name, used) {
            if (!g_ptr_array_find_with_equal_func(known, name, g_str_equal, NULL))
                return fail_unknown(error, "placeholder", name, known);
            if (g_strv_contains(lists, name) && (!same(name, argument) || i == 0))
                return fail(error,
                            "%s stands for several arguments, so it must be one by itself, after "
                            "the tool",
                            name);
        }
    }
    return true;
}

static bool check_tuning_is_used(const ProgramKernel *kernel, GError **error) {
    g_autofree char *translate = line_of(kernel, "translate");
    g_autofree char *build = line_of(kernel, "build");
    g_autofree char *flags = line_of(kernel, "flags");
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)kernel->tuning, name, value) {
        g_autofree char *mark = g_strdup_printf("{%s}", name);
        if (!kernel->source && !strstr(translate, mark) && !strstr(build, mark) &&
            !strstr(flags, mark))
            return fail(error, "no argument uses %s", mark);
    }
    return true;
}

static bool check_steps(const ProgramKernel *kernel, const char **key, GError **error) {
    g_autofree char *translate = line_of(kernel, "translate");
    g_autofree char *build = line_of(kernel, "build");
    *key = "translate";
    if (!check_placeholders(kernel, *key, error))
        return false;
    if (*translate && !*build)
        return fail(error,
                    "a kernel with `translate` needs `build` too, to compile what that writes");
    *key = "tune";
    if (!check_tuning_is_used(kernel, error))
        return false;
    *key = "build";
    if (!check_placeholders(kernel, *key, error))
        return false;
    if (*build &&
        !(strstr(build, "{flags}") && strstr(build, "{harness}") && strstr(build, "{output}")))
        return fail(error, "build needs {flags}, {harness} and {output}, as in build = [\"clang\", "
                           "\"{flags}\", \"{source}\", \"{harness}\", \"-o\", \"{output}\"];");
    return true;
}

/* A program that has no port is skipped, but a pattern that fits none is a mistake. */
static bool check_source(const char *pattern, const GPtrArray *inputs, const char *folder,
                         GError **error) {
    g_autofree char *path = NULL;
    if (!g_str_has_suffix(pattern, ".c") && !g_str_has_suffix(pattern, ".cu"))
        return fail(error, "a program's source ends in .c, for the CPU, or .cu, for the GPU");
    if (inputs->len > 1 && !strstr(pattern, "{program}"))
        return fail(error,
                    "this sweep has several programs, so source needs {program} in it, as in "
                    "\"ports/{program}.cu\"; or choose one with `programs`");
    FOR_EACH(const Input, input, inputs) {
        g_autoptr(GString) name = g_string_new(pattern);
        g_string_replace(name, "{program}", member_text(input->details, "program"), 0);
        g_free(path);
        path = resolve_path(folder, name->str);
        g_autofree char *read = frozen_path(path);
        if (g_file_test(read, G_FILE_TEST_IS_REGULAR))
            return true;
    }
    return fail(error, "there is no file %s%s; paths are relative to the config file", path,
                inputs->len > 1 ? ", nor one for any other program" : "");
}

bool program_check_kernel(const ProgramKernel *kernel, const GPtrArray *inputs, const char *folder,
                          const char **key, GError **error) {
    if (kernel->built_in) {
        *key = "ppcg_flags";
        return !kernel->built_in->vendor || !json_object_get(kernel->words, *key) ||
               fail(error, "%s does not use PPCG", kernel->built_in->name);
    }
    *key = "source";
    return (!kernel->source || check_source(kernel->source, inputs, folder, error)) &&
           check_steps(kernel, key, error);
}
