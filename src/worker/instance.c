#include "worker/instance.h"

#include "base/random.h"
#include "base/resources.h"
#include "base/text.h"
#include "device/cores.h"
#include "worker/heap.h"
#include "worker/python.h"

#include <dlfcn.h>
#include <fenv.h>
#include <math.h>
#include <setjmp.h>

/* Less than this comes from malloc, which reuses it from one prepare step to the next. */
enum { SCRATCH_PAGES_FROM = 16 << 20, MOST_METRICS = 32 };

struct Instance {
    ksweep_context context; /* first, so that the services can find the rest */
    KernelCode code;
    Bench *bench;
    const json_t *tuning;
    bool preparing, prepared;
    GPtrArray *buffers, *states, *scratch, *scratch_pages;
    size_t leaked_bytes;
    Remarks remarks;
    jmp_buf way_out;
    GError *error; /* why it was taken */
};

/* A vendor's library may be missing where ksweep was built on another machine. */
static bool fail_to_load(const JobRun *run, const char *cause, GError **error) {
    const char *symbol = strstr(cause, "undefined symbol");
    if (run->built_in && strstr(cause, "cannot open shared object file"))
        return fail_as(error, ERROR_TRANSIENT, "its library is missing: %s", cause);
    return fail(error, "cannot load it: %s", symbol ? symbol : cause);
}

static bool load_object(const JobRun *run, KernelCode *code, GError **error) {
    /* An object stays loaded for later cases. */
    void *object = dlopen(run->object, RTLD_NOW | RTLD_NODELETE);
    if (!object || !dlsym(object, "ksweep_run"))
        return fail_to_load(run, object ? "it defines no ksweep_run" : dlerror(), error);
    *(void **)&code->prepare = dlsym(object, "ksweep_prepare");
    *(void **)&code->run = dlsym(object, "ksweep_run");
    *(void **)&code->finish = dlsym(object, "ksweep_finish");
    *(void **)&code->release = dlsym(object, "ksweep_release");
    code->has_own_finish = code->finish != NULL;
    return true;
}

Instance *instance_new(const Job *job, const JobRun *run, Bench *bench, GError **error) {
    Instance *instance = g_new(Instance, 1);
    *instance =
        (Instance){.context = {.stream = bench->backend->stream ? bench->backend->stream() : NULL,
                               .threads = (int)job->threads,
                               .kernel = run->kernel,
                               .library = run->library,
                               .precision = bench->problem->c.precision},
                   .bench = bench,
                   .tuning = run->tuning,
                   .buffers = g_ptr_array_new(),
                   .states = g_ptr_array_new_with_free_func(heap_free),
                   .scratch = g_ptr_array_new_with_free_func(heap_free),
                   .scratch_pages = g_ptr_array_new_with_free_func(pages_free),
                   .remarks = {"", ""}};
    bool loaded =
        object_is_python(run->object)
            ? python_kernel_load(job, run, bench, &instance->context, &instance->code, error)
            : load_object(run, &instance->code, error);
    fesetenv(FE_DFL_ENV); /* code built with -ffast-math switches subnormal numbers off for all */
    if (!loaded)
        g_clear_pointer(&instance, instance_free);
    return instance;
}

void instance_free(Instance *instance) {
    instance_release(instance);
    if (instance->code.unload)
        instance->code.unload(&instance->context);
    g_ptr_array_unref(instance->buffers);
    g_ptr_array_unref(instance->states);
    g_ptr_array_unref(instance->scratch);
    g_ptr_array_unref(instance->scratch_pages);
    g_clear_error(&instance->error);
    metrics_clear(&instance->remarks.metrics);
    g_free(instance);
}

