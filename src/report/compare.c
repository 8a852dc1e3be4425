#include "report/compare.h"

#include "base/files.h"
#include "report/csv.h"
#include "report/figure.h"
#include "report/plots.h"
#include "report/report.h"

#include <math.h>

enum { MOST_LISTED = 20 };

typedef enum {
    BROKEN,
    SLOWER,
    FASTER,
    UNFINISHED,
    FIXED,
    ONLY_OLD,
    ONLY_NEW,
    STILL_FAILING,
    UNCHANGED,
    CHANGES
} Change;
static const char *const change_names[] = {
    "broken",      "slower",      "faster",        "unfinished in new", "fixed",
    "only in old", "only in new", "still failing", "unchanged"};

typedef struct {
    const Row *old, *new;
    Change change;
    Estimate speedup; /* the old time over the new */
} Pair;

/* Runs match by what the config calls them, so the source of a kernel may differ, and the machine.
 * An axis at its default is left out, so that one side may lack it. `defaults` has them by sweep.
 */
static char *key_of(const Row *row, bool with_model, const json_t *defaults) {
    const PlannedSweep *sweep = row->c->list->sweep;
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    for (guint axis = 0; axis < sweep->axes->len; axis++) {
        const char *column = sweep->axes->pdata[axis], *value = row->c->values[axis];
        if (*value && !same(value, member_text(json_object_get(defaults, sweep->name), column)))
            g_ptr_array_add(values, g_strconcat(column, "=", value, NULL));
    }
    g_ptr_array_sort(values, compare_texts);
    g_autofree char *axes = text_join(values, "\n");
    return g_strjoin("\n", with_model ? row->model : "", sweep->name, sweep->workload,
                     row->run->label, axes, NULL);
}

static void add_defaults(const Table *table, json_t *defaults) {
    FOR_EACH(const PlannedSweep, sweep, table->journal->sweeps) {
        if (!json_object_get(defaults, sweep->name))
            json_object_set_new(defaults, sweep->name, json_object());
        json_object_update(json_object_get(defaults, sweep->name), sweep->defaults);
    }
}

static bool has_run(const Row *row) {
    return row && row->result->status != STATUS_SKIPPED;
}

/* For a pair that has no two times. */
static Change change_of_status(const Row *old, const Row *new) {
    if (!has_run(old) && !has_run(new))
        return UNCHANGED;
    if (!has_run(new))
        return new != NULL &&row_ok(old) ? BROKEN : ONLY_OLD;
    if (!has_run(old))
        return row_ok(new) ? ONLY_NEW : BROKEN;
    if (row_ok(old))
        return BROKEN;
    return row_ok(new) ? FIXED : STILL_FAILING;
}

static Pair judge(const Row *old, const Row *new, double threshold) {
    if (!old || !new || !row_ok(old) || !row_ok(new))
        return (Pair){old, new, change_of_status(old, new), {NAN, NAN, NAN}};
    Pair pair = {old, new, UNCHANGED, rough_speedup(old->result, new->result)};
    if (pair.speedup.high < 1 / (1 + threshold))
        pair.change = SLOWER;
    else if (pair.speedup.low > 1 + threshold)
        pair.change = FASTER;
    return pair;
}

/* Of either side. */
static const char *doubts_of(const Pair *pair) {
    const char *doubt = pair->old ? result_doubt(pair->old->result) : "";
    return pair->new ? doubts_add(doubt, pair->new->result) : doubt;
}

static void add_pair(GArray *pairs, Pair pair) {
    g_array_append_val(pairs, pair);
}

/* On the same model of device if there is one, and else on any. */
static Row *find_partner(GHashTable *by_key, const Row *row, const json_t *defaults) {
    g_autofree char *on_same_model = key_of(row, true, defaults);
    Row *partner = g_hash_table_lookup(by_key, on_same_model);
    if (partner)
        return partner;
    g_autofree char *on_any_model = key_of(row, false, defaults);
    return g_hash_table_lookup(by_key, on_any_model);
}

static GArray *match(const Table *old, const Table *new, double threshold) {
    GArray *pairs = g_array_new(false, false, sizeof(Pair));
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
    g_autoptr(json_t) defaults = json_object();
    add_defaults(old, defaults);
    add_defaults(new, defaults);
    FOR_ROWS(row, old)
        if (row->result) {
            g_hash_table_insert(by_key, key_of(row, false, defaults), row);
            g_hash_table_insert(by_key, key_of(row, true, defaults), row);
        }
    FOR_ROWS(row, new) {
        Row *partner = find_partner(by_key, row, defaults);
        g_hash_table_add(matched, partner);
        if (row->result)
            add_pair(pairs, judge(partner, row, threshold));
        else if (partner && row_is_to_do(row))
            add_pair(pairs, (Pair){partner, NULL, UNFINISHED, {NAN, NAN, NAN}});
    }
    FOR_ROWS(row, old)
        if (row->result && !g_hash_table_contains(matched, row))
            add_pair(pairs, judge(row, NULL, threshold));
    return pairs;
}

