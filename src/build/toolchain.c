/* Each source is compiled through a small file that defines the macros and then includes it. So
 * neither a user's path nor a tuning value is on the command line, which nvcc hands to a shell. */
#include "build/toolchain.h"

#include "base/files.h"
#include "base/text.h"
#include "build/tools.h"

#include <stdlib.h>

#define OUTPUT "kernel.so"
#define MANIFEST "python.json"
#define HOST_OPTIONS "-fPIC -fopenmp"

const char usual_c_compiler[] = KSWEEP_CC;

const Toolchain toolchains[] = {
    {"CUDA", " .cu ", "gpu", "nvcc",
     "-Wno-deprecated-gpu-targets -cudart shared -Xcompiler -fPIC,-fopenmp,-fvisibility=hidden",
     "-arch=%s", ANY_GPU, ".cu", true},
    {"C++", " .cpp .cc .cxx .C ", "cpu", KSWEEP_CXX, HOST_OPTIONS " -fvisibility=hidden",
     THIS_PROCESSOR, "", ".cpp", true, "-lstdc++"},
    {"C", " .c ", "cpu", usual_c_compiler,
     HOST_OPTIONS " -fvisibility=hidden -Werror=implicit-function-declaration", THIS_PROCESSOR, "",
     ".c", true},
    {"Fortran", " .f90 .F90 .f95 .f03 .f08 ", "cpu", "gfortran",
     HOST_OPTIONS " -ffree-line-length-none -J" BUILD_SCRATCH, THIS_PROCESSOR, "", ".F90", false,
     "-lgfortran"},
    /* Only the device's driver can compile it, so here it is preprocessed into one text. */
    {"OpenCL", " .cl ", "opencl", usual_c_compiler,
     "-E -x c -undef -nostdinc -D__OPENCL_VERSION__=120 -D__OPENCL_C_VERSION__=120 -Dcl_khr_fp64=1",
     "", "", ".cl", false, NULL, "opencl-loader"},
    {"Python", " .py ", NULL, PYTHON, "-B " KSWEEP_TREE "/" PYTHON_LAYER " gather"},
    {0},
};

/* worker/heap.c has what takes their place. */
static const char *const heap_functions[] = {"malloc",        "calloc",         "realloc",
                                             "aligned_alloc", "posix_memalign", "free"};

const Toolchain *toolchain_of(const char *source, GError **error) {
    const char *dot = strrchr(source, '.');
    g_autofree char *spaced = g_strdup_printf(" %s ", dot ? dot : "none");
    g_autoptr(GString) known = g_string_new(NULL);
    for (const Toolchain *toolchain = toolchains; toolchain->language; toolchain++) {
        if (strstr(toolchain->extensions, spaced))
            return toolchain;
        const char *first = toolchain->extensions + 1;
        g_string_append_printf(known, "%s%.*s for %s", known->len ? ", " : "",
                               (int)strcspn(first, " "), first, toolchain->language);
    }
    error_set(error, ERROR_USAGE, "%s is in no language that ksweep knows; a source ends in %s",
              source, known->str);
    return NULL;
}

bool source_is_python(const char *source) {
    return g_str_has_suffix(source, ".py");
}

const Toolchain *toolchain_linking(const GPtrArray *sources, GError **error) {
    const Toolchain *linking = NULL;
    FOR_EACH(const char, source, sources) {
        const Toolchain *toolchain = toolchain_of(source, error);
        if (!toolchain)
            return NULL;
        if ((toolchain->loader || source_is_python(source)) && sources->len > 1) {
            error_set(error, ERROR_USAGE, "a kernel in %s has one source, which may include others",
                      toolchain->language);
            return NULL;
        }
        if (!linking || toolchain < linking)
            linking = toolchain;
    }
    return linking;
}

/* One source's step. */
typedef struct {
    const Sources *sources;
    const Toolchain *toolchain, *linking;
    Build *build;
    GPtrArray *arguments;
} Compilation;

static bool is_nvcc(const Toolchain *toolchain) {
    return same(toolchain->compiler, "nvcc");
}

static bool takes_value(const char *option) {
    return g_regex_match_simple("^-([DUIL]|include|isystem|iquote|X\\w+)$", option, 0, 0);
}

/* Files among the flags are for the step that links. A compiler for another device than the one
 * that the flags were written for gets only the macros and the folders to search. */
