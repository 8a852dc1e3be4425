#include "worker/instance.h"

#include "base/random.h"
#include "base/resources.h"
#include "base/text.h"

#include <dlfcn.h>
#include <fenv.h>
#include <ksweep/kernel.h>
#include <math.h>
#include <setjmp.h>

/* Less than this comes from malloc, which reuses it from one prepare step to the next. */
enum { SCRATCH_PAGES_FROM = 16 << 20 };

struct Instance {
    ksweep_context context; /* first, so that the services can find the rest */
    void (*prepare)(ksweep_context *context, const void *problem);
    void (*run)(ksweep_context *context, const void *problem);
    void (*release)(ksweep_context *context);
    Bench *bench;
    const json_t *values;
    bool preparing, prepared;
    GPtrArray *buffers, *states, *scratch, *scratch_pages;
    char *note;
    const char *flag;
    jmp_buf way_out;
    GError *error; /* why it was taken */
};

Instance *instance_new(const json_t *run, Bench *bench, int threads, GError **error) {
    /* An object stays loaded for later cases. One built with -ffast-math would leave subnormal
     * numbers switched off for all. */
    void *object = dlopen(member_text(run, "object"), RTLD_NOW | RTLD_NODELETE);
    fesetenv(FE_DFL_ENV);
    if (!object || !dlsym(object, "ksweep_run")) {
        const char *cause = dlerror(), *symbol = strstr(cause, "undefined symbol");
        error_set(error, ERROR_FAILED, "cannot load it: %s",
                  object   ? "it defines no ksweep_run"
                  : symbol ? symbol
                           : cause);
        return NULL;
    }
    Instance *instance = g_new(Instance, 1);
    *instance =
        (Instance){.context = {.stream = bench->backend->stream ? bench->backend->stream() : NULL,
                               .threads = threads,
                               .kernel = member_text(run, "kernel"),
                               .library = member_text(run, "library")},
                   .bench = bench,
                   .values = json_object_get(run, "values"),
                   .buffers = g_ptr_array_new(),
                   .states = g_ptr_array_new_with_free_func(g_aligned_free),
                   .scratch = g_ptr_array_new_with_free_func(g_free),
                   .scratch_pages = g_ptr_array_new_with_free_func(pages_free)};
    *(void **)&instance->prepare = dlsym(object, "ksweep_prepare");
    *(void **)&instance->run = dlsym(object, "ksweep_run");
    *(void **)&instance->release = dlsym(object, "ksweep_release");
    return instance;
}

void instance_free(Instance *instance) {
    instance_release(instance);
    g_ptr_array_unref(instance->buffers);
    g_ptr_array_unref(instance->states);
    g_ptr_array_unref(instance->scratch);
    g_ptr_array_unref(instance->scratch_pages);
    g_clear_error(&instance->error);
    g_free(instance->note);
    g_free(instance);
}

static bool call_kernel(Instance *instance, void (*function)(ksweep_context *, const void *),
                        int count, GError **error) {
    if (_setjmp(instance->way_out)) {
        g_propagate_error(error, g_steal_pointer(&instance->error));
        return false;
    }
    Bench *bench = instance->bench;
    if (bench->turning && bench->problem.turns > 1 && !instance->preparing)
        for (int i = 0; i < count; i++) {
            bench->turn = (bench->turn + 1) % bench->problem.turns;
            function(&instance->context, (char *)bench->arguments + bench->turn * TURN_BYTES);
        }
    else
        for (int i = 0; i < count; i++)
            function(&instance->context, bench->arguments);
    return true;
}

bool instance_prepare(Instance *instance, double *seconds, GError **error) {
    const Backend *backend = instance->bench->backend;
    if (!backend->finish(error))
        return false;
    double start = seconds_now();
    instance->context.memory_bytes = 0;
    instance->preparing = true;
    instance->prepared = call_kernel(instance, instance->prepare, instance->prepare != NULL, error);
    instance->preparing = false;
    bool finished = backend->finish(instance->prepared ? error : NULL);
    *seconds = instance->prepare ? seconds_now() - start : NAN;
    g_ptr_array_set_size(instance->scratch, 0);
    g_ptr_array_set_size(instance->scratch_pages, 0);
    return instance->prepared && finished;
}

void instance_release(Instance *instance) {
    if (instance->prepared && instance->release) {
        if (!_setjmp(instance->way_out))
            instance->release(&instance->context);
        g_clear_error(&instance->error);
    }
    instance->prepared = false;
    instance->context.state = NULL;
    FOR_EACH(Buffer, buffer, instance->buffers)
        buffer_free(instance->bench->backend, buffer);
    g_ptr_array_set_size(instance->buffers, 0);
    g_ptr_array_set_size(instance->states, 0);
}

