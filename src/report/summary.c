#include "report/summary.h"

#include "base/random.h"

#include <math.h>

static void facet_free(Facet *facet) {
    g_ptr_array_unref(facet->cases);
    g_ptr_array_unref(facet->tallies);
    g_hash_table_unref(facet->by_label);
    g_free(facet);
}

static Facet *facet_of(const Table *table, const Row *row, GHashTable *known, GPtrArray *facets) {
    g_autoptr(GString) key = g_string_new(row->model);
    FOR_EACH(const Column, column, table->columns)
        if (column_is_facet(column))
            g_string_append(g_string_append_c(key, '\n'), table_text(table, row, column));
    Facet *facet = g_hash_table_lookup(known, key->str);
    if (!facet) {
        facet = g_new(Facet, 1);
        *facet = (Facet){.first = row,
                         .cases = g_ptr_array_new(),
                         .tallies = g_ptr_array_new_with_free_func(g_free),
                         .by_label = g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(known, g_strdup(key->str), facet);
        g_ptr_array_add(facets, facet);
    }
    if (!facet->first->result)
        facet->first = row;
    return facet;
}

/* An untuned run's label is its kernel's name, which for a tuned kernel is free for its best. */
static Tally *tally_of(Facet *facet, const Row *row, bool best_per_case) {
    const char *label = best_per_case ? row->run->kernel : row->run->label;
    Tally *tally = g_hash_table_lookup(facet->by_label, label);
    if (!tally) {
        tally = g_new(Tally, 1);
        *tally = (Tally){.kernel = row->run->kernel,
                         .tuning = best_per_case ? BEST_PER_CASE : row->run->tuning,
                         .doubt = "",
                         .least = NAN,
                         .most = NAN};
        g_hash_table_insert(facet->by_label, (char *)label, tally);
        g_ptr_array_add(facet->tallies, tally);
    }
    return tally;
}

/* A win or a loss needs bounds that exclude 1, from three samples or more. */
static void count_speedup(Tally *tally, const Row *row, uint64_t mark, bool common) {
    const double speedup = row->speedup.value;
    mean_add(&tally->speedup, speedup);
    if (common)
        mean_add(&tally->common_speedup, speedup);
    tally->least = fmin(tally->least, speedup);
    tally->most = fmax(tally->most, speedup);
    tally->case_set += mark;
    if (MIN(row->baseline->sample_count, row->result->sample_count) < 3)
        return;
    const Estimate bounds = rough_speedup(row->baseline, row->result);
    tally->wins += bounds.low > 1;
    tally->losses += bounds.high < 1;
}

/* `mark` is a random number that stands for the row's case. */
static void count_row(Tally *tally, const Row *row, uint64_t mark, bool common) {
    const Result *result = row->result;
    tally->cases++;
    if (!result) {
        tally->missing++;
        return;
    }
    if (*result_doubt(result)) {
        tally->doubt = doubts_add(tally->doubt, result);
        tally->doubted++;
    }
    tally->skipped += result->status == STATUS_SKIPPED;
    tally->failures += status_is_failure(result->status);
    if (!row_ok(row))
        return;
    tally->ok++;
    tally->seconds += result->time.value;
    if (row->baseline) {
        tally->log_time -= log(row->speedup.value);
        count_speedup(tally, row, mark, common);
    } else
        tally->log_time += log(result->time.value);
}

/* Of a kernel's tunings on one case. Without a best, it counts as its first tuning's failure, or as
 * missing. */
static const Row *best_of(const Row *tunings, size_t count) {
    static const Row missing;
    for (const Row *row = tunings; row < tunings + count; row++)
        if (row->best)
            return row;
    return row_ok(tunings) ? &missing : tunings;
}

static void count_case(Facet *facet, const Row *rows, size_t count, uint64_t mark) {
    bool common = true;
    const char *baseline = NULL;
    for (const Row *row = rows; row < rows + count; row++) {
        const bool lost_a_search = *row->run->search && !row->best;
        common &= row->baseline || lost_a_search;
        if (row->baseline)
            baseline = row_baseline_name(row);
    }
    if (baseline) {
        const bool is_as_before = !facet->case_set || facet->baseline == baseline;
        facet->baseline = is_as_before ? baseline : NULL;
        facet->case_set += mark;
    }
    facet->common += common;
    g_ptr_array_add(facet->cases, (Row *)rows);
    for (size_t first = 0, tunings; first < count; first += tunings) {
        tunings = rows_of_kernel(&rows[first], count - first);
        for (size_t i = first; i < first + tunings; i++)
            count_row(tally_of(facet, &rows[i], false), &rows[i], mark, common);
        if (tunings > 1)
            count_row(tally_of(facet, &rows[first], true), best_of(&rows[first], tunings), mark,
                      common);
    }
}

static bool is_one_tuning(const Tally *tally) {
    return *tally->tuning && !same(tally->tuning, BEST_PER_CASE);
}

/* The best tuning overall works on the most cases, and among those is the fastest. */
static bool is_better(const Tally *tally, const Tally *rival) {
    if (tally->ok != rival->ok)
        return tally->ok > rival->ok;
    return tally->log_time < rival->log_time;
}

static void mark_best(const Facet *facet) {
    g_autoptr(GHashTable) best = g_hash_table_new(NULL, NULL);
    FOR_EACH(Tally, tally, facet->tallies) {
        Tally *rival = g_hash_table_lookup(best, tally->kernel);
        if (!is_one_tuning(tally) || (rival && !is_better(tally, rival)))
            continue;
        if (rival)
            rival->best = false;
        tally->best = true;
        g_hash_table_insert(best, (char *)tally->kernel, tally);
    }
}

GPtrArray *summarise(const Table *table) {
    GPtrArray *facets = g_ptr_array_new_with_free_func((GDestroyNotify)facet_free);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint first = 0; first < table->rows->len;) {
        const Row *rows = &g_array_index(table->rows, Row, first);
        count_case(facet_of(table, rows, known, facets), rows, rows->c->list->count,
                   random_at(0, first));
        first += rows->c->list->count;
    }
    FOR_EACH(const Facet, facet, facets)
        mark_best(facet);
    return facets;
}

