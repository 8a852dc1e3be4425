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
    Tuning tuning = {
        .width = strided ? 1 : 16 / (long)sizeof(ksweep_value), .block = 256, .work = 1};
    const bool is_long = p->n >= 1 << 20, has_few_vectors = p->vector_count <= 4;
    if (is_long && has_few_vectors && (p->parsed->reduction || strided))
        tuning.work = 4;
    return tuning;
}

static inline void add_pointer(Grid *grid, const void *pointer) {
    grid->arguments[grid->count++] = (Argument){ARGUMENT_POINTER, .pointer = pointer};
}

static inline void add_number(Grid *grid, int64_t number) {
    grid->arguments[grid->count++] = (Argument){ARGUMENT_NUMBER, .number = number};
}

static inline void add_scalar(Grid *grid, const ksweep_scalar *scalar) {
    if (scalar->on_device)
        add_pointer(grid, scalar->on_device);
    else
        grid->arguments[grid->count++] =
            (Argument){ARGUMENT_VALUE, .value = (ksweep_value)scalar->value};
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
    const bool reduces = p->parsed->reduction;
    const int64_t skew = source_skew(p, precision);
    const int64_t tile = tuning.width * tuning.block * tuning.work;
    const int64_t tiles = (p->n + skew + tile - 1) / tile;
    const int64_t most_blocks = reduces ? MAX(processors * 4096 / tuning.block, 1) : INT32_MAX;

    Grid *pass = &grids[0], *finish = &grids[1];
    *pass = (Grid){.blocks = MIN(tiles, most_blocks), .block = tuning.block};
    const void *out = reduces ? ksweep_alloc(context, pass->blocks * PARTIAL_BYTES) : p->out.data;
    for (int v = 0; v < p->vector_count; v++)
        add_pointer(pass, p->vectors[v].data);
    add_pointer(pass, out);
    for (int s = 0; s < p->scalar_count; s++)
        add_scalar(pass, &p->scalars[s]);
    add_number(pass, p->n);
    add_number(pass, skew);
    if (!reduces)
        return;

    *finish = (Grid){.blocks = 1, .block = tuning.block};
    add_pointer(finish, out);
    add_number(finish, pass->blocks);
    add_pointer(finish, p->index ? (void *)p->index : p->out.data);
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
