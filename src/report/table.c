#include "report/table.h"

#include "base/precision.h"
#include "report/searched.h"

#include <math.h>

/* A tuned kernel stands for its best tuning, whose time is free of the luck that made it the best.
 */
static const Row *fastest_baseline(const Row *rows, size_t count) {
    const Row *fastest = NULL;
    const char *tuned = NULL;
    for (const Row *row = rows; row < rows + count; row++) {
        for (const Row *other = row; (row == rows || row[-1].run->kernel != row->run->kernel) &&
                                     other < rows + count && other->run->kernel == row->run->kernel;
             other++)
            tuned = other->best && other->run->baseline && !*other->run->search ? other->run->kernel
                                                                                : tuned;
        if (row->run->baseline && row_ok(row) && (row->best || row->run->kernel != tuned) &&
            (!fastest || row->result->time.value < fastest->result->time.value))
            fastest = row;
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
    double spread = result->time.value / result->time_min;
    return isnan(result->time.low)
               ? (Estimate){result->time.value, result->time_min, result->time.value * spread}
               : result->time;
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

static void compare_rows(Row *rows, size_t count, const Row *baseline) {
    for (Row *row = rows; baseline && row < rows + count; row++) {
        if (!row_ok(row))
            continue;
        row->baseline = partner_of(row->result, baseline->result);
        /* A dropped run's few samples may have met a baseline that was held up. */
        if (flags_have(row->result->flags, "dropped") &&
            baseline->result->time.value < row->baseline->time.value)
            row->baseline = baseline->result;
        row->speedup = row == baseline ? (Estimate){1, NAN, NAN}
                                       : estimate_ratio(row->baseline->time, row->result->time);
        if (!row->baseline->baseline && row->baseline->group != row->result->group &&
            row->c == baseline->c)
            row->speedup = linked_speedup(row->result, row->baseline);
    }
}

/* The best tuning is the one that was measured again after all others, or the only one that works.
 */
static void mark_best(Row *rows, size_t count) {
    for (size_t first = 0, end; first < count; first = end) {
        Row *newest = NULL;
        size_t rivals = 0, missing = 0;
        int64_t marks = rows[first].run->search_mark;
        const bool is_searched = marks != 0;
        for (end = first; end < count && rows[end].run->kernel == rows[first].run->kernel; end++) {
            missing += !rows[end].result;
            rivals += row_ok(&rows[end]);
            marks += row_ok(&rows[end]) ? rival_mark(rows[end].run->label) : 0;
            if (row_ok(&rows[end]) &&
                (!newest || rows[end].result->group->time > newest->result->group->time))
                newest = &rows[end];
        }
        if (newest && (end - first > 1 || is_searched) && !missing) {
            newest->best = newest->result->winner == marks || (rivals == 1 && !is_searched);
            newest->unconfirmed = !newest->best;
        }
    }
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

static void add_rows(Table *table, const PlannedCase *c, const char *model, GHashTable *current) {
    size_t first = table->rows->len, count = c->list->count;
    for (const PlannedRun *run = c->list->runs; run < c->list->runs + count; run++) {
        Row row = {c,     run,
                   model, current ? g_hash_table_lookup(current, run->label) : NULL,
                   NULL,  {NAN, NAN, NAN},
                   false};
        g_array_append_val(table->rows, row);
    }
    if (count && current) {
        Row *rows = &g_array_index(table->rows, Row, first);
        mark_best(rows, count);
        compare_rows(rows, count, fastest_baseline(rows, count));
        bool left_behind = is_left_behind(table->journal, c, model);
        for (size_t i = 0; left_behind && i < count; i++) {
            rows[i].left_behind = true;
            rows[i].unconfirmed = false;
        }
    }
}

static const char *host_of(const Row *row) {
    return row->result ? member_text(row->result->group->session->record, "host") : "";
}

/* For cases whose baseline is on another device. Of several processors, it is the one beside it. */
static void compare_across(const Table *table) {
    g_autoptr(GHashTable) baselines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool any = false;
    FOR_ROWS(row, table)
        any |= *row->c->against;
    FOR_ROWS(row, table) {
        const Row *baseline = any && row->run == row->c->list->runs
                                  ? fastest_baseline(row, row->c->list->count)
                                  : NULL;
        for (int anywhere = 0; baseline && anywhere <= 1; anywhere++)
            g_hash_table_insert(baselines,
                                g_strconcat(row->c->id, anywhere ? "" : host_of(baseline), NULL),
                                (Row *)baseline);
    }
    FOR_ROWS(row, table) {
        g_autofree char *key =
            *row->c->against ? g_strconcat(row->c->against, host_of(row), NULL) : NULL;
        const Row *beside = key ? g_hash_table_lookup(baselines, key) : NULL;
        if (key)
            compare_rows(row, 1, beside ? beside : g_hash_table_lookup(baselines, row->c->against));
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
    g_autoptr(GHashTable) models = g_hash_table_new(NULL, NULL);
    for (int pass = 0; device && pass < 2; pass++)
        FOR_ROWS(row, table) {
            char *selector = (char *)table_cell(table, row, device).text;
            const char *known = g_hash_table_lookup(models, selector);
            if (row->result && pass == 0 && row_wants_all_threads(row))
                table->all_threads = (int)fmin(fmax(row->result->group->threads, 0), INT32_MAX);
            if (*row->model && pass == 0)
                g_hash_table_insert(
                    models, selector,
                    (char *)(!known || known == row->model ? row->model : intern("")));
            else if (!*row->model && known && pass == 1)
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
        g_autofree char *key = g_hash_table_size(numbered) && row_wants_all_threads(row)
                                   ? shown_case(table, row)
                                   : NULL;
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
    /* A blind check is no doubt of its time. */
    g_autofree char *name = *doubt && !same(doubt, "blind")
                                ? g_strdup_printf("%s (%s)", row->baseline->label, doubt)
                                : NULL;
    return name ? intern(name) : row->baseline->label;
}

char *row_input_name(const Row *row) {
    const char *input = row->c->list->sweep->axes->len > 1 ? row->c->values[0] : "";
    const char *size = row->c->list->sweep->axes->len > 1 ? row->c->values[1] : "";
    int64_t count = g_ascii_strtoll(size, NULL, 10);
    int power = count > 0 && same(number_text((double)count).text, size)
                    ? MIN(__builtin_ctzll(count) / 10, 3)
                    : 0;
    return power ? g_strdup_printf("%s%s%ld%ci", input, *input ? " " : "", count >> 10 * power,
                                   " KMG"[power])
                 : g_strconcat(input, *input && *size ? " " : "", size, NULL);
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
