#include "report/csv.h"

#include "base/files.h"

/* Ends each cell with a comma. A NULL row stands for the header. */
static void append_cells(const Table *table, const Row *row, bool all, GString *text) {
    FOR_EACH(const Column, column, table->columns) {
        if (!all && !column_is_identity(column))
            continue;
        Cell cell = row ? table_cell(table, row, column) : (Cell){column->name, 0};
        if (cell.text)
            csv_append_text(text, cell.text);
        else
            g_string_append(text, number_text(cell.number).text);
        g_string_append_c(text, ',');
    }
}

static void append_line(const Table *table, const Row *row, bool all, GString *text) {
    append_cells(table, row, all, text);
    g_string_append(g_string_truncate(text, text->len - 1), CSV_LINE_END);
}

size_t csv_runs(const Table *table, bool missing, GString *text) {
    size_t count = 0;
    append_line(table, NULL, !missing, text);
    FOR_ROWS(row, table)
        if (missing ? row_is_to_do(row) : row->result != NULL) {
            append_line(table, row, !missing, text);
            count++;
        }
    return count;
}

void csv_samples(const Table *table, GString *text) {
    append_cells(table, NULL, false, text);
    g_string_append(text, "device_name,sample,calls,time_s" CSV_LINE_END);
    FOR_ROWS(row, table) {
        if (!row_ok(row))
            continue;
        g_autoptr(GString) start = g_string_new(NULL);
        append_cells(table, row, false, start);
        csv_append_text(start, row->model);
        for (size_t i = 0; i < row->result->sample_count; i++)
            g_string_append_printf(text, "%s,%zu,%ld,%.7g" CSV_LINE_END, start->str, i + 1,
                                   row->result->calls, row->result->samples[i]);
    }
}

Sheet *sheet_of_inputs(const Table *table) {
    Sheet *sheet = sheet_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_ROWS(row, table) {
        if (!*row->c->file || !g_hash_table_add(seen, (char *)row->c->file))
            continue;
        const Revision *revision = journal_revision(table->journal, row->c->file, NULL);
        sheet_put(sheet, "input", table_text(table, row, table_column(table, "input", NULL)));
        sheet_put(sheet, "file", row->c->file);
        sheet_put(sheet, "xxh128", revision && *revision->stamp ? revision->digest : NULL);
    }
    return sheet;
}

static bool shown_for_best(const Column *column) {
    static const char *const results[] = {"time_s",      "speedup", "baseline",
                                          "device_name", "flags",   NULL};
    return column->role <= COLUMN_RUN || g_strv_contains(results, column->name);
}

Sheet *sheet_of_best(const Table *table) {
    Sheet *sheet = sheet_new();
    FOR_ROWS(row, table)
        if (row->best)
            sheet_put_row(sheet, table, row, shown_for_best);
    return sheet;
}

static const json_t *find_device(const Session *session, const char *id) {
    const json_t *devices = json_object_get(session->record, "devices");
    for (size_t i = 0; i < json_array_size(devices); i++)
        if (same(member_text(json_array_get(devices, i), "id"), id))
            return json_array_get(devices, i);
    return NULL;
}

/* The distinct values of one field among the builds for a kind of device. */
static char *build_field(const Session *session, const char *device, const char *field) {
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    g_autofree char *kind = g_strdup_printf("/%.*s/", (int)strcspn(device, ":"), device);
    const char *name, *key;
    json_t *build, *unused;
    json_object_foreach(session->builds, name, build) {
        g_autoptr(json_t) own = json_is_object(json_object_get(build, field))
                                    ? json_incref(json_object_get(build, field))
                                    : json_pack("{sn}", member_text(build, field));
        json_object_foreach(own, key, unused)
            if (*key && strstr(name, kind) && !g_ptr_array_find(values, intern(key), NULL))
                g_ptr_array_add(values, (char *)intern(key));
    }
    g_ptr_array_sort(values, compare_texts);
    return text_join(values, "; ");
}

static void put_machine(Sheet *sheet, const Group *group) {
    static const char *const of_device[] = {"uuid", "driver", "toolkit"};
    static const char *const of_builds[] = {"compiler", "flags", "libraries"};
    const json_t *session = group->session->record,
                 *device = find_device(group->session, group->device);
    sheet_put(sheet, "host", member_text(session, "host"));
    sheet_put(sheet, "device", group->device);
    sheet_put(sheet, "model", group->device_name);
    sheet_put(sheet, "processor", member_text(json_object_get(session, "processor"), "name"));
    sheet_put_number(sheet, "cores", member_number(json_object_get(session, "processor"), "cores"));
    for (size_t i = 0; i < G_N_ELEMENTS(of_device); i++)
        sheet_put(sheet, of_device[i], member_text(device, of_device[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(of_builds); i++) {
        g_autofree char *values = build_field(group->session, group->device, of_builds[i]);
        sheet_put(sheet, of_builds[i], values);
    }
    sheet_put(sheet, "system", member_text(session, "system"));
    g_autofree char *version =
        g_strconcat(member_text(session, "version"), " ", member_text(session, "commit"), NULL);
    sheet_put(sheet, "ksweep", g_strstrip(version));
}

Sheet *sheet_of_machines(const Table *table) {
    Sheet *sheet = sheet_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Group *last = NULL;
    FOR_ROWS(row, table) {
        if (!row->result)
            continue;
        const Group *group = row->result->group;
        if (last && group->session == last->session && group->device == last->device)
            continue;
        last = group;
        if (!g_hash_table_add(
                seen, g_strdup_printf("%p %s", (const void *)group->session, group->device)))
            continue;
        g_autoptr(Sheet) one = sheet_new();
        put_machine(one, group);
        if (g_hash_table_add(seen, text_join(one->cells, "\n")))
            put_machine(sheet, group);
    }
    return sheet;
}
