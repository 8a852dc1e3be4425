/* How a whole program is built: its files, and the argument lists that translate and compile them.
 *
 * Each step runs in a scratch folder that has copies of the files, so that no tool writes in the
 * suite and no user's path reaches nvcc, which hands its arguments to a shell. */
#include "base/files.h"
#include "base/frozen.h"
#include "base/text.h"
#include "build/toolchain.h"
#include "workloads/program/program.h"
#include "workloads/program/suite.h"

#define OUTPUT "program"
#define TYPEDEFS "harness/typedefs.h"

typedef struct {
    const ProgramCase *c;
    const ProgramKernel *kernel; /* NULL for the reference */
    const char *source;          /* its place in the scratch folder */
    const char *program;         /* its name */
    bool gpu;
    json_t *files;                        /* as suite_gather makes them */
    GPtrArray *flags, *build_words;       /* the kernel's */
    GPtrArray *host_flags;                /* the case's */
    char *users_words;                    /* all of the user's arguments, a line each */
    GPtrArray *translation, *compilation; /* what is made: two lists of arguments */
} Recipe;

static void recipe_clear(Recipe *recipe) {
    json_decref(recipe->files);
    g_ptr_array_unref(recipe->flags);
    g_ptr_array_unref(recipe->build_words);
    g_ptr_array_unref(recipe->host_flags);
    g_ptr_array_unref(recipe->translation);
    g_ptr_array_unref(recipe->compilation);
    g_free(recipe->users_words);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recipe, recipe_clear)

