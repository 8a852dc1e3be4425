/* The C dialect. Each thread runs the compiled pass on a stretch of its own. */
#include "device/isa.h"
#include "workloads/vector/source.h"

#include <dlfcn.h>
#include <math.h>

/* A thread's result, on cache lines of its own. */
typedef struct {
    Partial partial;
    char padding[128 - sizeof(Partial)];
} Share;

typedef struct {
    CpuPass *pass;
    ksweep_vector p; /* without `parsed` */
    Reduction reduction;
    void *vectors[KSWEEP_MOST_VECTORS];
    int threads;
    bool streaming;
    Share *shares;
} Launch;

#include "workloads/vector/generated.h"

static Tuning usual_tuning(const ksweep_vector *p) {
    return USUAL_CPU_TUNING;
}

/* The scheduler has built it ahead, so this finds it in the cache. */
static CpuPass *load_pass(Build *build, char *cause, size_t room) {
    g_autoptr(Builder) builder = builder_new(false);
    g_autoptr(GPtrArray) builds = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    g_ptr_array_add(builds, build);
    builder_run(builder, builds, NULL, &error);
    g_autofree char *path = build_output(build);
    void *object = path ? dlopen(path, RTLD_NOW | RTLD_NODELETE) : NULL;
    CpuPass *pass = NULL;
    if (object)
        *(void **)&pass = dlsym(object, "pass");
    else if (path)
        g_strlcpy(cause, dlerror(), room);
    else if (error)
        g_strlcpy(cause, error->message, room);
    else if (build->status == BUILD_NO_TOOL)
        g_snprintf(cause, room, "%s is not on PATH", build->stage);
    else
        g_strlcpy(cause, build_outcome(build)->reason, room);
    return pass;
}

/* A kernel is prepared many times, so each pass is kept. */
static CpuPass *compiled(ksweep_context *context, const ksweep_vector *p, Tuning tuning) {
    static GHashTable *loaded;
    if (!loaded)
        loaded = g_hash_table_new(NULL, NULL);
    Build *build = source_for_cpu(p, PRECISION, tuning, isa_widest());
    char *key =
        (char *)intern(digest_format("%s", (char *)g_tree_lookup(build->files, "pass.c")).text);
    char cause[400] = "";
    CpuPass *pass;
    *(void **)&pass = g_hash_table_lookup(loaded, key);
    if (!pass)
        pass = load_pass(build, cause, sizeof cause);
    build_free(build);
    if (!pass)
        ksweep_fail(context,
                    "the generated kernel does not compile, and `ksweep prepare` has not left it "
                    "in the cache: %s",
                    cause);
    g_hash_table_insert(loaded, key, *(void **)&pass);
    return pass;
}

static double bytes_moved(const ksweep_vector *p) {
    const int vectors = p->parsed->reduction ? p->vector_count : p->vector_count + 1;
    return (double)p->n * vectors * sizeof(ksweep_value);
}

/* Of the whole pass on one thread. */
static double rough_cycles(const ksweep_vector *p) {
    const double cache_lines = (double)p->n * sizeof(ksweep_value) / 64;
    double cycles = bytes_moved(p) / 32;
    for (int i = 0; i < p->parsed->count; i++) {
        const bool is_slow = operators[p->parsed->nodes[i].op].ulps > 0;
        cycles += cache_lines * (is_slow ? 16 : 0.25);
    }
    for (int v = 0; v < p->vector_count; v++)
        if (p->vectors[v].stride > 1)
            cycles += (double)p->n;
    return cycles;
}

static void launch_prepare(ksweep_context *context, const ksweep_vector *p, Tuning tuning,
                           Launch *launch) {
    if (!tuning_suits_cpu(tuning))
        ksweep_skip(
            context,
            "WIDTH, BLOCK and WORK are powers of two: up to 64, from 16 to 4096, and up to 16");
    *launch = (Launch){compiled(context, p, tuning), *p, p->parsed->reduction};
    for (int v = 0; v < p->vector_count; v++)
        launch->vectors[v] = p->vectors[v].data;
    const double cycles_to_wake_threads = 4000 + 1000.0 * context->threads;
    launch->threads = rough_cycles(p) > cycles_to_wake_threads ? context->threads : 1;
    const double caches = (double)(ksweep_cache_bytes(3) + launch->threads * ksweep_cache_bytes(2));
    launch->streaming = bytes_moved(p) > 0.75 * caches;
    if (launch->reduction)
        launch->shares = ksweep_alloc(context, launch->threads * sizeof(Share));
}

static Partial join(Reduction reduction, Partial a, Partial b) {
    if (!finds_extreme(reduction))
        return (Partial){.value = a.value + b.value};
    const bool b_is_better = finds_least(reduction) ? b.value < a.value : b.value > a.value;
    return b_is_better ? b : a;
}

static void finish(const Launch *launch) {
    Partial total = launch->shares[0].partial;
    for (int t = 1; t < launch->threads; t++)
        total = join(launch->reduction, total, launch->shares[t].partial);
    if (finds_index(launch->reduction))
        *launch->p.index = total.index;
    else if (launch->reduction == REDUCE_NORM)
        *launch->p.out.data = (ksweep_value)sqrt(total.value);
    else
        *launch->p.out.data = (ksweep_value)total.value;
}

static void launch_run(ksweep_context *context, Launch *launch) {
    const ksweep_vector *p = &launch->p;
    double scalars[KSWEEP_MOST_SCALARS];
    for (int s = 0; s < p->scalar_count; s++)
        scalars[s] = p->scalars[s].on_device ? *p->scalars[s].on_device : p->scalars[s].value;
    if (launch->threads == 1)
        launch->pass(launch->vectors, p->out.data, scalars, 0, p->n, launch->streaming,
                     (Partial *)launch->shares);
    else {
        const int64_t share = (p->n / launch->threads / 64 + 1) * 64;
#pragma omp parallel for
        for (int t = 0; t < launch->threads; t++)
            launch->pass(launch->vectors, p->out.data, scalars, MIN(t * share, p->n),
                         MIN((t + 1) * share, p->n), launch->streaming,
                         launch->shares ? &launch->shares[t].partial : NULL);
    }
    if (launch->reduction)
        finish(launch);
}
