#include "run/compile.h"

#include "base/files.h"
#include "base/frozen.h"
#include "base/text.h"
#include "base/tools.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdlib.h>

/* One compilation. */
typedef struct {
    Build *build;
    char *scratch, *toolkit;
    Digest recipe;
    const char *version;
    int64_t started;
} Job;

void compilers_init(Compilers *compilers, const char *folder) {
    *compilers = (Compilers){folder, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
}

void compilers_clear(Compilers *compilers) {
    g_hash_table_unref(compilers->digests);
    g_hash_table_unref(compilers->versions);
}

static const char *content_of(Compilers *compilers, const char *file) {
    char *path = resolve_path(compilers->folder, file);
    Digest *digest = g_hash_table_lookup(compilers->digests, path);
    if (digest) {
        g_free(path);
        return digest->text;
    }
    digest = g_new0(Digest, 1);
    g_hash_table_insert(compilers->digests, path, digest);
    g_autofree char *read = frozen_path(path);
    digest_file(read, digest, NULL);
    return digest->text;
}

static bool is_cuda(const Build *build) {
    return build->variant->kernel->device != CPU;
}

static const char *compiler_name(const Build *build) {
    const char *chosen = build->variant->kernel->compiler;
    return chosen ? chosen : is_cuda(build) ? "nvcc" : KSWEEP_CC;
}

static const char *version_of(Compilers *compilers, const char *path) {
    if (!g_hash_table_contains(compilers->versions, path))
        g_hash_table_insert(compilers->versions, g_strdup(path), tool_version(path));
    return g_hash_table_lookup(compilers->versions, path);
}

/* What is compiled. Tuning values go in here, not on the command line, which nvcc hands to a shell.
 */
static char *wrapper_text(const Build *build, const char *source) {
    const Kernel *kernel = build->variant->kernel;
    g_autofree char *precision = g_ascii_strup(build->precision, -1);
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "#define KSWEEP_%s\n#include <ksweep/%s.h>\n", precision,
                           build->sweep->workload->name);
    for (size_t i = 0; i < kernel->parameters; i++)
        g_string_append_printf(text, "#define %s %s\n", kernel->tune[i].key,
                               variant_value(build->variant, i));
    g_string_append_printf(text, "#include \"%s\"\n", source);
    return g_string_free(text, false);
}

static void add_words(GPtrArray *arguments, const char *words) {
    g_auto(GStrv) split = g_strsplit(words, " ", -1);
    for (char **word = split; *word; word++)
        g_ptr_array_add(arguments, g_strdup(*word));
}

/* The user's come last, so that they win. nvcc refuses an option given twice, and headers found by
 * -isystem would not be listed as read. */
static GPtrArray *flags_for(const Build *build, const char *target) {
    GPtrArray *flags = g_ptr_array_new_with_free_func(g_free);
    bool any = same(target, ANY_TARGET), own_target = false, own_level = false;
    FOR_EACH(const char, flag, build->variant->kernel->flags) {
        own_target |= g_regex_match_simple(NVCC_TARGET_FLAG, flag, 0, 0);
        own_level |= starts_with(flag, "-O");
    }
    if (!own_level)
        add_words(flags, "-O3");
    if (!is_cuda(build))
        add_words(flags, any ? "-fopenmp" : "-fopenmp " THIS_PROCESSOR);
    else if (!own_target)
        g_ptr_array_add(flags, g_strconcat("-arch=", any ? "all-major" : target, NULL));
    FOR_EACH(const char, flag, build->variant->kernel->flags)
        g_ptr_array_add(flags, starts_with(flag, "-isystem")
                                   ? g_strconcat("-I", flag + strlen("-isystem"), NULL)
                                   : g_strdup(flag));
    return flags;
}

static bool is_library_file(const char *library) {
    return *library != '-' &&
           (strchr(library, '/') || g_regex_match_simple("\\.(a|o|so[.\\d]*)$", library, 0, 0));
}

/* The content of any file that an argument names, by itself or as a library in a folder of the
 * user's. */
