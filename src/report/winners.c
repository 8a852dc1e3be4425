#include "report/winners.h"

#include <math.h>

static json_t *tuning_of(const Row *row) {
    json_t *tuning = json_object(), *value;
    const char *name;
    json_object_foreach(row->run->values, name, value) {
        int64_t number;
        const char *text = text_at(value, 0) ? text_at(value, 0) : "";
        bool is_whole = g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &number, NULL);
        json_object_set_new(tuning, name, is_whole ? json_integer(number) : json_string(text));
    }
    return tuning;
}

static json_t *place_of(const Table *table, const Row *row, bool with_input) {
    json_t *place = json_pack("{ss}", "device_name", row->model);
    FOR_EACH(const Column, column, table->columns)
        if (column_is_facet(column) || (with_input && column->role == COLUMN_CASE))
            put_text(place, column->name, table_text(table, row, column));
    return place;
}

static json_t *describe_best(const Table *table, const Row *row) {
    json_t *best =
        json_pack("{so so}", "case", place_of(table, row, true), "tuning", tuning_of(row));
    put_number(best, "time_s", row->result->time.value);
    put_number(best, "speedup", row->speedup.value);
    put_text(best, "flags", result_doubt(row->result));
    return best;
}

/* How much longer one tuning takes than its case's best. Speed-ups are free of drift. */
static double loss_of(const Row *row, const Row *best) {
    if (row->baseline && best->baseline)
        return fmax(best->speedup.value / row->speedup.value, 1);
    return fmax(row->result->time.value / best->result->time.value, 1);
}

static json_t *describe_overall(const Table *table, const Facet *facet, const Tally *tally) {
    const Row *any = NULL;
    const char *doubt = "";
    GeometricMean loss = {0};
    double worst = 1;
    size_t cases = 0;
    FOR_EACH(const Row, first, facet->cases) {
        const Row *own = NULL, *best = NULL;
        for (const Row *row = first; row < first + first->c->list->count; row++) {
            if (row->run->kernel == tally->kernel && row->run->tuning == tally->tuning &&
                row_ok(row))
                any = own = row;
            if (row->run->kernel == tally->kernel && row->best)
                best = row;
        }
        cases += best != NULL;
        if (!own || !best)
            continue;
        mean_add(&loss, loss_of(own, best));
        worst = fmax(worst, loss_of(own, best));
        doubt = doubts_add(doubt, own->result);
    }
    if (!any || !loss.count)
        return NULL;
    json_t *overall =
        json_pack("{so so sI sI}", "case", place_of(table, any, false), "tuning", tuning_of(any),
                  "cases", (json_int_t)loss.count, "of_cases", (json_int_t)cases);
    put_number(overall, "mean_loss", mean_value(loss) - 1);
    put_number(overall, "worst_loss", worst - 1);
    put_text(overall, "flags", doubt);
    return overall;
}

static json_t *list_of(json_t *kernels, const char *kernel, const char *which) {
    if (!json_object_get(kernels, kernel))
        json_object_set_new(kernels, kernel, json_pack("{s[] s[]}", "overall", "by_case"));
    return json_object_get(json_object_get(kernels, kernel), which);
}

json_t *winners_of(const Table *table, const GPtrArray *facets) {
    g_autoptr(json_t) kernels = json_object();
    FOR_ROWS(row, table)
        if (row->best)
            json_array_append_new(list_of(kernels, row->run->kernel, "by_case"),
                                  describe_best(table, row));
    FOR_EACH(const Facet, facet, facets)
        FOR_EACH(const Tally, tally, facet->tallies) {
            json_t *overall = tally->best ? describe_overall(table, facet, tally) : NULL;
            if (overall)
                json_array_append_new(list_of(kernels, tally->kernel, "overall"), overall);
        }
    if (!json_object_size(kernels))
        return NULL;
    return json_pack("{ss sO}", "generator", "ksweep", "kernels", kernels);
}

