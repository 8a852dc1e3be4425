#include "worker/bench.h"

#include "base/random.h"
#include "base/resources.h"
#include "base/text.h"

#include <math.h>

enum { CACHE_LINE = 64 };

static size_t whole_lines(size_t bytes) {
    return bytes + -bytes % CACHE_LINE;
}

double bench_bytes(const Bench *bench, ksweep_role role) {
    double bytes = 0;
    FOR_EACH(const Operand, operand, bench->problem->operands)
        if (operand->declared.role == role)
            bytes += (double)operand->bytes;
    return bytes;
}

double bench_written_bytes(const Bench *bench) {
    return bench_bytes(bench, KSWEEP_OUTPUT) + bench_bytes(bench, KSWEEP_UPDATED);
}

Activity bench_enter_workload(const Bench *bench, const char *step) {
    Activity before = *bench->activity;
    activity_begin(bench->activity, ACTOR_WORKLOAD, step);
    return before;
}

void bench_leave_workload(const Bench *bench, const Activity *before) {
    activity_begin(bench->activity, before->actor, before->step);
}

static Buffer *add_buffer(Bench *bench, GPtrArray *list, const char *name, size_t bytes,
                          size_t offset, GError **error) {
    Buffer *buffer = buffer_new(bench->backend, name, bytes, offset, bench->guards, error);
    if (buffer) {
        buffer_set_guards(bench->backend, buffer, GUARD_ORDINARY);
        g_ptr_array_add(list, buffer);
    }
    return buffer;
}

static bool add_original(Bench *bench, const Buffer *updated, GError **error) {
    const Buffer *original =
        add_buffer(bench, bench->others, updated->name, updated->bytes, 0, error);
    if (!original)
        return false;
    Restore *restore = &bench->restore;
    restore->copies = g_renew(Copy, restore->copies, restore->count + 1);
    restore->copies[restore->count++] = (Copy){updated->data, original->data, updated->bytes};
    return true;
}

static bool add_copies(Bench *bench, guint index, GError **error) {
    const Operand *operand = problem_operand(bench->problem, index);
    size_t stride = whole_lines(operand->bytes);
    const Buffer *buffer = add_buffer(bench, bench->others, operand->declared.name,
                                      stride * (bench->copies - 1), 0, error);
    if (buffer)
        bench->backend->fill(buffer->data, GUARD_NAN, buffer->bytes);
    for (int copy = 1; buffer && copy < bench->copies; copy++) {
        Binding *binding = &bench->bindings[copy];
        binding->device[index] = binding->host[index] = buffer->data + stride * (copy - 1);
    }
    return buffer != NULL;
}

static bool add_operand(Bench *bench, guint index, GError **error) {
    const Operand *operand = problem_operand(bench->problem, index);
    const bool on_host = bench->backend->host_memory;
    /* Always the same, since it can move a time by several percent. A CPU's caches suffer where
     * arrays start alike within a page. */
    size_t offset = on_host ? 768 * index : 0;
    const Buffer *buffer =
        add_buffer(bench, bench->buffers, operand->declared.name, operand->bytes, offset, error);
    if (!buffer)
        return false;
    void *host = on_host ? buffer->data : pages_allocate(operand->bytes, error);
    for (int copy = 0; copy < bench->copies; copy++) {
        bench->bindings[copy].device[index] = buffer->data;
        bench->bindings[copy].host[index] = host;
    }
    if (!host)
        return false;
    if (operand->declared.role == KSWEEP_UPDATED)
        return add_original(bench, buffer, error);
    bool has_copies = operand->declared.role == KSWEEP_INPUT && bench->copies > 1;
    return !has_copies || add_copies(bench, index, error);
}

static bool add_operands(Bench *bench, GError **error) {
    double bytes = bench_bytes(bench, KSWEEP_FIXED) +
                   bench->copies * bench_bytes(bench, KSWEEP_INPUT) +
                   bench_bytes(bench, KSWEEP_OUTPUT) + 2 * bench_bytes(bench, KSWEEP_UPDATED);
    if (!memory_suffices((size_t)fmin(bytes, 0x1p63), error))
        return false;
    for (guint i = 0; i < bench->problem->operands->len; i++)
        if (!add_operand(bench, i, error))
            return fail_within(error, "the operands take %s; %s ", text_bytes(bytes).text,
                               problem_operand(bench->problem, i)->declared.name);
    return true;
}