static void append_named_files(Compilers *compilers, const GPtrArray *arguments,
                               const char *argument, GString *text) {
    g_string_append_printf(text, "\n%s %s", argument,
                           *argument == '-' ? "" : content_of(compilers, argument));
    for (guint i = 0; i < arguments->len; i++) {
        const char *option = arguments->pdata[i];
        const char *folder = !starts_with(option, "-L") ? NULL
                             : option[2]                ? option + 2
                             : i + 1 < arguments->len   ? arguments->pdata[i + 1]
                                                        : NULL;
        g_autofree char *archive =
            folder ? g_strdup_printf("%s/lib%s.a", folder,
                                     argument + (starts_with(argument, "-l") ? 2 : 0))
                   : NULL;
        g_string_append(text, archive ? content_of(compilers, archive) : "");
    }
}

/* All that the user wrote, but for headers. */
static Digest digest_own(Compilers *compilers, const Build *build) {
    const Kernel *kernel = build->variant->kernel;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *wrapper = wrapper_text(build, kernel->source);
    g_autoptr(GPtrArray) arguments = g_ptr_array_copy(kernel->flags, NULL, NULL);
    g_ptr_array_extend(arguments, kernel->libraries, NULL, NULL);
    g_string_printf(text, "%s\n%s\n%s", wrapper, kernel->compiler ? kernel->compiler : "",
                    content_of(compilers, kernel->source));
    FOR_EACH(const char, argument, arguments)
        append_named_files(compilers, arguments, argument, text);
    return digest_bytes(text->str, text->len);
}

/* The kernel's name is in it so that two entries never share an object, and so its static state. */
static Digest recipe_for(Compilers *compilers, const Build *build, const char *target) {
    g_autofree char *common = installed_path("include/ksweep/kernel.h");
    g_autofree char *own = installed_path("include/ksweep/%s.h", build->sweep->workload->name);
    const char *folder = build->variant->kernel->libraries->len ? compilers->folder : "";
    return digest_format(KSWEEP_VERSION " %s %s %s %s %s %s", digest_own(compilers, build).text,
                         content_of(compilers, common), content_of(compilers, own), target, folder,
                         build->variant->kernel->name);
}

/* Fills in the build as the manifest describes it, and returns where its object belongs. */
static char *follow_manifest(Compilers *compilers, Build *build, Digest recipe,
                             const json_t *manifest) {
    const json_t *headers = json_object_get(manifest, "headers");
    build->source = digest_own(compilers, build);
    for (size_t i = 0; i < json_array_size(headers); i++)
        if (json_is_string(json_array_get(headers, i)))
            build->source =
                digest_format("%s %s", build->source.text,
                              content_of(compilers, json_string_value(json_array_get(headers, i))));
    build->software = digest_format("%s", member_text(manifest, "compiler"));
    put_text(build->provenance, "compiler", member_text(manifest, "compiler"));
    put_text(build->provenance, "flags", member_text(manifest, "flags"));
    return cache_path(
        "kernels/%s.so",
        digest_format("%s %s %s", recipe.text, build->source.text, build->software.text).text);
}

/* `version` is NULL where there is no compiler, and then any will do. */
static bool find_cached(Compilers *compilers, Build *build, const char *target,
                        const char *version) {
    Digest recipe = recipe_for(compilers, build, target);
    g_autofree char *path = cache_path("kernels/%s.json", recipe.text);
    g_autoptr(json_t) manifest = json_load_file(path, 0, NULL);
    if (!manifest || (version && !same(version, member_text(manifest, "compiler"))))
        return false;
    g_autofree char *object = follow_manifest(compilers, build, recipe, manifest);
    if (g_file_test(object, G_FILE_TEST_EXISTS))
        build->object = g_steal_pointer(&object);
    return build->object != NULL;
}

static void add_run_path(GPtrArray *arguments, const char *folder) {
    add_words(arguments, "-Xlinker -rpath -Xlinker");
    g_ptr_array_add(arguments, g_strdup(folder));
}

static void add_libraries(const Compilers *compilers, const Job *job, GPtrArray *arguments) {
    FOR_EACH(const char, library, job->build->variant->kernel->libraries) {
        g_autofree char *path =
            resolve_path(compilers->folder, library + (starts_with(library, "-L") ? 2 : 0));
        g_autofree char *folder = g_path_get_dirname(path);
        bool file = is_library_file(library);
        g_ptr_array_add(arguments, g_strconcat(file && is_cuda(job->build) && strstr(path, ".so.")
                                                   ? "-Xlinker="
                                               : file || *library == '-' ? ""
                                                                         : "-l",
                                               file ? path : library, NULL));
        if (file || starts_with(library, "-L"))
            add_run_path(arguments, file ? folder : path);
    }
    add_words(arguments, "-lm");
    if (job->toolkit) {
        g_autofree char *folder = g_build_filename(job->toolkit, "lib64", NULL);
        add_run_path(arguments, folder);
    }
}

