#include "run/build.h"

#include "base/files.h"
#include "base/text.h"
#include "device/library.h"
#include "run/compile.h"
#include "run/program/pipeline.h"

#include <math.h>
#include <stdlib.h>

struct Builds {
    Compilers compilers;
    GPtrArray *all;
    GHashTable *by_run, *read; /* the second has the paths of programs' files */
    bool retry;
    Progress *progress;
    size_t compiled, to_compile;
};

static guint hash_build(const void *key) {
    const Build *build = key;
    return g_direct_hash(build->variant) * 31 + g_direct_hash(build->precision) * 7 +
           g_direct_hash(build->target) + g_direct_hash(build->subject) * 3;
}

static gboolean same_build(const void *a, const void *b) {
    const Build *x = a, *y = b;
    return x->variant == y->variant && x->precision == y->precision && x->target == y->target &&
           x->subject == y->subject;
}

static void build_free(Build *build) {
    g_free(build->name);
    g_free(build->object);
    g_free(build->log);
    json_decref(build->provenance);
    json_decref(build->job);
    g_free(build);
}

Builds *builds_new(const Plan *plan, bool retry) {
    Builds *builds = g_new0(Builds, 1);
    builds->retry = retry;
    builds->read = g_hash_table_new(NULL, NULL);
    compilers_init(&builds->compilers, plan->folder);
    builds->all = g_ptr_array_new_with_free_func((GDestroyNotify)build_free);
    builds->by_run = g_hash_table_new(hash_build, same_build);
    return builds;
}

void builds_free(Builds *builds) {
    compilers_clear(&builds->compilers);
    g_hash_table_unref(builds->by_run);
    g_hash_table_unref(builds->read);
    g_ptr_array_unref(builds->all);
    g_free(builds);
}

static const char *subject_of(const Case *c) {
    if (!c->roster->sweep->workload->whole_programs)
        return "";
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t axis = 0; axis < c->roster->sweep->axis_count; axis++)
        if (axis == AXIS_INPUT || axis >= CORE_AXES)
            g_string_append_printf(text, "/%s", c->values[axis]);
    return intern(text->str);
}

const Build *builds_get(Builds *builds, const Case *c, const Variant *variant, const char *target) {
    Build wanted = {c->roster->sweep, variant,       c->values[AXIS_PRECISION],
                    intern(target),   subject_of(c), c,
                    .name = NULL};
    Build *build = g_hash_table_lookup(builds->by_run, &wanted);
    if (build)
        return build;
    build = g_memdup2(&wanted, sizeof wanted);
    build->name = g_strdup_printf("%s/%s/%s/%s%s", wanted.sweep->name, c->device->name,
                                  wanted.precision, variant->label, wanted.subject);
    build->job = *wanted.subject ? json_object() : NULL;
    build->provenance = json_object();
    put_text(build->provenance, "name", build->name);
    put_text(build->provenance, "source", variant->kernel->source);
    g_ptr_array_add(builds->all, build);
    g_hash_table_add(builds->by_run, build);
    return build;
}

const GPtrArray *builds_all(const Builds *builds) {
    return builds->all;
}

GPtrArray *builds_files(const Builds *builds) {
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *headers = installed_path("include/ksweep/");
    g_autofree char *shared = installed_path("share/ksweep/");
    g_autoptr(GList) paths = g_list_concat(g_hash_table_get_keys(builds->compilers.digests),
                                           g_hash_table_get_keys(builds->read));
    for (const GList *node = paths; node; node = node->next)
        if (g_file_test(node->data, G_FILE_TEST_IS_REGULAR) && !starts_with(node->data, headers) &&
            !starts_with(node->data, shared) &&
            !g_regex_match_simple("\\.so[.\\d]*$", node->data, G_REGEX_RAW, 0))
            g_ptr_array_add(files, g_strdup(node->data));
    return files;
}

char *built_in_path(const Workload *workload, const BuiltIn *built_in, const char *precision) {
    if (built_in->by_width)
        precision = precision_find(precision, NULL)->bytes == sizeof(uint32_t) ? "u32" : "u64";
    return installed_path("lib/ksweep/%s/%s/%s-%s.so", workload->name, built_in->device,
                          built_in->file, precision);
}

