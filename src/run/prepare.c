#include "run/prepare.h"

#include "base/download.h"
#include "base/process.h"
#include "base/text.h"
#include "run/build.h"
#include "run/devices.h"
#include "run/records.h"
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
        if (input->url && g_hash_table_add(seen, input->path) &&
            !g_file_test(input->path, G_FILE_TEST_EXISTS))
            g_ptr_array_add(missing, input);
    size_t failed = 0;
    for (Fetching fetching = {progress, NULL, 0, missing->len};
         fetching.done < missing->len && !stop_signal(); fetching.done++) {
        g_autoptr(GError) error = NULL;
        fetching.input = missing->pdata[fetching.done];
        if (!download(fetching.input->url, fetching.input->path, on_bytes, &fetching, &error) &&
            !stop_signal()) {
            notice("%s", error->message);
            failed++;
        }
    }
    progress(NULL, 0, 0, NAN);
    return failed;
}

Builds *run_prepare(const Plan *plan, bool download, Progress *progress, GError **error) {
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autoptr(Builds) builds = builds_new(plan, true);
    FOR_EACH(const Case, c, plan->cases) {
        g_ptr_array_add(inputs, c->input);
        FOR_EACH(const Variant, variant, c->roster->variants) {
            const json_t *devices =
                variant->kernel->source || c->roster->sweep->workload->whole_programs
                    ? devices_of(c->device, NULL)
                    : NULL;
            for (size_t i = 0; devices && i <= json_array_size(devices); i++)
                builds_get(builds, c, variant,
                           i ? member_text(json_array_get(devices, i - 1), "target") : ANY_TARGET);
        }
    }
    size_t not_fetched = download ? fetch_inputs(inputs, progress) : 0, not_built = 0;
    prepare_built_ins(plan->cases, true, progress);
    if (!builds_make(builds, progress, error))
        return NULL;
    FOR_EACH(const Build, build, builds_all(builds)) {
        const json_t *failure = json_object_get(build->job, "failure");
        if (build->log && !not_built++)
            notice("%s does not compile:\n%s", build->variant->label, build->log);
        /* That a program does not build is a result, and stops nothing. */
        if (json_object_get(failure, "log") && same(build->target, ANY_TARGET))
            notice("%s on %s: %s", build->variant->label, build->c->input->label,
                   member_text(failure, "reason"));
    }
    if (not_fetched || not_built) {
        error_set(error, ERROR_FAILED, "%s and %s failed", text_count(not_fetched, "download").text,
                  text_count(not_built, "build").text);
        return NULL;
    }
    return g_steal_pointer(&builds);
}

typedef struct {
    Progress *progress;
    size_t done, total;
} Compiling;

static void on_precompiled(Command *command, void *data) {
    Compiling *compiling = data;
    compiling->progress("compiling", ++compiling->done, compiling->total, NAN);
}

/* What fails here is tried again by its kernel, which then reports it. */
void prepare_built_ins(const GPtrArray *cases, bool anywhere, Progress *progress) {
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)command_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH(const Case, c, cases) {
        const Sweep *sweep = c->roster->sweep;
        GString *key = g_string_new(NULL);
        for (size_t axis = 0; sweep->workload->precompile && axis < sweep->axis_count; axis++)
            g_string_append_printf(key, "%p ",
                                   axis == AXIS_SIZE ? (const void *)c->roster : c->values[axis]);
        if (!g_hash_table_add(seen, g_string_free(key, false)) || !sweep->workload->precompile)
            continue;
        FOR_EACH(const Variant, variant, c->roster->variants) {
            g_autoptr(json_t) tuning = record_values(variant);
            if (variant->kernel->built_in)
                sweep->workload->precompile(variant->kernel->built_in, tuning, c->values,
                                            sweep->options, anywhere, all);
        }
    }
    g_autoptr(GPtrArray) distinct = g_ptr_array_new();
    FOR_EACH(Command, command, all)
        if (g_hash_table_add(seen, g_strjoinv("\n", command->arguments)))
            g_ptr_array_add(distinct, command);
    commands_run(distinct, on_precompiled, &(Compiling){progress, 0, distinct->len});
    progress(NULL, 0, 0, NAN);
}