static char *scratch_file(const Job *job, const char *extension) {
    return g_strconcat(job->scratch, "/ksweep-unit", extension, NULL);
}

/* Each folder that is searched gets its frozen copy before it, and each file is replaced by its
 * own. Only what is not frozen, such as a header for one processor alone, is then read as it is
 * now. */
static void prefer_frozen(const Compilers *compilers, const Build *build, GPtrArray *arguments) {
    g_autofree char *beside_source = g_path_get_dirname(build->variant->kernel->source);
    g_ptr_array_add(arguments, g_strconcat("-I", beside_source, NULL));
    for (guint i = 1; i < arguments->len; i++) {
        if ((same(arguments->pdata[i], "-I") || same(arguments->pdata[i], "-L")) &&
            i + 1 < arguments->len) {
            g_autofree char *option = g_ptr_array_steal_index(arguments, i);
            g_autofree char *folder = arguments->pdata[i];
            arguments->pdata[i] = g_strconcat(option, folder, NULL);
        }
        const char *argument = arguments->pdata[i];
        int option = starts_with(argument, "-I") || starts_with(argument, "-L") ? 2 : 0;
        g_autofree char *path = resolve_path(compilers->folder, argument + option);
        g_autofree char *copy = frozen_path(path);
        if (!option && !g_file_test(copy, G_FILE_TEST_IS_REGULAR))
            continue;
        g_autofree char *given = arguments->pdata[i];
        arguments->pdata[i] = g_strdup_printf("%.*s%s", option, given, copy);
        if (option)
            g_ptr_array_insert(arguments, (int)++i, g_strdup_printf("%.2s%s", given, path));
    }
}

static Command *command_for(const Compilers *compilers, const char *compiler, Job *job) {
    const Build *build = job->build;
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(arguments, g_strdup(compiler));
    add_words(arguments,
              is_cuda(build)
                  ? "-shared -Wno-deprecated-gpu-targets -cudart shared -Xcompiler "
                    "-fPIC,-fopenmp,-fvisibility=hidden"
                  : "-shared -fPIC -fvisibility=hidden -Werror=implicit-function-declaration");
    g_ptr_array_extend_and_steal(arguments, flags_for(build, build->target));
    add_words(arguments, "-I. -isystem");
    g_ptr_array_add(arguments, installed_path("include"));
    add_words(arguments, "-MMD -MT kernel -MF");
    g_ptr_array_add(arguments, scratch_file(job, ".d"));
    add_words(arguments, "-o");
    g_ptr_array_add(arguments, scratch_file(job, ".so"));
    g_ptr_array_add(arguments, scratch_file(job, build->variant->kernel->device->extension));
    add_libraries(compilers, job, arguments);
    if (frozen_in_use())
        prefer_frozen(compilers, build, arguments);
    g_ptr_array_add(arguments, NULL);
    Command *command = command_new((const char **)arguments->pdata, compilers->folder,
                                   MAX(build->sweep->timeout, 600));
    command->data = job;
    return command;
}

bool compile_start(Compilers *compilers, Build *build, Command **command, GError **error) {
    g_autofree char *compiler = tool_find(compilers->folder, compiler_name(build));
    const char *version = compiler ? version_of(compilers, compiler) : NULL;
    if (find_cached(compilers, build, build->target, version) ||
        (!compiler && find_cached(compilers, build, ANY_TARGET, NULL)))
        return true;
    if (!compiler)
        return fail_as(error, ERROR_USAGE,
                       "%s needs %s, which is not on PATH; put it there, or run `ksweep prepare` "
                       "on a machine that has it",
                       build->variant->kernel->source, compiler_name(build));
    g_autofree char *scratch = make_scratch("kernels", error);
    if (!scratch)
        return false;
    g_autofree char *real = realpath(compiler, NULL);
    Job *job = g_new(Job, 1);
    *job = (Job){build,
                 g_steal_pointer(&scratch),
                 is_cuda(build) && real ? g_canonicalize_filename("../..", real) : NULL,
                 recipe_for(compilers, build, build->target),
                 version,
                 g_get_real_time()};
    *command = command_for(compilers, compiler, job);
    const char *source = build->variant->kernel->source;
    g_autofree char *read = g_path_is_absolute(source) ? frozen_path(source) : g_strdup(source);
    g_autofree char *wrapper = wrapper_text(build, read);
    g_autofree char *path = scratch_file(job, build->variant->kernel->device->extension);
    return write_file(path, wrapper, strlen(wrapper), error);
}