bool tally_is_partial(const Facet *facet, const Tally *tally) {
    return tally->speedup.count && tally->case_set != facet->case_set;
}

bool tally_is_headline(const Tally *tally) {
    return !is_one_tuning(tally) || tally->best;
}

/* None for a tally that lacks a common case, as a tuning does that only some searches have tried.
 */
static double common_speedup_of(const Facet *facet, const Tally *tally) {
    return tally->common_speedup.count == facet->common ? mean_value(tally->common_speedup) : NAN;
}

/* "loose on 3", or "". */
static char *doubt_of(const Tally *tally) {
    if (!tally->doubted)
        return g_strdup("");
    return g_strdup_printf("%s on %zu", tally->doubt, tally->doubted);
}

/* `varying` stands for a baseline that is not the same on all cases. NULL where there is none. */
static const char *baseline_of(const Facet *facet, const char *varying) {
    if (!facet->case_set)
        return NULL;
    return facet->baseline ? facet->baseline : varying;
}

static void put_tally(Sheet *sheet, const Facet *facet, const Tally *tally) {
    g_autofree char *doubt = doubt_of(tally);
    const char *note =
        tally_is_partial(facet, tally) ? "speedup covers fewer cases than other kernels'" : NULL;
    sheet_put(sheet, "device_name", facet->first->model);
    sheet_put(sheet, "kernel", tally->kernel);
    sheet_put(sheet, "tuning", tally->tuning);
    sheet_put(sheet, "best", tally->best && tally->ok ? "overall" : NULL);
    sheet_put_number(sheet, "speedup", mean_value(tally->speedup));
    sheet_put_number(sheet, "speedup_cases", (double)tally->speedup.count);
    sheet_put_number(sheet, "wins", (double)tally->wins);
    sheet_put_number(sheet, "losses", (double)tally->losses);
    sheet_put_number(sheet, "failures", (double)tally->failures);
    sheet_put_number(sheet, "skipped", (double)tally->skipped);
    sheet_put_number(sheet, "missing", (double)tally->missing);
    sheet_put_number(sheet, "ok", (double)tally->ok);
    sheet_put_number(sheet, "cases", (double)tally->cases);
    sheet_put_number(sheet, "total_s", tally->ok ? tally->seconds : NAN);
    sheet_put_number(sheet, "common_speedup", common_speedup_of(facet, tally));
    sheet_put_number(sheet, "common_cases", (double)facet->common);
    sheet_put(sheet, "baseline", baseline_of(facet, "fastest on each case"));
    sheet_put(sheet, "flags", doubt);
    sheet_put(sheet, "note", note);
}

