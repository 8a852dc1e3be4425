#include "report/searched.h"

#include "base/text.h"

static int in_order_of_evaluation(const void *a, const void *b) {
    const Result *x = *(Result *const *)a, *y = *(Result *const *)b;
    double first = metrics_get(&x->metrics, METRIC_EVALUATION),
           second = metrics_get(&y->metrics, METRIC_EVALUATION);
    return first != second ? (first > second) - (first < second) : strcmp(x->label, y->label);
}

static void add_searched(const PlannedRun *first, GHashTable *current, GArray *runs) {
    const Result *start = g_hash_table_lookup(current, first->label);
    if (!start)
        return;
    const char *identity = search_identity(first->search, start->fingerprint);
    g_autofree char *prefix = g_strconcat(first->kernel, " ", NULL);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    GHashTableIter each;
    Result *result;
    for (g_hash_table_iter_init(&each, current);
         g_hash_table_iter_next(&each, NULL, (void **)&result);)
        if (result != start && result->search == identity && starts_with(result->label, prefix))
            g_ptr_array_add(found, result);
    g_ptr_array_sort(found, in_order_of_evaluation);
    FOR_EACH(const Result, one, found) {
        PlannedRun run = *first;
        run.label = one->label;
        run.tuning = intern(one->label + strlen(prefix));
        run.values = one->values;
        run.baseline = false;
        g_array_append_val(runs, run);
    }
}

const PlannedCase *case_as_searched(const PlannedCase *c, GHashTable *current, GPtrArray *owned) {
    bool any = false;
    for (size_t i = 0; i < c->list->count; i++)
        any |= *c->list->runs[i].search != '\0';
    if (!any)
        return c;
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(PlannedRun));
    for (const PlannedRun *run = c->list->runs; run < c->list->runs + c->list->count; run++) {
        g_array_append_vals(runs, run, 1);
        if (*run->search)
            add_searched(run, current, runs);
    }
    PlannedList *list = g_malloc(sizeof *list + runs->len * sizeof(PlannedRun));
    *list = (PlannedList){c->list->sweep, c->list->settings, runs->len};
    memcpy(list->runs, runs->data, runs->len * sizeof(PlannedRun));
    PlannedCase *copy = g_memdup2(c, sizeof *c + list->sweep->axes->len * sizeof *c->values);
    copy->list = list;
    g_ptr_array_add(owned, list);
    g_ptr_array_add(owned, copy);
    return copy;
}
