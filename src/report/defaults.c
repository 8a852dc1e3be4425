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

/* The distinct values of each identifying column, as objects with those keys, in order. The inputs
 * with their sizes are under "@inputs", and each kernel's parameters under "@tuned". */
static json_t *survey(const Table *table, const char *sweep) {
    json_t *values = json_pack("{s{} s{}}", "@inputs", "@tuned");
    FOR_EACH(const Column, column, table->columns)
        json_object_set_new(values, column->name, json_object());
    const Row *previous = NULL;
    g_autoptr(GHashTable) runs = g_hash_table_new(NULL, NULL);
    FOR_ROWS(row, table) {
        if (row->c->list->sweep->name != sweep)
            continue;
        bool new_case = !previous || previous->c != row->c,
             new_run = g_hash_table_add(runs, (void *)row->run);
        previous = row;
        FOR_EACH(const Column, column, table->columns) {
            const char *value =
                column_is_identity(column) && (column->role == COLUMN_CASE ? new_case : new_run)
                    ? table_text(table, row, column)
                    : "";
            if (*value || (new_case && same(column->name, "size")))
                json_object_set_new(json_object_get(values, column->name), value, json_null());
            if (*value && column->role == COLUMN_PARAMETER) {
                g_autoptr(json_t) one =
                    json_pack("{s{s{sn}}}", row->run->kernel, column->name, value);
                json_object_update_recursive(json_object_get(values, "@tuned"), one);
            }
        }
        g_autofree char *input = new_case ? row_input_name(row) : NULL;
        if (input)
            json_object_set_new(json_object_get(values, "@inputs"), input, json_null());
    }
    return values;
}

static size_t count_of(const json_t *values, const char *column) {
    return json_object_size(json_object_get(values, column));
}

static const char *first_key(const json_t *object) {
    return json_object_iter_key(json_object_iter((json_t *)object));
}

/* Holds every axis but the device at one value: threads at their most, others at their first. A
 * main figure is drawn for each precision, cache state and dataset as well. */
static json_t *narrow(const Table *table, const json_t *values, bool main) {
    json_t *filter = json_object();
    FOR_EACH(const Column, column, table->columns) {
        const char *name = column->name, *chosen = first_key(json_object_get(values, name)), *key;
        bool kept =
            same(name, "device") ||
            (main &&
             g_strv_contains((const char *const[]){"precision", "cache", "dataset", NULL}, name));
        if (!column_is_facet(column) || kept || count_of(values, name) < 2)
            continue;
        if (same(name, "threads")) {
            double most = 0;
            FOR_ROWS(row, table)
                if (row_ok(row) && row->result->group->threads > most &&
                    json_object_get(json_object_get(values, name),
                                    key = table_text(table, row, column))) {
                    most = row->result->group->threads;
                    chosen = key;
                }
        }
        put_text(filter, name, chosen);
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
    json_t *figure = json_pack("{so ss ss* so ss}", "name",
                               json_sprintf("%s%s%s", choice->several ? choice->sweep->name : "",
                                            choice->several ? "-" : "", name),
                               "kind", kind, "x", x, "filter", json_copy((json_t *)filter),
                               "@sweep", choice->sweep->name);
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
    size_t inputs = count_of(values, "@inputs"), kernels = count_of(values, "kernel"),
           names = count_of(values, "input");
    bool by_size = !json_object_get(json_object_get(values, "size"), "") &&
                   inputs >= SIZE_SERIES * names && (kernels == 1 || names <= FEW_GENERATORS);
    bool named = *choice->sweep->input_column && names > 1;
    if (by_size)
        put_text(add(choice, "throughput", "throughput", "size", main), "series",
                 kernels == 1 && names > 1 ? "input" : NULL);
    else
        add(choice, sweep_has_rate(choice->sweep) ? "throughput" : "time",
            inputs <= NAMED_INPUTS ? "bars" : "throughput", NULL, main);
    if (kernels > 1)
        add(choice, "speedup", "speedup",
            by_size && (named || (!names && inputs > 1))       ? "size"
            : inputs == 1 || (named && inputs <= NAMED_INPUTS) ? "input"
                                                               : NULL,
            main);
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