static bool call_kernel(Instance *instance, KernelFunction *function, int count, GError **error) {
    if (_setjmp(instance->way_out)) {
        g_propagate_error(error, g_steal_pointer(&instance->error));
        return false;
    }
    Bench *bench = instance->bench;
    if (bench->rotating && bench->copies > 1 && function == instance->code.run) {
        for (int i = 0; i < count; i++) {
            bench->current = (bench->current + 1) % bench->copies;
            function(&instance->context, bench->bindings[bench->current].fields);
        }
        return true;
    }
    const void *fields = bench->bindings[bench->current].fields;
    for (int i = 0; i < count; i++)
        function(&instance->context, fields);
    return true;
}

bool instance_prepare(Instance *instance, double *seconds, GError **error) {
    const Backend *backend = instance->bench->backend;
    if (!backend->finish(error))
        return false;
    instance->remarks.note = "";
    instance->remarks.flags = instance->code.has_own_finish ? "untimed-finish" : "";
    metrics_clear(&instance->remarks.metrics);
    instance->context.memory_bytes = 0;
    instance->bench->current = 0;
    instance->preparing = true;
    heap_watch(instance);
    double start = seconds_now();
    instance->prepared =
        !instance->code.prepare || call_kernel(instance, instance->code.prepare, 1, error);
    heap_watch(NULL);
    instance->preparing = false;
    bool finished = backend->finish(instance->prepared ? error : NULL);
    *seconds = instance->code.prepare ? seconds_now() - start : NAN;
    g_ptr_array_set_size(instance->scratch, 0);
    g_ptr_array_set_size(instance->scratch_pages, 0);
    return instance->prepared && finished;
}

void instance_release(Instance *instance) {
    if (instance->prepared && instance->code.release) {
        if (!_setjmp(instance->way_out))
            instance->code.release(&instance->context);
        g_clear_error(&instance->error);
    }
    instance->prepared = false;
    instance->context.state = NULL;
    FOR_EACH(Buffer, buffer, instance->buffers)
        buffer_free(instance->bench->backend, buffer);
    g_ptr_array_set_size(instance->buffers, 0);
    g_ptr_array_set_size(instance->states, 0);
    instance->leaked_bytes += heap_forget(instance);
}

static bool run_kernel(void *instance, int count, GError **error) {
    return call_kernel(instance, ((Instance *)instance)->code.run, count, error);
}

Call instance_call(Instance *instance) {
    return (Call){run_kernel, instance};
}

bool instance_finish(Instance *instance, GError **error) {
    if (!instance->code.finish)
        return true;
    return call_kernel(instance, instance->code.finish, 1, error) &&
           instance->bench->backend->finish(error);
}

bool instance_check_guards(Instance *instance, GError **error) {
    return bench_intact(instance->bench, instance->buffers, error) && heap_intact(instance, error);
}

const Remarks *instance_remarks(const Instance *instance) {
    return &instance->remarks;
}

double instance_memory_bytes(const Instance *instance) {
    double bytes = instance->code.prepare ? (double)instance->context.memory_bytes
                                          : bench_bytes(instance->bench, KSWEEP_FIXED);
    return bytes > 0 ? bytes : NAN;
}

size_t instance_leaked_bytes(const Instance *instance) {
    return instance->leaked_bytes;
}

G_NORETURN static void leave(Instance *instance) {
    _longjmp(instance->way_out, 1);
}

void instance_give_up(ksweep_context *context, GError *error) {
    ((Instance *)context)->error = error;
    leave((Instance *)context);
}

static Instance *preparing(ksweep_context *context) {
    if (!((Instance *)context)->preparing)
        ksweep_fail(context, "memory from ksweep is for ksweep_prepare to ask for");
    return (Instance *)context;
}

static void *host_memory(Instance *instance, size_t bytes, GPtrArray *list) {
    if (bytes >= SCRATCH_PAGES_FROM && !memory_suffices(bytes, &instance->error))
        leave(instance);
    void *memory = heap_allocate(instance, bytes);
    if (!memory) {
        error_set(&instance->error, ERROR_MEMORY, "needs %s more of memory",
                  text_bytes((double)bytes).text);
        leave(instance);
    }
    g_ptr_array_add(list, memory);
    return memory;
}

