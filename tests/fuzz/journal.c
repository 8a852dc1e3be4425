/* Any plan and log, divided by a form feed, can be read and reported. */
#include "input.h"
#include "report/csv.h"
#include "report/figure.h"
#include "report/summary.h"

static void report(const Journal *journal) {
    g_autoptr(Table) table = table_new(journal, 0);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) facets = summarise(table);
    csv_runs(table, false, text);
    csv_samples(table, text);
    sheet_free(summary_sheet(table, facets));
    sheet_free(sheet_of_machines(table));
    summary_plain(table, facets, text);
    summary_latex(table, facets, text);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) charts = figures_draw(table, NULL, &error);
    for (guint i = 0; charts && i < charts->len; i++)
        chart_script(charts->pdata[i], "", text, text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    as_file(bytes, 0);
    const char *text = (const char *)bytes, *log = memchr(text, '\f', length);
    g_autoptr(Journal) journal = journal_new(true);
    if (log && journal_parse_plan(journal, text, log - text, "plan", NULL) &&
        journal_parse_log(journal, log + 1, text + length - log - 1, &(Bookmark){0}, "folder",
                          "log", NULL))
        report(journal);
    return 0;
}
