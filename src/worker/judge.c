#include "worker/judge.h"

#include "base/files.h"
#include "workloads/problem/reference.h"

#include <math.h>

enum { MOST_REMEMBERED = 1 << 14 };

static DataSet current_data(const Bench *bench) {
    return bench->current ? bench_data(bench, KSWEEP_TIMED, bench->current) : bench->loaded;
}

Digest judge_identify(Bench *bench, Claims claims) {
    guint count = 0;
    g_autofree Span *spans = g_new(Span, bench->buffers->len);
    g_autofree uint64_t *sums = g_new0(uint64_t, bench->buffers->len);
    for (guint i = 0; i < bench->buffers->len; i++)
        if (operand_is_written(problem_operand(bench->problem, i)))
            spans[count++] = buffer_span(bench->buffers->pdata[i]);
    bench->backend->checksum(spans, count, sums);
    return digest_format("%s %lu %a %s", digest_bytes(sums, count * sizeof *sums).text,
                         current_data(bench).seed, claims.allowed_error, claims.flags);
}

bool judge_has_passed(const Bench *bench, Digest identity, double *error_fraction) {
    const double *known = g_hash_table_lookup(bench->passed, identity.text);
    if (known)
        *error_fraction = fmax(*error_fraction, *known);
    return known != NULL;
}

static void *const *fetch_outputs(Bench *bench) {
    const Binding *binding = &bench->bindings[bench->current];
    for (guint i = 0; i < bench->buffers->len && !bench->backend->host_memory; i++) {
        const Operand *operand = problem_operand(bench->problem, i);
        if (operand_is_written(operand))
            bench->backend->copy(binding->host[i], binding->device[i], operand->bytes);
    }
    return binding->host;
}

static const char *checking_step(const Bench *bench) {
    return bench->problem->request.plugin->reference ? "`reference`" : "`check`";
}

static bool check(Bench *bench, Claims claims, Verdict *verdict, GError **error) {
    void *const *host = fetch_outputs(bench);
    *verdict = (Verdict){.error = NAN};
    codec_decode(&fault_layout, NULL, &verdict->fault);
    if (!bench->backend->finish(error))
        return false;
    Activity before = bench_enter_workload(bench, checking_step(bench));
    bool right = problem_check(bench->problem, current_data(bench), host, claims, verdict, error);
    bench_leave_workload(bench, &before);
    return right;
}

bool judge_outputs(Bench *bench, Digest identity, Claims claims, Verdict *verdict, GError **error) {
    if (!check(bench, claims, verdict, error))
        return false;
    bench->blind |= verdict->blind && bench->loaded.kind == KSWEEP_TIMED;
    if (g_hash_table_size(bench->passed) == MOST_REMEMBERED)
        g_hash_table_remove_all(bench->passed);
    g_hash_table_insert(bench->passed, g_strdup(identity.text),
                        g_memdup2(&verdict->error, sizeof(double)));
    return true;
}

bool judge_rehearse(Bench *bench) {
    const ksweep_workload *plugin = bench->problem->request.plugin;
    if (plugin->raw)
        return false;
    if (plugin->reference) {
        Activity before = bench_enter_workload(bench, checking_step(bench));
        reference_can_take(bench->problem, bench->loaded, bench->bindings[0].host);
        bench_leave_workload(bench, &before);
        return false;
    }
    Verdict verdict;
    bench_poison_with_zeros(bench);
    bool passed = check(bench, (Claims){0, ""}, &verdict, NULL);
    metrics_clear(&verdict.metrics);
    return passed;
}

bool judge_save(Bench *bench, const char *path, GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;
    void *const *host = fetch_outputs(bench);
    Activity before = bench_enter_workload(bench, "`save`");
    bool printed = problem_save(bench->problem, host, text, error);
    bench_leave_workload(bench, &before);
    if (!printed)
        return false;
    return write_file(path, text->str, text->len, &failure) ||
           fail_as(error, ERROR_DISK, "%s", failure->message);
}
