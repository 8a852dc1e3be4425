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
        facet = g_memdup2(&(Facet){row, g_ptr_array_new(), g_ptr_array_new_with_free_func(g_free),
                                   .by_label = g_hash_table_new(NULL, NULL)},
                          sizeof *facet);
        g_hash_table_insert(known, g_strdup(key->str), facet);
        g_ptr_array_add(facets, facet);
    }
    facet->first = facet->first->result ? facet->first : row;
    return facet;
}

/* An untuned run's label is its kernel's name, which for a tuned kernel is free for its best. */
static Tally *tally_of(Facet *facet, const Row *row, bool best_per_case) {
    const char *label = best_per_case ? row->run->kernel : row->run->label;
    Tally *tally = g_hash_table_lookup(facet->by_label, label);
    if (!tally) {
        tally = g_memdup2(&(Tally){row->run->kernel,
                                   best_per_case ? BEST_PER_CASE : row->run->tuning, .cases = 0},
                          sizeof *tally);
        g_hash_table_insert(facet->by_label, (char *)label, tally);
        g_ptr_array_add(facet->tallies, tally);
    }
    return tally;
}

/* A win or a loss needs bounds that exclude 1, from three samples or more. */
static void count_row(Tally *tally, const Row *row, uint64_t mark, bool common) {
    tally->cases++;
    tally->missing += !row->result;
    tally->ok += row_ok(row);
    if (*result_doubt(row->result)) {
        tally->doubt = doubts_add(tally->doubt ? tally->doubt : "", row->result);
        tally->doubted++;
    }
    tally->seconds += row_ok(row) ? row->result->time.value : 0;
    tally->skipped += row->result && row->result->status == STATUS_SKIPPED;
    tally->failures += row->result && status_is_failure(row->result->status);
    tally->log_time += row->baseline ? -log(row->speedup.value)
                       : row_ok(row) ? log(row->result->time.value)
                                     : 0;
    if (!row_ok(row) || !row->baseline)
        return;
    tally->least = tally->compared ? fmin(tally->least, row->speedup.value) : row->speedup.value;
    tally->most = fmax(tally->most, row->speedup.value);
    tally->compared++;
    tally->case_set += mark;
    tally->log_speedup += log(row->speedup.value);
    tally->log_common += common ? log(row->speedup.value) : 0;
    if (MIN(row->baseline->sample_count, row->result->sample_count) < 3)
        return;
    const Estimate speedup = rough_speedup(row->baseline, row->result);
    tally->wins += speedup.low > 1;
    tally->losses += speedup.high < 1;
}

static void count_case(Facet *facet, const Row *rows, size_t count, uint64_t mark) {
    bool common = true;
    const char *baseline = NULL;
    for (const Row *row = rows; row < rows + count; row++) {
        common &= row->baseline != NULL || (*row->run->search && !row->best);
        baseline = row->baseline ? row_baseline_name(row) : baseline;
    }
    if (baseline) {
        facet->baseline = !facet->case_set || facet->baseline == baseline ? baseline : NULL;
        facet->case_set += mark;
    }
    facet->common += common;
    g_ptr_array_add(facet->cases, (Row *)rows);
    for (const Row *row = rows, *first = rows, *best = NULL; row < rows + count; row++) {
        count_row(tally_of(facet, row, false), row, mark, common);
        best = row->best ? row : best;
        if (row + 1 < rows + count && row[1].run->kernel == row->run->kernel)
            continue;
        if (row > first) /* without a best, it counts as its first tuning does, or as missing */
            count_row(tally_of(facet, row, true),
                      best            ? best
                      : row_ok(first) ? &(Row){0}
                                      : first,
                      mark, common);
        first = row + 1;
        best = NULL;
    }
}

