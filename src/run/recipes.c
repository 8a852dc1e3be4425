#include "run/recipes.h"

#include "base/frozen.h"
#include "base/text.h"

#include <math.h>

void recipes_clear(KernelBuild *build) {
    if (build->own)
        g_ptr_array_add(build->replaced, g_steal_pointer(&build->own));
    if (build->reference)
        g_ptr_array_add(build->replaced, g_steal_pointer(&build->reference));
    while (build->generated->len)
        g_ptr_array_add(build->replaced, g_ptr_array_steal_index(build->generated, 0));
}

static Build *build_of_kernel(const KernelBuild *build, const char *target, bool sanitize) {
    const Sweep *sweep = build->c->list->sweep;
    const Kernel *kernel = build->variant->kernel;
    g_autofree char *precision = g_ascii_strup(build->precision, -1);
    g_autofree char *macros = g_strdup_printf("#define KSWEEP_%s\n", precision);
    g_autofree char *header =
        g_strdup_printf("ksweep/%s.h", sweep->workload->source ? "kernel" : sweep->workload->name);
    g_autoptr(GString) tuning = g_string_new(NULL);
    for (size_t i = 0; i < kernel->parameters; i++)
        g_string_append_printf(tuning, "#define %s %s\n", kernel->tune[i].key,
                               variant_value(build->variant, i));
    const Sources sources = {.folder = sweep->folder,
                             .sources = kernel->sources,
                             .compiler = kernel->compiler,
                             .flags = kernel->flags,
                             .libraries = kernel->libraries,
                             .macros = macros,
                             .header = header,
                             .declarations = sweep->workload->description.declarations,
                             .tuning = tuning->str,
                             .guards_heap = !sanitize,
                             .sanitize = sanitize};
    return toolchain_build(&sources, target, fmax(sweep->timeout, LEAST_BUILD_TIMEOUT));
}

static bool choose_program(KernelBuild *build, const char *target, const json_t *tuning,
                           GError **error) {
    const Case *c = build->c;
    const Sweep *sweep = c->list->sweep;
    const Programs *programs = sweep->workload->planning.programs;
    const ProgramKernel kernel = kernel_as_program(build->variant->kernel, tuning);
    ProgramCase program = {sweep->folder,  c->input, c->values,
                           sweep->options, target,   sweep->timeout};
    if (!(build->own = programs->build(&program, &kernel, error)))
        return false;
    program.target = ANY_TARGET;
    build->reference = programs->build(&program, NULL, error);
    return build->reference != NULL;
}

bool recipes_choose(KernelBuild *build, const char *target, bool sanitize, GError **error) {
    const Sweep *sweep = build->c->list->sweep;
    const Planning *planning = &sweep->workload->planning;
    const BuiltIn *built_in = build->variant->kernel->built_in;
    g_autoptr(json_t) tuning = variant_tuning(build->variant);
    recipes_clear(build);
    if (planning->programs)
        return choose_program(build, target, tuning, error);
    const RunRequest request = {built_in, tuning, build->c->input, build->c->values,
                                sweep->options};
    if (!built_in)
        build->own = build_of_kernel(build, target, sanitize);
    else if (planning->generate)
        planning->generate(&request, same(target, ANY_TARGET), build->generated);
    return true;
}

/* All that the user has written for it, but for comments. */
static char *users_text(const KernelBuild *build) {
    const Kernel *kernel = build->variant->kernel;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GRegex) comment =
        g_regex_new("(\"(?:\\\\.|[^\"\\\\\\n])*+\")|/\\*(?s:.*?)\\*/|//.*", G_REGEX_RAW, 0, NULL);
    g_autofree char *words = json_dumps(kernel->words, 0);
    GString *all = g_string_new(words);
    FOR_EACH(const char, flag, kernel->flags)
        g_string_append_printf(all, " %s", flag);
    FOR_EACH(const char, source, kernel->sources)
        g_string_append_printf(all, " %s", source);
    build_add_read_files(build->own, paths);
    FOR_EACH(const char, path, paths) {
        g_autofree char *text = frozen_text(path);
        g_autofree char *code = NULL;
        if (text && !source_is_python(path))
            code = g_regex_replace(comment, text, -1, 0, " \\1 ", 0, NULL);
        if (text)
            g_string_append_printf(all, "\n%s", code ? code : text);
    }
    return g_string_free(all, false);
}

const char *recipes_unused_tuning(const KernelBuild *build) {
    const Kernel *kernel = build->variant->kernel;
    if (kernel->built_in || !kernel->parameters)
        return NULL;
    g_autofree char *text = users_text(build);
    if (kernel_is_python(kernel) && g_regex_match_simple("[(,]\\s*\\*\\*\\w", text, G_REGEX_RAW, 0))
        return NULL; /* it takes any name */
    for (size_t i = 0; i < kernel->parameters; i++) {
        g_autofree char *word = g_strdup_printf("\\b\\Q%s\\E\\b", kernel->tune[i].key);
        if (!g_regex_match_simple(word, text, G_REGEX_RAW, 0))
            return kernel->tune[i].key;
    }
    return NULL;
}
