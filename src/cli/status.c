#include "cli/cli.h"
#include "journal/writer.h"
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

static int status(char **operands, GError **error) {
    g_autoptr(Journal) journal = journal_open((const char *const *)operands, false, error);
    if (!journal)
        return EXIT_USAGE;
    g_autoptr(Table) table = table_new(journal, 0);
    g_autoptr(GPtrArray) running = writer_running_shards(operands[0]);
    g_autofree char *shards = text_join(running, ", ");
    g_autoptr(GString) text = g_string_new(NULL);
    Counts counts = count_runs(table, NULL);
    g_string_append_printf(text, "%s: %zu done (%zu ok, %zu skipped), %zu failed, %zu remaining\n",
                           text_count(counts.runs, "run").text,
                           counts.statuses[STATUS_OK] + counts.statuses[STATUS_SKIPPED],
                           counts.statuses[STATUS_OK], counts.statuses[STATUS_SKIPPED],
                           counts.failures, counts.missing);
    list_failures(table, text);
    if (running->len)
        g_string_append_printf(
            text, same(shards, "1/1") ? "Running now.\n" : "Running now: shard %s.\n", shards);
    else if (counts.missing)
        g_string_append(text, "Not running; `ksweep run` goes on from here.\n");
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
