#include "cli/cli.h"
#include "cluster/jobs.h"
#include "journal/writer.h"
#include "plan/shard.h"
#include "report/sheet.h"

enum { MOST_REASONS = 10 };

static void list_failures(const Table *table, GString *text) {
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) firsts = g_ptr_array_new();
    FOR_ROWS(row, table) {
        if (!row->result || !status_is_failure(row->result->status))
            continue;
        char *kind = g_strdup_printf("%s %d", row->run->kernel, row->result->status);
        int before = GPOINTER_TO_INT(g_hash_table_lookup(counts, kind));
        g_hash_table_insert(counts, kind, GINT_TO_POINTER(before + 1));
        if (!before && firsts->len < MOST_REASONS)
            g_ptr_array_add(firsts, row);
    }
    g_autoptr(Sheet) sheet = sheet_new();
    FOR_EACH(const Row, row, firsts) {
        g_autofree char *kind = g_strdup_printf("%s %d", row->run->kernel, row->result->status);
        g_autofree char *input = row_input_name(row);
        sheet_put(sheet, "Kernel", row->run->kernel);
        sheet_put(sheet, "Status", status_names[row->result->status]);
        sheet_put_number(sheet, "Runs", GPOINTER_TO_INT(g_hash_table_lookup(counts, kind)));
        sheet_put(sheet, "First on", input);
        sheet_put(sheet, "Reason", row->result->reason);
    }
    sheet_plain(sheet, "  ", text);
}

/* Of a shard that Slurm has said nothing of. */
static const char *state_otherwise(bool holds_lock, bool has_job, const GError *problem) {
    if (holds_lock)
        return "RUNNING";
    if (!has_job)
        return "";
    return problem ? "unknown" : "ended";
}

/* As the newest session was split: the N of its K/N. */
static int shards_of(const Journal *journal) {
    const char *slash = strchr(member_text(journal_newest_session(journal)->record, "shard"), '/');
    const int64_t shards = slash ? g_ascii_strtoll(slash + 1, NULL, 10) : 1;
    return (int)CLAMP(shards, 1, MOST_SHARDS);
}

/* Returns whether any may be running or in the queue. */
static bool list_shards(const Table *table, const char *folder, const json_t *record,
                        GString *text) {
    const int shards = shards_of(table->journal);
    g_autofree Counts *counts = count_shards(table, shards);
    g_autoptr(GPtrArray) running = writer_running_shards(folder);
    const json_t *jobs =
        member_integer(record, "shards") == shards ? json_object_get(record, "jobs") : NULL;
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) states = jobs ? jobs_states(folder, record, &problem) : NULL;
    g_autoptr(Sheet) sheet = sheet_new();
    bool active = running->len > 0;
    for (int shard = 1; shard <= shards; shard++) {
        const Counts *own = &counts[shard];
        if (!own->runs)
            continue;
        g_autofree char *name = g_strdup_printf("%d/%d", shard, shards);
        const char *job = member_text(jobs, text_whole(shard).text),
                   *state = member_text(states, text_whole(shard).text);
        g_autofree char *task = g_strdup_printf("%s_%d", job, shard);
        bool holds_lock = g_ptr_array_find_with_equal_func(running, name, g_str_equal, NULL);
        active |= jobs_state_is_active(state);
        if (!*state)
            state = state_otherwise(holds_lock, *job, problem);
        sheet_put(sheet, "Shard", name);
        sheet_put_number(sheet, "Done", (double)(own->runs - own->missing - own->failures));
        sheet_put_number(sheet, "Failed", (double)own->failures);
        sheet_put_number(sheet, "Remaining", (double)own->missing);
        sheet_put(sheet, "Job", *job ? task : "");
        sheet_put(sheet, "State", state);
    }
    sheet_plain(sheet, "  ", text);
    if (problem)
        g_string_append_printf(text, "The jobs may still be in the queue; %s\n", problem->message);
    if (active)
        g_string_append(text, record ? "Running now, or in the queue.\n" : "Running now.\n");
    return active || problem;
}

static int status(char **operands, GError **error) {
    find_result_folders(operands);
    g_autoptr(Journal) journal = journal_open((const char *const *)operands, false, error);
    if (!journal)
        return EXIT_USAGE;
    g_autoptr(Table) table = table_new(journal, 0);
    g_autoptr(json_t) jobs = jobs_read(operands[0]);
    g_autoptr(GString) text = g_string_new(NULL);
    Counts counts = count_runs(table, NULL);
    g_string_append_printf(text, "%s: %zu done (%zu ok, %zu skipped), %zu failed, %zu remaining\n",
                           text_count(counts.runs, "run").text,
                           counts.statuses[STATUS_OK] + counts.statuses[STATUS_SKIPPED],
                           counts.statuses[STATUS_OK], counts.statuses[STATUS_SKIPPED],
                           counts.failures, counts.missing);
    bool active = list_shards(table, operands[0], jobs, text);
    list_failures(table, text);
    if (counts.unconfirmed)
        g_string_append_printf(text, "Winners still to be found: %zu\n", counts.unconfirmed);
    if (!active && (counts.missing || counts.unconfirmed))
        g_string_append_printf(text, "Not running; `ksweep %s` goes on from here.\n",
                               jobs ? "submit" : "run");
    print(text);
    return EXIT_OK;
}

const CliCommand status_command = {"status",
                                   "DIR",
                                   "Count done, failed and remaining runs, also during a sweep",
                                   "  ksweep status results/sweep",
                                   1,
                                   1,
                                   NULL,
                                   status};
