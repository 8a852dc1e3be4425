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
    g_autofree char *stage =
        g_strdup_printf("downloading %s (%s of %s)", fetching->input->label, text_bytes(done).text,
                        total > 0 ? text_bytes(total).text : "?");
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

/* That a whole program does not build is a result, and stops nothing. */
static size_t count_failed_kernels(const Builds *builds) {
    size_t count = 0;
    FOR_EACH(const KernelBuild, build, builds_all(builds)) {
        if (!build->failure || !*build->stage)
            continue;
        if (!build->reference && !count++)
            notice("%s does not compile:\n%s", build->variant->label, build->log);
        if (build->reference && same(build->target, ANY_TARGET))
            notice("%s on %s: %s", build->variant->label, build->c->input->label,
                   build->failure->message);
    }
    return count;
}

Builds *run_prepare(const Plan *plan, size_t *not_fetched, Progress *progress, GError **error) {
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autoptr(Builds) builds = builds_new((BuildOptions){.retry = true});
    FOR_EACH(const Case, c, plan->cases) {
        g_ptr_array_add(inputs, c->input);
        FOR_EACH(const Variant, variant, c->list->variants)
            want_builds(builds, c, variant);
    }
    if (not_fetched)
        *not_fetched = fetch_inputs(inputs, progress);
    bool any_unbuilt;
    if (!builds_look_up(builds, &any_unbuilt, error) || !builds_make(builds, progress, error))
        return NULL;
    size_t not_built = count_failed_kernels(builds);
    if (not_built) {
        error_set(error, ERROR_FAILED, "%s failed", text_count(not_built, "build").text);
        return NULL;
    }
    return g_steal_pointer(&builds);
}