void *ksweep_state(ksweep_context *context, size_t bytes) {
    Instance *instance = preparing(context);
    context->state = host_memory(instance, bytes, instance->states);
    return context->state;
}

static void *device_memory(ksweep_context *context, size_t bytes, int guard) {
    Instance *instance = preparing(context);
    const Bench *bench = instance->bench;
    static Random placement; /* new each time, so that no kernel keeps a lucky or unlucky one */
    Buffer *buffer =
        buffer_new(bench->backend, "memory from ksweep_alloc or ksweep_upload", bytes,
                   256 * random_below(&placement, 128), bench->guards, &instance->error);
    if (!buffer)
        leave(instance);
    buffer_set_guards(bench->backend, buffer, guard);
    g_ptr_array_add(instance->buffers, buffer);
    return buffer->data;
}

void *ksweep_alloc(ksweep_context *context, size_t bytes) {
    void *memory = device_memory(context, bytes, GUARD_ORDINARY);
    ((Instance *)context)->bench->backend->fill(memory, 0, bytes);
    return memory;
}

void *ksweep_upload(ksweep_context *context, const void *host, size_t bytes) {
    void *memory = device_memory(context, bytes, GUARD_NAN);
    ((Instance *)context)->bench->backend->copy(memory, host, bytes);
    return memory;
}

void *ksweep_scratch(ksweep_context *context, size_t bytes) {
    Instance *instance = preparing(context);
    if (bytes < SCRATCH_PAGES_FROM)
        return host_memory(instance, bytes, instance->scratch);
    void *pages = pages_allocate(bytes, &instance->error);
    if (!pages)
        leave(instance);
    g_ptr_array_add(instance->scratch_pages, pages);
    return pages;
}

long ksweep_tuning(ksweep_context *context, const char *name, long otherwise) {
    Instance *instance = (Instance *)context;
    const char *text = member_text(instance->tuning, name);
    int64_t value = otherwise;
    if (*text && !parse_count(text, -INT64_MAX, INT64_MAX, &value, &instance->error))
        leave(instance);
    return value;
}

int64_t ksweep_cache_bytes(int level) {
    return cores_cache_bytes(level);
}

const ksweep_argument *ksweep_arguments(ksweep_context *context, const void *problem) {
    const Bench *bench = ((Instance *)context)->bench;
    return bench->bindings[bench->current].arguments;
}

void ksweep_note(ksweep_context *context, const char *format, ...) {
    FORMATTED(note, format);
    ((Instance *)context)->remarks.note = intern(note);
}

void ksweep_flag(ksweep_context *context, const char *word) {
    Remarks *remarks = &((Instance *)context)->remarks;
    g_autofree char *slug = text_slug(word);
    remarks->flags = flags_add(remarks->flags, slug);
}

void ksweep_metric(ksweep_context *context, const char *name, const char *unit, double value) {
    Metrics *metrics = &((Instance *)context)->remarks.metrics;
    if (!is_free_column_name(name))
        ksweep_fail(context, "\"%s\" cannot name a metric: it is no plain name, or a column has it",
                    name);
    metrics_set(metrics, name, unit ? unit : "", value);
    if (metrics->count > MOST_METRICS)
        ksweep_fail(context, "a kernel may report at most %d metrics", MOST_METRICS);
}

static void set_reason(ksweep_context *context, ErrorCode code, const char *format,
                       va_list arguments) G_GNUC_PRINTF(3, 0);
static void set_reason(ksweep_context *context, ErrorCode code, const char *format,
                       va_list arguments) {
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    error_set(&((Instance *)context)->error, code, "%s", g_strchomp(reason));
}

void ksweep_skip(ksweep_context *context, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_reason(context, ERROR_SKIPPED, format, arguments);
    va_end(arguments);
    leave((Instance *)context);
}

void ksweep_fail(ksweep_context *context, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_reason(context, ERROR_FAILED, format, arguments);
    va_end(arguments);
    leave((Instance *)context);
}
