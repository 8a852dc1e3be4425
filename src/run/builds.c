#include "run/builds.h"

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "build/binary.h"
#include "run/linked.h"
#include "run/recipes.h"

#define UNBUILT "unbuilt"

struct Builds {
    BuildOptions options;
    Builder *builder;
    GPtrArray *all;
    GHashTable *by_run;
    GHashTable *codes;  /* of built-in kernels' objects, by path */
    GHashTable *unused; /* by kernel: the note about its `tune`, or "" */
    GHashTable *told;   /* notices that the user has had */
    Linked linked;
    bool for_any_processor; /* one program had to be built so, and then all are, to be fair */
};

static guint hash_build(const void *key) {
    const KernelBuild *build = key;
    return g_direct_hash(build->variant) * 31 + g_direct_hash(build->precision) * 7 +
           g_direct_hash(build->target) + g_direct_hash(build->subject) * 3;
}

static gboolean same_build(const void *a, const void *b) {
    const KernelBuild *x = a, *y = b;
    return x->variant == y->variant && x->precision == y->precision && x->target == y->target &&
           x->subject == y->subject;
}

static void kernel_build_free(KernelBuild *build) {
    recipes_clear(build);
    g_ptr_array_unref(build->generated);
    g_ptr_array_unref(build->replaced);
    g_clear_error(&build->failure);
    json_decref(build->provenance);
    g_free(build);
}

Builds *builds_new(BuildOptions options) {
    Builds *builds = g_new(Builds, 1);
    *builds = (Builds){options,
                       builder_new(options.retry),
                       g_ptr_array_new_with_free_func((GDestroyNotify)kernel_build_free),
                       g_hash_table_new(hash_build, same_build),
                       g_hash_table_new(NULL, NULL),
                       g_hash_table_new(NULL, NULL),
                       g_hash_table_new(NULL, NULL),
                       {json_object(), json_object()}};
    return builds;
}

void builds_free(Builds *builds) {
    g_hash_table_unref(builds->by_run);
    g_hash_table_unref(builds->codes);
    g_hash_table_unref(builds->unused);
    g_hash_table_unref(builds->told);
    g_ptr_array_unref(builds->all);
    builder_free(builds->builder);
    json_decref(builds->linked.by_kernel);
    json_decref(builds->linked.paths);
    g_free(builds);
}

static bool is_program(const Case *c) {
    return c->list->sweep->workload->planning.programs != NULL;
}

static const char *subject_of(const Case *c, const Kernel *kernel) {
    bool generates = kernel->built_in && c->list->sweep->workload->planning.generate;
    if (!is_program(c) && !generates)
        return intern("");
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t axis = 0; axis < c->list->sweep->axis_count; axis++)
        if ((axis == AXIS_INPUT || axis >= CORE_AXES) && c->values[axis])
            g_string_append_printf(text, "/%s", c->values[axis]);
    return intern(text->str);
}

const KernelBuild *builds_get(Builds *builds, const Case *c, const Variant *variant,
                              const char *target) {
    const KernelBuild wanted = {variant, c->values[AXIS_PRECISION], intern(target),
                                subject_of(c, variant->kernel), c};
    KernelBuild *build = g_hash_table_lookup(builds->by_run, &wanted);
    if (build)
        return build;
    g_autofree char *name =
        g_strdup_printf("%s/%s/%s/%s%s", c->list->sweep->name, c->device->name, wanted.precision,
                        variant->label, is_program(c) ? wanted.subject : "");
    g_autofree char *sources = text_join(variant->kernel->sources, " ");
    build = g_memdup2(&wanted, sizeof wanted);
    build->name = intern(name);
    build->generated = g_ptr_array_new_with_free_func((GDestroyNotify)build_free);
    build->loaded = build->object = build->checker = build->folder = build->note = build->source =
        build->log = build->stage = "";
    build->replaced = g_ptr_array_new_with_free_func((GDestroyNotify)build_free);
    build->code = (Digest){UNBUILT};
    build->provenance = json_object();
    put_text(build->provenance, "name", name);
    put_text(build->provenance, "source", sources);
    g_ptr_array_add(builds->all, build);
    g_hash_table_add(builds->by_run, build);
    return build;
}

const GPtrArray *builds_all(const Builds *builds) {
    return builds->all;
}

static void add_parts(const KernelBuild *build, GPtrArray *parts) {
    if (build->own)
        g_ptr_array_add(parts, build->own);
    if (build->reference)
        g_ptr_array_add(parts, build->reference);
    g_ptr_array_extend(parts, build->generated, NULL, NULL);
}

GPtrArray *builds_files(const Builds *builds) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH(const KernelBuild, build, builds->all) {
        const GPtrArray *of_workload = build->c->list->sweep->workload->files;
        g_ptr_array_extend(paths, (GPtrArray *)of_workload, (GCopyFunc)(void (*)(void))g_strdup,
                           NULL);
        if (build->own)
            build_add_read_files(build->own, paths);
        if (build->reference)
            build_add_read_files(build->reference, paths);
    }
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(char, path, paths)
        if (g_hash_table_add(seen, path) && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            !g_regex_match_simple("\\.so[.\\d]*$", path, G_REGEX_RAW, 0))
            g_ptr_array_add(files, g_strdup(path));
    return files;
}