static GPtrArray *flags_for(const Compilation *compilation, bool links) {
    const GPtrArray *all = compilation->sources->flags;
    bool same_device = same(compilation->toolchain->device, compilation->linking->device);
    GPtrArray *flags = g_ptr_array_new();
    bool wanted = true;
    for (guint i = 0; all && i < all->len; i++) {
        const char *flag = all->pdata[i];
        bool is_value = i > 0 && takes_value(all->pdata[i - 1]);
        if (!is_value && same_device)
            wanted = links || strchr("-@", *flag);
        else if (!is_value)
            wanted = g_regex_match_simple("^-([DUI]|isystem)", flag, G_REGEX_RAW, 0);
        if (wanted)
            arguments_add(flags, flag);
    }
    return flags;
}

static void add_target(const Compilation *compilation) {
    const Toolchain *toolchain = compilation->toolchain;
    bool known = !same(compilation->build->target, ANY_TARGET) &&
                 same(toolchain->device, compilation->linking->device);
    const char *pattern = known ? toolchain->for_this_device : toolchain->for_any_device;
    g_autoptr(GString) words = g_string_new(pattern);
    g_string_replace(words, "%s", compilation->build->target, 0);
    arguments_add_words(compilation->arguments, words->str);
}

/* The user's flags come last, and so win. nvcc refuses an option that is given twice. */
static void add_options(const Compilation *compilation, bool links) {
    const Toolchain *toolchain = compilation->toolchain;
    const Sources *sources = compilation->sources;
    GPtrArray *arguments = compilation->arguments;
    g_autoptr(GPtrArray) flags = flags_for(compilation, links);
    bool own_compiler = sources->compiler && toolchain == compilation->linking;
    arguments_add(arguments, own_compiler ? sources->compiler : toolchain->compiler);
    arguments_add_words(arguments, toolchain->options);
    guint first_shown = arguments->len;
    if (!arguments_match(flags, "^-O"))
        arguments_add(arguments, "-O3");
    if (!is_nvcc(toolchain) || !arguments_match(flags, NVCC_TARGET_FLAG))
        add_target(compilation);
    if (sources->sanitize && is_nvcc(toolchain))
        arguments_add(arguments, "-lineinfo");
    else if (sources->sanitize && same(compilation->linking->device, "cpu"))
        arguments_add_words(arguments, "-g -fsanitize=address -fno-omit-frame-pointer");
    g_ptr_array_extend(arguments, flags, NULL, NULL);
    g_autoptr(GPtrArray) shown = g_ptr_array_copy(arguments, NULL, NULL);
    g_ptr_array_remove_range(shown, 0, first_shown);
    g_autofree char *text = text_join(shown, " ");
    compilation->build->flags = intern(text);
    arguments_add(arguments, "-I.");
    if (toolchain->reads_headers)
        arguments_add_words(arguments, "-isystem " KSWEEP_TREE "/include");
}

static bool is_library_file(const char *library) {
    return *library != '-' &&
           (strchr(library, '/') || g_regex_match_simple("\\.(a|o|so[.\\d]*)$", library, 0, 0));
}

static void add_run_path(GPtrArray *arguments, const char *folder) {
    arguments_add_words(arguments, "-Xlinker -rpath -Xlinker");
    arguments_add(arguments, folder);
}

static void add_library(const Compilation *compilation, const char *library) {
    GPtrArray *arguments = compilation->arguments;
    const char *folder = compilation->sources->folder;
    if (is_library_file(library)) {
        g_autofree char *path = resolve_path(folder, library);
        g_autofree char *beside = g_path_get_dirname(path);
        if (is_nvcc(compilation->toolchain) &&
            strstr(path, ".so.")) /* an ending it does not know */
            arguments_add(arguments, "-Xlinker");
        arguments_add(arguments, path);
        add_run_path(arguments, beside);
    } else if (starts_with(library, "-L")) {
        g_autofree char *path = resolve_path(folder, library + strlen("-L"));
        arguments_add(arguments, library);
        add_run_path(arguments, path);
    } else if (*library == '-')
        arguments_add(arguments, library);
    else {
        g_autofree char *option = g_strconcat("-l", library, NULL);
        arguments_add(arguments, option);
    }
}