static void add(GPtrArray *words, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void add(GPtrArray *words, const char *format, ...) {
    FORMATTED(text, format);
    arguments_add(words, text);
}

static GPtrArray *split_as_shell(const char *line) {
    GPtrArray *words = g_ptr_array_new();
    g_auto(GStrv) split = NULL;
    g_shell_parse_argv(line, NULL, &split, NULL);
    for (char **word = split; word && *word; word++)
        arguments_add(words, *word);
    return words;
}

static const char *tool_of(const Recipe *recipe, const char *key, const char *usual) {
    const char *named = member_text(recipe->c->options, key);
    return *named ? named : usual;
}

/* NULL where the kernel is not tuned by it. */
static const char *tuned(const Recipe *recipe, const char *name) {
    return json_string_value(json_object_get(recipe->kernel->tuning, name));
}

static char *fill_in(const Recipe *recipe, const char *word) {
    GString *text = g_string_new(word);
    g_string_replace(text, "{source}", recipe->source, 0);
    g_string_replace(text, "{program}", recipe->program, 0);
    g_string_replace(text, "{output}", OUTPUT, 0);
    const char *name;
    json_t *value;
    json_object_foreach(recipe->kernel ? (json_t *)recipe->kernel->tuning : NULL, name, value) {
        g_autofree char *mark = g_strdup_printf("{%s}", name);
        g_string_replace(text, mark, json_string_value(value), 0);
    }
    char *filled = g_string_free(text, false);
    g_assert(filled);
    return filled;
}

static bool is_nvcc(const Recipe *recipe, const GPtrArray *arguments) {
    if (!recipe->gpu || !arguments->len)
        return false;
    bool is_usual_compiler = arguments == recipe->compilation && !recipe->build_words->len;
    return is_usual_compiler || strstr(arguments->pdata[0], "nvcc");
}

/* Whether a step writes it, with -o or --output. */
static bool is_output(const Recipe *recipe, const char *name) {
    g_autofree char *all = fill_in(recipe, recipe->users_words);
    g_autoptr(GPtrArray) outputs = text_matches("^(?:-o\\n?|--output[=\\n])(.+)$", all);
    return g_ptr_array_find_with_equal_func(outputs, name, g_str_equal, NULL);
}

/* The way from the scratch folder to something of the user's; NULL if there is no such thing. */
static char *way_to(const Recipe *recipe, const char *name) {
    g_autofree char *path = resolve_path(recipe->c->folder, name);
    g_autofree char *read = frozen_path(path);
    g_autofree char *way = relative_path(recipe->c->folder, path);
    if (!g_file_test(read, G_FILE_TEST_EXISTS) || is_output(recipe, name))
        return NULL;
    return g_strconcat(*way == '/' ? "" : BUILD_CONFIG_LINK "/", way, NULL);
}

/* The end of a word that may name something of the user's, or NULL: what follows -I or -L, or has a
 * slash, alone or after = in an option. */
static const char *name_in(const char *word, const char *before) {
    if (same(before, "-I") || same(before, "-L") || same(before, "-isystem"))
        return word;
    if (starts_with(word, "-I") || starts_with(word, "-L"))
        return word[2] ? word + 2 : NULL;
    if (*word != '-')
        return strchr(word, '/') ? word : NULL;
    const char *equals = strchr(word, '=');
    if (!equals || starts_with(word, "-D"))
        return NULL;
    return strchr(equals, '/') ? equals + 1 : NULL;
}

static void add_users_word(const Recipe *recipe, GPtrArray *arguments, const char *word) {
    g_autofree char *text = fill_in(recipe, word);
    const char *name = NULL;
    if (arguments->len && !strstr(word, "{source}"))
        name = name_in(text, arguments->pdata[arguments->len - 1]);
    g_autofree char *way = name ? way_to(recipe, name) : NULL;
    g_autoptr(GString) whole = g_string_new(text);
    if (way)
        g_string_append(g_string_truncate(whole, name - text), way);
    if (starts_with(text, "-D") && is_nvcc(recipe, arguments))
        g_string_replace(whole, ",", "\\,", 0);
    arguments_add(arguments, whole->str);
}

static bool is_define(const char *flag) {
    return flag[0] == '-' && flag[1] && strchr("DUI", flag[1]);
}

/* What decides the program's text. Every step gets it, and so does the reference. */
static void add_defines(const Recipe *recipe, GPtrArray *arguments) {
    const ProgramCase *c = recipe->c;
    const GPtrArray *flags = recipe->host_flags;
    const char *typing = member_text(c->input->details, "typing");
    bool single = same(c->values[AXIS_PRECISION], "f32");
    g_autofree char *folder = g_path_get_dirname(c->input->id);
    add(arguments, "-Iutilities");
    add(arguments, "-I%s", folder);
    add(arguments, "-D%s_DATASET=", c->values[AXIS_DATASET]);
    if (same(typing, TYPING_BY_NAME))
        add(arguments, "-D" TYPING_BY_NAME "%s", single ? "FLOAT" : "DOUBLE");
    if (same(typing, TYPING_BY_TYPE)) {
        add(arguments, "-D" TYPING_BY_TYPE "%s", single ? "float" : "double");
        add(arguments, "-DDATA_PRINTF_MODIFIER=\"%%f\"");
    }
    for (guint i = 0; i < flags->len; i++) {
        if (!is_define(flags->pdata[i]))
            continue;
        bool apart = strlen(flags->pdata[i]) == 2 && i + 1 < flags->len;
        g_autofree char *whole =
            g_strconcat(flags->pdata[i], apart ? flags->pdata[i + 1] : "", NULL);
        add_users_word(recipe, arguments, whole);
    }
}

/* Those that the config names, where this GPU is one of them, so that all share a binary. */
static void add_architectures(const Recipe *recipe, GPtrArray *arguments) {
    const json_t *named = json_object_get(recipe->c->options, "architectures");
    const char *target = recipe->c->target;
    const bool for_any = same(target, ANY_TARGET);
    bool is_listed = false;
    for (size_t i = 0; text_at(named, i); i++)
        is_listed |= for_any || same(text_at(named, i), target);
    if (is_listed)
        for (size_t i = 0; text_at(named, i); i++)
            add(arguments, "-gencode=arch=compute_%s,code=%s", text_at(named, i) + strlen("sm_"),
                text_at(named, i));
    else if (for_any)
        add(arguments, ANY_GPU);
    else
        add(arguments, "-arch=%s", target);
}

/* The case's flags, but for those that add_defines has taken. */
static void add_host_flags(const Recipe *recipe, GPtrArray *arguments) {
    for (guint i = 0; i < recipe->host_flags->len; i++) {
        g_autoptr(GString) flag = g_string_new(recipe->host_flags->pdata[i]);
        if (is_define(flag->str))
            i += flag->len == 2; /* its value is the next word */
        else if (is_nvcc(recipe, arguments)) {
            g_string_replace(flag, ",", "\\,", 0);
            add(arguments, "-Xcompiler=%s", flag->str);
        } else
            add_users_word(recipe, arguments, flag->str);
    }
}

/* Fused multiply-add is off on both sides, since it moves some programs' output beyond any
 * tolerance. The user's flags come last, and so win; nvcc refuses an option given twice. */
static void add_flags(const Recipe *recipe, GPtrArray *arguments) {
    add(arguments, "-Iharness");
    add_defines(recipe, arguments);
    if (!recipe->kernel) {
        arguments_add_words(arguments, "-O2 -ffp-contract=off -DKSWEEP_REFERENCE");
        return;
    }
    bool nvcc = is_nvcc(recipe, arguments);
    if (nvcc && !arguments_match(recipe->flags, NVCC_TARGET_FLAG))
        add_architectures(recipe, arguments);
    if (nvcc && !arguments_match(recipe->flags, "^--?(fmad|use_fast_math)"))
        add(arguments, "--fmad=false");
    arguments_add_words(arguments, nvcc ? "-Wno-deprecated-gpu-targets -Xcompiler=-ffp-contract=off"
                                        : "-ffp-contract=off");
    if (!recipe->gpu && !same(recipe->c->target, ANY_TARGET))
        add(arguments, THIS_PROCESSOR);
    add_host_flags(recipe, arguments);
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)recipe->kernel->tuning, name, value)
        if (recipe->kernel->source)
            add(arguments, "-D%s=%s", name, json_string_value(value));
    FOR_EACH(const char, flag, recipe->flags)
        add_users_word(recipe, arguments, flag);
}

