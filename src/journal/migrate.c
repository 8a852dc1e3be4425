#include "journal/migrate.h"

#include "journal/result.h"

static void move_member(json_t *from, const char *old_key, json_t *to, const char *new_key) {
    json_t *value = json_object_get(from, old_key);
    if (!value)
        return;
    json_object_set(to, new_key, value);
    json_object_del(from, old_key);
}

static void migrate_run(json_t *run) {
    static const char *const names[] = {METRIC_COMPUTE, METRIC_TRANSFER, METRIC_PREPARE,
                                        METRIC_MEMORY,  METRIC_ENERGY,   METRIC_ERROR};
    json_t *metrics = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        move_member(run, names[i], metrics, names[i]);
    json_object_set_new(run, "metrics", metrics);
    move_member(run, "environment", run, "fingerprint");
    g_autoptr(json_t) pair = json_incref(json_object_get(run, "source"));
    if (json_array_size(pair) == 2) {
        json_object_set(run, "build", json_array_get(pair, 0));
        json_object_set(run, "source", json_array_get(pair, 1));
    }
}

void migrate_group(json_t *record, int64_t format) {
    if (format != 1)
        return;
    move_member(record, "roster", record, "company");
    const json_t *runs = json_object_get(record, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++)
        migrate_run(json_array_get(runs, i));
}

void migrate_plan_record(json_t *record) {
    if (same(member_text(record, "type"), "roster"))
        put_text(record, "type", "runs");
    move_member(record, "roster", record, "list");
    json_t *first_fact = json_array_get(json_array_get(json_object_get(record, "facts"), 0), 0);
    if (first_fact && !json_object_get(record, "size_measure"))
        json_object_set(record, "size_measure", first_fact);
}
