/* A search that is over has a winner, unless none of its tunings has worked. Then the journal
 * cannot tell it from one that was stopped, and the plan's limits must. */
#include "cli/cli.h"
#include "plan/tunings.h"

#include <math.h>

typedef struct {
    double tunings, seconds;
    bool has_worked;
} Tried;

static Tried tried_so_far(const Row *rows, size_t count, const char *kernel) {
    Tried tried = {0};
    for (const Row *row = rows; row < rows + count; row++) {
        if (!row->result || !same(row->run->kernel, kernel))
            continue;
        tried.tunings++;
        tried.seconds = fmax(tried.seconds, metrics_get(&row->result->metrics, METRIC_SEARCH));
        tried.has_worked |= row_ok(row);
    }
    return tried;
}

/* `require` may allow fewer than the space has. That costs only a task that finds nothing to do. */
static bool may_go_on(const Case *c, Kernel *kernel, Tried tried) {
    const Sweep *sweep = c->list->sweep;
    g_auto(Tunings) tunings = tunings_of(kernel, sweep, c);
    const double most = (double)MIN(sweep->search.tunings, MOST_FAILED_TUNINGS);
    return tried.tunings < fmin(most, tunings.space.size) && tried.seconds < sweep->search.seconds;
}

static bool has_stopped_search(const Case *c, const Row *rows, size_t count) {
    FOR_EACH(const Variant, variant, c->list->variants) {
        if (!variant->kernel->searched)
            continue;
        const Tried tried = tried_so_far(rows, count, variant->kernel->name);
        if (!tried.has_worked && may_go_on(c, (Kernel *)variant->kernel, tried))
            return true;
    }
    return false;
}

void mark_stopped_searches(Table *table, const Plan *plan) {
    g_autoptr(GHashTable) cases = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(Case, c, plan->cases)
        if (c->list->sweep->search.tunings)
            g_hash_table_insert(cases, c->id.text, c);
    for (guint i = 0; i < table->rows->len; i++) {
        Row *row = &g_array_index(table->rows, Row, i);
        const Case *c = g_hash_table_lookup(cases, row->c->id);
        if (c && row == row_first_of_case(row) && row->result && !row->left_behind)
            row->unconfirmed |= has_stopped_search(c, row, row->c->list->count);
    }
}
