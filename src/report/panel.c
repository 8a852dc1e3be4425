/* Sorts the rows of a figure or a table into panels and lines. */
#include "report/figure.h"

#include "report/filter.h"

static void line_free(Line *line) {
    g_ptr_array_unref(line->rows);
    g_free(line);
}

static void panel_free(Panel *panel) {
    g_ptr_array_unref(panel->lines);
    g_free(panel);
}

static Panel panel_for(const Table *table, const Figure *figure, const Row *row) {
    const PlannedSweep *sweep = row->c->list->sweep;
    const Kind *kind = figure->kind;
    const char *usual_x = kind->x ? kind->x : sweep_measure_of_size(sweep);
    const char *usual_y = kind->y ? kind->y : sweep->rate;
    Panel panel = {table, figure, figure->x, figure->y, .first = row};
    if (!panel.x)
        panel.x = table_column(table, usual_x, NULL);
    if (!panel.y)
        panel.y = table_column(table, usual_y, NULL);
    return panel;
}

/* Whether a column's values tell one chart of the figure from another. */
static bool splits(const Panel *panel, const Column *column) {
    const Figure *figure = panel->figure;
    const bool is_kernel = same(column->name, "kernel"), is_series = column == figure->series;
    if (column == panel->x || (is_series && !is_kernel))
        return false;
    if (column_is_facet(column) || column == figure->panels)
        return true;
    if (is_kernel)
        return !is_series || same(figure->kind->name, "heatmap");
    const bool pools_inputs = figure->kind->pools_inputs || !panel->x ||
                              !column_is_identity(panel->x) || same(panel->x->name, "input");
    return column->role == COLUMN_CASE && !pools_inputs;
}

static GPtrArray *splitting_columns(const Panel *panel) {
    GPtrArray *columns = g_ptr_array_new();
    FOR_EACH(Column, column, panel->table->columns)
        if (splits(panel, column))
            g_ptr_array_add(columns, column);
    return columns;
}

static bool is_better(const Row *row, const Row *rival) {
    if (rival->best || !row_ok(row))
        return false;
    return row->best || !row_ok(rival) || row_is_faster(row, rival);
}

typedef struct {
    GPtrArray *panels, *splitting;
    GHashTable *by_key, *styles, *points; /* `points` are those of the case in hand */
    const Row *previous;
} Sorting;

/* "2 threads" rather than "2", for a series that is an axis or a parameter. Interned. */
static const char *line_name(const Panel *panel, const Row *row) {
    const Column *series = panel->figure->series;
    if (series->role == COLUMN_RUN || same(series->name, "sweep"))
        return table_text(panel->table, row, series);
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    g_ptr_array_add(one, (Column *)series);
    g_autofree char *words = row_describe(panel->table, row, one);
    return intern(words);
}

static Line *line_for(const Sorting *sorting, Panel *panel, const Row *row) {
    const char *name = line_name(panel, row);
    FOR_EACH(Line, line, panel->lines)
        if (line->name == name)
            return line;
    const char *value = table_text(panel->table, row, panel->figure->series);
    Line *line = g_new(Line, 1);
    *line = (Line){.name = name,
                   .style = GPOINTER_TO_INT(g_hash_table_lookup(sorting->styles, value)),
                   .rows = g_ptr_array_new()};
    g_ptr_array_add(panel->lines, line);
    return line;
}

static Panel *find_panel(Sorting *sorting, Panel wanted) {
    const Row *row = wanted.first;
    g_autoptr(GString) key = g_string_new(NULL);
    FOR_EACH(const Column, column, sorting->splitting) {
        g_string_append(key, table_text(wanted.table, row, column));
        g_string_append_c(key, '\n');
        if (same(column->name, "device"))
            g_string_append_c(g_string_append(key, row->model), '\n');
    }
    Panel *panel = g_hash_table_lookup(sorting->by_key, key->str);
    if (panel)
        return panel;
    panel = g_memdup2(&wanted, sizeof wanted);
    panel->lines = g_ptr_array_new_with_free_func((GDestroyNotify)line_free);
    g_ptr_array_add(sorting->panels, panel);
    g_hash_table_insert(sorting->by_key, g_strdup(key->str), panel);
    return panel;
}

