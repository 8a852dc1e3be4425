#include "report/table.h"

#include "base/precision.h"
#include "report/searched.h"

#include <math.h>

/* A tuned kernel stands for its best tuning, whose time is free of the luck that made it the best.
 */
static const Row *fastest_baseline(const Row *rows, size_t count) {
    const Row *fastest = NULL;
    for (size_t first = 0, tunings; first < count; first += tunings) {
        tunings = rows_of_kernel(&rows[first], count - first);
        const Row *own = &rows[first], *best = NULL;
        for (const Row *row = own; row < own + tunings; row++)
            if (row->best && row->run->baseline && !*row->run->search)
                best = row;
        for (const Row *row = own; row < own + tunings; row++) {
            const bool is_candidate = row->run->baseline && row_ok(row) && (!best || row == best);
            if (is_candidate && (!fastest || row_is_faster(row, fastest)))
                fastest = row;
        }
    }
    return fastest;
}

/* The baseline's time from the same group as the run's, if it was there. */
static const Result *partner_of(const Result *result, const Result *baseline) {
    for (size_t i = 0; i < result->group->count; i++) {
        const Result *other = &result->group->results[i];
        if (other->label == baseline->label && other->status == STATUS_OK)
            return other;
    }
    return baseline;
}

/* With too few samples for an interval, the quickest sample stands in for its lower end. */
static Estimate with_interval(const Result *result) {
    if (!isnan(result->time.low))
        return result->time;
    const double median = result->time.value, spread = median / result->time_min;
    return (Estimate){median, result->time_min, median * spread};
}

Estimate rough_speedup(const Result *baseline, const Result *result) {
    return estimate_ratio(with_interval(baseline), with_interval(result));
}

/* For a baseline that was chosen after the sweep, and was not timed beside the run. The one that
 * was timed beside both links them, so that a drift of the machine between the two cancels. */
static Estimate linked_speedup(const Result *result, const Result *baseline) {
    for (const Result *link = result->group->results;
         link < result->group->results + result->group->count; link++) {
        const Result *other = partner_of(baseline, link);
        if (link->baseline && link->status == STATUS_OK && other != link)
            return estimate_ratio(estimate_ratio(baseline->time, other->time),
                                  estimate_ratio(result->time, link->time));
    }
    return estimate_ratio(baseline->time, result->time);
}

static void compare_row(Row *row, const Row *baseline) {
    if (!baseline || !row_ok(row))
        return;
    row->baseline = partner_of(row->result, baseline->result);
    /* A dropped run's few samples may have met a baseline that was held up. */
    if (flags_have(row->result->flags, "dropped") &&
        baseline->result->time.value < row->baseline->time.value)
        row->baseline = baseline->result;
    const bool was_chosen_later = !row->baseline->baseline;
    const bool was_timed_apart = row->baseline->group != row->result->group;
    if (row == baseline)
        row->speedup = (Estimate){1, NAN, NAN};
    else if (was_chosen_later && was_timed_apart && row->c == baseline->c)
        row->speedup = linked_speedup(row->result, row->baseline);
    else
        row->speedup = estimate_ratio(row->baseline->time, row->result->time);
}

/* Among one kernel's rows. The best tuning is the one that was measured again after all others, or
 * the only one that works. */
static void mark_best(Row *tunings, size_t count) {
    const bool is_searched = tunings->run->search_mark != 0;
    int64_t marks = tunings->run->search_mark;
    Row *newest = NULL;
    size_t working = 0;
    for (Row *row = tunings; row < tunings + count; row++) {
        if (!row->result)
            return;
        if (!row_ok(row))
            continue;
        working++;
        marks += rival_mark(row->run->label);
        if (!newest || row->result->group->time > newest->result->group->time)
            newest = row;
    }
    if (!newest || (count == 1 && !is_searched))
        return;
    newest->best = newest->result->winner == marks || (working == 1 && !is_searched);
    newest->unconfirmed = !newest->best;
}

static bool is_left_behind(const Journal *journal, const PlannedCase *c, const char *model) {
    const GPtrArray *groups = g_hash_table_lookup(journal->groups, c->id);
    const Group *newest = groups->pdata[groups->len - 1];
    const json_t *devices = json_object_get(newest->session->record, "devices");
    for (size_t i = 0; i < json_array_size(devices); i++)
        if (same(member_text(json_array_get(devices, i), "name"), model))
            return false;
    return newest->device_name != model;
}

static void judge_case(const Table *table, Row *rows, size_t count) {
    for (size_t first = 0, tunings; first < count; first += tunings) {
        tunings = rows_of_kernel(&rows[first], count - first);
        mark_best(&rows[first], tunings);
    }
    const Row *baseline = fastest_baseline(rows, count);
    const bool left_behind = is_left_behind(table->journal, rows->c, rows->model);
    for (Row *row = rows; row < rows + count; row++) {
        compare_row(row, baseline);
        row->left_behind = left_behind;
        if (left_behind)
            row->unconfirmed = false;
    }
}

