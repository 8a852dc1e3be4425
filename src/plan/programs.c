/* Reads the kernels of a sweep of whole programs, which are ways to build one. */
#include "base/files.h"
#include "base/frozen.h"
#include "plan/read.h"

static const char *const lists[] = {"{defines}", "{flags}", "{harness}", NULL};

static bool check_placeholders(const Setting *step, const GPtrArray *arguments,
                               const Kernel *kernel, GError **error) {
    g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *name = (const char *const[]){"{source}", "{program}", "{output}",
                                                         "{defines}", "{flags}", "{harness}", NULL};
         *name; name++)
        g_ptr_array_add(known, g_strdup(*name));
    for (size_t i = 0; i < kernel->parameters; i++)
        g_ptr_array_add(known, g_strdup_printf("{%s}", kernel->tune[i].key));
    FOR_EACH(const char, argument, arguments) {
        g_autoptr(GPtrArray) used = text_matches("(?<!\\$)(\\{[A-Za-z_]\\w*\\})", argument);
        FOR_EACH(const char, name, used) {
            if (!g_ptr_array_find_with_equal_func(known, name, g_str_equal, NULL))
                return fail_unknown(error, "placeholder", name, known) ||
                       setting_blame(step, error);
            if (g_strv_contains(lists, name) &&
                (!same(name, argument) || argument_at == (const char **)arguments->pdata))
                return setting_fail(
                    step, error,
                    "%s stands for several arguments, so it must be one by itself, after the tool",
                    name);
        }
    }
    return true;
}

static bool check_steps(const Setting *group, const Kernel *kernel, GError **error) {
    const Setting *build = setting_member(group, "build");
    g_autofree char *line = text_join(kernel->build, " ");
    if (!check_placeholders(setting_member(group, "translate"), kernel->translate, kernel, error) ||
        !check_placeholders(build, kernel->build, kernel, error))
        return false;
    g_autofree char *first = text_join(kernel->translate, " ");
    g_autofree char *flags = text_join(kernel->flags, " ");
    for (size_t i = 0; !kernel->source && i < kernel->parameters; i++) {
        g_autofree char *name = g_strdup_printf("{%s}", kernel->tune[i].key);
        if (!strstr(first, name) && !strstr(line, name) && !strstr(flags, name))
            return setting_fail(setting_member(group, "tune"), error, "no argument uses %s", name);
    }
    if (kernel->translate->len && !build)
        return setting_fail(
            group, error,
            "a kernel with `translate` needs `build` too, to compile what that writes");
    return !build ||
           (strstr(line, "{flags}") && strstr(line, "{harness}") && strstr(line, "{output}")) ||
           setting_fail(build, error,
                        "build needs {flags}, {harness} and {output}, as in build = [\"clang\", "
                        "\"{flags}\", \"{source}\", \"{harness}\", \"-o\", \"{output}\"];");
}

/* A program that has no port is skipped, but a pattern that fits none is a mistake. */
static bool check_source(const Section *section, const Setting *source, const char *pattern,
                         const Sweep *sweep, GError **error) {
    g_autofree char *path = NULL;
    if (sweep->inputs->len > 1 && !strstr(pattern, "{program}"))
        return setting_fail(source, error,
                            "this sweep has several programs, so source needs {program} in it, as "
                            "in \"ports/{program}.cu\"; or choose one with `programs`");
    FOR_EACH(const Input, input, sweep->inputs) {
        g_autoptr(GString) name = g_string_new(pattern);
        g_string_replace(name, "{program}", member_text(input->details, "program"), 0);
        g_free(path);
        path = resolve_path(section->config->folder, name->str);
        g_autofree char *read = frozen_path(path);
        if (g_file_test(read, G_FILE_TEST_IS_REGULAR))
            return true;
    }
    return setting_fail(source, error,
                        "there is no file %s%s; paths are relative to the config file", path,
                        sweep->inputs->len > 1 ? ", nor one for any other program" : "");
}

bool programs_read_kernel(const Section *section, const Setting *group, const char *name,
                          Sweep *sweep, GError **error) {
    const Setting *source = setting_member(group, "source"),
                  *where = setting_member(group, "device");
    const char *pattern = NULL, *kind = "cpu";
    if (!setting_check_keys_in(group,
                               (const char *const[]){"name", "device", "source", "translate",
                                                     "build", "flags", "depends", "tune", NULL},
                               error) ||
        !setting_text(source, &pattern, error) || !setting_text(where, &kind, error))
        return false;
    const DeviceKind *device = pattern ? device_of_source(source, pattern, error) : CPU;
    g_autofree char *word = parse_word(kind, "device", (const char *const[]){"cpu", "gpu", NULL},
                                       device ? error : NULL);
    if (!device || (!word && !setting_blame(where, error)) ||
        (pattern && !check_source(section, source, pattern, sweep, error)))
        return false;
    if (!name)
        return setting_fail(group, error, "this kernel needs a name");
    Kernel *kernel = add_kernel(sweep, name, !where ? device : same(word, "gpu") ? GPU : CPU);
    kernel->source = pattern;
    return setting_arguments(setting_member(group, "translate"), kernel->translate, error) &&
           setting_arguments(setting_member(group, "build"), kernel->build, error) &&
           programs_read_flags(group, kernel, error) &&
           read_tune(setting_member(group, "tune"), kernel, error) &&
           check_steps(group, kernel, error);
}

bool programs_read_flags(const Setting *group, Kernel *kernel, GError **error) {
    const Setting *ppcg_flags = setting_member(group, "ppcg_flags");
    if (ppcg_flags && kernel->built_in->vendor)
        return setting_fail(ppcg_flags, error, "%s does not use PPCG", kernel->built_in->name);
    return setting_arguments(setting_member(group, "flags"), kernel->flags, error) &&
           setting_values(setting_member(group, "depends"), NULL, kernel->depends, error) &&
           setting_arguments(ppcg_flags, kernel->translate, error);
}
