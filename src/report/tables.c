#include "report/csv.h"
#include "report/filter.h"
#include "report/kinds.h"
#include "report/paper.h"

#include <math.h>

enum { MOST_TABLES = 100 /* of one entry */, MOST_DEFAULT_ROWS = 3000 };

static const char *const table_keys[] = {"kind",    "name",   "y",     "group",  "series",
                                         "columns", "filter", "title", "labels", NULL};

enum { OF_RUNS, OF_GROUPS, OF_INPUTS, OF_MACHINES };
static const Kind table_kinds[] = {
    [OF_RUNS] = {"runs", .x = "input", .y = "time_s", .pools_inputs = true, .takes_y = true},
    [OF_GROUPS] = {"summary", .x = "input", .y = "speedup", .pools_inputs = true},
    [OF_INPUTS] = {"inputs"},
    [OF_MACHINES] = {"machines"},
    {0},
};

static PaperTable *paper_new(void) {
    return g_memdup2(&(PaperTable){.sheet = sheet_new(),
                                   .emphases = g_array_new(false, false, sizeof(Emphasis))},
                     sizeof(PaperTable));
}

static void paper_free(PaperTable *paper) {
    g_free(paper->name);
    g_free(paper->title);
    sheet_free(paper->sheet);
    g_array_unref(paper->emphases);
    g_free(paper);
}

static const Emphasis PLAIN = {0};

static void add_head(PaperTable *paper, const char *head) {
    g_ptr_array_add(paper->sheet->heads, g_strdup(head));
}

static void add_cell(PaperTable *paper, const char *text, Emphasis emphasis) {
    g_ptr_array_add(paper->sheet->cells, g_strdup(text));
    g_array_append_val(paper->emphases, emphasis);
}