/* `current` has the case's results by label, or is NULL before it has any. */
static void add_rows(Table *table, const PlannedCase *c, const char *model, GHashTable *current) {
    const size_t first = table->rows->len, count = c->list->count;
    for (const PlannedRun *run = c->list->runs; run < c->list->runs + count; run++) {
        Row row = {.c = c, .run = run, .model = model, .speedup = {NAN, NAN, NAN}};
        if (current)
            row.result = g_hash_table_lookup(current, run->label);
        g_array_append_val(table->rows, row);
    }
    if (count && current)
        judge_case(table, &g_array_index(table->rows, Row, first), count);
}

static const char *host_of(const Row *row) {
    return row->result ? member_text(row->result->group->session->record, "host") : "";
}

/* Each case's fastest baseline: under the case's id, and under that followed by its host. */
static GHashTable *baselines_by_case(const Table *table) {
    GHashTable *baselines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_ROWS(row, table) {
        if (row != row_first_of_case(row))
            continue;
        Row *baseline = (Row *)fastest_baseline(row, row->c->list->count);
        if (!baseline)
            continue;
        g_hash_table_insert(baselines, g_strconcat(row->c->id, host_of(baseline), NULL), baseline);
        g_hash_table_insert(baselines, g_strdup(row->c->id), baseline);
    }
    return baselines;
}

/* For cases whose baseline is on another device. Of several processors, it is the one beside it. */
static void compare_across(const Table *table) {
    g_autoptr(GHashTable) baselines = NULL;
    FOR_ROWS(row, table) {
        if (!*row->c->against)
            continue;
        if (!baselines)
            baselines = baselines_by_case(table);
        g_autofree char *on_this_host = g_strconcat(row->c->against, host_of(row), NULL);
        const Row *baseline = g_hash_table_lookup(baselines, on_this_host);
        if (!baseline)
            baseline = g_hash_table_lookup(baselines, row->c->against);
        compare_row(row, baseline);
    }
}

static bool row_wants_all_threads(const Row *row) {
    guint axis;
    return g_ptr_array_find(row->c->list->sweep->axes, intern("threads"), &axis) &&
           same(row->c->values[axis], "all");
}

/* A case that has not run belongs with those that have: it gets their device's model, if that is
 * just one, and their number for "all" threads. */
static void guess_models(Table *table) {
    const Column *device = table_column(table, "device", NULL);
    g_autoptr(GHashTable) models = g_hash_table_new(NULL, NULL); /* "" where there are several */
    FOR_ROWS(row, table) {
        if (row->result && row_wants_all_threads(row))
            table->all_threads = (int)fmin(fmax(row->result->group->threads, 0), INT32_MAX);
        if (!*row->model)
            continue;
        char *selector = (char *)table_cell(table, row, device).text;
        const char *known = g_hash_table_lookup(models, selector);
        const char *model = !known || known == row->model ? row->model : intern("");
        g_hash_table_insert(models, selector, (char *)model);
    }
    FOR_ROWS(row, table) {
        if (*row->model)
            continue;
        const char *known = g_hash_table_lookup(models, table_cell(table, row, device).text);
        if (known)
            row->model = known;
    }
}

static char *shown_case(const Table *table, const Row *row) {
    GString *key = g_string_new(row->model);
    FOR_EACH(const Column, column, table->columns)
        if (column->role == COLUMN_CASE)
            g_string_append_printf(key, "\n%s", table_text(table, row, column));
    return g_string_free(key, false);
}

/* Where "all" threads turn out to be a number that the sweep lists too, the case counts once. */
static void drop_repeats(Table *table) {
    g_autoptr(GHashTable) numbered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Column *threads = table_column(table, "threads", NULL);
    FOR_ROWS(row, table)
        if (table->all_threads && !row_wants_all_threads(row) && row->run == row->c->list->runs &&
            table_cell(table, row, threads).text)
            g_hash_table_add(numbered, shown_case(table, row));
    guint kept = 0;
    FOR_ROWS(row, table) {
        const bool may_repeat = g_hash_table_size(numbered) && row_wants_all_threads(row);
        g_autofree char *key = may_repeat ? shown_case(table, row) : NULL;
        if (!key || !g_hash_table_contains(numbered, key))
            g_array_index(table->rows, Row, kept++) = *row;
    }
    g_array_set_size(table->rows, kept);
}

/* Whether the rows from `first` on, which are of one case, are all done and not all dropped out. */
static bool leads_on(const Table *table, guint first) {
    bool done = first < table->rows->len, alive = false;
    for (guint i = first; i < table->rows->len; i++) {
        done &= g_array_index(table->rows, Row, i).result != NULL;
        alive |= row_ok(&g_array_index(table->rows, Row, i));
    }
    return done && alive;
}