static void add_harness(const Recipe *recipe, GPtrArray *arguments) {
    arguments_add_words(arguments, "harness/clock.c harness/arrays.c harness/suite.c -lm");
    if (recipe->gpu)
        arguments_add_words(arguments,
                            "-Xlinker --wrap=cudaMalloc -Xlinker --wrap=cudaFree -Xlinker "
                            "--wrap=cudaMemcpy -Xlinker --wrap=__cudaPopCallConfiguration");
}

static void expand(const Recipe *recipe, const GPtrArray *words, GPtrArray *arguments) {
    FOR_EACH(const char, word, words) {
        if (same(word, "{defines}"))
            add_defines(recipe, arguments);
        else if (same(word, "{flags}"))
            add_flags(recipe, arguments);
        else if (same(word, "{harness}"))
            add_harness(recipe, arguments);
        else
            add_users_word(recipe, arguments, word);
    }
}

static void add_block_sizes(const Recipe *recipe, GPtrArray *words) {
    const char *first = tuned(recipe, "BLOCK"), *second = tuned(recipe, "BLOCK2");
    const char *third = tuned(recipe, "BLOCK3");
    if (!first && !second && !third)
        return;
    g_autoptr(GString) sides = g_string_new(first ? first : "32");
    if (second || third)
        g_string_append_printf(sides, ",%s", second ? second : "4");
    if (third)
        g_string_append_printf(sides, ",%s", third);
    add(words, "--sizes={ kernel[i] -> block[%s] }", sides->str);
}