/* Of a case's rows that fall on one point of a line, the best stays. */
static void add_to_line(Sorting *sorting, const Panel *panel, Line *line, const Row *row) {
    const bool has_own_x = panel->x && column_is_identity(panel->x);
    const bool has_own_y = panel->y && panel->y->role == COLUMN_PARAMETER;
    const char *x = has_own_x ? table_text(panel->table, row, panel->x) : "";
    const char *y = has_own_y ? table_text(panel->table, row, panel->y) : "";
    g_autofree char *point = g_strdup_printf("%p %s\n%s", (void *)line, x, y);
    const guint place = GPOINTER_TO_UINT(g_hash_table_lookup(sorting->points, point)); /* from 1 */
    if (!place) {
        g_ptr_array_add(line->rows, (Row *)row);
        g_hash_table_insert(sorting->points, g_steal_pointer(&point),
                            GUINT_TO_POINTER(line->rows->len));
        return;
    }
    line->tuned = true;
    if (is_better(row, line->rows->pdata[place - 1]))
        line->rows->pdata[place - 1] = (Row *)row;
}

static void sort_row(Sorting *sorting, const Table *table, const Figure *figure, const Row *row) {
    const Panel wanted = panel_for(table, figure, row);
    const Row *previous = sorting->previous;
    if (!previous || previous->c->list->sweep != row->c->list->sweep) {
        g_clear_pointer(&sorting->splitting, g_ptr_array_unref);
        sorting->splitting = splitting_columns(&wanted);
    }
    if (!previous || previous->c != row->c || previous->model != row->model)
        g_hash_table_remove_all(sorting->points);
    sorting->previous = row;
    Panel *panel = find_panel(sorting, wanted);
    add_to_line(sorting, panel, line_for(sorting, panel, row), row);
}

GPtrArray *figure_panels(const Table *table, const Figure *figure) {
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) points = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) styles = g_hash_table_new(NULL, NULL);
    Sorting sorting = {.panels = g_ptr_array_new_with_free_func((GDestroyNotify)panel_free),
                       .by_key = by_key,
                       .styles = styles,
                       .points = points};
    const json_t *filter = json_object_get(figure->settings, "filter");
    const char *only = member_text(figure->settings, "@sweep");
    FOR_ROWS(row, table) {
        /* Styles are given out before filtering, so that each kernel has one in all figures. */
        char *value = (char *)table_text(table, row, figure->series);
        if (!g_hash_table_contains(styles, value))
            g_hash_table_insert(styles, value, GUINT_TO_POINTER(g_hash_table_size(styles)));
        bool has_x =
            !figure->x || !column_is_identity(figure->x) || *table_text(table, row, figure->x);
        if ((!*only || same(only, row->c->list->sweep->name)) && has_x &&
            filter_passes(table, filter, row))
            sort_row(&sorting, table, figure, row);
    }
    g_clear_pointer(&sorting.splitting, g_ptr_array_unref);
    return sorting.panels;
}

char *panel_name(const Panel *panel, const GPtrArray *panels, const Column *without,
                 GHashTable *names) {
    g_autoptr(GPtrArray) columns = splitting_columns(panel);
    g_ptr_array_remove(columns, (Column *)without);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    FOR_EACH(const Panel, other, panels)
        g_ptr_array_add(others, (Row *)other->first);
    g_autoptr(GString) words = g_string_new(figure_name(panel->figure));
    row_append_differences(panel->table, panel->first, others, columns, words);
    return unique_name(words->str, names);
}

const char *figure_name(const Figure *figure) {
    const char *given = member_text(figure->settings, "name");
    return *given ? given : figure->kind->name;
}

char *unique_name(const char *words, GHashTable *names) {
    g_autofree char *slug = text_slug(words);
    char *name = g_strdup(slug);
    for (int number = 2; !g_hash_table_add(names, g_ascii_strdown(name, -1)); number++) {
        g_free(name);
        name = g_strdup_printf("%s-%d", slug, number);
    }
    return name;
}

char *panel_title(const Panel *panel, const Column *without) {
    g_autoptr(GPtrArray) columns = splitting_columns(panel);
    g_ptr_array_remove(columns, (Column *)without);
    return row_describe(panel->table, panel->first, columns);
}

GPtrArray *panel_rivals(const Panel *panel) {
    GPtrArray *rivals = g_ptr_array_new();
    FOR_EACH(Line, line, panel->lines) {
        bool is_baseline = false, is_rival = false;
        FOR_EACH(const Row, row, line->rows) {
            is_baseline |= row->baseline && row->baseline == row->result;
            is_rival |= row->baseline && row->baseline != row->result;
        }
        if (is_rival || !is_baseline)
            g_ptr_array_add(rivals, line);
    }
    return rivals;
}

const char *panel_baseline(const Panel *panel) {
    const char *shared = NULL;
    FOR_EACH(const Line, line, panel->lines)
        FOR_EACH(const Row, row, line->rows) {
            if (!row->baseline)
                continue;
            const char *name = row_baseline_name(row);
            if (shared && name != shared)
                return VARYING_BASELINE;
            shared = name;
        }
    return shared ? shared : VARYING_BASELINE;
}
