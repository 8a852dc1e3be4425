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
    const Column *x =
        figure->x ? figure->x
                  : table_column(table, kind->x ? kind->x : sweep_measure_of_size(sweep), NULL);
    const Column *y =
        figure->y ? figure->y : table_column(table, kind->y ? kind->y : sweep->rate, NULL);
    return (Panel){table, figure, x, y, NULL, row};
}

/* The columns whose values tell one chart of the figure from another. */
static GPtrArray *splitting_columns(const Panel *panel) {
    const Figure *figure = panel->figure;
    bool pooled = figure->kind->pools_inputs || !panel->x || !column_is_identity(panel->x) ||
                  same(panel->x->name, "input");
    GPtrArray *columns = g_ptr_array_new();
    FOR_EACH(Column, column, panel->table->columns) {
        bool splits = column_is_facet(column) || column == figure->panels ||
                      (column->role == COLUMN_CASE && !pooled) ||
                      (same(column->name, "kernel") && (!same(figure->series->name, "kernel") ||
                                                        same(figure->kind->name, "heatmap")));
        if (splits && column != panel->x &&
            (column != figure->series || same(column->name, "kernel")))
            g_ptr_array_add(columns, column);
    }
    return columns;
}

static bool is_better(const Row *row, const Row *rival) {
    if (rival->best || !row_ok(row))
        return false;
    return row->best || !row_ok(rival) || row->result->time.value < rival->result->time.value;
}

typedef struct {
    GPtrArray *panels, *splitting;
    GHashTable *by_key, *styles, *points; /* `points` are those of the case in hand */
    const Row *case_row;
} Sorting;

static Line *line_for(const Sorting *sorting, Panel *panel, const Row *row) {
    const Column *series = panel->figure->series;
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    g_ptr_array_add(one, (Column *)series);
    g_autofree char *words = series->role == COLUMN_RUN || same(series->name, "sweep")
                                 ? NULL
                                 : row_describe(panel->table, row, one);
    const char *value = table_text(panel->table, row, series),
               *name = words ? intern(words) : value;
    FOR_EACH(Line, line, panel->lines)
        if (line->name == name)
            return line;
    Line line = {name, GPOINTER_TO_INT(g_hash_table_lookup(sorting->styles, value)),
                 g_ptr_array_new(), false};
    g_ptr_array_add(panel->lines, g_memdup2(&line, sizeof line));
    return panel->lines->pdata[panel->lines->len - 1];
}

static void sort_row(Sorting *sorting, const Table *table, const Figure *figure, const Row *row) {
    Panel wanted = panel_for(table, figure, row);
    if (!sorting->case_row || sorting->case_row->c->list->sweep != row->c->list->sweep) {
        g_clear_pointer(&sorting->splitting, g_ptr_array_unref);
        sorting->splitting = splitting_columns(&wanted);
    }
    if (!sorting->case_row || sorting->case_row->c != row->c ||
        sorting->case_row->model != row->model)
        g_hash_table_remove_all(sorting->points);
    sorting->case_row = row;
    g_autoptr(GString) key = g_string_new(NULL);
    FOR_EACH(const Column, column, sorting->splitting)
        g_string_append_printf(key, "%s\n%s\n", table_text(table, row, column),
                               same(column->name, "device") ? row->model : "");
    Panel *panel = g_hash_table_lookup(sorting->by_key, key->str);
    if (!panel) {
        wanted.lines = g_ptr_array_new_with_free_func((GDestroyNotify)line_free);
        g_ptr_array_add(sorting->panels, panel = g_memdup2(&wanted, sizeof wanted));
        g_hash_table_insert(sorting->by_key, g_strdup(key->str), panel);
    }
    Line *line = line_for(sorting, panel, row);
    bool own_x = panel->x && column_is_identity(panel->x),
         own_y = panel->y && panel->y->role == COLUMN_PARAMETER;
    char *point =
        g_strdup_printf("%p %s\n%s", (void *)line, own_x ? table_text(table, row, panel->x) : "",
                        own_y ? table_text(table, row, panel->y) : "");
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(sorting->points, point));
    if (!place)
        g_ptr_array_add(line->rows, (Row *)row);
    else if (is_better(row, line->rows->pdata[place - 1]))
        line->rows->pdata[place - 1] = (Row *)row;
    line->tuned |= place > 0;
    g_hash_table_insert(sorting->points, point, GUINT_TO_POINTER(place ? place : line->rows->len));
}

GPtrArray *figure_panels(const Table *table, const Figure *figure) {
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) points = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) styles = g_hash_table_new(NULL, NULL);
    Sorting sorting = {g_ptr_array_new_with_free_func((GDestroyNotify)panel_free),
                       NULL,
                       by_key,
                       styles,
                       points,
                       NULL};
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
    g_autoptr(GString) words = g_string_new(figure_name(panel->figure));
    FOR_EACH(const Column, column, columns) {
        const char *value = table_text(panel->table, panel->first, column);
        bool varies = false;
        FOR_EACH(const Panel, other, panels) {
            const char *its = table_text(panel->table, other->first, column);
            varies |= *its && its != value;
        }
        if (varies && !same(column->name, "workload"))
            g_string_append_printf(words, " %s", value);
    }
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
    const char *const several = "the fastest baseline", *shared = NULL;
    FOR_EACH(const Line, line, panel->lines)
        FOR_EACH(const Row, row, line->rows) {
            const char *name = row->baseline ? row_baseline_name(row) : shared;
            if (shared && name != shared)
                return several;
            shared = name;
        }
    return shared ? shared : several;
}
