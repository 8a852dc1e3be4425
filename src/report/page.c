#include "report/page.h"

#include "base/files.h"
#include "report/csv.h"

#include <math.h>

enum { MOST_ROWS = 2000, MOST_LOGS = 50, MOST_EXAMPLES = 5 };

static void append_markup(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void append_markup(GString *page, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *escaped = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(page, escaped);
}

/* Each is the letter of its class in page.html. */
enum { BLANK = 'b', NUMBERS = 'n', TEXT = 't', WRAPPED = 'w' };

static char class_of_column(const Sheet *sheet, size_t column) {
    if (sheet_is_blank(sheet, column))
        return BLANK;
    return sheet_is_numeric(sheet, column) ? NUMBERS : TEXT;
}

static void append_cell(GString *page, const char *head, const char *cell, char class) {
    const bool is_rounded = g_str_has_suffix(head, "speedup") || same(head, "time_s");
    double number;
    if (is_rounded && parse_number(cell, &number, NULL))
        append_markup(page, "<td class=\"%c\">%#.3g</td>", NUMBERS, number);
    else
        append_markup(page, "<td class=\"%c\">%s</td>", strlen(cell) > 40 ? WRAPPED : class, cell);
}

static void append_sheet(GString *page, const char *title, const Sheet *sheet, const char *file) {
    const size_t rows = MIN(sheet_rows(sheet), MOST_ROWS);
    if (!rows)
        return;
    g_autofree char *classes = g_malloc(sheet->heads->len);
    append_markup(page, "<h2>%s</h2>\n<div class=\"scroll\"><table>\n<thead><tr>", title);
    for (size_t column = 0; column < sheet->heads->len; column++) {
        classes[column] = class_of_column(sheet, column);
        if (classes[column] != BLANK)
            append_markup(page, "<th class=\"%c\"><button>%s</button></th>", classes[column],
                          (char *)sheet->heads->pdata[column]);
    }
    g_string_append(page, "</tr></thead>\n<tbody>\n");
    for (size_t row = 0; row < rows; row++) {
        g_string_append(page, "<tr>");
        for (size_t column = 0; column < sheet->heads->len; column++)
            if (classes[column] != BLANK)
                append_cell(page, sheet->heads->pdata[column], sheet_at(sheet, row, column),
                            classes[column]);
        g_string_append(page, "</tr>\n");
    }
    g_string_append(page, "</tbody></table></div>\n");
    if (rows < sheet_rows(sheet))
        append_markup(page, "<p>These are the first %zu rows; %s has all.</p>\n", rows, file);
}

static void append_figure(GString *page, const Chart *chart, const char *plots) {
    g_autofree char *path = g_strdup_printf("%s/%s.png", plots, chart->name);
    g_autofree char *picture = NULL;
    size_t length;
    append_markup(page, "<figure class=\"%s\">", chart->wide ? "wide" : "narrow");
    if (g_file_get_contents(path, &picture, &length, NULL)) {
        g_autofree char *encoded = g_base64_encode((guchar *)picture, length);
        const char *subject = chart->y.label ? chart->y.label : chart->name;
        append_markup(page, "<img alt=\"%s: %s\" src=\"data:image/png;base64,%s\">", subject,
                      chart->title, encoded);
    }
    const char *ending = picture ? "pdf" : "gp is not drawn; it needs gnuplot";
    append_markup(page, "<figcaption>plots/%s.%s</figcaption></figure>\n", chart->name, ending);
}

static void append_figures(GString *page, const GPtrArray *charts, const char *plots) {
    if (!charts->len)
        return;
    g_string_append(page, "<h2>Figures</h2>\n<div class=\"figures\">\n");
    FOR_EACH(const Chart, chart, charts)
        append_figure(page, chart, plots);
    g_string_append(page, "</div>\n");
}

typedef struct {
    const Row *first;
    size_t runs;
    GPtrArray *kernels, *inputs; /* interned; the first few of each */
} Cause;

static void cause_free(Cause *cause) {
    g_ptr_array_unref(cause->kernels);
    g_ptr_array_unref(cause->inputs);
    g_free(cause);
}

static void add_example(GPtrArray *examples, const char *text) {
    if (examples->len <= MOST_EXAMPLES && !g_ptr_array_find(examples, intern(text), NULL))
        g_ptr_array_add(examples, examples->len < MOST_EXAMPLES ? (char *)intern(text) : "…");
}

/* Reasons that differ only in their numbers, or in the input's name, are of one cause. */
static GPtrArray *find_causes(const Table *table, bool failures) {
    GPtrArray *causes = g_ptr_array_new_with_free_func((GDestroyNotify)cause_free);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GRegex) numbers =
        g_regex_new("[-+]?(\\d[\\d.]*(e[-+]?\\d+)?|\\b(nan|inf)\\b)", G_REGEX_RAW, 0, NULL);
    FOR_ROWS(row, table) {
        if (!row->result || row_ok(row) || status_is_failure(row->result->status) != failures)
            continue;
        g_autoptr(GString) reason = g_string_new(row->result->reason);
        if (*row->c->file)
            g_string_replace(reason, row->c->file, "", 0);
        g_string_prepend(reason, status_names[row->result->status]);
        g_autofree char *key = g_regex_replace_literal(numbers, reason->str, -1, 0, "", 0, NULL);
        g_autofree char *input = row_input_name(row);
        Cause *cause = g_hash_table_lookup(known, key);
        if (!cause) {
            cause =
                g_memdup2(&(Cause){row, 0, g_ptr_array_new(), g_ptr_array_new()}, sizeof *cause);
            g_ptr_array_add(causes, cause);
            g_hash_table_insert(known, g_steal_pointer(&key), cause);
        }
        cause->runs++;
        add_example(cause->kernels, row->run->label);
        add_example(cause->inputs, input);
    }
    return causes;
}