static bool names_run(const Column *column) {
    return column->role <= COLUMN_RUN;
}

static double time_of(const Row *row) {
    return row && row_ok(row) ? row->result->time.value : NAN;
}

static const char *status_of(const Row *row) {
    return row ? status_names[row->result->status] : NULL;
}

/* Its time, or why it has none. */
static void put_outcome(Sheet *sheet, const char *head, const Row *row) {
    if (row && row_ok(row))
        sheet_put(sheet, head, text_duration(time_of(row)).text);
    else
        sheet_put(sheet, head, status_of(row));
}

static Sheet *sheet_of_pairs(const Table *new, const GArray *pairs) {
    Sheet *sheet = sheet_new();
    for (const Pair *pair = (Pair *)pairs->data; pair < (Pair *)pairs->data + pairs->len; pair++) {
        sheet_put_row(sheet, new, pair->new ? pair->new : pair->old, names_run);
        sheet_put(sheet, "change", change_names[pair->change]);
        sheet_put(sheet, "old_status", status_of(pair->old));
        sheet_put(sheet, "new_status", status_of(pair->new));
        sheet_put_number(sheet, "old_time_s", time_of(pair->old));
        sheet_put_number(sheet, "new_time_s", time_of(pair->new));
        sheet_put_number(sheet, "speedup", pair->speedup.value);
        sheet_put_number(sheet, "speedup_low", pair->speedup.low);
        sheet_put_number(sheet, "speedup_high", pair->speedup.high);
        sheet_put(sheet, "reason", pair->new ? pair->new->result->reason : NULL);
        sheet_put(sheet, "flags", doubts_of(pair));
    }
    return sheet;
}

static int largest_change_first(const void *a, const void *b) {
    const Pair *x = a, *y = b;
    if (x->change != y->change)
        return (int)x->change - (int)y->change;
    const double x_size = fabs(log(x->speedup.value)), y_size = fabs(log(y->speedup.value));
    return (x_size < y_size) - (x_size > y_size);
}

static void list_pairs(const Table *table, const Pair *pairs, size_t count, GString *text) {
    g_autoptr(Sheet) sheet = sheet_new();
    g_autoptr(GPtrArray) columns = table_columns_where(table, column_is_of_case);
    for (const Pair *pair = pairs; pair < pairs + MIN(count, MOST_LISTED); pair++) {
        const Row *row = pair->new ? pair->new : pair->old;
        g_autofree char *where = row_describe(table, row, columns);
        g_autofree char *speedup = g_strdup_printf("%.3f (%.3f to %.3f)", pair->speedup.value,
                                                   pair->speedup.low, pair->speedup.high);
        sheet_put(sheet, "Run", row->run->label);
        sheet_put(sheet, "Case", where);
        put_outcome(sheet, "Old", pair->old);
        put_outcome(sheet, "New", pair->new);
        sheet_put(sheet, "Speed-up", isnan(pair->speedup.value) ? NULL : speedup);
        sheet_put(sheet, "Flags", doubts_of(pair));
        sheet_put(sheet, "Reason", row->result->reason);
    }
    g_string_append_printf(text, "%zu %s:\n", count, change_names[pairs->change]);
    sheet_plain(sheet, "  ", text);
    if (count > MOST_LISTED)
        g_string_append_printf(text, "  and %zu more in compare.csv\n", count - MOST_LISTED);
}

static char *distinct_cells(const Sheet *sheet, size_t column) {
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    for (size_t row = 0; row < sheet_rows(sheet); row++)
        if (*sheet_at(sheet, row, column) &&
            !g_ptr_array_find_with_equal_func(values, sheet_at(sheet, row, column), g_str_equal,
                                              NULL))
            g_ptr_array_add(values, (char *)sheet_at(sheet, row, column));
    g_ptr_array_sort(values, compare_texts);
    return values->len ? text_join(values, "; ") : g_strdup("none");
}

static void note_difference(GPtrArray *differences, char *difference) {
    if (g_ptr_array_find_with_equal_func(differences, difference, g_str_equal, NULL))
        g_free(difference);
    else
        g_ptr_array_add(differences, difference);
}

