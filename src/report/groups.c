#include "report/kinds.h"
#include "report/scale.h"

#include <math.h>

enum { MOST_NUMBERS = 8, RANGES = 5 };

static void add_edge(GArray *edges, double edge) {
    if (!edges->len || edge > g_array_index(edges, double, edges->len - 1))
        g_array_append_val(edges, edge);
}

/* Where one range ends and the next begins: at powers of ten where the values span three, and else
 * at round numbers that share them evenly. */
static GArray *edges_of(double *values, size_t count) {
    GArray *edges = g_array_new(false, false, sizeof(double));
    median_of(values, count); /* sorts them */
    const double least = values[0], most = values[count - 1];
    if (least > 0 && most >= 1000 * least) {
        for (int power = (int)floor(log10(least)) + 1; pow(10, power) <= most; power++)
            add_edge(edges, pow(10, power));
        return edges;
    }
    for (size_t range = 1; range < RANGES; range++) {
        char rounded[G_ASCII_DTOSTR_BUF_SIZE];
        g_ascii_formatd(rounded, sizeof rounded, "%.2g", values[range * count / RANGES]);
        const double edge = g_ascii_strtod(rounded, NULL);
        if (edge > least && edge <= most)
            add_edge(edges, edge);
    }
    return edges;
}

/* Empty where the column's values are to stand as they are. */
static GArray *find_edges(const Panel *by_column) {
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    g_autoptr(GHashTable) distinct = g_hash_table_new(NULL, NULL);
    FOR_EACH(const Line, line, by_column->lines)
        FOR_EACH(const Row, row, line->rows) {
            const double value = x_of(by_column, row);
            if (!isfinite(value))
                continue;
            g_array_append_val(values, value);
            g_hash_table_add(distinct, (char *)intern(number_text(value).text));
        }
    if (g_hash_table_size(distinct) <= MOST_NUMBERS || column_is_identity(by_column->x))
        return g_array_new(false, false, sizeof(double));
    return edges_of((double *)values->data, values->len);
}

static char *range_name(const GArray *edges, guint range) {
    const double *edge = (double *)edges->data;
    if (range == 0)
        return g_strconcat("below ", tic_text(edge[0], edges).text, NULL);
    if (range == edges->len)
        return g_strconcat("from ", tic_text(edge[range - 1], edges).text, NULL);
    return g_strconcat(tic_text(edge[range - 1], edges).text, " to ",
                       tic_text(edge[range], edges).text, NULL);
}

static int by_number(const void *a, const void *b, void *by_column) {
    const double x = x_of(by_column, *(Row *const *)a), y = x_of(by_column, *(Row *const *)b);
    if (isnan(x) || isnan(y)) /* those go last */
        return !!isnan(x) - !!isnan(y);
    return (x > y) - (x < y);
}

static char *name_of(const Panel *by_column, const GArray *edges, const Row *row) {
    const double value = x_of(by_column, row);
    guint range = 0;
    if (!edges->len || !isfinite(value))
        return category_name(by_column, row, by_column->x);
    while (range < edges->len && value >= g_array_index(edges, double, range))
        range++;
    return range_name(edges, range);
}

Groups groups_of(const Panel *panel, const Column *column) {
    Groups groups = {g_ptr_array_new_with_free_func(g_free), g_hash_table_new(NULL, NULL)};
    Panel by_column = *panel;
    by_column.x = column;
    g_autoptr(GArray) edges = find_edges(&by_column);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    FOR_EACH(const Line, line, panel->lines)
        g_ptr_array_extend(rows, line->rows, NULL, NULL);
    if (!column_is_identity(column))
        g_ptr_array_sort_with_data(rows, by_number, &by_column);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(Row, row, rows) {
        g_autofree char *name = name_of(&by_column, edges, row);
        if (!*name && !same(column->name, "input"))
            continue;
        double place =
            category_of(&(Scale){.categories = groups.names}, known, g_steal_pointer(&name));
        g_hash_table_insert(groups.places, row, GINT_TO_POINTER((int)place + 1));
    }
    return groups;
}

void groups_clear(Groups *groups) {
    g_ptr_array_unref(groups->names);
    g_hash_table_unref(groups->places);
}