/* Three digits, or all that a whole part has, in groups of three. */
static const char *rounded(double number, bool is_count) {
    if (!isfinite(number))
        return "";
    int decimals = 0;
    if (!is_count && number != 0) {
        const int leading_power = (int)floor(log10(fabs(number) * 1.0005)); /* once it is rounded */
        decimals = CLAMP(2 - leading_power, 0, 15);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%.*f", decimals, number);
    for (ssize_t place = (ssize_t)text->len - 3; !decimals && place > (number < 0); place -= 3)
        g_string_insert_c(text, place, ',');
    return intern(text->str);
}

static const char *cell_text(const Table *table, const Row *row, const Column *column) {
    const Cell cell = table_cell(table, row, column);
    return cell.text ? cell.text : rounded(cell.number, cell.number == floor(cell.number));
}

/* Of a column in seconds, the unit that suits its median. Returns its name. */
static const char *choose_unit(const Panel *panel, double *factor) {
    static const char *const units[] = {"s", "ms", "µs"};
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    FOR_EACH(const Line, line, panel->lines)
        FOR_EACH(const Row, row, line->rows) {
            const double value = table_number(panel->table, row, panel->y);
            if (!isnan(value))
                g_array_append_val(values, value);
        }
    const double median = values->len ? median_of((double *)values->data, values->len) : 1;
    size_t unit = 0;
    for (*factor = 1; median * *factor < 1 && unit + 1 < G_N_ELEMENTS(units); unit++)
        *factor *= 1000;
    return units[unit];
}

static void add_line_heads(const Panel *panel, const GPtrArray *lines, PaperTable *paper) {
    FOR_EACH(const Line, line, lines) {
        g_autofree char *head = g_strconcat(figure_label(panel->figure->settings, line->name),
                                            line->tuned ? " (best tuning)" : "", NULL);
        add_head(paper, head);
    }
}

static void add_run(const Panel *panel, const Row *row, double factor, double least,
                    PaperTable *paper) {
    if (!row || !row->result) {
        add_cell(paper, "", PLAIN);
        return;
    }
    if (!row_ok(row)) {
        add_cell(paper, status_names[row->result->status], PLAIN);
        return;
    }
    const Cell cell = table_cell(panel->table, row, panel->y);
    const char *text = cell.text ? cell.text : rounded(cell.number * factor, false);
    const char *doubt = result_doubt(row->result);
    const bool is_fastest = row->result->time.value == least && panel->lines->len > 1;
    add_cell(paper, text, (Emphasis){is_fastest, *doubt ? doubt : NULL});
}

static char *fill_runs(const Panel *panel, PaperTable *paper) {
    g_auto(Groups) inputs = groups_of(panel, table_column(panel->table, "input", NULL));
    const guint width = panel->lines->len;
    g_autofree const Row **grid = g_new0(const Row *, (size_t)inputs.names->len *width);
    for (guint i = 0; i < width; i++)
        FOR_EACH(const Row, row, ((Line *)panel->lines->pdata[i])->rows)
            grid[(size_t)groups_place(&inputs, row) * width + i] = row;
    double factor = 1;
    g_autoptr(GString) what = g_string_new(panel->y->label);
    if (g_str_has_suffix(what->str, " (s)"))
        g_string_append_printf(g_string_truncate(what, what->len - strlen("s)")), "%s)",
                               choose_unit(panel, &factor));
    if (same(panel->y->name, "speedup"))
        g_string_printf(what, "Speed-up over %s", panel_baseline(panel));

    add_head(paper, "Input");
    add_line_heads(panel, panel->lines, paper);
    for (guint input = 0; input < inputs.names->len; input++) {
        const Row **rows = grid + (size_t)input * width;
        double least = INFINITY;
        for (guint i = 0; i < width; i++)
            if (rows[i] && row_ok(rows[i]))
                least = fmin(least, rows[i]->result->time.value);
        add_cell(paper, figure_label(panel->figure->settings, inputs.names->pdata[input]), PLAIN);
        for (guint i = 0; i < width; i++)
            add_run(panel, rows[i], factor, least, paper);
    }
    return g_strdup(what->str);
}

/* One kernel over one group of cases. */
typedef struct {
    GeometricMean speedup;
    const char *doubt; /* interned, once it has a speed-up */
} GroupMean;

/* A row of a summary. */
typedef struct {
    GHashTable *cases; /* the ids of those that have a baseline */
    GroupMean *means;  /* by rival */
} GroupRow;

static GroupRow *group_row_new(guint rivals) {
    GroupRow *group = g_new(GroupRow, 1);
    *group = (GroupRow){g_hash_table_new(g_str_hash, g_str_equal), g_new0(GroupMean, rivals)};
    return group;
}

static void group_row_free(GroupRow *group) {
    g_hash_table_unref(group->cases);
    g_free(group->means);
    g_free(group);
}

/* `rival` is -1 for the baseline's own row. */
static void count_in_group(GroupRow *group, int rival, const Row *row) {
    g_hash_table_add(group->cases, (char *)row->c->id);
    if (rival < 0)
        return;
    GroupMean *mean = &group->means[rival];
    mean_add(&mean->speedup, row->speedup.value);
    mean->doubt = doubts_add(mean->doubt ? mean->doubt : intern(""), row->result);
}

/* Interned, or NULL. */
static const char *remark_on(const GroupMean *mean, size_t cases) {
    if (!mean->speedup.count)
        return NULL;
    if (mean->speedup.count >= cases)
        return *mean->doubt ? mean->doubt : NULL;
    g_autofree char *remark =
        g_strconcat(mean->doubt, *mean->doubt ? "; " : "", "not on all cases", NULL);
    return intern(remark);
}

/* Only a mean over all of the cases can be the best. */
static void add_group_row(const char *name, const GroupRow *group, guint rivals,
                          PaperTable *paper) {
    const size_t cases = g_hash_table_size(group->cases);
    double best = NAN;
    for (guint i = 0; i < rivals; i++)
        if (group->means[i].speedup.count == cases)
            best = fmax(best, mean_value(group->means[i].speedup));
    add_cell(paper, name, PLAIN);
    add_cell(paper, rounded((double)cases, true), PLAIN);
    for (const GroupMean *mean = group->means; mean < group->means + rivals; mean++) {
        const double speedup = mean_value(mean->speedup);
        const bool is_best = rivals > 1 && mean->speedup.count == cases && speedup == best;
        add_cell(paper, speedup_text(speedup).text, (Emphasis){is_best, remark_on(mean, cases)});
    }
}

/* A row for each group, and then one for all. */
static GPtrArray *count_groups(const Panel *panel, const Groups *groups, GPtrArray *rivals) {
    GPtrArray *counted = g_ptr_array_new_with_free_func((GDestroyNotify)group_row_free);
    for (guint i = 0; i <= groups->names->len; i++)
        g_ptr_array_add(counted, group_row_new(rivals->len));
    FOR_EACH(const Line, line, panel->lines) {
        guint place = 0;
        const int rival = g_ptr_array_find(rivals, line, &place) ? (int)place : -1;
        FOR_EACH(const Row, row, line->rows) {
            if (!row->baseline)
                continue;
            const int group = groups_place(groups, row);
            if (group >= 0)
                count_in_group(counted->pdata[group], rival, row);
            count_in_group(counted->pdata[groups->names->len], rival, row);
        }
    }
    return counted;
}

static char *fill_summary(const Panel *panel, PaperTable *paper) {
    const Column *grouping = panel->figure->x;
    g_auto(Groups) groups = groups_of(panel, panel->x);
    g_autoptr(GPtrArray) rivals = panel_rivals(panel);
    if (!rivals->len)
        return NULL;
    g_autoptr(GPtrArray) counted = count_groups(panel, &groups, rivals);
    add_head(paper, grouping ? grouping->label : "Inputs");
    add_head(paper, "Cases");
    add_line_heads(panel, rivals, paper);
    for (guint group = 0; grouping && group < groups.names->len; group++) {
        const char *name = figure_label(panel->figure->settings, groups.names->pdata[group]);
        add_group_row(name, counted->pdata[group], rivals->len, paper);
    }
    if (!grouping || !column_is_facet(grouping))
        add_group_row("All", counted->pdata[groups.names->len], rivals->len, paper);
    return g_strconcat("Geometric mean speed-up over ", panel_baseline(panel), NULL);
}

static bool any_has_fact(const GPtrArray *rows, const char *name) {
    FOR_EACH(const Row, row, rows) {
        const Group *group = row->result->group;
        if (!isnan(metrics_get(&group->facts, name)) || json_object_get(group->labels, name))
            return true;
    }
    return false;
}

/* By default the facts that the cases have, which are the same for all their runs. */
static GPtrArray *input_columns(const Table *table, const json_t *names, const GPtrArray *rows) {
    GPtrArray *columns = g_ptr_array_new();
    for (size_t i = 0; text_at(names, i); i++)
        g_ptr_array_add(columns, (Column *)table_column(table, text_at(names, i), NULL));
    if (names)
        return columns;
    FOR_EACH(Column, column, table->columns) {
        const bool is_time = g_str_has_suffix(column->name, "_s");
        if (column->role == COLUMN_FACT && !is_time && any_has_fact(rows, column->name))
            g_ptr_array_add(columns, column);
    }
    return columns;
}

static void fill_inputs(const Table *table, const json_t *settings, PaperTable *paper) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    FOR_ROWS(row, table)
        if (row_ok(row) && filter_passes(table, json_object_get(settings, "filter"), row) &&
            g_hash_table_add(seen, row_input_name(row)))
            g_ptr_array_add(rows, row);
    g_autoptr(GPtrArray) columns = input_columns(table, json_object_get(settings, "columns"), rows);
    if (!columns->len)
        return;
    add_head(paper, "Input");
    FOR_EACH(const Column, column, columns) {
        const char *label = figure_label(settings, column->name);
        add_head(paper, label == column->name ? column->label : label);
    }
    FOR_EACH(const Row, row, rows) {
        g_autofree char *name = row_input_name(row);
        add_cell(paper, figure_label(settings, name), PLAIN);
        FOR_EACH(const Column, column, columns)
            add_cell(paper, cell_text(table, row, column), PLAIN);
    }
}

