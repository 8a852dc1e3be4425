#include "report/figure.h"

#include "report/filter.h"

#include <math.h>

enum { MOST_CHARTS = 100 /* of one figure */, MOST_PANELS = 12 /* in one picture */ };

static const char *const figure_keys[] = {"kind",   "name",   "x",     "y",      "series", "group",
                                          "panels", "filter", "title", "xlabel", "ylabel", "labels",
                                          "logx",   "logy",   "width", "height", NULL};

static bool check_columns(const Table *table, const json_t *names, GError **error) {
    for (size_t i = 0; text_at(names, i); i++)
        if (!table_column(table, text_at(names, i), error))
            return false;
    return text_at(names, 0) ||
           fail(error, "columns lists names, as in columns = [\"rows\", \"nnz\"]");
}

static bool check_value(const Table *table, const char *key, const json_t *value, GError **error) {
    const char *text = json_string_value(value);
    double height;
    if (same(key, "filter"))
        return filter_check(table, value, error);
    if (same(key, "columns"))
        return check_columns(table, value, error);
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
    static const char *const of_columns[] = {"x", "y", "series", "group", "panels", NULL};
    return !g_strv_contains(of_columns, key) || table_column(table, text, error);
}

static bool check_keys(const Table *table, const json_t *settings, const char *const *keys,
                       GError **error) {
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)settings, key, value) {
        if (*key == '@')
            continue;
        const char *const *known = find_named(keys, "key", key, error);
        if (known && !same(*known, key))
            return fail(error, "write %s in lower case", key);
        if (!known || !check_value(table, key, value, error))
            return false;
    }
    return true;
}

static bool check_figure(const Figure *figure, GError **error) {
    const bool is_heatmap = same(figure->kind->name, "heatmap");
    if (figure->y && figure->kind->y && !figure->kind->takes_y)
        return fail(
            error, "a %s figure has its own y; for another column, use the kind throughput or bars",
            figure->kind->name);
    if (figure->series->role > COLUMN_FACT)
        return fail(error, "series must be an axis, kernel, tuning, a tuning parameter or a "
                           "property of the input");
    if (figure->panels &&
        (figure->panels == figure->series || figure->panels == figure->x || is_heatmap))
        return fail(error,
                    "panels needs another column than x and series, and is not for a heatmap");
    if (is_heatmap && !(figure->x && figure->x->role == COLUMN_PARAMETER &&
                        (!figure->y || figure->y->role == COLUMN_PARAMETER)))
        return fail(error, "a heatmap needs tuning parameters as x and y");
    return true;
}

static const Column *column_at(const Table *table, const json_t *settings, const char *key,
                               const char *otherwise) {
    const char *name = member_text(settings, key);
    return table_column(table, *name ? name : otherwise, NULL);
}

bool figure_read(const Table *table, const json_t *settings, const char *const *keys,
                 const Kind *kinds, Figure *figure, GError **error) {
    if (check_keys(table, settings, keys, error)) {
        const char *what = kinds == figure_kinds ? "kind of figure" : "kind of table";
        *figure = (Figure){.kind = find_named(kinds, what, member_text(settings, "kind"), error),
                           .settings = settings,
                           .x = column_at(table, settings, "x", member_text(settings, "group")),
                           .y = column_at(table, settings, "y", ""),
                           .series = column_at(table, settings, "series", "kernel"),
                           .panels = column_at(table, settings, "panels", "")};
        if (figure->kind && check_figure(figure, error))
            return true;
    }
    (*error)->code = ERROR_USAGE;
    return fail_within(error, "%s: ", member_text(settings, "@"));
}

bool figures_check(const Table *table, const json_t *figures, GError **error) {
    Figure figure;
    for (size_t i = 0; i < json_array_size(figures); i++)
        if (!figure_read(table, json_array_get(figures, i), figure_keys, figure_kinds, &figure,
                         error))
            return false;
    return true;
}

const char *figure_label(const json_t *settings, const char *name) {
    const json_t *labels = json_object_get(settings, "labels");
    for (size_t i = 0; i < json_array_size(labels); i++)
        if (g_ascii_strcasecmp(text_at(json_array_get(labels, i), 0), name) == 0)
            return text_at(json_array_get(labels, i), 1);
    return name;
}

static void relabel(const json_t *settings, char **name) {
    g_autofree char *old = *name;
    *name = old ? g_strdup(figure_label(settings, old)) : NULL;
}

