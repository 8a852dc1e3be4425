/* What the two GPU dialects share: a pass's grid and arguments, and the cache of compiled code. */
#pragma once

#include "build/cache.h"
#include "workloads/vector/source.h"

enum { MOST_ARGUMENTS = KSWEEP_MOST_VECTORS + KSWEEP_MOST_SCALARS + 3 };

typedef struct {
    enum { ARGUMENT_POINTER, ARGUMENT_VALUE, ARGUMENT_NUMBER } kind;
    union {
        const void *pointer;
        ksweep_value value;
        int64_t number;
    };
} Argument;

typedef struct {
    int64_t blocks, block;
    int count;
    Argument arguments[MOST_ARGUMENTS];
} Grid;

/* Four loads in flight for each thread, of 16 bytes if they can be. */
static inline Tuning usual_gpu_tuning(const ksweep_vector *p) {
    const bool strided = is_strided(p);
    return (Tuning){strided ? 1 : 16 / (long)sizeof(ksweep_value), 256,
                    p->n < 1 << 20 || p->vector_count > 4 ? 1
                    : p->parsed->reduction || strided     ? 4
                                                          : 1};
}

/* The grids of `pass` and, for a reduction, of `finish`. */
static inline void plan_grids(ksweep_context *context, const ksweep_vector *p,
                              const Precision *precision, Tuning tuning, int64_t processors,
                              Grid *grids) {
    if (!is_power_of_two(tuning.width, 1, 16) || !is_power_of_two(tuning.block, 1, 1024) ||
        tuning.work < 1 || tuning.work > 64)
        ksweep_skip(
            context,
            "WIDTH and BLOCK are powers of two up to 16 and 1024, and WORK is from 1 to 64");
    const int64_t skew = source_skew(p, precision),
                  tile = tuning.width * tuning.block * tuning.work;
    Grid *grid = grids;
    *grid = (Grid){MIN((p->n + skew + tile - 1) / tile,
                       p->parsed->reduction ? MAX(processors * 4096 / tuning.block, 1) : INT32_MAX),
                   tuning.block};
    const void *out =
        p->parsed->reduction ? ksweep_alloc(context, grid->blocks * PARTIAL_BYTES) : p->out.data;
    for (int v = 0; v <= p->vector_count; v++)
        grid->arguments[grid->count++] =
            (Argument){ARGUMENT_POINTER, .pointer = v < p->vector_count ? p->vectors[v].data : out};
    for (const ksweep_scalar *scalar = p->scalars; scalar < p->scalars + p->scalar_count; scalar++)
        grid->arguments[grid->count++] =
            scalar->on_device ? (Argument){ARGUMENT_POINTER, .pointer = scalar->on_device}
                              : (Argument){ARGUMENT_VALUE, .value = (ksweep_value)scalar->value};
    grid->arguments[grid->count++] = (Argument){ARGUMENT_NUMBER, .number = p->n};
    grid->arguments[grid->count++] = (Argument){ARGUMENT_NUMBER, .number = skew};
    if (p->parsed->reduction)
        grids[1] =
            (Grid){1,
                   tuning.block,
                   3,
                   {{ARGUMENT_POINTER, .pointer = out},
                    {ARGUMENT_NUMBER, .number = grid->blocks},
                    {ARGUMENT_POINTER, .pointer = p->index ? (void *)p->index : p->out.data}}};
}

typedef struct {
    GBytes *(*compile)(const char *source, char **log); /* NULL on failure */
    void *(*load)(GBytes *code);
} Compiler;

/* Code is kept in the process, and in the cache folder. `target` names the device and the compiler.
 */
static inline void *compiled(ksweep_context *context, char *source, const char *target,
                             Compiler compiler) {
    static GHashTable *loaded;
    if (!loaded)
        loaded = g_hash_table_new(NULL, NULL);
    const Digest key = digest_format("%s %s", target, source);
    char *log = NULL, cause[400];
    void *module = g_hash_table_lookup(loaded, intern(key.text));
    GBytes *code = module ? NULL : cache_find_bytes(key);
    if (code)
        module = compiler.load(code);
    if (!module) {
        g_bytes_unref(code);
        code = compiler.compile(source, &log);
        if (code && (module = compiler.load(code)))
            cache_store_bytes(key, code);
    }
    g_hash_table_insert(loaded, (char *)intern(key.text), module);
    g_strlcpy(cause, log ? log : "", sizeof cause);
    g_bytes_unref(code);
    g_free(log);
    g_free(source);
    if (!module)
        ksweep_fail(context, "the generated kernel does not compile or load: %s", cause);
    return module;
}
