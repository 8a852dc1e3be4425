#include "run/own_workload.h"

#include "base/files.h"
#include "base/process.h"
#include "build/toolchain.h"
#include "run/link.h"

enum { PATIENCE_SECONDS = 20 };

/* For any processor and without contraction, so that every machine makes the same inputs. */
static Build *build_of(const char *folder, const char *source) {
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GPtrArray) flags = g_ptr_array_new();
    arguments_add(files, source);
    arguments_add_words(flags, "-ffp-contract=off");
    const Sources sources = {.folder = folder,
                             .sources = files,
                             .flags = flags,
                             .macros = "#define KSWEEP_F64\n#define KSWEEP_BUILDING_WORKLOAD\n",
                             .header = "ksweep/kernel.h",
                             .tuning = ""};
    return toolchain_build(&sources, ANY_TARGET, LEAST_BUILD_TIMEOUT);
}

static bool make(Builder *builder, Build *build, GError **error) {
    g_autoptr(GPtrArray) builds = g_ptr_array_new();
    g_ptr_array_add(builds, build);
    if (!builder_run(builder, builds, NULL, error))
        return false;
    if (build->status == BUILD_NO_TOOL)
        return fail(error,
                    "it needs %s, which is not on PATH; put it there, or run `ksweep prepare` on "
                    "a machine that has it",
                    build->stage);
    if (build->status == BUILD_PENDING)
        return fail(error, "it was stopped while it was compiled");
    return build->status == BUILD_OK ||
           fail(error, "it does not compile: %s", build_outcome(build)->reason);
}

static bool describe(const char *object, Description *description, GError **error) {
    g_autoptr(Job) job = job_new(JOB_DESCRIBE_WORKLOAD);
    job->plugin = object;
    g_autoptr(json_t) reply = link_ask(NULL, job, PATIENCE_SECONDS, error);
    if (!reply)
        return fail_within(error, "while it was loaded, ");
    if (*member_text(reply, "problem"))
        return fail(error, "%s", member_text(reply, "problem"));
    codec_decode(&description_layout, json_object_get(reply, "description"), description);
    return true;
}

Workload *own_workload_load(const char *folder, const char *source, GError **error) {
    g_autoptr(GError) problem = NULL;
    g_autoptr(Builder) builder = builder_new(false);
    g_autofree char *object = NULL;
    Description description;
    if (!g_str_has_suffix(source, ".c")) {
        error_set(error, ERROR_USAGE, "the workload %s must be a C file, ending in .c", source);
        return NULL;
    }
    g_autoptr(Build) build = build_of(folder, source);
    if (!make(builder, build, &problem) ||
        !describe(object = build_output(build), &description, &problem)) {
        error_set(error, ERROR_USAGE, "the workload %s: %s", source, problem->message);
        return NULL;
    }
    g_autofree char *stem = file_stem(source);
    if (!*description.name)
        description.name = intern(stem);
    Workload *workload = workload_new(&description, NULL, object);
    workload->source = intern(source);
    workload->sources = build_sources(build);
    build_add_read_files(build, workload->files);
    return workload;
}
