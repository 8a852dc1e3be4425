/* The built-in sort whose files start with BUILT_IN. Before it prepares, it is tried on unsigned
 * keys that none of the distributions has, and fails if it sorts any of them wrongly. A payload
 * must be u32. */
#include <dlfcn.h>
#include <ksweep/sort.h>
#include <stdbool.h>

#ifndef BUILT_IN
#define BUILT_IN "auto"
#endif

enum { CLUSTERS, LENGTHS, NARROW, OUTLIERS, ENDS, SAW, ORGAN_PIPE, LATE_FALL, PATTERNS };

typedef void Function(ksweep_context *context, const ksweep_sort *p);

static Function *prepare, *run;

static uint64_t noise(uint64_t number) {
    number = (number + 1) * 0x9e3779b97f4a7c15U;
    number = (number ^ number >> 30) * 0xbf58476d1ce4e5b9U;
    return number ^ number >> 29;
}

static uint64_t key_of(int pattern, uint64_t i, uint64_t count) {
    const uint64_t random = noise(i), other = noise(~i);
    switch (pattern) {
    case CLUSTERS:
        return noise(random % (count / 300 + 1)) + other % 999;
    case LENGTHS:
        return (uint64_t)(ksweep_value)random >> other % (8 * sizeof(ksweep_value));
    case NARROW:
        return random % 1000;
    case OUTLIERS:
        return other % 5000 ? 12345 : random;
    case ENDS:
        return random % 4 - 2;
    case SAW:
        return i % 4096 << 20;
    case ORGAN_PIPE:
        return i < count / 2 ? i : count - i;
    default:
        return i + 1 < count ? i + 1 : 0;
    }
}

static void *fetch(ksweep_context *context, void *memory, size_t bytes) {
#ifdef __CUDACC__
    void *copy = ksweep_scratch(context, bytes);
    cudaStreamSynchronize(context->stream);
    cudaMemcpy(copy, memory, bytes, cudaMemcpyDeviceToHost);
    return copy;
#else
    return memory;
#endif
}

/* With the plan that was made for `given`, whose output it borrows. */
static void (*release)(ksweep_context *context);

static void try_pattern(ksweep_context *context, const ksweep_sort *given, int pattern) {
    const size_t count = given->count, bytes = count * sizeof(ksweep_value);
    ksweep_value *in = (ksweep_value *)ksweep_scratch(context, bytes);
    uint32_t *indexes = (uint32_t *)ksweep_scratch(context, count * sizeof *indexes);
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        in[i] = (ksweep_value)key_of(pattern, i, count);
        indexes[i] = (uint32_t)i;
        sum += noise((uint64_t)in[i]) + (given->payload_bytes ? noise(i) : 0);
    }
    ksweep_sort p = *given;
    p.in = (const ksweep_value *)ksweep_upload(context, in, bytes);
    if (p.payload_bytes)
        p.payload_in = ksweep_upload(context, indexes, count * sizeof *indexes);
    run(context, &p);
    const ksweep_value *out = (const ksweep_value *)fetch(context, p.out, bytes);
    if (p.payload_bytes)
        indexes = (uint32_t *)fetch(context, p.payload_out, count * sizeof *indexes);
    for (size_t i = 0; i < count; i++) {
        const bool parted = p.payload_bytes && (indexes[i] >= count || in[indexes[i]] != out[i]);
        if (parted || (i && out[i] < out[i - 1]))
            ksweep_fail(context, "pattern %d is wrong at %zu", pattern, i);
        sum -= noise((uint64_t)out[i]) + (p.payload_bytes ? noise(indexes[i]) : 0);
    }
    if (sum)
        ksweep_fail(context, "pattern %d has lost a pair", pattern);
}

void ksweep_prepare(ksweep_context *context, const ksweep_sort *p) {
    const char *file = sizeof(ksweep_value) == 4 ? BUILT_IN "-u32.so" : BUILT_IN "-u64.so";
    void *built_in = dlopen(file, RTLD_NOW);
    if (!built_in)
        ksweep_fail(context, "%s", dlerror());
    *(void **)&prepare = dlsym(built_in, "ksweep_prepare");
    *(void **)&run = dlsym(built_in, "ksweep_run");
    *(void **)&release = dlsym(built_in, "ksweep_release");
    context->kernel = "auto";
    prepare(context, p);
    for (int pattern = 0; pattern < PATTERNS; pattern++)
        try_pattern(context, p, pattern);
}

void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    run(context, p);
}

void ksweep_release(ksweep_context *context) {
    release(context);
}
