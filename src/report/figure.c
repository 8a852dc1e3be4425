#include "report/figure.h"

#include "base/precision.h"

#include <math.h>

enum { MOST_CHARTS = 100 }; /* of one figure */

static const char *const keys[] = {"kind",   "name",  "x",      "y",      "series",
                                   "filter", "title", "xlabel", "ylabel", "labels",
                                   "logx",   "logy",  "width",  "height", NULL};

double table_number(const Table *table, const Row *row, const Column *column) {
    Cell cell = table_cell(table, row, column);
    double number = cell.number;
    return !cell.text || parse_number(cell.text, &number, NULL) ? number : NAN;
}

static bool matches(const char *pattern, const char *value) {
    int64_t count;
    const Precision *precision =
        same(value, pattern) || *value != 'f' ? NULL : precision_find(pattern, NULL);
    return same(pattern, value) || (precision && same(precision->name, value)) ||
           name_matches(pattern, value) ||
           (parse_count(pattern, 0, INT64_MAX, &count, NULL) &&
            same(number_text((double)count).text, value));
}

static bool passes(const Table *table, const json_t *filter, const Row *row) {
    const char *name;
    json_t *patterns;
    json_object_foreach((json_t *)filter, name, patterns) {
        const char *value = table_text(table, row, table_column(table, name, NULL));
        /* A rule about a parameter, or about threads, leaves alone the runs that have none. */
        bool any = !*value && (table_column(table, name, NULL)->role == COLUMN_PARAMETER ||
                               same(name, "threads"));
        for (size_t i = 0; !any && text_at(patterns, i); i++)
            any = matches(text_at(patterns, i), value);
        if (!any)
            return false;
    }
    return true;
}

static bool check_value(const Table *table, const char *key, const json_t *value, GError **error) {
    const char *text = json_string_value(value), *name;
    json_t *item;
    double height;
    if (same(key, "filter")) {
        json_object_foreach((json_t *)value, name, item)
            if (!table_column(table, name, error) ||
                !(text_at(item, 0) ||
                  fail(error, "the filter on %s needs a value or a list of them", name)))
                return false;
        return json_is_object(value) ||
               fail(error, "filter is a group, as in filter = { precision = \"f64\"; }");
    }
    if (same(key, "labels")) {
        bool pairs = json_is_array(value);
        for (size_t i = 0; i < json_array_size(value); i++)
            pairs &= json_array_size(json_array_get(value, i)) == 2 &&
                     text_at(json_array_get(value, i), 0) && text_at(json_array_get(value, i), 1);
        return pairs ||
               fail(error, "labels lists pairs, as in labels = ([\"mine\", \"This work\"])");
    }
    if (!text)
        return fail(error, "%s needs a single value", key);
    if (starts_with(key, "log"))
        return find_named(((const char *const[]){"true", "false", NULL}), key, text, error);
    if (same(key, "width"))
        return find_named(((const char *const[]){"single", "double", NULL}), key, text, error);
    if (same(key, "height"))
        return parse_number(text, &height, error) &&
               ((height >= 1 && height <= 20) || fail(error, "height is in inches, from 1 to 20"));
    return !(same(key, "x") || same(key, "y") || same(key, "series")) ||
           table_column(table, text, error);
}

static bool figure_read(const Table *table, const json_t *settings, Figure *figure,
                        GError **error) {
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)settings, key, value) {
        const char *const *known = *key == '@' ? NULL : find_named(keys, "key", key, error);
        if (*key != '@' &&
            !(known && (same(*known, key) || fail(error, "write %s in lower case", key)) &&
              check_value(table, key, value, error)))
            return false;
    }
    *figure = (Figure){
        find_named(figure_kinds, "kind of figure", member_text(settings, "kind"), error), settings,
        table_column(table, member_text(settings, "x"), NULL),
        table_column(table, member_text(settings, "y"), NULL),
        table_column(table,
                     *member_text(settings, "series") ? member_text(settings, "series") : "kernel",
                     NULL)};
    if (!figure->kind)
        return false;
    if (figure->y && figure->kind->y && !same(figure->kind->name, "heatmap") &&
        !same(figure->kind->name, "time"))
        return fail(
            error, "a %s figure has its own y; for another column, use the kind throughput or bars",
            figure->kind->name);
    if (!column_is_identity(figure->series))
        return fail(error, "series must be an axis, kernel, tuning or a tuning parameter");
    if (same(figure->kind->name, "heatmap") &&
        !(figure->x && figure->x->role == COLUMN_PARAMETER &&
          (!figure->y || figure->y->role == COLUMN_PARAMETER)))
        return fail(error, "a heatmap needs tuning parameters as x and y");
    return true;
}

static bool read_at(const Table *table, const json_t *settings, Figure *figure, GError **error) {
    if (figure_read(table, settings, figure, error))
        return true;
    (*error)->code = ERROR_USAGE;
    return fail_within(error, "%s: ", member_text(settings, "@"));
}