static void append_problems(GString *page, const Table *table, bool failures) {
    g_autoptr(GPtrArray) causes = find_causes(table, failures);
    g_autoptr(Sheet) sheet = sheet_new();
    g_autoptr(GString) details = g_string_new(NULL);
    FOR_EACH(const Cause, cause, causes) {
        const Result *result = cause->first->result;
        g_autofree char *kernels = text_join(cause->kernels, ", ");
        g_autofree char *inputs = text_join(cause->inputs, ", ");
        sheet_put_number(sheet, "runs", (double)cause->runs);
        sheet_put(sheet, "status", status_names[result->status]);
        sheet_put(sheet, "the first one's reason", result->reason);
        sheet_put(sheet, "kernels", kernels);
        sheet_put(sheet, "inputs", inputs);
        if (*result->log && sheet_rows(sheet) <= MOST_LOGS)
            append_markup(details,
                          "<details><summary>Output of %s</summary><pre>%s</pre></details>\n",
                          cause->first->run->label, result->log);
    }
    append_sheet(page, failures ? "Failures, by cause" : "Skipped, by cause", sheet, "results.csv");
    g_string_append(page, details->str);
}

static void append_counts(GString *page, const Table *table) {
    size_t counts[STATUSES + 1] = {0};
    FOR_ROWS(row, table)
        counts[row->result ? row->result->status : STATUSES]++;
    append_markup(page, "<p>%s:", text_count(table->rows->len, "run").text);
    for (size_t status = 0, shown = 0; status <= STATUSES; status++)
        if (counts[status])
            append_markup(page, "%s %zu %s", shown++ ? "," : "", counts[status],
                          status < STATUSES ? status_names[status] : "still to do");
    g_string_append(page,
                    ". Speed-ups are geometric means. Click a column's head to sort by it.</p>\n");
}

bool page_write(const Table *table, const GPtrArray *facets, const Sheet *summary,
                const GPtrArray *charts, const char *plots, GString *page, GError **error) {
    g_autofree char *head = installed_text("page.html", error);
    if (!head)
        return false;
    const json_t *newest = journal_newest_session(table->journal)->record;
    g_autoptr(Sheet) best = sheet_of_best(table);
    g_autoptr(Sheet) machines = sheet_of_machines(table);
    g_string_append(page, head);
    append_markup(page, "<title>%s</title>\n<h1>%s</h1>\n", member_text(newest, "name"),
                  member_text(newest, "name"));
    append_counts(page, table);
    append_sheet(page, "Summary", summary, "summary.csv");
    append_figures(page, charts, plots);
    if (!page_append_explorer(table, facets, page, error))
        return false;
    append_sheet(page, "Best tuning of each case", best, "best.csv");
    append_problems(page, table, true);
    append_problems(page, table, false);
    append_sheet(page, "Machines", machines, "the journal");
    const char *name;
    json_t *config = json_object_get(newest, "config"), *text;
    g_string_append(page, "<h2>Config</h2>\n");
    json_object_foreach(config, name, text)
        append_markup(page, "<details><summary>%s</summary><pre>%s</pre></details>\n", name,
                      member_text(config, name));
    return true;
}
