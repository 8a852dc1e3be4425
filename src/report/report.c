#include "report/report.h"

#include "base/files.h"
#include "report/csv.h"
#include "report/figure.h"
#include "report/page.h"
#include "report/paper.h"
#include "report/plots.h"
#include "report/summary.h"
#include "report/view.h"
#include "report/winners.h"

#include <stdio.h>
#include <unistd.h>

#define OUTDATED "outdated"

/* What each file starts with, when ksweep has written it. */
static const struct {
    const char *file, *start;
} signatures[] = {
    {"results.csv", "sweep,workload,input,size,precision,device,"},
    {"summary.csv", "sweep,workload,precision,device,"},
    {"missing.csv", "sweep,workload,input,size,precision,device,"},
    {"best.csv", "sweep,workload,input,size,precision,device,"},
    {"samples.csv", "sweep,workload,input,size,precision,device,"},
    {"inputs.csv", "input,file,xxh128"},
    {"best.json", WINNERS_JSON_START},
    {"best.h", WINNERS_HEADER_START},
    {"summary.tex", "% " PAPER_SIGNATURE},
    {"macros.tex", "% " PAPER_SIGNATURE},
    {"report.html", "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta "
                    "name=\"generator\" content=\"ksweep\">"},
};

bool report_check_file(const char *path, const char *signature, GError **error) {
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(GMappedFile) file = map_file(path, NULL);
    size_t length = file ? MIN(g_mapped_file_get_length(file), 256) : 0;
    g_autofree char *start = length ? g_strndup(g_mapped_file_get_contents(file), length) : NULL;
    if (!file || (start && !starts_with(without_bom(start), signature)))
        return fail_as(error, ERROR_USAGE,
                       "%s is not as ksweep writes it, and would be overwritten; move it, or "
                       "choose another --out",
                       path);
    return true;
}

bool report_check_links(const char *path, GError **error) {
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return fail_as(error, ERROR_USAGE,
                       "%s is a link, and ksweep would write where it points; remove it, or choose "
                       "another --out",
                       path);
    g_autoptr(GPtrArray) inside = list_folder(path, "*");
    FOR_EACH(const char, member, inside)
        if (!report_check_links(member, error))
            return false;
    return true;
}

bool report_check_folder(const char *folder, GError **error) {
    static const char *const inner[] = {"journal", "plots", "tables", "outputs",
                                        "kept",    "slurm", OUTDATED};
    for (size_t i = 0; i < G_N_ELEMENTS(inner); i++) {
        g_autofree char *path = g_build_filename(folder, inner[i], NULL);
        if (!report_check_links(path, error))
            return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        g_autofree char *path = g_build_filename(folder, signatures[i].file, NULL);
        if (!report_check_file(path, signatures[i].start, error))
            return false;
    }
    return true;
}

static bool is_our_table(const char *path) {
    return report_check_file(
        path, g_str_has_suffix(path, ".md") ? "<!-- " PAPER_SIGNATURE : "% " PAPER_SIGNATURE, NULL);
}

static void move_tables(const char *from, const char *to) {
    g_autofree char *tables = g_build_filename(from, "tables", NULL);
    g_autofree char *moved = to ? g_build_filename(to, "tables", NULL) : NULL;
    g_autoptr(GPtrArray) files = list_folder(tables, "*");
    FOR_EACH(const char, path, files)
        if (file_bytes(path) > 0 && file_check_plain(path, NULL) && is_our_table(path))
            move_or_remove(path, moved);
    rmdir(tables);
}

/* Moves ksweep's own files to another folder or, for NULL, removes them. Returns whether there were
 * any. */
static bool move_report(const char *from, const char *to) {
    bool any = false;
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        g_autofree char *path = g_build_filename(from, signatures[i].file, NULL);
        if (report_check_file(path, signatures[i].start, NULL))
            any |= move_or_remove(path, to);
    }
    g_autofree char *plots = g_build_filename(from, "plots", NULL);
    g_autofree char *moved_plots = to ? g_build_filename(to, "plots", NULL) : NULL;
    move_tables(from, to);
    plots_move(plots, moved_plots);
    rmdir(plots);
    return any;
}

void report_set_aside(const char *folder) {
    g_autofree char *outdated = g_build_filename(folder, OUTDATED, NULL);
    if (report_check_folder(folder, NULL) && move_report(folder, outdated))
        notice("the earlier report may no longer hold, so it is now in %s/", outdated);
}