void winners_json(const json_t *winners, GString *text) {
    g_autofree char *dumped = json_dumps(winners, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    g_string_append_printf(text, "%s\n", dumped);
}

static char *identifier_of(const char *text) {
    char *name = g_strconcat(g_ascii_isalpha(*text) ? "" : "k", text, NULL);
    return g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
}

/* The keys of one part of the entries, each with whether all of its values are whole numbers. */
static json_t *fields_of(const json_t *entries, const char *part) {
    json_t *fields = json_object(), *entry, *value;
    const char *name;
    size_t index;
    json_array_foreach(entries, index, entry)
        json_object_foreach(json_object_get(entry, part), name, value)
            json_object_set_new(fields, name,
                                json_boolean(json_is_integer(value) &&
                                             !json_is_false(json_object_get(fields, name))));
    return fields;
}

static void append_value(const json_t *value, bool is_whole, GString *text) {
    if (is_whole) {
        g_string_append_printf(text, "%lld, ", json_integer_value(value));
        return;
    }
    g_autofree char *number = json_is_integer(value) ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
    const char *words = number ? number : json_string_value(value);
    g_autofree char *escaped = g_strescape(words ? words : "", NULL);
    g_autoptr(GString) safe = g_string_new(escaped);
    g_string_replace(safe, "?", "\\?", 0); /* against trigraphs */
    g_string_append_printf(text, "\"%s\", ", safe->str);
}

/* A field has a prefix, so that a macro with the parameter's name leaves it alone. */
static void append_array(const char *name, const json_t *entries, const char *const *numbers,
                         GString *text) {
    static const char *const parts[][2] = {{"case", "case_"}, {"tuning", "tune_"}};
    g_autoptr(json_t) fields =
        json_pack("[oo]", fields_of(entries, "case"), fields_of(entries, "tuning"));
    const char *key;
    json_t *is_whole, *entry;
    size_t index;
    g_string_append(text, "static const struct {\n");
    for (size_t part = 0; part < G_N_ELEMENTS(parts); part++)
        json_object_foreach(json_array_get(fields, part), key, is_whole) {
            g_autofree char *field = identifier_of(key);
            g_string_append_printf(text, "    %s%s%s;\n",
                                   json_is_true(is_whole) ? "long long " : "const char *",
                                   parts[part][1], field);
        }
    for (const char *const *number = numbers; *number; number++)
        g_string_append_printf(text, "    double %s;\n", *number);
    g_string_append_printf(text, "} %s[] = {\n", name);
    json_array_foreach(entries, index, entry) {
        g_string_append(text, "    {");
        for (size_t part = 0; part < G_N_ELEMENTS(parts); part++)
            json_object_foreach(json_array_get(fields, part), key, is_whole)
                append_value(json_object_get(json_object_get(entry, parts[part][0]), key),
                             json_is_true(is_whole), text);
        for (const char *const *number = numbers; *number; number++)
            g_string_append_printf(text, "%.4g%s", member_number(entry, *number),
                                   number[1] ? ", " : "},\n");
    }
    g_string_append(text, "};\n");
}

/* The values in which one entry's case differs from another's, as "_F32_COLD". */
static void append_differences(const json_t *entries, const json_t *entry, GString *name) {
    const char *key;
    json_t *value, *other;
    size_t index;
    json_object_foreach(json_object_get(entry, "case"), key, value) {
        bool varies = false;
        json_array_foreach(entries, index, other)
            varies |= !json_equal(json_object_get(json_object_get(other, "case"), key), value);
        if (varies && !same(key, "device_name"))
            g_string_append_printf(name, "_%s", json_string_value(value));
    }
}

static char *unique(GHashTable *taken, const char *wanted) {
    g_autofree char *plain = identifier_of(wanted);
    char *name = g_strdup(plain);
    for (int number = 2; !g_hash_table_add(taken, g_ascii_strup(name, -1)); number++) {
        g_free(name);
        name = g_strdup_printf("%s_%d", plain, number);
    }
    return name;
}

static void append_macros(const char *kernel, const json_t *entries, GHashTable *taken,
                          GString *text) {
    json_t *entry, *value;
    const char *key;
    size_t index;
    json_array_foreach(entries, index, entry) {
        g_autoptr(GString) wanted = g_string_new(kernel);
        append_differences(entries, entry, wanted);
        g_autofree char *prefix =
            unique(taken, g_string_append_c(g_string_ascii_up(wanted), '_')->str);
        json_object_foreach(json_object_get(entry, "tuning"), key, value) {
            g_autofree char *name = identifier_of(key);
            g_autofree char *number = json_dumps(value, JSON_ENCODE_ANY);
            const char *words = json_is_string(value) ? json_string_value(value) : number;
            if (g_regex_match_simple("\\A[-+\\w.,() ]+\\z", words, G_REGEX_RAW, 0))
                g_string_append_printf(text, "#define %s%s %s\n", prefix, name, words);
        }
    }
}

void winners_header(const json_t *winners, GString *text) {
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_string_append(text, WINNERS_HEADER_START
                    ". For each kernel: the one tuning that is best overall, as macros and\n"
                    " * in a table with what it loses against each case's own; and then those. A "
                    "loss of 0.05 is 5%. */\n#pragma once\n");
    const char *kernel;
    json_t *lists;
    json_object_foreach(json_object_get(winners, "kernels"), kernel, lists) {
        const json_t *overall = json_object_get(lists, "overall");
        g_autofree char *name = unique(taken, kernel);
        g_autofree char *of_all = g_strconcat(name, "_best_overall", NULL);
        g_autofree char *of_cases = g_strconcat(name, "_best_by_case", NULL);
        append_macros(name, overall, taken, g_string_append_c(text, '\n'));
        if (json_array_size(overall))
            append_array(
                of_all, overall,
                (const char *const[]){"mean_loss", "worst_loss", "cases", "of_cases", NULL},
                g_string_append_c(text, '\n'));
        append_array(of_cases, json_object_get(lists, "by_case"),
                     (const char *const[]){"time_s", NULL}, g_string_append_c(text, '\n'));
    }
}
