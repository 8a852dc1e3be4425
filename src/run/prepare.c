#include "run/prepare.h"

#include "base/download.h"
#include "base/process.h"
#include "base/text.h"
#include "matrix/collection.h"
#include "run/devices.h"
#include "run/run.h"

#include <math.h>

typedef struct {
    Progress *progress;
    const Input *input;
    size_t done, total;
} Fetching;

static bool on_bytes(double done, double total, void *data) {
    const Fetching *fetching = data;
    const Short whole = total > 0 ? text_bytes(total) : (Short){"?"};
    g_autofree char *stage = g_strdup_printf("downloading %s (%s of %s)", fetching->input->label,
                                             text_bytes(done).text, whole.text);
    fetching->progress(stage, fetching->done, fetching->total, NAN);
    return !stop_signal();
}

size_t fetch_inputs(const GPtrArray *inputs, Progress *progress) {
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(Input, input, inputs)
        if (input->url && g_hash_table_add(seen, input->path) && !download_is_there(input->path))
            g_ptr_array_add(missing, input);
    size_t failed = 0;
    for (Fetching fetching = {progress, NULL, 0, missing->len};
         fetching.done < missing->len && !stop_signal(); fetching.done++) {
        g_autoptr(GError) error = NULL;
        fetching.input = missing->pdata[fetching.done];
        Download wanted =
            collection_download(fetching.input->url, fetching.input->path, fetching.input->shape);
        wanted.progress = on_bytes;
        wanted.data = &fetching;
        if (!download(&wanted, &error) && !stop_signal()) {
            notice("%s", error->message);
            failed++;
        }
    }
    progress(NULL, 0, 0, NAN);
    return failed;
}

static void want_builds(Builds *builds, const Case *c, const Variant *variant) {
    const Planning *planning = &c->list->sweep->workload->planning;
    bool is_compiled = !variant->kernel->built_in || planning->programs;
    if (!is_compiled && !(planning->generate && c->device == CPU))
        return;
    builds_get(builds, c, variant, ANY_TARGET);
    const json_t *devices = is_compiled ? devices_of(c->device, NULL) : NULL;
    for (size_t i = 0; i < json_array_size(devices); i++)
        builds_get(builds, c, variant, member_text(json_array_get(devices, i), "target"));
}

static bool failed_to_compile(const KernelBuild *build) {
    return build->failure && *build->stage;
}

/* That a whole program does not build is a result, and stops nothing. */
static void tell_of_failed_programs(const Builds *builds) {
    FOR_EACH(const KernelBuild, build, builds_all(builds))
        if (build->reference && failed_to_compile(build) && same(build->target, ANY_TARGET))
            notice("%s on %s: %s", build->variant->label, build->c->input->label,
                   build->failure->message);
}

/* Of a search only the first tuning is built, which says little about the others. */
static void note_failed_kernels(const Builds *builds, Setbacks *setbacks) {
    g_autoptr(GHashTable) compiled = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    FOR_EACH(const KernelBuild, build, builds_all(builds))
        if (!failed_to_compile(build))
            g_hash_table_add(compiled, (Kernel *)build->variant->kernel);
    FOR_EACH(const KernelBuild, build, builds_all(builds)) {
        const Kernel *kernel = build->variant->kernel;
        if (build->reference || !failed_to_compile(build))
            continue;
        setbacks->builds++;
        if (g_hash_table_add(told, (char *)kernel->name))
            notice("%s does not compile:\n%s", build->variant->label, build->log);
        if (!setbacks->unusable && !kernel->searched && !g_hash_table_contains(compiled, kernel))
            setbacks->unusable = kernel;
    }
}

static bool compiles_for_every_gpu(const Builds *builds) {
    FOR_EACH(const KernelBuild, build, builds_all(builds)) {
        const Build *own = build->own;
        if (own && !build->reference && own->status == BUILD_PENDING && strstr(own->flags, ANY_GPU))
            return true;
    }
    return false;
}

Builds *run_prepare(const Plan *plan, bool with_downloads, Setbacks *setbacks, Progress *progress,
                    GError **error) {
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autoptr(Builds) builds = builds_new((BuildOptions){.retry = true});
    *setbacks = (Setbacks){0};
    FOR_EACH(const Case, c, plan->cases) {
        g_ptr_array_add(inputs, c->input);
        FOR_EACH(const Variant, variant, c->list->variants)
            want_builds(builds, c, variant);
    }
    if (with_downloads)
        setbacks->downloads = fetch_inputs(inputs, progress);
    if (!builds_look_up(builds, error))
        return NULL;
    if (compiles_for_every_gpu(builds))
        notice("compiling for every GPU that nvcc knows, which is slow. If you know yours, name it "
               "in the kernel's entry, as in flags = \"-arch=sm_90\"");
    if (!builds_make(builds, progress, error))
        return NULL;
    tell_of_failed_programs(builds);
    note_failed_kernels(builds, setbacks);
    return g_steal_pointer(&builds);
}