/* PPCG needs arrays whose sizes are the loops' bounds, which nvcc cannot take. */
static GPtrArray *ppcg_words(const Recipe *recipe) {
    GPtrArray *words = g_ptr_array_new();
    arguments_add(words, tool_of(recipe, "ppcg", "ppcg"));
    arguments_add_words(words, "{defines} -DPOLYBENCH_USE_C99_PROTO {source}");
    arguments_add_words(words, recipe->gpu ? "--target=cuda"
                                           : "--target=c --openmp -o {program}_openmp.c");
    if (tuned(recipe, "TILE") && !same(tuned(recipe, "TILE"), "0"))
        arguments_add_words(words,
                            recipe->gpu ? "--tile-size={TILE}" : "--tile --tile-size={TILE}");
    add_block_sizes(recipe, words);
    if (same(tuned(recipe, "SHARED"), "0"))
        add(words, "--no-shared-memory");
    if (same(tuned(recipe, "PRIVATE"), "0"))
        add(words, "--no-private-memory");
    g_ptr_array_extend_and_steal(words, program_words(recipe->kernel, "ppcg_flags"));
    return words;
}

static bool uses_ppcg(const ProgramKernel *kernel) {
    return kernel && kernel->built_in && !kernel->built_in->vendor;
}

static GPtrArray *usual_build_words(const Recipe *recipe) {
    const ProgramKernel *kernel = recipe->kernel;
    GPtrArray *words = g_ptr_array_new();
    arguments_add(words, recipe->gpu ? tool_of(recipe, "nvcc", "nvcc")
                                     : tool_of(recipe, "cc", usual_c_compiler));
    if (!recipe->gpu && kernel && (uses_ppcg(kernel) || kernel->source))
        add(words, "-fopenmp");
    add(words, "{flags}");
    if (!uses_ppcg(kernel))
        add(words, "{source}");
    else if (recipe->gpu)
        arguments_add_words(words, "-include " TYPEDEFS " {program}_host.cu {program}_kernel.cu");
    else
        add(words, "{program}_openmp.c");
    arguments_add_words(words, "{harness} -o {output}");
    return words;
}

/* Built-in kernels are argument lists like a user's. */
static void write_steps(const Recipe *recipe) {
    g_autoptr(GPtrArray) translate =
        uses_ppcg(recipe->kernel) ? ppcg_words(recipe) : program_words(recipe->kernel, "translate");
    g_autoptr(GPtrArray) build =
        recipe->build_words->len ? g_ptr_array_ref(recipe->build_words) : usual_build_words(recipe);
    expand(recipe, translate, recipe->translation);
    expand(recipe, build, recipe->compilation);
}

/* PPCG's kernels use the program's plain typedefs, and lack them. */
static json_t *typedefs_of(const json_t *file) {
    g_autoptr(GPtrArray) lines = text_matches(
        "^(typedef(?:\\s+(?:(?:un)?signed|char|short|int|long|float|double))+\\s+\\w+;)",
        member_text(file, "text"));
    g_autofree char *text = text_join(lines, "\n");
    return json_pack("{ss+}", "text", text, "\n");
}