/* A manifest serves frozen and other runs alike. */
static json_t *header_name(const Compilers *compilers, const char *path) {
    g_autofree char *original =
        frozen_original(path) ? g_canonicalize_filename(frozen_original(path), NULL) : NULL;
    g_autofree char *name = original ? relative_path(compilers->folder, original) : g_strdup(path);
    return json_string(name);
}

/* The files in the compiler's make rule, without the wrapper, the toolkit's and ksweep's. */
static json_t *read_headers(const Compilers *compilers, const Job *job) {
    g_autofree char *path = scratch_file(job, ".d");
    g_autofree char *ours = installed_path("include/ksweep/");
    g_autofree char *text = NULL;
    json_t *headers = json_array();
    g_autoptr(GString) word = g_string_new(NULL);
    const char *at = g_file_get_contents(path, &text, NULL, NULL) ? strchr(text, ':') : NULL;
    while (at && *at) {
        at++;
        bool escaped =
            (at[0] == '\\' && at[1] && strchr(" #", at[1])) || (at[0] == '$' && at[1] == '$');
        if (escaped || (*at && !g_ascii_isspace(*at) && !starts_with(at, "\\\n"))) {
            g_string_append_c(word, *(at += escaped));
            continue;
        }
        g_autofree char *real = word->str[0] == '/' ? realpath(word->str, NULL) : NULL;
        if (word->len && !starts_with(word->str, job->scratch) && !starts_with(word->str, ours) &&
            !(real && job->toolkit && starts_with(real, job->toolkit)))
            json_array_append_new(headers, header_name(compilers, word->str));
        g_string_truncate(word, 0);
    }
    return headers;
}

/* An object from a file that was saved meanwhile may be of either version, so it is not kept. */
static bool edited_meanwhile(const Compilers *compilers, const Job *job, const json_t *headers) {
    for (size_t i = 0; i < json_array_size(headers); i++) {
        g_autofree char *path =
            resolve_path(compilers->folder, json_string_value(json_array_get(headers, i)));
        int64_t changed = file_modified(path);
        if (changed > job->started && changed <= g_get_real_time())
            return true;
    }
    return false;
}

static bool store(Compilers *compilers, const Job *job, GError **error) {
    g_autoptr(GPtrArray) flags = flags_for(job->build, job->build->target);
    g_autofree char *flag_text = text_join(flags, " ");
    g_autoptr(json_t) manifest = json_pack("{so}", "headers", read_headers(compilers, job));
    put_text(manifest, "compiler", job->version);
    put_text(manifest, "flags", flag_text);
    if (!frozen_in_use() && edited_meanwhile(compilers, job, json_object_get(manifest, "headers")))
        return fail(error, "error: its source changed while it was being compiled; run again");
    g_autofree char *object = follow_manifest(compilers, job->build, job->recipe, manifest);
    g_autofree char *built = scratch_file(job, ".so");
    g_autofree char *path = cache_path("kernels/%s.json", job->recipe.text);
    g_autofree char *text = json_dumps(manifest, JSON_COMPACT);
    if (g_rename(built, object) != 0)
        return fail(error, "error: cannot write %s: %s", object, g_strerror(errno));
    job->build->object = g_steal_pointer(&object);
    write_file(path, text, strlen(text), NULL); /* without it, the next run only compiles again */
    return true;
}

void compile_finish(Compilers *compilers, const Command *command) {
    const Job *job = command->data;
    g_autoptr(GError) error = NULL;
    if (command->succeeded && store(compilers, job, &error))
        return;
    g_autoptr(GString) log = g_string_new(error ? error->message : command->output->str);
    g_string_replace(log, job->scratch, "(ksweep)", 0);
    job->build->log = g_strndup(log->str, LONGEST_LOG);
    g_autofree char *cause = tool_first_error(log->str);
    job->build->source = digest_format("%s %s", digest_own(compilers, job->build).text,
                                       strstr(cause, "/tmp") ? "" : cause);
}

void compile_clean(Command *command) {
    Job *job = command->data;
    remove_scratch(job->scratch);
    g_free(job->scratch);
    g_free(job->toolkit);
    g_free(job);
    command_free(command);
}