static bool bind(Bench *bench, GError **error) {
    size_t stride = whole_lines(bench->problem->request.plugin->problem_bytes);
    if (!(bench->fields = pages_allocate(stride * bench->copies + 1, error)))
        return false;
    for (int copy = 0; copy < bench->copies; copy++) {
        Binding *binding = &bench->bindings[copy];
        char *fields = bench->fields + stride * copy;
        problem_bind(bench->problem, binding->device, binding->host, fields);
        binding->fields = fields;
        binding->arguments = problem_arguments(bench->problem, binding->device);
    }
    pages_protect(bench->fields, true);
    return true;
}

Bench *bench_new(const Backend *backend, const ProblemRequest *request, bool guards,
                 Activity *activity, GError **error) {
    activity_begin(activity, ACTOR_WORKLOAD, "`describe`");
    Problem *problem = problem_new(request, error);
    activity_begin(activity, ACTOR_HARNESS, "allocating the operands");
    if (!problem)
        return NULL;
    Bench *bench = g_new(Bench, 1);
    *bench = (Bench){.backend = backend,
                     .activity = activity,
                     .problem = problem,
                     .guards = guards,
                     .buffers = g_ptr_array_new(),
                     .others = g_ptr_array_new(),
                     .bindings = g_new0(Binding, problem->c.input_copies),
                     .copies = problem->c.input_copies,
                     .passed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_assert(bench->copies > 0);
    for (int copy = 0; copy < bench->copies; copy++) {
        bench->bindings[copy].device = g_new0(void *, problem->operands->len);
        bench->bindings[copy].host = g_new0(void *, problem->operands->len);
    }
    if (add_operands(bench, error) && bind(bench, error))
        return bench;
    bench_free(bench);
    return NULL;
}

void bench_free(Bench *bench) {
    for (guint i = 0; i < bench->buffers->len && !bench->backend->host_memory; i++)
        pages_free(bench->bindings[0].host[i]);
    for (int copy = 0; copy < bench->copies; copy++) {
        g_free((void *)bench->bindings[copy].device);
        g_free((void *)bench->bindings[copy].host);
        g_free(bench->bindings[copy].arguments);
    }
    g_ptr_array_extend_and_steal(bench->buffers, bench->others);
    FOR_EACH(Buffer, buffer, bench->buffers)
        buffer_free(bench->backend, buffer);
    g_ptr_array_unref(bench->buffers);
    g_hash_table_unref(bench->passed);
    pages_free(bench->fields);
    g_free(bench->bindings);
    g_free(bench->restore.copies);
    Activity before = bench_enter_workload(bench, "`release`");
    problem_free(bench->problem);
    bench_leave_workload(bench, &before);
    g_free(bench);
}

DataSet bench_data(const Bench *bench, ksweep_data kind, uint64_t number) {
    uint64_t seed = bench->problem->request.seed;
    if (kind == KSWEEP_TIMED && number == 0)
        return (DataSet){kind, seed};
    return (DataSet){kind, random_at(random_at(seed, kind), number)};
}

DataSet bench_new_data(const Bench *bench) {
    static uint64_t count;
    return bench_data(bench, KSWEEP_OTHER, count++);
}

static int guard_for(ksweep_data kind) {
    if (kind == KSWEEP_OTHER)
        return GUARD_HUGE;
    return kind == KSWEEP_WIDE ? GUARD_HUGE_NEGATIVE : GUARD_NAN;
}

static bool fill(Bench *bench, DataSet data, bool fixed_too, int copy, GError **error) {
    Activity before = bench_enter_workload(bench, "`fill`");
    bool filled = problem_fill(bench->problem, data, fixed_too, bench->bindings[copy].host, error);
    bench_leave_workload(bench, &before);
    return filled;
}

/* A workload that has copies has no updated operand, so those are all of the other buffers. */
static bool fill_copies(Bench *bench, GError **error) {
    for (int copy = 1; copy < bench->copies; copy++)
        if (!fill(bench, bench_data(bench, KSWEEP_TIMED, copy), false, copy, error))
            return false;
    buffers_seal(bench->backend, bench->others);
    bench->has_copies = true;
    return true;
}

static bool is_refilled(const Operand *operand, bool fixed_too) {
    ksweep_role role = operand->declared.role;
    return role == KSWEEP_FIXED ? fixed_too : role != KSWEEP_OUTPUT;
}

/* A GPU kernel that writes the host's copy of a fixed operand crashes, and alone. */
static void protect_host_copies(const Bench *bench, bool read_only) {
    for (guint i = 0; i < bench->buffers->len && !bench->backend->host_memory; i++)
        if (problem_operand(bench->problem, i)->declared.role == KSWEEP_FIXED)
            pages_protect(bench->bindings[0].host[i], read_only);
}

static void upload(Bench *bench, DataSet data, bool fixed_too) {
    const Backend *backend = bench->backend;
    g_autoptr(GPtrArray) read_only = g_ptr_array_new();
    for (guint i = 0; i < bench->buffers->len; i++) {
        const Operand *operand = problem_operand(bench->problem, i);
        Buffer *buffer = bench->buffers->pdata[i];
        if (!is_refilled(operand, fixed_too))
            continue;
        if (!backend->host_memory)
            backend->copy(buffer->data, bench->bindings[0].host[i], buffer->bytes);
        bool is_fixed = operand->declared.role == KSWEEP_FIXED;
        buffer_set_guards(backend, buffer, is_fixed ? GUARD_NAN : guard_for(data.kind));
        if (!operand_is_written(operand))
            g_ptr_array_add(read_only, buffer);
    }
    for (size_t i = 0; i < bench->restore.count; i++) {
        const Copy *copy = &bench->restore.copies[i];
        backend->copy((void *)copy->from, copy->to, copy->bytes);
    }
    buffers_seal(backend, read_only);
}

bool bench_load(Bench *bench, DataSet data, GError **error) {
    bool fixed_too = !bench->has_fixed_values || data.kind == KSWEEP_EXACT;
    bool needs_copies = data.kind == KSWEEP_TIMED && bench->copies > 1 && !bench->has_copies;
    bench->loaded = (DataSet){0};
    bench->current = 0;
    if (needs_copies && !fill_copies(bench, error))
        return false;
    if (fixed_too)
        protect_host_copies(bench, false);
    bench->has_fixed_values = false;
    if (!fill(bench, data, fixed_too, 0, error))
        return false;
    if (fixed_too)
        protect_host_copies(bench, true);
    upload(bench, data, fixed_too);
    bench->has_fixed_values = data.kind != KSWEEP_EXACT;
    bench->loaded = data;
    return true;
}

/* Whether an output may start as zeros. Not where it has gaps, which its check may want to stay as
 * they were; nor where it holds integers, for which 0xff is an ordinary value already. */
static bool shows_zeros(const Operand *operand) {
    size_t elements = 1;
    for (int d = 0; d < operand->dimensions; d++)
        elements *= (size_t)operand->declared.shape[d];
    return elements == operand->count && operand->declared.type <= KSWEEP_DOUBLE;
}

static void poison(Bench *bench, bool with_zeros) {
    restore_operands(bench->backend, &bench->restore);
    for (guint i = 0; i < bench->buffers->len; i++) {
        const Operand *operand = problem_operand(bench->problem, i);
        int byte = with_zeros && shows_zeros(operand) ? 0 : GUARD_NAN;
        if (operand->declared.role == KSWEEP_OUTPUT)
            bench->backend->fill(bench->bindings[0].device[i], byte, operand->bytes);
    }
}

void bench_poison(Bench *bench) {
    poison(bench, false);
}

void bench_poison_with_zeros(Bench *bench) {
    poison(bench, true);
}

bool bench_intact(Bench *bench, const GPtrArray *own_buffers, GError **error) {
    g_autoptr(GPtrArray) buffers = g_ptr_array_copy(bench->buffers, NULL, NULL);
    g_ptr_array_extend(buffers, bench->others, NULL, NULL);
    guint shared = buffers->len;
    g_ptr_array_extend(buffers, (GPtrArray *)own_buffers, NULL, NULL);
    if (buffers_intact(bench->backend, buffers, error))
        return true;
    g_ptr_array_set_size(buffers, (int)shared);
    FOR_EACH(Buffer, buffer, buffers)
        buffer_set_guards(bench->backend, buffer, buffer->guard);
    bench->has_fixed_values = false;
    if (bench->has_copies)
        fill_copies(bench, NULL);
    if (bench->loaded.kind)
        bench_load(bench, bench->loaded, NULL);
    return false;
}