static void add_link_options(const Compilation *compilation) {
    const Sources *sources = compilation->sources;
    for (guint i = 0; sources->libraries && i < sources->libraries->len; i++)
        add_library(compilation, sources->libraries->pdata[i]);
    FOR_EACH(const char, source, sources->sources) {
        const Toolchain *other = toolchain_of(source, NULL);
        if (other != compilation->linking && other->runtime)
            arguments_add(compilation->arguments, other->runtime);
    }
    arguments_add_words(compilation->arguments, "-lm -shared");
    for (size_t i = 0; sources->guards_heap && i < G_N_ELEMENTS(heap_functions); i++) {
        g_autofree char *words = g_strconcat("-Xlinker --wrap=", heap_functions[i], NULL);
        arguments_add_words(compilation->arguments, words);
    }
    if (is_nvcc(compilation->toolchain))
        add_run_path(compilation->arguments, BUILD_TOOL_PREFIX "/lib64");
}

static void add_scratch_file(GPtrArray *arguments, guint index, const char *extension) {
    g_autofree char *path = g_strdup_printf(BUILD_SCRATCH "/unit-%u%s", index, extension);
    arguments_add(arguments, path);
}

static void add_unit(Build *build, const Sources *sources, guint index) {
    const char *source = sources->sources->pdata[index];
    const Toolchain *toolchain = toolchain_of(source, NULL);
    g_autofree char *name = g_strdup_printf("unit-%u%s", index, toolchain->unit);
    g_autoptr(GString) text = g_string_new(sources->macros);
    if (toolchain->reads_headers)
        g_string_append_printf(text, "#include <%s>\n", sources->header);
    if (toolchain->reads_headers && sources->declarations)
        g_string_append(text, sources->declarations);
    g_string_append_printf(text, "%s#include \"%s\"\n", sources->tuning, source);
    build_add_file(build, name, text->str);
    g_ptr_array_add(build->declared, (char *)source);
}

static Compilation start_step(Build *build, const Sources *sources, const Toolchain *linking,
                              guint index) {
    BuildStep *step = build_add_step(build, "compile");
    step->has_version = true;
    const Toolchain *toolchain = toolchain_of(sources->sources->pdata[index], NULL);
    return (Compilation){sources, toolchain, linking, build, step->arguments};
}

/* One step serves all precisions and tunings. */
static Build *python_build(const Sources *sources, const Toolchain *python, double timeout) {
    Build *build = build_new(sources->folder, MANIFEST, ANY_TARGET, timeout);
    BuildStep *step = build_add_step(build, "compile");
    step->has_version = true;
    build->flags = "";
    arguments_add(step->arguments, python->compiler);
    arguments_add_words(step->arguments, python->options);
    arguments_add(step->arguments, sources->sources->pdata[0]);
    arguments_add(step->arguments, BUILD_SCRATCH "/" MANIFEST);
    g_ptr_array_add(build->declared, sources->sources->pdata[0]);
    return build;
}

/* The last source in the linking language is compiled as it links the others' objects. */
Build *toolchain_build(const Sources *sources, const char *target, double timeout) {
    const Toolchain *linking = toolchain_linking(sources->sources, NULL);
    g_assert(linking); /* the planner has checked that */
    if (source_is_python(sources->sources->pdata[0]))
        return python_build(sources, linking, timeout);
    Build *build = build_new(sources->folder, OUTPUT, target, timeout);
    guint count = sources->sources->len, last = 0;
    for (guint i = 0; i < count; i++) {
        add_unit(build, sources, i);
        if (toolchain_of(sources->sources->pdata[i], NULL) == linking)
            last = i;
    }
    for (guint i = 0; i < count; i++) {
        if (i == last)
            continue;
        Compilation compilation = start_step(build, sources, linking, i);
        add_options(&compilation, false);
        arguments_add_words(compilation.arguments, "-c -o");
        add_scratch_file(compilation.arguments, i, ".o");
        add_scratch_file(compilation.arguments, i, compilation.toolchain->unit);
    }
    Compilation compilation = start_step(build, sources, linking, last);
    add_options(&compilation, true);
    arguments_add_words(compilation.arguments, "-o " BUILD_SCRATCH "/" OUTPUT);
    for (guint i = 0; i < count; i++)
        add_scratch_file(compilation.arguments, i, i == last ? linking->unit : ".o");
    if (!linking->loader)
        add_link_options(&compilation);
    return build;
}
