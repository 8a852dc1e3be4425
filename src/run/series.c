#include "run/series.h"

#include <math.h>

/* The smallest case at which something happened. */
typedef struct {
    const Case *c;
    double work, seconds;
} Limit;

struct Limits {
    GHashTable *by_run; /* a series, and a label or for the series itself nothing */
};

Limits *limits_new(void) {
    return g_memdup2(&(Limits){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)},
                     sizeof(Limits));
}

void limits_free(Limits *limits) {
    g_hash_table_unref(limits->by_run);
    g_free(limits);
}

static char *key_of(const Case *c, const char *label) {
    return g_strdup_printf("%p %s", (const void *)c->series, label);
}

static void note(Limits *limits, const Case *c, const char *label, double seconds) {
    g_autofree char *key = key_of(c, label);
    const Limit *known = g_hash_table_lookup(limits->by_run, key), own = {c, case_work(c), seconds};
    if (!known || own.work < known->work)
        g_hash_table_insert(limits->by_run, g_steal_pointer(&key), g_memdup2(&own, sizeof own));
}

/* The limit that a smaller case has met, or NULL. */
static const Limit *passed(const Limits *limits, const Case *c, const char *label) {
    if (!c->series)
        return NULL;
    g_autofree char *key = key_of(c, label);
    const Limit *limit = g_hash_table_lookup(limits->by_run, key);
    return limit && limit->work < case_work(c) ? limit : NULL;
}

void limits_learn(Limits *limits, const Task *task) {
    bool alive = false;
    for (size_t i = 0; task->c->series && i < task->count; i++) {
        const RunState *run = &task->runs[i];
        alive |= run->ok || run->pending;
        if (!run->pending && run->time > task->c->list->sweep->cutoff)
            note(limits, task->c, run->build->variant->label, run->time);
    }
    if (task->c->open_ended && !alive)
        note(limits, task->c, "", 0);
}

char *limits_cut_off(const Limits *limits, const Case *c, const Variant *variant) {
    const Limit *limit = passed(limits, c, variant->label);
    if (!limit)
        return NULL;
    const Sweep *sweep = c->list->sweep;
    const char *size = limit->c->values[AXIS_SIZE];
    if (isinf(limit->seconds))
        return g_strdup_printf("it took over %.3g s at size %s, and the cutoff is %g s",
                               sweep->timeout, size, sweep->cutoff);
    return g_strdup_printf("it took %.3g s at size %s, and the cutoff is %g s", limit->seconds,
                           size, sweep->cutoff);
}

bool limits_have_ended(const Limits *limits, const Case *c) {
    return c->open_ended && passed(limits, c, "");
}