/* An open-ended range has rows only as far as it has got, and for its next size. */
Table *table_new(const Journal *journal, int all_threads) {
    Table *table = g_new(Table, 1);
    *table = (Table){journal, g_array_new(false, false, sizeof(Row)), columns_for(journal),
                     all_threads, g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) leading = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(const PlannedCase, c, journal->cases) {
        g_autoptr(GPtrArray) models = journal_models(journal, c->id);
        guint before = table->rows->len;
        FOR_EACH(const char, model, models) {
            g_autoptr(GHashTable) current =
                journal_current(journal, c->id, c->list->settings, model);
            if (g_hash_table_size(current))
                add_rows(table, case_as_searched(c, current, table->owned), model, current);
        }
        if (leads_on(table, before))
            g_hash_table_add(leading, (char *)c->id);
        if (table->rows->len == before &&
            (!*c->after || !journal->sessions->len || g_hash_table_contains(leading, c->after)))
            add_rows(table, c, intern(""), NULL);
    }
    compare_across(table);
    guess_models(table);
    drop_repeats(table);
    return table;
}

void table_free(Table *table) {
    g_array_unref(table->rows);
    g_ptr_array_unref(table->columns);
    g_ptr_array_unref(table->owned);
    g_free(table);
}

const char *doubts_add(const char *doubt, const Result *result) {
    /* An interval shows the first, and the others explain a time. */
    static const char harmless[] = "noisy dropped compressed partly-cached stable";
    if (!result || !*result->flags)
        return doubt;
    g_auto(GStrv) words = g_strsplit(result->flags, " ", -1);
    for (char **word = words; *word; word++)
        if (!flags_have(harmless, *word))
            doubt = flags_add(doubt, *word);
    return doubt;
}

const char *result_doubt(const Result *result) {
    return doubts_add(intern(""), result);
}

const char *row_baseline_name(const Row *row) {
    const char *doubt = result_doubt(row->baseline);
    if (!*doubt || same(doubt, "blind")) /* a blind check is no doubt of its time */
        return row->baseline->label;
    g_autofree char *name = g_strdup_printf("%s (%s)", row->baseline->label, doubt);
    return intern(name);
}

/* "64Ki" for 65536. Any size that is no multiple of 1024 stays as it is. */
static char *short_size(const char *size) {
    const int64_t count = g_ascii_strtoll(size, NULL, 10);
    if (count <= 0 || count % 1024 || !same(number_text((double)count).text, size))
        return g_strdup(size);
    const int power = MIN(__builtin_ctzll(count) / 10, 3);
    return g_strdup_printf("%ld%ci", count >> 10 * power, " KMG"[power]);
}

char *row_input_name(const Row *row) {
    if (row->c->list->sweep->axes->len < 2)
        return g_strdup("");
    const char *input = row->c->values[0];
    g_autofree char *size = short_size(row->c->values[1]);
    return g_strconcat(input, *input && *size ? " " : "", size, NULL);
}

bool column_is_facet(const Column *column) {
    return column->role == COLUMN_CASE && !same(column->name, "input") &&
           !same(column->name, "size");
}

/* Alone, a number would say nothing, and a type would pass for the precision. */
static bool needs_its_name(const Column *column, const char *value) {
    if (same(column->name, "input") || same(column->name, "precision"))
        return false;
    if (g_ascii_isdigit(*value) || strchr(value, '='))
        return true;
    const Precision *type = column_is_facet(column) ? precision_find(value, NULL) : NULL;
    return type && same(type->name, value);
}

char *row_describe(const Table *table, const Row *row, const GPtrArray *columns) {
    GString *text = g_string_new(NULL);
    FOR_EACH(const Column, column, columns) {
        const char *value = table_text(table, row, column), *name = column->name;
        if (!*value || same(value, "false") || same(name, "workload") || same(name, "sweep"))
            continue;
        g_string_append(text, text->len ? ", " : "");
        if (same(name, "device") && *row->model)
            g_string_append_printf(text, strchr(value, ':') ? "%s (%s)" : "%s", row->model, value);
        else if (same(name, "threads"))
            g_string_append_printf(text, "%s thread%s", value, same(value, "1") ? "" : "s");
        else if (same(value, "true") && column_is_facet(column))
            g_string_append(text, name);
        else if (same(value, "none") && column_is_facet(column))
            g_string_append_printf(text, "no %s", name);
        else if (needs_its_name(column, value))
            g_string_append_printf(text, "%s %s", name, value);
        else
            g_string_append(text, value);
    }
    return g_string_free(text, false);
}

void row_append_differences(const Table *table, const Row *row, const GPtrArray *others,
                            const GPtrArray *columns, GString *words) {
    FOR_EACH(const Column, column, columns) {
        const char *value = table_text(table, row, column);
        bool varies = false;
        FOR_EACH(const Row, other, others) {
            const char *its = table_text(table, other, column);
            varies |= *its && its != value;
        }
        if (varies && !same(column->name, "workload"))
            g_string_append_printf(words, " %s", value);
    }
}