/* A column for each machine, without what only tells one of a cluster's nodes from another. */
static void fill_machines(const Table *table, PaperTable *paper) {
    static const char *const shown[] = {"model",   "processor", "cores", "driver",
                                        "toolkit", "compiler",  "flags", "libraries",
                                        "system",  "ksweep",    NULL};
    g_autoptr(Sheet) machines = sheet_of_machines(table);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) kept = g_array_new(false, false, sizeof(size_t));
    add_head(paper, "");
    for (size_t machine = 0; machine < sheet_rows(machines); machine++) {
        GString *key = g_string_new(NULL);
        for (guint column = 0; column < machines->heads->len; column++)
            if (g_strv_contains(shown, machines->heads->pdata[column]))
                g_string_append_printf(key, "%s\n", sheet_at(machines, machine, column));
        if (g_hash_table_add(seen, g_string_free(key, false)))
            g_array_append_val(kept, machine);
    }
    for (guint i = 0; i < kept->len; i++) {
        g_autofree char *head = g_strdup_printf(kept->len > 1 ? "Machine %u" : "Machine", i + 1);
        add_head(paper, head);
    }
    for (guint column = 0; column < machines->heads->len; column++) {
        if (!g_strv_contains(shown, machines->heads->pdata[column]) ||
            sheet_is_blank(machines, column))
            continue;
        add_cell(paper, machines->heads->pdata[column], PLAIN);
        for (guint i = 0; i < kept->len; i++)
            add_cell(paper, sheet_at(machines, g_array_index(kept, size_t, i), column), PLAIN);
    }
}

