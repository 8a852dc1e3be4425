/* Chooses a sweep's figures from the axes that vary in it. */
#include "report/figure.h"

enum {
    NAMED_INPUTS = 60,
    SIZE_SERIES = 3,
    FEW_GENERATORS = 3,
    FEW_WIDTHS = 4,
    PROFILE_INPUTS = 10,
    PROFILE_KERNELS = 3
};

static void add_key(json_t *set, const char *key) {
    json_object_set_new(set, key, json_null());
}

static void survey_case(const Table *table, const Row *row, json_t *values) {
    FOR_EACH(const Column, column, table->columns) {
        if (column->role != COLUMN_CASE)
            continue;
        const char *value = table_text(table, row, column);
        if (*value || same(column->name, "size"))
            add_key(json_object_get(values, column->name), value);
    }
    g_autofree char *input = row_input_name(row);
    add_key(json_object_get(values, "@inputs"), input);
}

static void survey_run(const Table *table, const Row *row, json_t *values) {
    FOR_EACH(const Column, column, table->columns) {
        if (column->role != COLUMN_RUN && column->role != COLUMN_PARAMETER)
            continue;
        const char *value = table_text(table, row, column);
        if (!*value)
            continue;
        add_key(json_object_get(values, column->name), value);
        if (column->role == COLUMN_PARAMETER) {
            g_autoptr(json_t) one = json_pack("{s{s{sn}}}", row->run->kernel, column->name, value);
            json_object_update_recursive(json_object_get(values, "@tuned"), one);
        }
    }
}

/* The distinct values of each identifying column, as objects with those keys, in order. The inputs
 * with their sizes are under "@inputs", and each kernel's parameters under "@tuned". */
static json_t *survey(const Table *table, const char *sweep) {
    json_t *values = json_pack("{s{} s{}}", "@inputs", "@tuned");
    FOR_EACH(const Column, column, table->columns)
        json_object_set_new(values, column->name, json_object());
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_ROWS(row, table) {
        if (row->c->list->sweep->name != sweep)
            continue;
        if (g_hash_table_add(seen, (void *)row->c))
            survey_case(table, row, values);
        if (g_hash_table_add(seen, (void *)row->run))
            survey_run(table, row, values);
    }
    return values;
}

static size_t count_of(const json_t *values, const char *column) {
    return json_object_size(json_object_get(values, column));
}

static const char *first_key(const json_t *object) {
    return json_object_iter_key(json_object_iter((json_t *)object));
}

/* Of the sweep's `choices`, the most that a run has been ok with; or else the first. */
static const char *most_threads(const Table *table, const Column *threads, const json_t *choices) {
    const char *chosen = first_key(choices);
    double most = 0;
    FOR_ROWS(row, table) {
        if (!row_ok(row) || !(row->result->group->threads > most))
            continue;
        const char *value = table_text(table, row, threads);
        if (json_object_get(choices, value)) {
            most = row->result->group->threads;
            chosen = value;
        }
    }
    return chosen;
}

/* Holds every axis but the device at one value: threads at their most, others at their first. A
 * main figure is drawn for each precision, cache state and dataset as well. */
static json_t *narrow(const Table *table, const json_t *values, bool main) {
    static const char *const of_main_figures[] = {"precision", "cache", "dataset", NULL};
    json_t *filter = json_object();
    FOR_EACH(const Column, column, table->columns) {
        const char *name = column->name;
        const json_t *choices = json_object_get(values, name);
        const bool is_free =
            same(name, "device") || (main && g_strv_contains(of_main_figures, name));
        if (!column_is_facet(column) || is_free || json_object_size(choices) < 2)
            continue;
        if (same(name, "threads"))
            put_text(filter, name, most_threads(table, column, choices));
        else
            put_text(filter, name, first_key(choices));
    }
    return filter;
}

typedef struct {
    json_t *figures;
    const PlannedSweep *sweep;
    bool several; /* sweeps */
} Choice;

static json_t *add(const Choice *choice, const char *name, const char *kind, const char *x,
                   const json_t *filter) {
    const char *sweep = choice->sweep->name;
    json_t *full_name = choice->several ? json_sprintf("%s-%s", sweep, name) : json_string(name);
    json_t *figure = json_pack("{so ss ss* so ss}", "name", full_name, "kind", kind, "x", x,
                               "filter", json_copy((json_t *)filter), "@sweep", sweep);
    json_array_append_new(choice->figures, figure);
    return figure;
}