static bool run_kernel(void *instance, int count, GError **error) {
    return call_kernel(instance, ((Instance *)instance)->run, count, error);
}

Call instance_call(Instance *instance) {
    return (Call){run_kernel, instance};
}

const GPtrArray *instance_buffers(const Instance *instance) {
    return instance->buffers;
}

const char *instance_note(const Instance *instance) {
    return instance->note;
}

const char *instance_flag(const Instance *instance) {
    return instance->flag;
}

double instance_memory_bytes(const Instance *instance) {
    double bytes = instance->prepare ? (double)instance->context.memory_bytes
                                     : bench_bytes(instance->bench, OPERAND_FIXED);
    return bytes > 0 ? bytes : NAN;
}

/* Returns `memory` if there is any, and else leaves the kernel. */
static void *or_leave(Instance *instance, void *memory) {
    if (!memory)
        _longjmp(instance->way_out, 1);
    return memory;
}

static Instance *preparing(ksweep_context *context) {
    if (!((Instance *)context)->preparing)
        ksweep_fail(context, "memory from ksweep is for ksweep_prepare to ask for");
    return (Instance *)context;
}

void *ksweep_state(ksweep_context *context, size_t bytes) {
    Instance *instance = preparing(context);
    or_leave(instance, memory_suffices(bytes, &instance->error) ? instance : NULL);
    g_ptr_array_add(instance->states,
                    context->state = g_aligned_alloc0(1, bytes + 64 - bytes % 64, 64));
    return context->state;
}

static void *device_memory(ksweep_context *context, size_t bytes) {
    Instance *instance = preparing(context);
    const Bench *bench = instance->bench;
    static Random placement; /* new each time, so that no kernel keeps a lucky or unlucky one */
    Buffer *buffer = or_leave(
        instance, buffer_new(bench->backend, "memory from ksweep_alloc or ksweep_upload", bytes,
                             256 * random_below(&placement, 128), bench->guards, &instance->error));
    g_ptr_array_add(instance->buffers, buffer);
    return buffer->data;
}

void *ksweep_alloc(ksweep_context *context, size_t bytes) {
    void *memory = device_memory(context, bytes);
    ((Instance *)context)->bench->backend->fill(memory, 0, bytes);
    return memory;
}

void *ksweep_upload(ksweep_context *context, const void *host, size_t bytes) {
    void *memory = device_memory(context, bytes);
    ((Instance *)context)->bench->backend->copy(memory, host, bytes);
    return memory;
}

void *ksweep_scratch(ksweep_context *context, size_t bytes) {
    Instance *instance = preparing(context);
    bool large = bytes >= SCRATCH_PAGES_FROM;
    void *memory = or_leave(instance, large ? pages_allocate(bytes, &instance->error)
                                            : g_malloc0(MAX(bytes, 1)));
    g_ptr_array_add(large ? instance->scratch_pages : instance->scratch, memory);
    return memory;
}

long ksweep_tuning(ksweep_context *context, const char *name, long otherwise) {
    Instance *instance = (Instance *)context;
    const char *text = member_text(instance->values, name);
    int64_t value = otherwise;
    or_leave(instance, !*text || parse_count(text, -INT64_MAX, INT64_MAX, &value, &instance->error)
                           ? instance
                           : NULL);
    return value;
}

#define FORMATTED(text, format)                         \
    va_list arguments;                                  \
    va_start(arguments, format);                        \
    char *(text) = g_strdup_vprintf(format, arguments); \
    va_end(arguments)

void ksweep_note(ksweep_context *context, const char *format, ...) {
    FORMATTED(note, format);
    g_free(((Instance *)context)->note);
    ((Instance *)context)->note = note;
}

void ksweep_flag(ksweep_context *context, const char *word) {
    g_autofree char *slug = text_slug(word);
    ((Instance *)context)->flag = intern(slug);
}

G_NORETURN static void leave_with(Instance *instance, ErrorCode code, char *reason) {
    error_set(&instance->error, code, "%s", g_strchomp(reason));
    g_free(reason);
    _longjmp(instance->way_out, 1);
}

void ksweep_skip(ksweep_context *context, const char *format, ...) {
    FORMATTED(reason, format);
    leave_with((Instance *)context, ERROR_SKIPPED, reason);
}

void ksweep_fail(ksweep_context *context, const char *format, ...) {
    FORMATTED(reason, format);
    leave_with((Instance *)context, ERROR_FAILED, reason);
}
