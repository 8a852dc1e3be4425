#include "run/program/recipe.h"

#include "base/files.h"
#include "base/frozen.h"
#include "base/text.h"
#include "base/tools.h"
#include "run/build.h"
#include "run/program/named.h"
#include "workloads/program/program.h"
#include "workloads/program/suite.h"

#define TYPEDEFS "harness/typedefs.h"

typedef struct {
    const Case *c;
    const Sweep *sweep;
    const Variant *variant; /* NULL for the reference */
    const char *target, *source, *program;
    bool gpu;
    Recipe *recipe;
    const char *words; /* all of the user's arguments, a line each */
} Cook;

static void add(GPtrArray *arguments, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void add(GPtrArray *arguments, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    g_ptr_array_add(arguments, (char *)intern(text));
}

static GPtrArray *words_of(const char *line) {
    GPtrArray *words = g_ptr_array_new();
    g_auto(GStrv) split = NULL;
    g_shell_parse_argv(line, NULL, &split, NULL);
    for (char **word = split; word && *word; word++)
        add(words, "%s", *word);
    return words;
}

static void add_words(GPtrArray *arguments, const char *line) {
    g_ptr_array_extend_and_steal(arguments, words_of(line));
}

static const char *tool_of(const Cook *cook, const char *key, const char *usual) {
    return json_object_get(cook->sweep->options, key) ? member_text(cook->sweep->options, key)
                                                      : usual;
}

static const char *tuned(const Cook *cook, const char *key) {
    for (size_t i = 0; i < cook->variant->kernel->parameters; i++)
        if (same(cook->variant->kernel->tune[i].key, key))
            return variant_value(cook->variant, i);
    return NULL;
}

static char *fill_in(const Cook *cook, const char *word) {
    GString *text = g_string_new(word);
    g_string_replace(text, "{source}", cook->source, 0);
    g_string_replace(text, "{program}", cook->program, 0);
    g_string_replace(text, "{output}", RECIPE_OUTPUT, 0);
    for (size_t i = 0; cook->variant && i < cook->variant->kernel->parameters; i++) {
        g_autofree char *name = g_strdup_printf("{%s}", cook->variant->kernel->tune[i].key);
        g_string_replace(text, name, variant_value(cook->variant, i), 0);
    }
    return g_string_free(text, false);
}

static bool is_nvcc(const Cook *cook, const GPtrArray *arguments) {
    return cook->variant && cook->gpu && arguments->len &&
           (strstr(arguments->pdata[0], "nvcc") ||
            (arguments == cook->recipe->build && !cook->variant->kernel->build->len));
}

/* Whether a step writes it, with -o or --output. */
static bool is_output(const Cook *cook, const char *name) {
    g_autofree char *all = fill_in(cook, cook->words);
    g_autoptr(GPtrArray) outputs = text_matches("^(?:-o\\n?|--output[=\\n])(.+)$", all);
    return g_ptr_array_find_with_equal_func(outputs, name, g_str_equal, NULL);
}

/* Notes what a name stands for, and returns the way to it from the scratch folder; NULL if absent.
 */
static char *reach(const Cook *cook, const char *name, NamedAs as) {
    g_autofree char *path = resolve_path(cook->sweep->folder, name);
    g_autofree char *way = relative_path(cook->sweep->folder, path);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return NULL;
    g_autofree char *sources = suite_join(cook->recipe->files);
    g_autofree char *key = g_strdup_printf("%d %s", as, way);
    put_text(cook->recipe->named, key, named_digest(path, as, sources, cook->words).text);
    return g_strconcat(*way == '/' ? "" : RECIPE_CONFIG "/", way, NULL);
}

/* A word may name something of the user's: after -I or -L, or with a slash, alone or after = in an
 * option. */
static void add_users_word(const Cook *cook, GPtrArray *arguments, const char *word) {
    g_autofree char *text = fill_in(cook, word);
    const char *before = arguments->len ? arguments->pdata[arguments->len - 1] : "";
    const char *option = same(before, "-I") || same(before, "-L") ? before : text;
    NamedAs as = starts_with(option, "-I") || same(before, "-isystem") ? NAMED_HEADERS
                 : starts_with(option, "-L")                           ? NAMED_LIBRARIES
                                                                       : NAMED_FILE;
    const char *name = *text != '-'                          ? text
                       : as != NAMED_FILE                    ? text + 2
                       : strchr(text, '=') && text[1] != 'D' ? strchr(text, '=') + 1
                                                             : "";
    g_autofree char *way = *before && (as == NAMED_FILE ? strchr(name, '/') != NULL : *name) &&
                                   !strstr(word, "{source}") && !is_output(cook, name)
                               ? reach(cook, name, as)
                               : NULL;
    g_autoptr(GString) whole = g_string_new_len(text, way ? name - text : -1);
    g_string_append(whole, way ? way : "");
    if (starts_with(text, "-D") && is_nvcc(cook, arguments))
        g_string_replace(whole, ",", "\\,", 0);
    add(arguments, "%s", whole->str);
}

static bool is_define(const char *flag) {
    return flag[0] == '-' && flag[1] && strchr("DUI", flag[1]);
}

/* What decides the program's text. Every step gets it, and so does the reference. */
static void add_defines(const Cook *cook, GPtrArray *arguments) {
    const Case *c = cook->c;
    const char *typing = member_text(c->input->details, "typing");
    bool single = same(c->values[AXIS_PRECISION], "f32");
    g_autofree char *folder = g_path_get_dirname(c->input->id);
    g_autoptr(GPtrArray) flags = words_of(c->values[AXIS_COMPILER_FLAGS]);
    add(arguments, "-Iutilities");
    add(arguments, "-I%s", folder);
    add(arguments, "-D%s_DATASET=", c->values[AXIS_DATASET]);
    if (same(typing, TYPING_BY_NAME))
        add(arguments, "-D" TYPING_BY_NAME "%s", single ? "FLOAT" : "DOUBLE");
    if (same(typing, TYPING_BY_TYPE)) {
        add(arguments, "-D" TYPING_BY_TYPE "%s", single ? "float" : "double");
        add(arguments, "-DDATA_PRINTF_MODIFIER=\"%%f\"");
    }
    for (guint i = 0; i < flags->len; i++)
        if (is_define(flags->pdata[i])) {
            bool apart = strlen(flags->pdata[i]) == 2 && i + 1 < flags->len;
            g_autofree char *whole =
                g_strconcat(flags->pdata[i], apart ? flags->pdata[i + 1] : "", NULL);
            add_users_word(cook, arguments, whole);
        }
}

/* Those that the config names, where this GPU is one of them, so that all share a binary. */
static void add_architectures(const Cook *cook, GPtrArray *arguments) {
    const json_t *named = json_object_get(cook->sweep->options, "architectures");
    bool any = same(cook->target, ANY_TARGET), listed = false;
    for (size_t i = 0; text_at(named, i); i++)
        listed |= any || same(text_at(named, i), cook->target);
    for (size_t i = 0; listed && text_at(named, i); i++)
        add(arguments, "-gencode=arch=compute_%s,code=%s", text_at(named, i) + strlen("sm_"),
            text_at(named, i));
    if (!listed)
        add(arguments, "-arch=%s", any ? "all-major" : cook->target);
}

static bool has_flag(const GPtrArray *flags, const char *pattern) {
    FOR_EACH(const char, flag, flags)
        if (g_regex_match_simple(pattern, flag, G_REGEX_RAW, 0))
            return true;
    return false;
}

/* Fused multiply-add is off on both sides, since it moves some programs' output beyond any
 * tolerance. The user's flags come last, and so win; nvcc refuses an option given twice. */
static void add_flags(const Cook *cook, GPtrArray *arguments) {
    g_autoptr(GPtrArray) host = words_of(cook->c->values[AXIS_COMPILER_FLAGS]);
    add(arguments, "-Iharness");
    add_defines(cook, arguments);
    if (!cook->variant) {
        add_words(arguments, "-O2 -ffp-contract=off -DKSWEEP_REFERENCE");
        return;
    }
    const Kernel *kernel = cook->variant->kernel;
    bool nvcc = is_nvcc(cook, arguments);
    if (nvcc && !has_flag(kernel->flags, NVCC_TARGET_FLAG))
        add_architectures(cook, arguments);
    if (nvcc && !has_flag(kernel->flags, "^--?(fmad|use_fast_math)"))
        add(arguments, "--fmad=false");
    add_words(arguments, nvcc ? "-Wno-deprecated-gpu-targets -Xcompiler=-ffp-contract=off"
                              : "-ffp-contract=off");
    if (!cook->gpu && !same(cook->target, ANY_TARGET))
        add(arguments, THIS_PROCESSOR);
    for (guint i = 0; i < host->len; i++) {
        g_autoptr(GString) flag = g_string_new(host->pdata[i]);
        g_string_replace(flag, ",", nvcc ? "\\," : ",", 0);
        if (is_define(flag->str))
            i += flag->len == 2;
        else if (nvcc)
            add(arguments, "-Xcompiler=%s", flag->str);
        else
            add_users_word(cook, arguments, flag->str);
    }
    for (size_t i = 0; kernel->source && i < kernel->parameters; i++)
        add(arguments, "-D%s=%s", kernel->tune[i].key, variant_value(cook->variant, i));
    FOR_EACH(const char, flag, kernel->flags)
        add_users_word(cook, arguments, flag);
}

static void expand(const Cook *cook, const GPtrArray *words, GPtrArray *arguments) {
    FOR_EACH(const char, word, words)
        if (same(word, "{defines}"))
            add_defines(cook, arguments);
        else if (same(word, "{flags}"))
            add_flags(cook, arguments);
        else if (same(word, "{harness}")) {
            add_words(arguments, "harness/clock.c harness/arrays.c harness/suite.c -lm");
            if (cook->gpu)
                add_words(arguments,
                          "-Xlinker --wrap=cudaMalloc -Xlinker --wrap=cudaFree -Xlinker "
                          "--wrap=cudaMemcpy -Xlinker --wrap=__cudaPopCallConfiguration");
        } else
            add_users_word(cook, arguments, word);
}

/* PPCG needs arrays whose sizes are the loops' bounds, which nvcc cannot take. */
static void describe_ppcg(const Cook *cook, GPtrArray *words) {
    add(words, "%s", tool_of(cook, "ppcg", "ppcg"));
    add_words(words, "{defines} -DPOLYBENCH_USE_C99_PROTO {source}");
    add_words(words, cook->gpu ? "--target=cuda" : "--target=c --openmp -o {program}_openmp.c");
    if (tuned(cook, "TILE") && !same(tuned(cook, "TILE"), "0"))
        add_words(words, cook->gpu ? "--tile-size={TILE}" : "--tile --tile-size={TILE}");
    if (tuned(cook, "BLOCK") || tuned(cook, "BLOCK2") || tuned(cook, "BLOCK3"))
        add(words, "--sizes={ kernel[i] -> block[%s%s%s] }",
            tuned(cook, "BLOCK") ? "{BLOCK}" : "32",
            tuned(cook, "BLOCK2")   ? ",{BLOCK2}"
            : tuned(cook, "BLOCK3") ? ",4"
                                    : "",
            tuned(cook, "BLOCK3") ? ",{BLOCK3}" : "");
    if (same(tuned(cook, "SHARED"), "0"))
        add(words, "--no-shared-memory");
    if (same(tuned(cook, "PRIVATE"), "0"))
        add(words, "--no-private-memory");
}

/* Built-in kernels are argument lists like a user's. */
static void write_steps(const Cook *cook) {
    const Variant *variant = cook->variant;
    bool ppcg = variant && variant->kernel->built_in && !variant->kernel->built_in->vendor,
         threaded = !cook->gpu && variant && (ppcg || variant->kernel->source);
    g_autoptr(GPtrArray) translate = g_ptr_array_new();
    g_autoptr(GPtrArray) build = g_ptr_array_new();
    if (ppcg)
        describe_ppcg(cook, translate);
    if (variant) {
        g_ptr_array_extend(translate, variant->kernel->translate, NULL, NULL);
        g_ptr_array_extend(build, variant->kernel->build, NULL, NULL);
    }
    if (!build->len) {
        add(build, "%s",
            cook->gpu ? tool_of(cook, "nvcc", "nvcc") : tool_of(cook, "cc", KSWEEP_CC));
        add_words(build, threaded ? "-fopenmp {flags}" : "{flags}");
        add_words(build, !ppcg       ? "{source}"
                         : cook->gpu ? "-include " TYPEDEFS " {program}_host.cu {program}_kernel.cu"
                                     : "{program}_openmp.c");
        add_words(build, "{harness} -o {output}");
    }
    expand(cook, translate, cook->recipe->translate);
    expand(cook, build, cook->recipe->build);
}

/* PPCG's kernels use the program's plain typedefs, and lack them. */
static json_t *typedefs_of(const json_t *file) {
    g_autoptr(GPtrArray) lines = text_matches(
        "^(typedef(?:\\s+(?:(?:un)?signed|char|short|int|long|float|double))+\\s+\\w+;)",
        member_text(file, "text"));
    g_autofree char *text = text_join(lines, "\n");
    return json_pack("{ss+}", "text", text, "\n");
}

static bool gather_own(Cook *cook, GError **error) {
    g_autofree char *name = fill_in(cook, cook->variant->kernel->source);
    g_autofree char *path = resolve_path(cook->sweep->folder, name);
    g_autofree char *read = frozen_path(path);
    g_autofree char *place = g_strdup_printf("own/own/%s%s", cook->program, strrchr(name, '.'));
    if (!g_file_test(read, G_FILE_TEST_EXISTS))
        return fail_as(error, ERROR_SKIPPED, "there is no file %s", name);
    cook->source = intern(place);
    return suite_gather(cook->recipe->files, place, path, error);
}

/* Those below `root` that fit a pattern, which has wildcards only after its last slash. */
static bool gather_each(json_t *files, const char *root, const char *pattern, GError **error) {
    g_autofree char *whole = g_build_filename(root, pattern, NULL);
    g_autofree char *folder = g_path_get_dirname(whole);
    g_autoptr(GPtrArray) paths = list_folder(folder, strrchr(whole, '/') + 1);
    FOR_EACH(const char, path, paths)
        if (!suite_gather(files, path + strlen(whole) - strlen(pattern), path, error))
            return false;
    return paths->len || fail_as(error, ERROR_USAGE, "there is no file %s", whole);
}

static bool gather(Cook *cook, GError **error) {
    const Input *input = cook->c->input;
    json_t *files = cook->recipe->files;
    const char *suite = member_text(input->details, "suite");
    g_autofree char *shared = installed_path("share/ksweep");
    if (!gather_each(files, suite, input->id, error) ||
        !gather_each(files, suite, SUITE_RUNTIME, error) ||
        !gather_each(files, suite, "utilities/*.h", error) ||
        !gather_each(files, shared, "harness/*", error))
        return false;
    json_object_set_new(files, TYPEDEFS, typedefs_of(json_object_get(files, input->id)));
    return !cook->variant || !cook->variant->kernel->source || gather_own(cook, error);
}

static const char *users_words(const Case *c, const Variant *variant) {
    g_autoptr(GPtrArray) words = words_of(c->values[AXIS_COMPILER_FLAGS]);
    if (variant) {
        g_ptr_array_extend(words, variant->kernel->translate, NULL, NULL);
        g_ptr_array_extend(words, variant->kernel->build, NULL, NULL);
        g_ptr_array_extend(words, variant->kernel->flags, NULL, NULL);
    }
    g_autofree char *text = text_join(words, "\n");
    return intern(text);
}

/* Of a step's arguments, after all that comes before it. */
static Digest digest_step(const Cook *cook, Digest before, const GPtrArray *arguments) {
    g_autofree char *text = text_join(arguments, "\n");
    return digest_format("%s\n%s\n%s", before.text,
                         has_flag(arguments, "=native\\b") ? cook->target : "", text);
}

static void cook_for(Cook *cook, const char *target) {
    Recipe *recipe = cook->recipe;
    cook->target = target;
    g_ptr_array_set_size(recipe->translate, 0);
    g_ptr_array_set_size(recipe->build, 0);
    write_steps(cook);
    g_autofree char *text = suite_join(recipe->files);
    recipe->translation = digest_step(
        cook, digest_format("%s\n%s", text, digest_json(recipe->named).text), recipe->translate);
    recipe->whole = digest_step(cook, recipe->translation, recipe->build);
}

static bool check_for_nvcc(const Cook *cook, const GPtrArray *arguments, GError **error) {
    FOR_EACH(const char, argument, arguments)
        if (argument != arguments->pdata[0] && is_nvcc(cook, arguments) && strpbrk(argument, "$`"))
            return fail_as(error, ERROR_USAGE,
                           "nvcc hands its arguments to a shell, so they cannot hold $ or `: %s",
                           argument);
    return true;
}

static bool add_dependencies(const Cook *cook, const Kernel *kernel, GError **error) {
    FOR_EACH(const char, name, kernel->depends) {
        g_autofree char *way = reach(cook, name, NAMED_FILE);
        if (!way)
            return fail_as(error, ERROR_USAGE, "%s depends on %s, which is not there", kernel->name,
                           name);
    }
    return true;
}

Recipe *recipe_new(const Case *c, const Variant *variant, const char *target, GError **error) {
    g_autoptr(Recipe) recipe = g_new(Recipe, 1);
    *recipe = (Recipe){json_object(), g_ptr_array_new(), g_ptr_array_new(), json_object()};
    Cook cook = {c,
                 c->roster->sweep,
                 variant,
                 ANY_TARGET,
                 c->input->id,
                 member_text(c->input->details, "program"),
                 variant && variant->kernel->device == GPU,
                 recipe,
                 users_words(c, variant)};
    if (!gather(&cook, error) || (variant && !add_dependencies(&cook, variant->kernel, error)))
        return NULL;
    cook_for(&cook, ANY_TARGET);
    recipe->source = recipe->whole;
    cook_for(&cook, target);
    return check_for_nvcc(&cook, recipe->translate, error) &&
                   check_for_nvcc(&cook, recipe->build, error)
               ? g_steal_pointer(&recipe)
               : NULL;
}

void recipe_free(Recipe *recipe) {
    json_decref(recipe->files);
    json_decref(recipe->named);
    g_ptr_array_unref(recipe->translate);
    g_ptr_array_unref(recipe->build);
    g_free(recipe);
}
