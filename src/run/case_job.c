#include "run/case_job.h"

#include "base/files.h"
#include "base/resources.h"
#include "base/text.h"
#include "build/binary.h"
#include "device/library.h"
#include "run/devices.h"

/* Of the executable, its library, and the module of a kind of device. */
static const char *own_code(const DeviceKind *kind) {
    static GHashTable *known;
    if (!known)
        known = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_contains(known, kind)) {
        g_autofree char *program = installed_path("bin/ksweep");
        g_autofree char *library = installed_path("lib/ksweep/support.so");
        g_autofree char *module =
            kind->module ? installed_path("lib/ksweep/%s.so", kind->module) : NULL;
        Digest all = digest_format("%s %s %s", binary_code_digest(program).text,
                                   binary_code_digest(library).text,
                                   module ? binary_code_digest(module).text : "");
        g_hash_table_insert(known, (void *)kind, (char *)intern(all.text));
    }
    return g_hash_table_lookup(known, kind);
}

static json_t *axes_of(const Case *c) {
    const Sweep *sweep = c->list->sweep;
    json_t *axes = json_object();
    for (size_t axis = 0; axis < sweep->axis_count; axis++)
        put_text(axes, sweep->axes[axis].column, c->values[axis]);
    return axes;
}

/* As ksweep_text gives them. */
static json_t *values_of(const Case *c) {
    const Sweep *sweep = c->list->sweep;
    json_t *values = json_object();
    if (sweep->workload->size_column)
        put_text(values, sweep->workload->size_column, c->values[AXIS_SIZE]);
    for (const Option *option = sweep->workload->planning.options; option->key; option++) {
        const json_t *value = json_object_get(sweep->options, option->key);
        g_autofree char *written = json_dumps(value ? value : json_null(), JSON_ENCODE_ANY);
        const char *text = option->check ? written : json_string_value(value);
        const char *path = option->file && text ? member_text(sweep->files, text) : "";
        put_text(values, option->key, *path ? path : text);
    }
    return values;
}

Job *case_job_new(const Case *c, const json_t *device, JobKind kind) {
    const Sweep *sweep = c->list->sweep;
    const Workload *workload = sweep->workload;
    Job *job = job_new(kind);
    job->threads = devices_threads(c->values[AXIS_THREADS]);
    g_autofree char *platform =
        g_strdup_printf("%s %s %s", member_text(device, "driver"), member_text(device, "toolkit"),
                        job->threads > usable_processors() ? "too few processors" : "");
    job->workload = workload->name;
    job->software = intern(
        digest_format("%s %s %s", own_code(c->device), workload->code.text, workload->sources.text)
            .text);
    job->platform = intern(platform);
    job->axes = axes_of(c);
    job->values = values_of(c);
    job->settings = sweep->settings;
    job->settings.baselines = json_incref(c->list->baselines);
    json_incref(job->settings.options);
    json_incref(job->settings.incidental_options);
    job->device = member_text(device, "id");
    job->plugin = workload->object;
    job->path = c->input->path ? c->input->path : "";
    job->folder = sweep->folder;
    job->timeout = sweep->timeout;
    return job;
}

static const char *notes_of(const Case *c, const KernelBuild *build) {
    const char *of_input = c->input->note ? c->input->note : "";
    g_autofree char *both =
        g_strconcat(of_input, *of_input && *build->note ? "; " : "", build->note, NULL);
    return intern(both);
}

/* The file that a built-in kernel loads when it prepares, or NULL. */
static const char *opened_library(const BuiltIn *kernel, const char *of_case) {
    if (!kernel)
        return NULL;
    return kernel->loads_library ? of_case : kernel->opens;
}

JobRun *case_job_add(Job *job, const Case *c, const KernelBuild *build, bool baseline) {
    const Kernel *kernel = build->variant->kernel;
    g_autofree char *library = library_file(c->values[AXIS_LIBRARY], job->folder);
    const char *opened = opened_library(kernel->built_in, library);
    JobRun *run = job_add_run(job);
    run->kernel = kernel->built_in ? kernel->built_in->name : kernel->name;
    run->tuning = variant_tuning(build->variant);
    run->options = kernel_is_python(kernel) ? json_incref(kernel->words) : NULL;
    run->source = build->source;
    run->code = build->code.text;
    if (opened)
        run->code = intern(digest_format("%s %s", run->code, devices_library(opened)).text);
    run->allowed_error = kernel->allowed_error;
    run->baseline = baseline;
    run->built_in = kernel->built_in != NULL;
    run->object = build->object;
    run->library = intern(library ? library : build->loaded);
    run->note = notes_of(c, build);
    run->checker = build->checker;
    run->build_folder = build->folder;
    return run;
}

/* The digest keeps apart what the words do not. */
const char *case_saved_name(const Case *c, const Variant *variant, const char *model,
                            Digest fingerprint) {
    const Sweep *sweep = c->list->sweep;
    bool is_program = sweep->workload->planning.programs != NULL;
    if (!is_program && !sweep->settings.save_output)
        return "";
    g_autoptr(GString) words = g_string_new(c->input->label);
    for (size_t axis = AXIS_SIZE; axis < sweep->axis_count; axis++)
        g_string_append_printf(words, " %s", c->values[axis] ? c->values[axis] : "");
    g_string_append_printf(words, " %s", variant->label);
    g_autofree char *slug = text_slug(words->str);
    Digest run = digest_format("%s %s %s %s", c->id.text, variant->label, model, fingerprint.text);
    g_autofree char *name = is_program
                                ? g_strdup_printf("kept/%s-%.12s", slug, run.text)
                                : g_strdup_printf("outputs/%s-%.12s.%s", slug, run.text,
                                                  sweep->workload->description.saved_extension);
    return intern(name);
}