/* The best tuning overall works on the most cases, and among those is the fastest. */
static void mark_best(const Facet *facet) {
    g_autoptr(GHashTable) best = g_hash_table_new(NULL, NULL);
    FOR_EACH(Tally, tally, facet->tallies) {
        Tally *rival = g_hash_table_lookup(best, tally->kernel);
        if (!*tally->tuning || same(tally->tuning, BEST_PER_CASE) ||
            (rival && (tally->ok < rival->ok ||
                       (tally->ok == rival->ok && tally->log_time >= rival->log_time))))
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

static double mean_of(double log_sum, size_t count) {
    return count ? exp(log_sum / (double)count) : NAN;
}

bool tally_is_partial(const Facet *facet, const Tally *tally) {
    return tally->compared && tally->case_set != facet->case_set;
}

static char *doubt_of(const Tally *tally, const char *before, const char *after) {
    return tally->doubted
               ? g_strdup_printf("%s%s on %zu%s", before, tally->doubt, tally->doubted, after)
               : g_strdup("");
}

Sheet *summary_sheet(const Table *table, const GPtrArray *facets) {
    Sheet *sheet = sheet_new();
    FOR_EACH(const Facet, facet, facets)
        FOR_EACH(const Tally, tally, facet->tallies) {
            sheet_put_row(sheet, table, facet->first, column_is_facet);
            sheet_put(sheet, "device_name", facet->first->model);
            sheet_put(sheet, "kernel", tally->kernel);
            sheet_put(sheet, "tuning", tally->tuning);
            sheet_put(sheet, "best", tally->best && tally->ok ? "overall" : NULL);
            sheet_put_number(sheet, "speedup", mean_of(tally->log_speedup, tally->compared));
            sheet_put_number(sheet, "speedup_cases", (double)tally->compared);
            sheet_put_number(sheet, "wins", (double)tally->wins);
            sheet_put_number(sheet, "losses", (double)tally->losses);
            sheet_put_number(sheet, "failures", (double)tally->failures);
            sheet_put_number(sheet, "skipped", (double)tally->skipped);
            sheet_put_number(sheet, "missing", (double)tally->missing);
            sheet_put_number(sheet, "ok", (double)tally->ok);
            sheet_put_number(sheet, "cases", (double)tally->cases);
            sheet_put_number(sheet, "total_s", tally->ok ? tally->seconds : NAN);
            sheet_put_number(sheet, "common_speedup",
                             tally->compared ? mean_of(tally->log_common, facet->common) : NAN);
            sheet_put_number(sheet, "common_cases", (double)facet->common);
            sheet_put(sheet, "baseline",
                      facet->baseline   ? facet->baseline
                      : facet->case_set ? "fastest on each case"
                                        : NULL);
            g_autofree char *doubt = doubt_of(tally, "", "");
            sheet_put(sheet, "flags", doubt);
            sheet_put(sheet, "note",
                      tally_is_partial(facet, tally)
                          ? "speedup covers fewer cases than other kernels'"
                          : NULL);
        }
    return sheet;
}

Sheet *facet_sheet(const Facet *facet, const char *partial) {
    Sheet *sheet = sheet_new();
    FOR_EACH(const Tally, tally, facet->tallies) {
        if (*tally->tuning && !tally->best && !same(tally->tuning, BEST_PER_CASE))
            continue;
        g_autofree char *doubt = doubt_of(tally, " (", ")");
        g_autofree char *name = g_strconcat(tally->kernel,
                                            !*tally->tuning ? ""
                                            : tally->best   ? " "
                                                            : ", ",
                                            tally->tuning, doubt, NULL);
        double mean = mean_of(tally->log_speedup, tally->compared);
        g_autofree char *speedup = g_strconcat(speedup_text(mean).text,
                                               tally_is_partial(facet, tally) ? partial : "", NULL);
        sheet_put(sheet, "Kernel", name);
        sheet_put(sheet, "Speed-up", tally->compared ? speedup : NULL);
        sheet_put_number(sheet, "Cases", (double)tally->compared);
        sheet_put_number(sheet, "Wins", (double)tally->wins);
        sheet_put_number(sheet, "Losses", (double)tally->losses);
        if (!sweep_has_rate(facet->first->c->list->sweep)) {
            g_autofree char *total = g_strdup_printf("%#.3g", tally->seconds);
            sheet_put(sheet, "Total (s)",
                      !tally->ok             ? NULL
                      : tally->seconds < 100 ? total
                                             : number_text(round(tally->seconds)).text);
            sheet_put_number(sheet, "Passed", (double)tally->ok);
        }
        sheet_put_number(sheet, "Failed", (double)tally->failures);
        sheet_put(sheet, "Skipped",
                  tally->skipped ? number_text((double)tally->skipped).text : NULL);
    }
    return sheet;
}

char *facet_title(const Table *table, const Facet *facet) {
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    FOR_EACH(Column, column, table->columns)
        if (column_is_facet(column))
            g_ptr_array_add(columns, column);
    g_autofree char *where = row_describe(table, facet->first, columns);
    return g_strdup_printf("%s: %s%s%s", facet->first->c->list->sweep->name, where,
                           facet->case_set ? "; against " : "",
                           facet->baseline   ? facet->baseline
                           : facet->case_set ? "the fastest baseline"
                                             : "");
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
            partial |= strchr(sheet_at(sheet, row, 1), '*') != NULL;
    }
    if (partial)
        g_string_append(text, "* a geometric mean over fewer cases than its neighbours'\n");
    if (shown > MOST_FACETS)
        g_string_append_printf(text, "summary.csv has %u more such tables\n", shown - MOST_FACETS);
}