static void add_heatmaps(const Choice *choice, const json_t *values, const json_t *filter) {
    const char *kernel, *name;
    json_t *parameters, *its_values;
    json_object_foreach(json_object_get(values, "@tuned"), kernel, parameters) {
        const char *varying[2] = {0};
        json_object_foreach(parameters, name, its_values)
            if (json_object_size(its_values) > 1 && !varying[1])
                varying[varying[0] != NULL] = name;
        if (!varying[0])
            continue;
        g_autofree char *title = g_strconcat("tuning-", kernel, NULL);
        json_t *figure = add(choice, title, "heatmap", varying[0], filter);
        put_text(figure, "y", varying[1]);
        put_text(json_object_get(figure, "filter"), "kernel", kernel);
    }
}

/* A figure along each axis that the others hold at one value, for the first input's last size. */
static void add_held_axes(const Choice *choice, const json_t *values, const json_t *main,
                          const json_t *extra) {
    const char *name, *size, *last = "";
    json_t *value;
    json_object_foreach(json_object_get(values, "size"), size, value)
        last = size;
    json_object_foreach((json_t *)main, name, value) {
        g_autofree char *title = g_strconcat("by-", name, NULL);
        if (same(name, "threads") || same(name, "sweep"))
            continue;
        json_t *filter = json_object_get(add(choice, title, "bars", name, extra), "filter");
        json_object_del(filter, name);
        put_text(filter, "input", first_key(json_object_get(values, "input")));
        put_text(filter, "size", same(first_key(json_object_get(values, "size")), "") ? "" : last);
    }
}

/* Inputs are named along x where they are kinds of thing, as expressions are, and few enough. */
static void add_main_figures(const Choice *choice, const json_t *values, const json_t *main) {
    const size_t inputs = count_of(values, "@inputs"); /* with their sizes */
    const size_t names = count_of(values, "input"), kernels = count_of(values, "kernel");
    const bool all_have_sizes = !json_object_get(json_object_get(values, "size"), "");
    const bool by_size = all_have_sizes && inputs >= SIZE_SERIES * names &&
                         (kernels == 1 || names <= FEW_GENERATORS);
    const bool named = *choice->sweep->input_column && names > 1;
    if (by_size) {
        json_t *figure = add(choice, "throughput", "throughput", "size", main);
        if (kernels == 1 && names > 1)
            put_text(figure, "series", "input");
    } else {
        const char *name = sweep_has_rate(choice->sweep) ? "throughput" : "time";
        const char *kind = inputs <= NAMED_INPUTS ? "bars" : "throughput";
        add(choice, name, kind, NULL, main);
    }
    if (kernels < 2)
        return;
    const char *x = NULL;
    if (by_size && (named || (!names && inputs > 1)))
        x = "size";
    else if (inputs == 1 || (named && inputs <= NAMED_INPUTS))
        x = "input";
    add(choice, "speedup", "speedup", x, main);
}

static bool has_search(const Table *table, const char *sweep) {
    FOR_ROWS(row, table)
        if (row->c->list->sweep->name == sweep && *row->run->search)
            return true;
    return false;
}

static void choose(const Choice *choice, const Table *table) {
    g_autoptr(json_t) values = survey(table, choice->sweep->name);
    g_autoptr(json_t) main = narrow(table, values, true);
    g_autoptr(json_t) extra = narrow(table, values, false);
    size_t inputs = count_of(values, "@inputs"), kernels = count_of(values, "kernel");
    g_autoptr(json_t) each_width = json_copy(main);
    if (count_of(values, "width") <= FEW_WIDTHS) /* kernels rank differently at each */
        json_object_del(each_width, "width");
    add_main_figures(choice, values, each_width);
    add_held_axes(choice, values, main, extra);
    if (kernels >= PROFILE_KERNELS && inputs >= PROFILE_INPUTS)
        add(choice, "profile", "profile", NULL, extra);
    if (kernels > 1 && inputs > NAMED_INPUTS)
        add(choice, "sorted", "sorted", NULL, extra);
    if (has_search(table, choice->sweep->name)) {
        add(choice, "search", "search", NULL, extra);
        add(choice, "importance", "importance", NULL, extra);
    } else
        add_heatmaps(choice, values, extra);
    json_object_del(extra, "threads");
    if (count_of(values, "threads") > 1)
        add(choice, "scaling", "scaling", NULL, extra);
}

json_t *figures_default(const Table *table) {
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    FOR_EACH(const PlannedSweep, sweep, table->journal->sweeps)
        g_hash_table_add(names, (char *)sweep->name);
    bool several = g_hash_table_size(names) > 1;
    json_t *figures = json_array();
    FOR_EACH(const PlannedSweep, sweep, table->journal->sweeps)
        if (g_hash_table_remove(names, sweep->name))
            choose(&(Choice){figures, sweep, several}, table);
    return figures;
}