bool figures_check(const Table *table, const json_t *figures, GError **error) {
    Figure figure;
    for (size_t i = 0; i < json_array_size(figures); i++)
        if (!read_at(table, json_array_get(figures, i), &figure, error))
            return false;
    return true;
}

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
        bool splits = column_is_facet(column) || (column->role == COLUMN_CASE && !pooled) ||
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

static GPtrArray *sort_into_panels(const Table *table, const Figure *figure) {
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
            passes(table, filter, row))
            sort_row(&sorting, table, figure, row);
    }
    g_clear_pointer(&sorting.splitting, g_ptr_array_unref);
    return sorting.panels;
}

static void override(const json_t *settings, const char *key, char **text) {
    if (!json_object_get(settings, key))
        return;
    g_free(*text);
    *text = g_strdup(member_text(settings, key));
}

static void apply_settings(const json_t *settings, Chart *chart) {
    const json_t *labels = json_object_get(settings, "labels");
    override(settings, "title", &chart->title);
    override(settings, "xlabel", &chart->x.label);
    override(settings, "ylabel", &chart->y.label);
    chart->x.log = json_object_get(settings, "logx") ? same(member_text(settings, "logx"), "true")
                                                     : chart->x.log;
    chart->y.log = json_object_get(settings, "logy") ? same(member_text(settings, "logy"), "true")
                                                     : chart->y.log;
    chart->x.least = chart->x.log && chart->x.least <= 0 ? NAN : chart->x.least;
    chart->y.least = chart->y.log && chart->y.least <= 0 ? NAN : chart->y.least;
    chart->wide = json_object_get(settings, "width")
                      ? name_matches("double", member_text(settings, "width"))
                      : chart->wide;
    if (!parse_number(member_text(settings, "height"), &chart->height, NULL))
        chart->height = NAN;
    FOR_EACH(Series, series, chart->series)
        for (size_t i = 0; i < json_array_size(labels); i++)
            if (series->title &&
                g_ascii_strcasecmp(text_at(json_array_get(labels, i), 0), series->title) == 0) {
                g_free(series->title);
                series->title = g_strdup(text_at(json_array_get(labels, i), 1));
                break;
            }
}

/* The figure's name, and then the values in which this chart differs from the figure's others. */
static char *name_chart(const Panel *panel, const GPtrArray *panels, const GPtrArray *columns,
                        GHashTable *names) {
    const json_t *settings = panel->figure->settings;
    g_autoptr(GString) words = g_string_new(
        *member_text(settings, "name") ? member_text(settings, "name") : panel->figure->kind->name);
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
    g_autofree char *slug = text_slug(words->str);
    char *name = g_strdup(slug);
    for (int number = 2; !g_hash_table_add(names, g_ascii_strdown(name, -1)); number++) {
        g_free(name);
        name = g_strdup_printf("%s-%d", slug, number);
    }
    return name;
}

static bool has_data(const Chart *chart) {
    FOR_EACH(const Series, series, chart->series)
        FOR_MARKS(mark, series)
            if (series->drawing < DRAW_GUIDE && isfinite(mark->y) &&
                (mark->y > 0 || !chart->y.log) &&
                (mark->x > 0 || !chart->x.log || chart->x.categories->len))
                return true;
    return false;
}

static void draw_figure(const Table *table, const Figure *figure, GHashTable *names,
                        GPtrArray *charts) {
    g_autoptr(GPtrArray) panels = sort_into_panels(table, figure);
    const char *place = member_text(figure->settings, "@");
    guint before = charts->len;
    if (panels->len > MOST_CHARTS) {
        notice("%s: this figure makes %u charts, and only the first %d are drawn; add a filter",
               *place ? place : figure->kind->name, panels->len, MOST_CHARTS);
        g_ptr_array_set_size(panels, MOST_CHARTS);
    }
    FOR_EACH(const Panel, panel, panels) {
        g_autoptr(Chart) chart = chart_new();
        g_autoptr(GPtrArray) columns = splitting_columns(panel);
        chart->title = row_describe(table, panel->first, columns);
        figure->kind->draw(panel, chart);
        apply_settings(figure->settings, chart);
        if (has_data(chart)) {
            chart->name = name_chart(panel, panels, columns, names);
            g_ptr_array_add(charts, g_steal_pointer(&chart));
        }
    }
    if (charts->len == before && *place)
        notice("%s: this figure has nothing to show", place);
}

GPtrArray *figures_draw(const Table *table, const json_t *figures, GError **error) {
    g_autoptr(json_t) chosen =
        json_is_array(figures) ? json_incref((json_t *)figures) : figures_default(table);
    g_autoptr(GPtrArray) charts = g_ptr_array_new_with_free_func((GDestroyNotify)chart_free);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < json_array_size(chosen); i++) {
        Figure figure;
        if (!read_at(table, json_array_get(chosen, i), &figure, error))
            return NULL;
        draw_figure(table, &figure, names, charts);
    }
    return g_steal_pointer(&charts);
}