static void note_differences_of(const Pair *pair, GPtrArray *differences) {
    const Result *old = pair->old->result, *new = pair->new->result;
    /* Each format has digests of its own kind. */
    bool are_comparable = old->group->session->format == new->group->session->format;
    if (are_comparable && old->source != new->source)
        note_difference(differences,
                        g_strdup_printf("the source or flags of %s", pair->new->run->kernel));
    if (are_comparable && old->group->settings != new->group->settings)
        note_difference(differences, g_strdup_printf("the settings of the sweep %s",
                                                     pair->new->c->list->sweep->name));
    const char *id;
    json_t *digest;
    json_object_foreach(new->group->files, id, digest) {
        const json_t *before = json_object_get(old->group->files, id);
        if (before && !json_equal(before, digest))
            note_difference(differences, g_strdup_printf("the content of %s", id));
    }
}

static void list_provenance(const Table *old, const Table *new, const GArray *pairs,
                            GString *text) {
    g_autoptr(GPtrArray) differences = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Sheet) before = sheet_of_machines(old);
    g_autoptr(Sheet) after = sheet_of_machines(new);
    for (size_t column = 0; column < MIN(before->heads->len, after->heads->len); column++) {
        g_autofree char *was = distinct_cells(before, column);
        g_autofree char *is = distinct_cells(after, column);
        if (!same(was, is))
            note_difference(
                differences,
                g_strdup_printf("%s: %s -> %s", (char *)after->heads->pdata[column], was, is));
    }
    for (const Pair *pair = (Pair *)pairs->data;
         pair < (Pair *)pairs->data + pairs->len && differences->len < 5 * MOST_LISTED; pair++) {
        if (pair->old && pair->new)
            note_differences_of(pair, differences);
    }
    g_autofree char *list = text_join(differences, "\n  ");
    g_string_append(text, differences->len
                              ? "What differs besides the results:\n  "
                              : "The machines, software, sources and settings are the same.");
    append_printable(text, list);
    g_string_append_c(text, '\n');
}

/* The speed-up figure of the new table, with each run's old self as its baseline. */
static bool draw(const Table *new, const GArray *pairs, const char *folder, GError **error) {
    g_autoptr(GArray) rows = g_array_copy(new->rows);
    Table table = *new;
    table.rows = rows;
    FOR_ROWS(row, &table) {
        row->baseline = NULL;
        row->speedup = (Estimate){NAN, NAN, NAN};
    }
    for (const Pair *pair = (Pair *)pairs->data; pair < (Pair *)pairs->data + pairs->len; pair++) {
        if (isnan(pair->speedup.value))
            continue;
        Row *row = &g_array_index(rows, Row, pair->new - (Row *)new->rows->data);
        row->baseline = pair->old->result;
        row->speedup = pair->speedup;
    }
    g_autoptr(json_t) figures = json_pack("[{ss ss ss}]", "kind", "speedup", "name", "compare",
                                          "ylabel", "Speed-up of new over old (×)");
    g_autoptr(GPtrArray) charts = figures_draw(&table, figures, error);
    return charts && plots_write(folder, charts, error);
}

bool compare_tables(const Table *old, const Table *new, double threshold, const char *folder,
                    GString *text, bool *regressed, GError **error) {
    g_autoptr(GArray) pairs = match(old, new, threshold);
    size_t counts[CHANGES] = {0}, shared = 0;
    for (guint i = 0; i < pairs->len; i++) {
        counts[g_array_index(pairs, Pair, i).change]++;
        shared += g_array_index(pairs, Pair, i).old && g_array_index(pairs, Pair, i).new;
    }
    if (!shared)
        return fail_as(error, ERROR_USAGE,
                       "the two folders have no run in common; runs match by sweep, input, axes, "
                       "kernel and tuning");
    g_autoptr(Sheet) sheet = sheet_of_pairs(new, pairs);
    g_autoptr(GString) csv = g_string_new(NULL);
    g_autofree char *path = g_build_filename(folder, "compare.csv", NULL);
    if (!report_check_file(path, "sweep,workload,", error))
        return false;
    sheet_csv(sheet, csv);

    g_array_sort(pairs, largest_change_first);
    for (size_t change = 0, first = 0; change < UNCHANGED; first += counts[change++])
        if (counts[change])
            list_pairs(new, &g_array_index(pairs, Pair, first), counts[change], text);
    list_provenance(old, new, pairs, text);
    for (size_t change = 0; change < CHANGES; change++)
        if (counts[change] || change <= FASTER || change == UNCHANGED)
            g_string_append_printf(text, "%s%zu %s", change ? ", " : "", counts[change],
                                   change_names[change]);
    g_string_append_printf(text, " (threshold %g%%)\n", 100 * threshold);
    *regressed = counts[BROKEN] || counts[SLOWER] || counts[UNFINISHED];
    return write_file(path, csv->str, csv->len, error) && draw(new, pairs, folder, error);
}
