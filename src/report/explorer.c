/* Gives page.js the rows, as JSON. */
#include "base/files.h"
#include "report/page.h"

#include <math.h>

enum { MOST_ROWS = 20000 };

static const char MARKUP[] =
    "<h2>Explore</h2>\n<div id=\"explore\">\n"
    "<p><select id=\"facet\" aria-label=\"Cases\"></select></p>\n"
    "<p><label>y <select id=\"y\"></select></label> <label>x <select id=\"x\"></select></label>\n"
    "<label>Filter <input id=\"filter\" size=\"40\" placeholder=\"words, or nnz>1e5 "
    "status=ok\"></label></p>\n"
    "<p id=\"kernels\"></p>\n<svg id=\"plot\" viewBox=\"0 0 900 380\" role=\"img\"></svg>\n"
    "<p id=\"point\" aria-live=\"polite\"></p><p id=\"count\"></p>\n"
    "<div class=\"scroll\"><table "
    "id=\"rows\"><thead></thead><tbody></tbody></table></div>\n</div>\n";

static json_t *text_value(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static json_t *value_of(const Table *table, const Row *row, const Column *column) {
    const Cell cell = table_cell(table, row, column);
    if (cell.text)
        return text_value(cell.text);
    return isfinite(cell.number) ? json_real(cell.number) : json_null();
}

/* The columns in which any of the rows has a value. */
static void add_columns(const Table *table, const GPtrArray *rows, json_t *data) {
    FOR_EACH(const Column, column, table->columns) {
        g_autoptr(json_t) values = json_array();
        bool any = false;
        FOR_EACH(const Row, row, rows) {
            json_t *value = value_of(table, row, column);
            any |= !json_is_null(value);
            json_array_append_new(values, value);
        }
        if (any && !column_is_facet(column))
            json_array_append_new(json_object_get(data, "columns"),
                                  json_pack("{ss ss sO}", "name", column->name, "label",
                                            column->label, "values", values));
    }
}

static json_t *describe_rows(const Table *table, const GPtrArray *facets) {
    json_t *data =
        json_pack("{s[] s[] s[] s[] sb}", "columns", "facets", "facetOf", "inputOf", "cut", false);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (guint i = 0; i < facets->len && rows->len < MOST_ROWS; i++) {
        const Facet *facet = facets->pdata[i];
        g_autofree char *title = facet_title(table, facet);
        json_array_append_new(json_object_get(data, "facets"),
                              json_pack("{so ss}", "title", text_value(title), "x",
                                        sweep_measure_of_size(facet->first->c->list->sweep)));
        FOR_EACH(Row, first, facet->cases)
            for (Row *row = first; row < first + first->c->list->count && rows->len < MOST_ROWS;
                 row++) {
                if (!row->result)
                    continue;
                g_autofree char *input = row_input_name(row);
                g_ptr_array_add(rows, row);
                json_array_append_new(json_object_get(data, "facetOf"), json_integer(i));
                json_array_append_new(json_object_get(data, "inputOf"), text_value(input));
            }
    }
    json_object_set_new(data, "cut", json_boolean(rows->len == MOST_ROWS));
    add_columns(table, rows, data);
    return data;
}

bool page_append_explorer(const Table *table, const GPtrArray *facets, GString *page,
                          GError **error) {
    g_autofree char *script = installed_text("page.js", error);
    g_autofree char *style = script ? installed_text("style.gp", error) : NULL;
    if (!style)
        return false;
    g_autoptr(json_t) data = describe_rows(table, facets);
    if (!json_array_size(json_object_get(data, "facetOf")))
        return true;
    g_autoptr(GPtrArray) colours = text_matches("^set style line [1-9] .*\"(#\\w+)\"", style);
    json_object_set_new(data, "colours", json_array());
    FOR_EACH(const char, colour, colours)
        json_array_append_new(json_object_get(data, "colours"), json_string(colour));
    g_autoptr(GString) text = g_string_new(NULL);
    json_append_line(text, data);
    g_string_append_printf(page, "%s<script type=\"application/json\" id=\"data\">", MARKUP);
    for (const char *at = text->str; *at; at++)
        if (*at == '<') /* no name may end the script */
            g_string_append(page, "\\u003c");
        else
            g_string_append_c(page, *at);
    g_string_append_printf(page, "</script>\n<script>\n%s</script>\n", script);
    return true;
}
