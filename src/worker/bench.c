#include "worker/bench.h"

#include "base/random.h"
#include "base/resources.h"
#include "base/text.h"

#include <unistd.h>

double bench_bytes(const Bench *bench, Role role) {
    double bytes = 0;
    for (const Operand *operand = bench->problem.operands; operand->name; operand++)
        bytes += operand->role == role ? (double)operand->bytes : 0;
    return bytes;
}

static bool allocate_operands(Bench *bench, GError **error) {
    const Backend *backend = bench->backend;
    double bytes = bench_bytes(bench, OPERAND_FIXED) + bench_bytes(bench, OPERAND_INPUT) +
                   bench_bytes(bench, OPERAND_OUTPUT) + 2 * bench_bytes(bench, OPERAND_UPDATED);
    if (!memory_suffices((size_t)bytes, error))
        return false;
    for (Operand *operand = bench->problem.operands; operand->name; operand++) {
        /* Always the same, since it can move a time by several percent. A CPU's caches suffer where
         * arrays start alike within a page. */
        size_t offset = backend->host_memory ? 768 * bench->buffers->len : 0;
        Buffer *buffer =
            buffer_new(backend, operand->name, operand->bytes, offset, bench->guards, error);
        if (!buffer)
            return fail_within(error, "the operands take %s; %s ", text_bytes(bytes).text,
                               operand->name);
        g_ptr_array_add(bench->buffers, buffer);
        operand->device = buffer->data;
        if (operand->role == OPERAND_UPDATED) {
            if (!(bench->fresh =
                      buffer_new(backend, operand->name, operand->bytes, 0, bench->guards, error)))
                return false;
            bench->restore = (Restore){buffer->data, bench->fresh->data, operand->bytes};
        }
        if (!(operand->host =
                  backend->host_memory ? buffer->data : pages_allocate(operand->bytes, error)))
            return false;
    }
    return true;
}

Bench *bench_new(const Backend *backend, const Workload *workload, void *input,
                 const Request *request, bool guards, GError **error) {
    Bench *bench = g_new(Bench, 1);
    *bench = (Bench){backend, workload, .buffers = g_ptr_array_new(), .guards = guards,
                     .loaded = DATASETS};
    if (!workload->pose(input, request, &bench->problem, error) ||
        !allocate_operands(bench, error) ||
        !(bench->arguments =
              pages_allocate(getpagesize() + bench->problem.turns * TURN_BYTES, error))) {
        bench_free(bench);
        return NULL;
    }
    workload->arguments(&bench->problem, bench->arguments);
    pages_protect(bench->arguments, true);
    return bench;
}

void bench_free(Bench *bench) {
    for (guint i = 0; i < bench->buffers->len; i++) {
        buffer_free(bench->backend, bench->buffers->pdata[i]);
        if (!bench->backend->host_memory)
            pages_free(bench->problem.operands[i].host);
    }
    if (bench->fresh)
        buffer_free(bench->backend, bench->fresh);
    g_ptr_array_unref(bench->buffers);
    pages_free(bench->arguments);
    bench->workload->discard(&bench->problem);
    g_free(bench);
}

void bench_load(Bench *bench, Dataset dataset) {
    const Backend *backend = bench->backend;
    bool all = bench->loaded == DATASETS || bench->loaded == DATA_EXACT || dataset == DATA_EXACT;
    for (guint i = 0; i < bench->buffers->len && dataset != bench->loaded; i++) {
        const Operand *operand = &bench->problem.operands[i];
        if (operand->role == OPERAND_OUTPUT || (operand->role == OPERAND_FIXED && !all))
            continue;
        if (!backend->host_memory)
            pages_protect(operand->host, false);
        bench->workload->fill(&bench->problem, dataset, (int)i);
        if (!backend->host_memory) { /* a kernel that writes the host copy crashes, and alone */
            pages_protect(operand->host, operand->role != OPERAND_UPDATED);
            backend->copy(operand->device, operand->host, operand->bytes);
        }
        if (operand->role == OPERAND_UPDATED)
            backend->copy(bench->fresh->data, operand->device, operand->bytes);
        else
            buffer_seal(backend, bench->buffers->pdata[i]);
    }
    bench->loaded = dataset;
}

void bench_poison(Bench *bench) {
    if (bench->fresh)
        bench->backend->copy(bench->restore.to, bench->restore.from, bench->restore.bytes);
    for (const Operand *operand = bench->problem.operands; operand->name; operand++)
        if (operand->role == OPERAND_OUTPUT)
            bench->backend->fill(operand->device, 0xff, operand->bytes);
}

void bench_fetch(Bench *bench) {
    for (const Operand *operand = bench->problem.operands; operand->name; operand++)
        if (operand->role >= OPERAND_OUTPUT && !bench->backend->host_memory)
            bench->backend->copy(operand->host, operand->device, operand->bytes);
}

bool bench_check(Bench *bench, double *fraction, GError **error) {
    uint64_t sum = (uintptr_t)bench->problem.flag; /* interned; the verdict may depend on it */
    for (guint i = 0; i < bench->buffers->len; i++)
        if (bench->problem.operands[i].role >= OPERAND_OUTPUT)
            sum = random_at(sum, buffer_checksum(bench->backend, bench->buffers->pdata[i]));
    __typeof__(*bench->passed) *passed = &bench->passed[bench->loaded];
    if (!passed->known || passed->sum != sum) {
        bench_fetch(bench);
        if (!bench->backend->finish(error) ||
            !bench->workload->check(&bench->problem, bench->loaded, fraction, error))
            return false;
        *passed = (__typeof__(*passed)){true, sum, *fraction};
    }
    *fraction = passed->fraction;
    return true;
}

bool bench_intact(Bench *bench, const GPtrArray *own_buffers, GError **error) {
    g_autoptr(GPtrArray) buffers = g_ptr_array_copy(bench->buffers, NULL, NULL);
    g_ptr_array_extend(buffers, (GPtrArray *)own_buffers, NULL, NULL);
    if (buffers_intact(bench->backend, buffers, error))
        return true;
    Dataset dataset = bench->loaded;
    bench->loaded = DATASETS;
    bench_load(bench, dataset);
    FOR_EACH(const Buffer, buffer, bench->buffers)
        buffer_mend_guards(bench->backend, buffer);
    return false;
}