static bool gather_own(Recipe *recipe, GError **error) {
    g_autofree char *name = fill_in(recipe, recipe->kernel->source);
    g_autofree char *path = resolve_path(recipe->c->folder, name);
    g_autofree char *read = frozen_path(path);
    g_autofree char *place = g_strdup_printf("own/own/%s%s", recipe->program, strrchr(name, '.'));
    if (!g_file_test(read, G_FILE_TEST_EXISTS))
        return fail_as(error, ERROR_SKIPPED, "there is no file %s", name);
    recipe->source = intern(place);
    return suite_gather(recipe->files, place, path, error);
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

static bool gather(Recipe *recipe, GError **error) {
    const Input *input = recipe->c->input;
    const char *suite = member_text(input->details, "suite");
    g_autofree char *shared = installed_path("share/ksweep");
    if (!gather_each(recipe->files, suite, input->id, error) ||
        !gather_each(recipe->files, suite, SUITE_RUNTIME, error) ||
        !gather_each(recipe->files, suite, "utilities/*.h", error) ||
        !gather_each(recipe->files, shared, "harness/*", error))
        return false;
    json_object_set_new(recipe->files, TYPEDEFS,
                        typedefs_of(json_object_get(recipe->files, input->id)));
    return !recipe->kernel || !recipe->kernel->source || gather_own(recipe, error);
}

static char *users_words_of(const Recipe *recipe) {
    static const char *const keys[] = {"translate", "ppcg_flags", "build", "flags"};
    g_autoptr(GPtrArray) words = g_ptr_array_copy(recipe->host_flags, NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        g_ptr_array_extend_and_steal(words, program_words(recipe->kernel, keys[i]));
    return text_join(words, "\n");
}

static bool check_for_nvcc(const Recipe *recipe, const GPtrArray *arguments, GError **error) {
    for (guint i = 1; i < arguments->len && is_nvcc(recipe, arguments); i++)
        if (strpbrk(arguments->pdata[i], "$`"))
            return fail_as(error, ERROR_USAGE,
                           "nvcc hands its arguments to a shell, so they cannot hold $ or `: %s",
                           (char *)arguments->pdata[i]);
    return true;
}

static void declare_file(const Recipe *recipe, const char *path, Build *build) {
    g_autofree char *relative = relative_path(recipe->c->folder, path);
    arguments_add(build->declared, starts_with(relative, "../") ? path : relative);
}

/* The tools read only the copies, so the originals are declared. */
static bool add_files(const Recipe *recipe, Build *build, GError **error) {
    g_autofree char *ours = installed_path("share/ksweep/");
    const char *place;
    json_t *file;
    json_object_foreach(recipe->files, place, file) {
        const char *path = member_text(file, "path");
        build_add_file(build, place, member_text(file, "text"));
        if (*path && !starts_with(path, ours))
            declare_file(recipe, path, build);
    }
    g_autoptr(GPtrArray) depends = program_words(recipe->kernel, "depends");
    FOR_EACH(const char, name, depends) {
        g_autofree char *path = resolve_path(recipe->c->folder, name);
        g_autofree char *read = frozen_path(path);
        if (!g_file_test(read, G_FILE_TEST_EXISTS))
            return fail_as(error, ERROR_USAGE, "%s depends on %s, which is not there",
                           recipe->kernel->name, name);
        declare_file(recipe, path, build);
    }
    return true;
}

static void add_steps(const Recipe *recipe, Build *build) {
    if (recipe->translation->len) {
        BuildStep *translate = build_add_step(build, "translate");
        g_ptr_array_extend(translate->arguments, recipe->translation, NULL, NULL);
        translate->has_version = uses_ppcg(recipe->kernel);
        translate->refusal =
            "syntax error ("; /* PPCG exits with 0 after an option that it cannot parse */
    }
    BuildStep *compile = build_add_step(build, "compile");
    g_ptr_array_extend(compile->arguments, recipe->compilation, NULL, NULL);
    compile->has_version = !recipe->build_words->len;
    g_autofree char *line = text_join(recipe->compilation, " ");
    build->flags = intern(line);
}

Build *program_build(const ProgramCase *c, const ProgramKernel *kernel, GError **error) {
    g_auto(Recipe) recipe = {.c = c,
                             .kernel = kernel,
                             .source = c->input->id,
                             .program = member_text(c->input->details, "program"),
                             .gpu = kernel && kernel->on_gpu,
                             .files = json_object(),
                             .flags = program_words(kernel, "flags"),
                             .build_words = program_words(kernel, "build"),
                             .host_flags = split_as_shell(c->values[AXIS_COMPILER_FLAGS]),
                             .translation = g_ptr_array_new(),
                             .compilation = g_ptr_array_new()};
    recipe.users_words = users_words_of(&recipe);
    g_autoptr(Build) build = build_new(c->folder, OUTPUT, c->target, c->timeout);
    build->works_in_scratch = true;
    if (!gather(&recipe, error) || !add_files(&recipe, build, error))
        return NULL;
    write_steps(&recipe);
    if (!check_for_nvcc(&recipe, recipe.translation, error) ||
        !check_for_nvcc(&recipe, recipe.compilation, error))
        return NULL;
    add_steps(&recipe, build);
    return g_steal_pointer(&build);
}
