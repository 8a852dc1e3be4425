/* What several commands share. */
#include "base/files.h"
#include "cli/cli.h"
#include "report/report.h"
#include "run/own_workload.h"
#include "run/records.h"

#include <stdlib.h>

static void count_row(const Row *row, Counts *counts) {
    counts->runs += row->result || row_is_to_do(row);
    counts->missing += row_is_to_do(row);
    counts->unconfirmed += row->unconfirmed;
    if (row->result) {
        counts->statuses[row->result->status]++;
        counts->failures += status_is_failure(row->result->status);
    }
}

Counts *count_shards(const Table *table, int shards) {
    Counts *counts = g_new0(Counts, shards + 1);
    FOR_ROWS(row, table)
        if (row->c->shard <= shards)
            count_row(row, &counts[row->c->shard]);
    return counts;
}

Counts count_runs(const Table *table, GHashTable *only) {
    Counts counts = {0};
    FOR_ROWS(row, table)
        if (!only || g_hash_table_contains(only, row->c->id))
            count_row(row, &counts);
    return counts;
}

char *result_folder(const Plan *plan, const char *chosen) {
    return chosen ? g_strdup(chosen) : g_build_filename("results", plan->name, NULL);
}

bool find_config(char **operand, GError **error) {
    if (!g_file_test(*operand, G_FILE_TEST_IS_DIR))
        return true;
    g_autoptr(GPtrArray) configs = list_folder(*operand, "*.cfg");
    if (configs->len == 1) {
        g_free(*operand);
        *operand = g_strdup(configs->pdata[0]);
        return true;
    }
    g_autofree char *journal = g_build_filename(*operand, "journal", NULL);
    g_autofree char *folder = text_shell_word(*operand);
    g_autofree char *names = text_join(configs, ", ");
    if (g_file_test(journal, G_FILE_TEST_IS_DIR))
        return fail_as(
            error, ERROR_USAGE,
            "%s is a result folder. To go on with its sweep: ksweep run CONFIG --out %s; "
            "for its tables and figures: ksweep report %s",
            *operand, folder, folder);
    if (configs->len)
        return fail_as(error, ERROR_USAGE, "%s is a folder; name one of its configs: %s", *operand,
                       names);
    return fail_as(error, ERROR_USAGE,
                   "%s is a folder with no config in it; `ksweep init` writes one", *operand);
}

void find_result_folders(char **operands) {
    for (; *operands; operands++) {
        if (!g_file_test(*operands, G_FILE_TEST_IS_REGULAR) || !g_str_has_suffix(*operands, ".cfg"))
            continue;
        g_autofree char *config = *operands;
        g_autofree char *name = file_stem(config);
        *operands = g_build_filename("results", name, NULL);
    }
}

static char *owner_path(const char *folder) {
    return g_build_filename(folder, ".ksweep-config", NULL);
}

/* A config that has gone was moved or renamed, and is no other project's. */
bool check_default_folder(const char *folder, const char *config, GError **error) {
    g_autofree char *path = owner_path(folder);
    g_autofree char *way = NULL;
    if (!g_file_get_contents(path, &way, NULL, NULL))
        return true;
    g_autofree char *owner = g_build_filename(*way == '/' ? "/" : folder, way, NULL);
    g_autofree char *real_owner = realpath(owner, NULL);
    g_autofree char *real_config = realpath(config, NULL);
    return !real_owner || same(real_owner, real_config) ||
           fail_as(error, ERROR_USAGE, "%s has the results of %s; choose a folder with --out",
                   folder, real_owner);
}

void claim_default_folder(const char *folder, const char *config) {
    g_autofree char *path = owner_path(folder);
    g_autofree char *real_folder = realpath(folder, NULL);
    g_autofree char *real_config = realpath(config, NULL);
    g_autofree char *way =
        real_folder && real_config ? relative_path(real_folder, real_config) : NULL;
    if (way)
        write_file(path, way, strlen(way), NULL);
}

char *describe_counts(Counts counts) {
    GString *text = g_string_new(text_count(counts.runs, "run").text);
    for (size_t status = 0; status < STATUSES; status++)
        if (counts.statuses[status] || status == STATUS_OK)
            g_string_append_printf(text, "%s %zu %s", status ? "," : ":", counts.statuses[status],
                                   status_names[status]);
    if (counts.missing)
        g_string_append_printf(text, ", %zu remaining", counts.missing);
    return g_string_free(text, false);
}

Plan *load_checked_plan(const char *path, bool (*has)(const DeviceKind *kind), bool job_has_gpus,
                        Journal **planned, GError **error) {
    g_autoptr(Plan) plan = plan_load(path, (PlanSite){has, job_has_gpus, own_workload_load}, error);
    if (!plan)
        return NULL;
    g_autoptr(Journal) journal = journal_new(false);
    g_autoptr(GString) text = record_plan(plan, planned != NULL);
    if (!journal_parse_plan(journal, text->str, text->len, path, error))
        return NULL;
    Table columns_only = {journal, .columns = columns_for(journal)};
    bool valid = report_check_view(&columns_only, plan->view, error);
    g_ptr_array_unref(columns_only.columns);
    if (valid && planned)
        *planned = g_steal_pointer(&journal);
    return valid ? g_steal_pointer(&plan) : NULL;
}

int report_and_judge(const Table *table, const char *folder, const json_t *view, Counts counts,
                     GError **error) {
    g_autoptr(GString) summary = g_string_new(NULL);
    if (!report_write(table, folder, view, summary, error)) {
        /* Figures that were asked for wrongly are refused before anything changes. */
        if (!view || !error_is(*error, ERROR_USAGE))
            report_set_aside(folder);
        return EXIT_PROBLEM;
    }
    print(summary);
    g_autofree char *words = describe_counts(counts);
    say("%s\nResults: %s/results.csv\nFigures: %s/plots/\nReport:  %s/report.html", words, folder,
        folder, folder);
    g_autoptr(Skips) skips = skips_new();
    FOR_ROWS(row, table)
        skips_add(skips, row->run->kernel, row->run->is_users, row->result);
    g_autofree char *never_ran = skips_describe(skips);
    if (never_ran)
        say("ksweep: %s", never_ran);
    return counts.failures || never_ran ? EXIT_PROBLEM : EXIT_OK;
}