static void override(const json_t *settings, const char *key, char **text) {
    if (!json_object_get(settings, key))
        return;
    g_free(*text);
    *text = g_strdup(member_text(settings, key));
}

static void override_log(const json_t *settings, const char *key, Scale *scale) {
    if (json_object_get(settings, key))
        scale->log = name_matches("true", member_text(settings, key));
    if (scale->log && scale->least <= 0)
        scale->least = NAN;
}

static void apply_settings(const json_t *settings, Chart *chart) {
    override(settings, "title", &chart->title);
    override(settings, "xlabel", &chart->x.label);
    override(settings, "ylabel", &chart->y.label);
    override_log(settings, "logx", &chart->x);
    override_log(settings, "logy", &chart->y);
    if (json_object_get(settings, "width"))
        chart->wide = name_matches("double", member_text(settings, "width"));
    if (!parse_number(member_text(settings, "height"), &chart->height, NULL))
        chart->height = NAN;
    FOR_EACH(Series, series, chart->series)
        relabel(settings, &series->title);
    for (guint i = 0; i < chart->x.categories->len; i++)
        relabel(settings, (char **)&chart->x.categories->pdata[i]);
}

static bool can_show(const Chart *chart, const Mark *mark) {
    const bool x_fits = mark->x > 0 || !chart->x.log || chart->x.categories->len;
    const bool y_fits = isfinite(mark->y) && (mark->y > 0 || !chart->y.log);
    return x_fits && y_fits;
}

static bool has_data(const Chart *chart) {
    FOR_EACH(const Series, series, chart->series)
        FOR_MARKS(mark, series)
            if (series->drawing < DRAW_GUIDE && can_show(chart, mark))
                return true;
    return false;
}

/* Makes the chart a panel of the one that has its other values, which it returns if that is new. */
static Chart *gather(const Panel *panel, Chart *chart, GHashTable *wholes) {
    const Figure *figure = panel->figure;
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    g_ptr_array_add(own, (Column *)figure->panels);
    g_free(chart->title);
    chart->title = row_describe(panel->table, panel->first, own);
    relabel(figure->settings, &chart->title);

    g_autofree char *title = panel_title(panel, figure->panels);
    const char *sweep =
        same(figure->panels->name, "sweep") ? "" : panel->first->c->list->sweep->name;
    g_autofree char *key = g_strconcat(sweep, "\n", title, NULL);
    Chart *whole = g_hash_table_lookup(wholes, key);
    const bool is_new = !whole || whole->panels->len == MOST_PANELS;
    if (is_new) {
        whole = chart_new();
        whole->title = g_steal_pointer(&title);
        whole->wide = true;
        apply_settings(figure->settings, whole);
        g_hash_table_insert(wholes, g_steal_pointer(&key), whole);
    }
    if (!*chart->title) {
        g_free(chart->title);
        chart->title = g_strdup(table_text(panel->table, panel->first, figure->panels));
    }
    g_ptr_array_add(whole->panels, chart);
    return is_new ? whole : NULL;
}

static void draw_figure(const Table *table, const Figure *figure, GHashTable *names,
                        GPtrArray *charts) {
    g_autoptr(GPtrArray) panels = figure_panels(table, figure);
    g_autoptr(GHashTable) wholes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *place = member_text(figure->settings, "@");
    guint before = charts->len;
    if (panels->len > MOST_CHARTS) {
        notice("%s: this figure makes %u charts, and only the first %d are drawn; add a filter",
               *place ? place : figure->kind->name, panels->len, MOST_CHARTS);
        g_ptr_array_set_size(panels, MOST_CHARTS);
    }
    FOR_EACH(const Panel, panel, panels) {
        g_autoptr(Chart) chart = chart_new();
        chart->title = panel_title(panel, NULL);
        figure->kind->draw(panel, chart);
        apply_settings(figure->settings, chart);
        if (!has_data(chart))
            continue;
        Chart *finished = g_steal_pointer(&chart);
        if (figure->panels)
            finished = gather(panel, finished, wholes);
        if (finished) {
            finished->name = panel_name(panel, panels, figure->panels, names);
            g_ptr_array_add(charts, finished);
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
        if (!figure_read(table, json_array_get(chosen, i), figure_keys, figure_kinds, &figure,
                         error))
            return NULL;
        draw_figure(table, &figure, names, charts);
    }
    return g_steal_pointer(&charts);
}