static bool find_built_in(Build *build, GError **error) {
    const Kernel *kernel = build->variant->kernel;
    build->object = built_in_path(build->sweep->workload, kernel->built_in, build->precision);
    put_text(build->provenance, "compiler",
             kernel->device == GPU ? KSWEEP_CUDA_BUILT_WITH : KSWEEP_BUILT_WITH);
    return digest_file(build->object, &build->software, NULL) ||
           fail_as(error, ERROR_USAGE, "this ksweep was built without the kernel %s (%s)",
                   kernel->name, build->object);
}

/* The shared libraries that an object would load here, but for the system's own: for each, its name
 * and digest. `paths` gets their files by the names that they are asked for by. */
static json_t *linked_libraries(const char *object, json_t *paths) {
    g_autofree char *listing = command_output((const char *[]){"ldd", object, NULL});
    g_autoptr(GRegex) line =
        g_regex_new("^\\s*(?!lib(?:c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.)(\\S+) => (/.*) \\(",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    json_t *libraries = json_object();
    for (g_regex_match(line, listing ? listing : "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *path = g_match_info_fetch(match, 2);
        g_autofree char *real = realpath(path, NULL);
        put_text(paths, name, real);
        if (real)
            put_text(libraries, strrchr(real, '/') + 1, library_digest(real).text);
    }
    return libraries;
}

/* A process holds one library of each name, so the second kernel would silently run the first's. */
static bool check_one_of_each(const Kernel *kernel, json_t *paths, json_t *all_paths,
                              GError **error) {
    const char *name;
    json_t *path;
    json_object_foreach(paths, name, path)
        if (json_object_get(all_paths, name) && !json_equal(json_object_get(all_paths, name), path))
            return fail_as(error, ERROR_USAGE,
                           "%s needs %s and another kernel needs %s, but a process can load only "
                           "one %s; link them statically, or rename one",
                           kernel->name, json_string_value(path), member_text(all_paths, name),
                           name);
    return json_object_update(all_paths, paths) == 0;
}

static bool add_libraries(const Builds *builds, GError **error) {
    g_autoptr(json_t) known = json_object();
    g_autoptr(json_t) all_paths = json_object();
    FOR_EACH(Build, build, builds->all) {
        const Kernel *kernel = build->variant->kernel;
        if (!build->object || build->job ||
            !(kernel->built_in ? kernel->built_in->vendor
                               : kernel->libraries->len || kernel->flags->len))
            continue;
        g_autofree char *key =
            g_strdup_printf("%s %p", kernel->built_in ? kernel->built_in->file : "",
                            kernel->built_in ? NULL : (const void *)kernel);
        g_autoptr(json_t) paths = json_object();
        if (!json_object_get(known, key))
            json_object_set_new(known, key, linked_libraries(build->object, paths));
        if (!check_one_of_each(kernel, paths, all_paths, error))
            return false;
        json_object_set(build->provenance, "libraries", json_object_get(known, key));
        build->software = digest_format("%s %s", build->software.text,
                                        digest_json(json_object_get(known, key)).text);
    }
    return true;
}

static void on_compiled(Command *command, void *data) {
    Builds *builds = data;
    compile_finish(&builds->compilers, command);
    builds->progress("compiling", ++builds->compiled, builds->to_compile, NAN);
}

bool builds_make(Builds *builds, Progress *progress, GError **error) {
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func((GDestroyNotify)compile_clean);
    g_autoptr(GPtrArray) programs = g_ptr_array_new();
    FOR_EACH(Build, build, builds->all) {
        if (build->job) {
            g_ptr_array_add(programs, build);
            continue;
        }
        Command *command = NULL;
        bool started = build->variant->kernel->built_in
                           ? find_built_in(build, error)
                           : compile_start(&builds->compilers, build, &command, error);
        if (command)
            g_ptr_array_add(commands, command);
        if (!started || stop_signal())
            return started;
    }
    builds->progress = progress;
    builds->to_compile = commands->len;
    if (commands->len)
        progress("compiling", 0, commands->len, NAN);
    bool stopped = !commands_run(commands, on_compiled, builds);
    progress(NULL, 0, 0, NAN);
    return stopped || (add_libraries(builds, error) &&
                       pipeline_make(programs, builds->retry, builds->read, progress, error));
}
