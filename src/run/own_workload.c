#include "run/own_workload.h"

#include "base/files.h"
#include "base/process.h"
#include "build/binary.h"
#include "build/toolchain.h"
#include "run/link.h"

/* For a workload to load. PyTorch can take minutes on a cluster's file system. */
enum { PATIENCE_SECONDS = 20, PYTHON_PATIENCE_SECONDS = 600 };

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

static json_t *ask_worker(const char *object, GError **error) {
    g_autoptr(Job) job = job_new(JOB_DESCRIBE_WORKLOAD);
    job->plugin = object;
    double patience = object_is_python(object) ? PYTHON_PATIENCE_SECONDS : PATIENCE_SECONDS;
    g_autoptr(json_t) reply = link_ask(NULL, job, patience, error);
    if (!reply)
        g_prefix_error(error, "while it was loaded, ");
    else if (*member_text(reply, "problem"))
        error_set(error, ERROR_FAILED, "%s", member_text(reply, "problem"));
    return json_incref(json_object_get(reply, "description"));
}

/* Importing a Python workload takes seconds, so its answer is kept. */
static bool describe(const char *object, Description *description, GError **error) {
    Digest key = digest_format("description %s", binary_code_digest(object).text);
    g_autoptr(GBytes) kept = object_is_python(object) ? cache_find_bytes(key) : NULL;
    g_autoptr(json_t) answer =
        kept ? json_loadb(g_bytes_get_data(kept, NULL), g_bytes_get_size(kept), 0, NULL)
             : ask_worker(object, error);
    if (!answer)
        return false;
    if (!kept && object_is_python(object)) {
        char *text = json_dumps(answer, 0);
        g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
        cache_store_bytes(key, bytes);
    }
    codec_decode(&description_layout, answer, description);
    return true;
}

Workload *own_workload_load(const char *folder, const char *source, GError **error) {
    g_autoptr(GError) problem = NULL;
    g_autoptr(Builder) builder = builder_new(false);
    g_autofree char *object = NULL;
    Description description;
    if (!g_str_has_suffix(source, ".c") && !source_is_python(source)) {
        error_set(error, ERROR_USAGE,
                  "the workload %s must be in C or Python, and end in .c or .py", source);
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