Sheet *summary_sheet(const Table *table, const GPtrArray *facets) {
    Sheet *sheet = sheet_new();
    FOR_EACH(const Facet, facet, facets)
        FOR_EACH(const Tally, tally, facet->tallies) {
            sheet_put_row(sheet, table, facet->first, column_is_facet);
            put_tally(sheet, facet, tally);
        }
    return sheet;
}

/* "mine BLOCK=64 (loose on 3)", "mine, best per case" */
static char *name_of(const Tally *tally) {
    GString *name = g_string_new(tally->kernel);
    if (*tally->tuning)
        g_string_append_printf(name, tally->best ? " %s" : ", %s", tally->tuning);
    g_autofree char *doubt = doubt_of(tally);
    if (*doubt)
        g_string_append_printf(name, " (%s)", doubt);
    return g_string_free(name, false);
}

static Short total_text(const Tally *tally) {
    Short total = {""};
    if (tally->seconds >= 100)
        return number_text(round(tally->seconds));
    if (tally->ok)
        g_snprintf(total.text, sizeof total.text, "%#.3g", tally->seconds);
    return total;
}

Sheet *facet_sheet(const Facet *facet, const char *partial) {
    Sheet *sheet = sheet_new();
    FOR_EACH(const Tally, tally, facet->tallies) {
        if (!tally_is_headline(tally))
            continue;
        g_autofree char *name = name_of(tally);
        const char *remark = tally_is_partial(facet, tally) ? partial : "";
        g_autofree char *speedup =
            g_strconcat(speedup_text(mean_value(tally->speedup)).text, remark, NULL);
        sheet_put(sheet, "Kernel", name);
        sheet_put(sheet, "Speed-up", speedup);
        sheet_put_number(sheet, "Cases", (double)tally->speedup.count);
        sheet_put_number(sheet, "Wins", (double)tally->wins);
        sheet_put_number(sheet, "Losses", (double)tally->losses);
        if (!sweep_has_rate(facet->first->c->list->sweep)) {
            sheet_put(sheet, "Total (s)", total_text(tally).text);
            sheet_put_number(sheet, "Passed", (double)tally->ok);
        }
        sheet_put_number(sheet, "Failed", (double)tally->failures);
        sheet_put_number(sheet, "Skipped", tally->skipped ? (double)tally->skipped : NAN);
    }
    return sheet;
}

char *facet_title(const Table *table, const Facet *facet) {
    g_autoptr(GPtrArray) columns = table_columns_where(table, column_is_facet);
    g_autofree char *where = row_describe(table, facet->first, columns);
    const char *sweep = facet->first->c->list->sweep->name;
    const char *baseline = baseline_of(facet, VARYING_BASELINE);
    if (!baseline)
        return g_strdup_printf("%s: %s", sweep, where);
    return g_strdup_printf("%s: %s; against %s", sweep, where, baseline);
}

void summary_plain(const Table *table, const GPtrArray *facets, GString *text) {
    enum { MOST_FACETS = 12 };
    bool partial = false;
    guint shown = 0;
    FOR_EACH(const Facet, facet, facets) {
        if (!facet->first->result || shown++ >= MOST_FACETS)
            continue;
        g_autofree char *title = facet_title(table, facet);
        g_autoptr(Sheet) sheet = facet_sheet(facet, "*");
        append_printable(text, title);
        g_string_append_c(text, '\n');
        sheet_plain(sheet, "  ", text);
        for (size_t row = 0; row < sheet_rows(sheet); row++)
            partial |= strchr(sheet_under(sheet, row, "Speed-up"), '*') != NULL;
    }
    if (partial)
        g_string_append(text, "* a geometric mean over fewer cases than its neighbours'\n");
    if (shown > MOST_FACETS)
        g_string_append_printf(text, "summary.csv has %u more such tables\n", shown - MOST_FACETS);
}