static void tell_once(Builds *builds, const char *text) {
    if (g_hash_table_add(builds->told, (char *)intern(text)))
        notice("%s", text);
}

/* A vendor's kernel is left out of a ksweep that is built without its library. */
static bool complete_built_in(Builds *builds, KernelBuild *build, GError **error) {
    const Sweep *sweep = build->c->list->sweep;
    const Kernel *kernel = build->variant->kernel;
    g_autofree char *path =
        workload_kernel_path(sweep->workload, kernel->built_in, build->precision);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        bool is_optional = sweep->all_kernels && kernel->built_in->vendor;
        error_set(is_optional ? &build->failure : error,
                  is_optional ? ERROR_TRANSIENT : ERROR_USAGE,
                  "this ksweep was built without the kernel %s (%s)", kernel->name, path);
        build->code = (Digest){"absent"};
        return is_optional;
    }
    build->object = intern(path);
    if (!g_hash_table_contains(builds->codes, build->object))
        g_hash_table_insert(builds->codes, (char *)build->object,
                            (char *)intern(binary_code_digest(path).text));
    build->code = digest_format("%s %s", (char *)g_hash_table_lookup(builds->codes, build->object),
                                kernel->entry.text);
    FOR_EACH(const Build, generated, build->generated)
        build->code = digest_format("%s %s", build->code.text, build_code(generated).text);
    put_text(build->provenance, "compiler",
             kernel->device == GPU ? KSWEEP_CUDA_BUILT_WITH : KSWEEP_BUILT_WITH);
    return true;
}

static void take_failure(KernelBuild *build) {
    bool own_fault = !build->reference || build->reference->status == BUILD_OK;
    const Build *failed = own_fault ? build->own : build->reference;
    const Outcome *outcome = build_outcome(failed);
    ErrorCode code = failed->status == BUILD_TIMEOUT ? ERROR_TIMEOUT : ERROR_FAILED;
    if (failed->transient)
        code = ERROR_DISK;
    build->log = intern(outcome->log ? outcome->log : "");
    build->stage = failed->stage;
    build->place = tool_error_place(outcome->reason);
    if (!own_fault)
        error_set(&build->failure, ERROR_TRANSIENT, "the reference failed: %s: %s", failed->stage,
                  outcome->reason);
    else if (build->reference)
        error_set(&build->failure, code, "%s: %s", failed->stage, outcome->reason);
    else
        error_set(&build->failure, code, "it does not compile: %s", outcome->reason);
}

static void note_unused_tuning(Builds *builds, KernelBuild *build) {
    const Kernel *kernel = build->variant->kernel;
    if (!g_hash_table_contains(builds->unused, kernel)) {
        const char *name = recipes_unused_tuning(build);
        g_autofree char *note =
            name ? g_strdup_printf("its source never uses the `tune` name %s", name) : NULL;
        g_hash_table_insert(builds->unused, (void *)kernel, (char *)intern(note ? note : ""));
        if (note)
            notice("%s: %s, so each of its values times the same code", kernel->name, note);
    }
    const char *note = g_hash_table_lookup(builds->unused, kernel);
    if (*note)
        build->note = note;
}

static void use_loader(KernelBuild *build) {
    const char *loader = toolchain_linking(build->variant->kernel->sources, NULL)->loader;
    if (!loader)
        return;
    g_autofree char *path = installed_path("lib/ksweep/%s.so", loader);
    build->loaded = build->object;
    build->object = intern(path);
    build->code = digest_format("%s %s", build->code.text, binary_code_digest(path).text);
}

static void complete_own(Builds *builds, KernelBuild *build) {
    const Build *own = build->own, *reference = build->reference;
    g_autofree char *object = build_output(own);
    g_autofree char *checker = reference ? build_output(reference) : NULL;
    g_autofree char *versions = build_versions(own);
    Digest of_reference = reference ? build_sources(reference) : (Digest){""};
    build->source =
        intern(digest_format("%s %s %s %s", build->variant->kernel->entry.text,
                             build->variant->tuning, build_sources(own).text, of_reference.text)
                   .text);
    build->code =
        digest_format("%s %s", build_code(own).text, reference ? build_code(reference).text : "");
    build->folder = intern(build_outcome(own)->folder ? build_outcome(own)->folder : "");
    put_text(build->provenance, "compiler", versions);
    put_text(build->provenance, "flags", own->flags);
    if (!object || (reference && !checker)) {
        take_failure(build);
        return;
    }
    build->object = intern(object);
    build->checker = intern(checker ? checker : "");
    note_unused_tuning(builds, build);
    if (!reference)
        use_loader(build);
}

static bool is_pending(const KernelBuild *build) {
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    add_parts(build, parts);
    FOR_EACH(const Build, part, parts)
        if (part->status == BUILD_PENDING)
            return true;
    return false;
}

