/* A build's description, and what is known of it once it has ended. builder.c runs it. */
#include "build/build.h"

#include "base/files.h"
#include "base/text.h"
#include "build/binary.h"

#include <stdlib.h>

static int compare_names(const void *a, const void *b, void *data) {
    return strcmp(a, b);
}

static void step_free(BuildStep *step) {
    g_ptr_array_unref(step->arguments);
    g_free(step);
}

Build *build_new(const char *folder, const char *output, const char *target, double timeout) {
    g_autofree char *real = realpath(folder, NULL); /* as its tools will see it */
    Build *build = g_new(Build, 1);
    *build = (Build){.folder = intern(real ? real : folder),
                     .files = g_tree_new_full(compare_names, NULL, g_free, g_free),
                     .declared = g_ptr_array_new(),
                     .steps = g_ptr_array_new_with_free_func((GDestroyNotify)step_free),
                     .output = output,
                     .target = intern(target),
                     .timeout = timeout,
                     .outcomes = g_ptr_array_new()};
    return build;
}

void build_free(Build *build) {
    g_tree_unref(build->files);
    g_ptr_array_unref(build->declared);
    g_ptr_array_unref(build->steps);
    g_ptr_array_unref(build->outcomes);
    g_free(build);
}

void build_add_file(Build *build, const char *name, const char *text) {
    g_tree_insert(build->files, g_strdup(name), g_strdup(text));
}

BuildStep *build_add_step(Build *build, const char *stage) {
    BuildStep *step = g_new(BuildStep, 1);
    *step = (BuildStep){stage, g_ptr_array_new()};
    g_ptr_array_add(build->steps, step);
    return step;
}

void arguments_add(GPtrArray *arguments, const char *word) {
    g_ptr_array_add(arguments, (char *)intern(word));
}

void arguments_add_words(GPtrArray *arguments, const char *words) {
    g_auto(GStrv) split = g_strsplit(words, " ", -1);
    for (char **word = split; *word; word++)
        if (**word)
            arguments_add(arguments, *word);
}

bool arguments_match(const GPtrArray *arguments, const char *pattern) {
    for (guint i = 0; arguments && i < arguments->len; i++)
        if (g_regex_match_simple(pattern, arguments->pdata[i], G_REGEX_RAW, 0))
            return true;
    return false;
}

const Outcome *build_outcome(const Build *build) {
    guint count = build->outcomes->len;
    return count ? build->outcomes->pdata[count - 1] : NULL;
}

char *build_output(const Build *build) {
    if (build->status != BUILD_OK)
        return NULL;
    return g_build_filename(build_outcome(build)->folder, build->output, NULL);
}

Digest build_sources(const Build *build) {
    g_autoptr(GPtrArray) contents = g_ptr_array_new();
    FOR_EACH(const Outcome, outcome, build->outcomes) {
        const char *name;
        json_t *state;
        json_object_foreach(outcome->inputs.read, name, state)
            if (!g_ptr_array_find_with_equal_func(contents, json_string_value(state), g_str_equal,
                                                  NULL))
                g_ptr_array_add(contents, (char *)json_string_value(state));
    }
    g_ptr_array_sort(contents, compare_texts);
    g_autofree char *text = text_join(contents, "\n");
    return digest_format("%s", text);
}

Digest build_code(const Build *build) {
    g_autofree char *output = build_output(build);
    if (output)
        return binary_code_digest(output);
    const Outcome *outcome = build_outcome(build);
    return digest_format("%d %s", build->status, outcome ? outcome->version : "");
}

void build_add_read_files(const Build *build, GPtrArray *paths) {
    FOR_EACH(const Outcome, outcome, build->outcomes) {
        const char *name;
        json_t *state;
        json_object_foreach(outcome->inputs.read, name, state)
            g_ptr_array_add(paths, inputs_path(name, build->folder));
    }
}

char *build_versions(const Build *build) {
    g_autoptr(GPtrArray) versions = g_ptr_array_new();
    FOR_EACH(const Outcome, outcome, build->outcomes)
        if (!g_ptr_array_find_with_equal_func(versions, outcome->version, g_str_equal, NULL))
            g_ptr_array_add(versions, outcome->version);
    return text_join(versions, "; ");
}