/* Writes the text and empties it. With `wanted` false, removes what an earlier report had there. */
static bool flush(const char *folder, const char *name, GString *text, bool wanted,
                  GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    bool written = true;
    if (wanted)
        written = write_file(path, text->str, text->len, error);
    else
        unlink(path);
    g_string_truncate(text, 0);
    return written;
}

static bool write_sheet(const char *folder, const char *name, const Sheet *sheet, GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    sheet_csv(sheet, text);
    return flush(folder, name, text, sheet_rows(sheet) > 0, error);
}

static bool write_runs(const Table *table, const char *folder, GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(Sheet) inputs = sheet_of_inputs(table);
    g_autoptr(Sheet) best = sheet_of_best(table);
    csv_runs(table, false, text);
    if (!flush(folder, "results.csv", text, true, error) ||
        !flush(folder, "missing.csv", text, csv_runs(table, true, text) > 0, error))
        return false;
    if (table->journal->keep_samples)
        csv_samples(table, text);
    /* Samples from an earlier report may no longer be those of the rows. */
    return flush(folder, "samples.csv", text, table->journal->keep_samples, error) &&
           write_sheet(folder, "inputs.csv", inputs, error) &&
           write_sheet(folder, "best.csv", best, error);
}

static bool write_winners(const Table *table, const GPtrArray *facets, const char *folder,
                          GError **error) {
    g_autoptr(json_t) winners = winners_of(table, facets);
    g_autoptr(GString) json = g_string_new(NULL);
    g_autoptr(GString) header = g_string_new(NULL);
    if (winners) {
        winners_json(winners, json);
        winners_header(winners, header);
    }
    return flush(folder, "best.json", json, winners, error) &&
           flush(folder, "best.h", header, winners, error);
}

static bool write_tables(const Table *table, const json_t *tables, const char *folder,
                         GError **error) {
    static const struct {
        const char *ending;
        void (*typeset)(const PaperTable *paper, GString *text);
    } formats[] = {{"tex", table_latex}, {"md", table_markdown}};
    g_autoptr(GPtrArray) papers = tables_make(table, tables, error);
    g_autoptr(GString) text = g_string_new(NULL);
    if (!papers)
        return false;
    move_tables(folder, NULL);
    FOR_EACH(const PaperTable, paper, papers)
        for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
            g_autofree char *name = g_strdup_printf("tables/%s.%s", paper->name, formats[i].ending);
            g_autofree char *path = g_build_filename(folder, name, NULL);
            formats[i].typeset(paper, text);
            if (!is_our_table(path))
                notice("%s is not ksweep's, so it is kept as it is", path);
            else if (!write_file(path, text->str, text->len, error))
                return false;
            g_string_truncate(text, 0);
        }
    return true;
}

bool report_check_view(const Table *table, const json_t *view, GError **error) {
    return figures_check(table, json_object_get(view, "figures"), error) &&
           tables_check(table, json_object_get(view, "tables"), error);
}

bool report_write(const Table *table, const char *folder, const json_t *given, GString *summary,
                  GError **error) {
    g_autoptr(json_t) view =
        given ? json_incref((json_t *)given) : view_in_force(table->journal, folder);
    const json_t *figures = json_object_get(view, "figures");
    if (!report_check_folder(folder, error) || !report_check_view(table, view, error) ||
        !write_runs(table, folder, error) ||
        (given && !view_keep(table->journal, folder, given, error)) ||
        !write_tables(table, json_object_get(view, "tables"), folder, error))
        return false;

    g_autoptr(GPtrArray) facets = summarise(table);
    g_autoptr(Sheet) sheet = summary_sheet(table, facets);
    g_autoptr(GString) text = g_string_new(NULL);
    summary_plain(table, facets, summary);
    summary_latex(table, facets, text);
    if (!write_sheet(folder, "summary.csv", sheet, error) ||
        !write_winners(table, facets, folder, error) ||
        !flush(folder, "summary.tex", text, true, error))
        return false;
    macros_latex(table, facets, text);
    if (!flush(folder, "macros.tex", text, true, error))
        return false;

    g_autoptr(GPtrArray) charts = figures_draw(table, figures, error);
    g_autofree char *plots = g_build_filename(folder, "plots", NULL);
    if (!charts || !plots_write(plots, charts, error) ||
        !page_write(table, facets, sheet, charts, plots, text, error) ||
        !flush(folder, "report.html", text, true, error))
        return false;
    g_autofree char *outdated = g_build_filename(folder, OUTDATED, NULL);
    move_report(outdated, NULL);
    rmdir(outdated);
    return true;
}