static bool is_started(const KernelBuild *build) {
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    add_parts(build, parts);
    FOR_EACH(const Build, part, parts)
        if (part->is_started)
            return true;
    return false;
}

bool builds_is_complete(const KernelBuild *build) {
    return !same(build->code.text, UNBUILT);
}

static bool complete_those_made(Builds *builds, GError **error) {
    FOR_EACH(KernelBuild, build, builds->all) {
        if (builds_is_complete(build) || is_pending(build))
            continue;
        if (build->own)
            complete_own(builds, build);
        else if (!complete_built_in(builds, build, error))
            return false;
        if (!linked_add(&builds->linked, build, error))
            return false;
    }
    return true;
}

static bool look_up_for(Builds *builds, KernelBuild *build, const char *target, GError **error) {
    if (!recipes_choose(build, target, builds->options.sanitize, error))
        return false;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    add_parts(build, parts);
    FOR_EACH(Build, part, parts)
        builder_look_up(builds->builder, part);
    return true;
}

static bool lacks_tool(const Build *part) {
    return part && part->status == BUILD_NO_TOOL;
}

/* A kernel that the config does not name is only skipped for lack of a tool. */
static bool check_tools(Builds *builds, const KernelBuild *build, GError **error) {
    bool is_own = lacks_tool(build->own);
    if (!is_own && !lacks_tool(build->reference))
        return true;
    bool is_optional = is_own && build->c->list->sweep->all_kernels;
    error_set(error, is_optional ? ERROR_SKIPPED : ERROR_USAGE,
              "%s needs %s, which is not on PATH; put it there, name it in the config, or run "
              "`ksweep prepare` on a machine that has it",
              is_own ? build->variant->kernel->name : "the reference",
              (is_own ? build->own : build->reference)->stage);
    g_autofree char *text = g_strconcat((*error)->message, ". Its runs are skipped", NULL);
    if (is_optional)
        tell_once(builds, text);
    return false;
}

/* A machine without the compiler takes what was made for any. */
static bool look_up(Builds *builds, KernelBuild *build, GError **error) {
    bool on_cpu = build->c->device == CPU, is_cpu_program = on_cpu && is_program(build->c);
    bool for_any = is_cpu_program && builds->for_any_processor;
    if (!for_any && !look_up_for(builds, build, build->target, error))
        return false;
    for_any |= lacks_tool(build->own);
    if (for_any && !look_up_for(builds, build, ANY_TARGET, error))
        return false;
    if (!check_tools(builds, build, error))
        return false;
    if (for_any && on_cpu && !same(build->target, ANY_TARGET))
        build->note = "built for any processor, since a tool is missing here";
    builds->for_any_processor |= for_any && is_cpu_program;
    return true;
}

static bool look_up_all(Builds *builds, GError **error) {
    FOR_EACH(KernelBuild, build, builds->all) {
        g_autoptr(GError) problem = NULL;
        if (builds_is_complete(build) || is_started(build) || stop_signal() ||
            look_up(builds, build, &problem))
            continue;
        if (!error_is(problem, ERROR_SKIPPED))
            return fail_as(error, ERROR_USAGE, "%s", problem->message);
        recipes_clear(build);
        error_set(&build->failure, ERROR_TRANSIENT, "%s", problem->message);
        build->code = (Digest){"absent"};
    }
    return true;
}

bool builds_look_up(Builds *builds, GError **error) {
    if (!look_up_all(builds, error) || (builds->for_any_processor && !look_up_all(builds, error)))
        return false;
    return stop_signal() || complete_those_made(builds, error);
}

bool builds_are_wanted(const Builds *builds) {
    FOR_EACH(const KernelBuild, build, builds->all)
        if (!builds_is_complete(build))
            return true;
    return false;
}

static GPtrArray *parts_to_make(const Builds *builds) {
    GPtrArray *parts = g_ptr_array_new();
    FOR_EACH(const KernelBuild, build, builds->all)
        if (!builds_is_complete(build))
            add_parts(build, parts);
    return parts;
}

bool builds_make(Builds *builds, Progress *progress, GError **error) {
    if (stop_signal())
        return true;
    g_autoptr(GPtrArray) parts = parts_to_make(builds);
    return builder_run(builds->builder, parts, progress, error) &&
           complete_those_made(builds, error);
}

bool builds_start(Builds *builds, GError **error) {
    g_autoptr(GPtrArray) parts = parts_to_make(builds);
    builder_add(builds->builder, parts);
    return builds_advance(builds, false, error);
}

bool builds_advance(Builds *builds, bool waits, GError **error) {
    if (stop_signal())
        return true;
    return builder_advance(builds->builder, waits, error) && complete_those_made(builds, error);
}

bool builds_sources_hold(const KernelBuild *build) {
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    /* All tunings in Python share one copy of the source. */
    if (!build->own || kernel_is_python(build->variant->kernel))
        return true;
    FOR_EACH(const Outcome, outcome, build->own->outcomes)
        if (!inputs_paths_hold(outcome->inputs.read, build->own->folder, known))
            return false;
    return true;
}