static void keep(const Figure *figure, PaperTable *paper, GPtrArray *papers) {
    if (json_object_get(figure->settings, "title")) {
        g_free(paper->title);
        paper->title = g_strdup(member_text(figure->settings, "title"));
    }
    if (paper->sheet->cells->len)
        g_ptr_array_add(papers, paper);
    else
        paper_free(paper);
}

static void make_by_panel(const Table *table, const Figure *figure, GHashTable *names,
                          GPtrArray *papers) {
    g_autoptr(GPtrArray) panels = figure_panels(table, figure);
    const char *place = member_text(figure->settings, "@");
    if (panels->len > MOST_TABLES && *place)
        notice("%s: this makes %u tables, and only the first %d are written; add a filter", place,
               panels->len, MOST_TABLES);
    g_ptr_array_set_size(panels, (int)MIN(panels->len, MOST_TABLES));
    FOR_EACH(const Panel, panel, panels) {
        PaperTable *paper = paper_new();
        g_autofree char *what = figure->kind == &table_kinds[OF_RUNS] ? fill_runs(panel, paper)
                                                                      : fill_summary(panel, paper);
        g_autofree char *where = panel_title(panel, NULL);
        paper->title = g_strconcat(what ? what : "", "; ", where, NULL);
        paper->name = panel_name(panel, panels, NULL, names);
        keep(figure, paper, papers);
    }
}

static void make_whole(const Table *table, const Figure *figure, GHashTable *names,
                       GPtrArray *papers) {
    PaperTable *paper = paper_new();
    if (figure->kind == &table_kinds[OF_INPUTS])
        fill_inputs(table, figure->settings, paper);
    else
        fill_machines(table, paper);
    paper->title = g_strdup("");
    paper->name = unique_name(figure_name(figure), names);
    keep(figure, paper, papers);
}

static bool read_table(const Table *table, const json_t *settings, Figure *figure, GError **error) {
    if (!figure_read(table, settings, table_keys, table_kinds, figure, error))
        return false;
    return !figure->x || figure->kind == &table_kinds[OF_GROUPS] ||
           fail_as(error, ERROR_USAGE, "%s: group is for a table of the kind summary",
                   member_text(settings, "@"));
}

bool tables_check(const Table *table, const json_t *tables, GError **error) {
    Figure figure;
    for (size_t i = 0; i < json_array_size(tables); i++)
        if (!read_table(table, json_array_get(tables, i), &figure, error))
            return false;
    return true;
}

static json_t *default_tables(const Table *table) {
    if (table->journal->cases->len > MOST_DEFAULT_ROWS)
        return json_pack("[{ss}]", "kind", "machines");
    return json_pack("[{ss} {ss} {ss}]", "kind", "runs", "kind", "inputs", "kind", "machines");
}

GPtrArray *tables_make(const Table *table, const json_t *tables, GError **error) {
    g_autoptr(json_t) chosen =
        json_is_array(tables) ? json_incref((json_t *)tables) : default_tables(table);
    g_autoptr(GPtrArray) papers = g_ptr_array_new_with_free_func((GDestroyNotify)paper_free);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < json_array_size(chosen); i++) {
        Figure figure;
        const guint before = papers->len;
        if (!read_table(table, json_array_get(chosen, i), &figure, error))
            return NULL;
        if (figure.kind->pools_inputs)
            make_by_panel(table, &figure, names, papers);
        else
            make_whole(table, &figure, names, papers);
        if (papers->len == before && *member_text(figure.settings, "@"))
            notice("%s: this table has nothing to show", member_text(figure.settings, "@"));
    }
    return g_steal_pointer(&papers);
}
