#include "plan/tunings.h"

#include "base/text.h"
#include "plan/kernels.h"
#include "plan/require.h"

#include <math.h>

/* Of a walk: about a second's steps, and the tunings that it may find. */
enum { MOST_STEPS = 8000000, MOST_FOUND = 1000000 };

static Point *point_of_case(const Sweep *sweep, const Case *c) {
    Point *point = point_new();
    for (size_t axis = 0; c && sweep->rules->crossing && axis < sweep->axis_count; axis++) {
        const char *alias = axis == AXIS_INPUT ? c->input->label : NULL;
        guint index;
        if (g_ptr_array_find(sweep->axes[axis].values, c->values[axis], &index))
            point_add(point, sweep->axes[axis].key, c->values[axis],
                      axis == AXIS_DEVICE ? c->device->name : alias, (int)index);
    }
    return point;
}

Tunings tunings_of(Kernel *kernel, const Sweep *sweep, const Case *c) {
    Tunings tunings = {kernel, sweep, EMPTY_SPACE, require_bounds(kernel, sweep, c),
                       point_of_case(sweep, c)};
    for (size_t i = 0; i < kernel->parameters; i++)
        space_add(&tunings.space, &kernel->tune[i], sweep->rules);
    return tunings;
}

void tunings_clear(Tunings *tunings) {
    space_clear(&tunings->space);
    g_clear_pointer(&tunings->bounds, g_free);
    g_clear_pointer(&tunings->point, g_array_unref);
}

static void set_choice(Tunings *tunings, size_t leader, int choice) {
    for (size_t p = leader; p < tunings->space.count; p++)
        if (tunings->space.factors[p].leader == leader) {
            tunings->space.factors[p].choice = choice;
            tunings->bounds[p] = require_value(tunings->kernel, p, choice);
        }
}

static bool rules_allow_it(const Tunings *tunings) {
    const Rules *rules = tunings->sweep->rules;
    if (!rules->exclusions->len && !rules->crossing)
        return true;
    const guint of_case = tunings->point->len;
    point_add(tunings->point, intern("kernels"), tunings->kernel->name, NULL, 0);
    for (const Factor *factor = tunings->space.factors;
         factor < tunings->space.factors + tunings->space.count; factor++)
        point_add(tunings->point, factor->dimension->key,
                  factor->dimension->values->pdata[factor->choice], NULL, factor->choice);
    bool allowed = rules_allow(rules, tunings->point);
    g_array_set_size(tunings->point, of_case);
    return allowed;
}

bool tunings_choose(Tunings *tunings, const int *choice) {
    for (size_t p = 0; p < tunings->space.count; p++) {
        Factor *factor = &tunings->space.factors[p];
        factor->choice = choice[factor->leader];
        tunings->bounds[p] = require_value(tunings->kernel, p, factor->choice);
    }
    return require_may_hold(tunings->kernel, tunings->bounds) && rules_allow_it(tunings);
}

Variant *tunings_variant(Tunings *tunings) {
    Kernel *kernel = tunings->kernel;
    g_autofree Variant *variant = g_malloc(sizeof(Variant) + kernel->parameters * sizeof(int));
    g_autoptr(GString) label = g_string_new(kernel->name);
    variant->kernel = kernel;
    for (size_t p = 0; p < kernel->parameters; p++) {
        variant->choice[p] = tunings->space.factors[p].choice;
        g_string_append_printf(label, " %s=%s", kernel->tune[p].key, variant_value(variant, p));
    }
    variant->label = intern(label->str);
    variant->tuning = intern(label->str + MIN(strlen(kernel->name) + 1, label->len));
    /* A search's come again, for other cases. */
    for (guint i = 0; kernel->searched && i < kernel->variants->len; i++)
        if (((Variant *)kernel->variants->pdata[i])->label == variant->label)
            return kernel->variants->pdata[i];
    g_ptr_array_add(kernel->variants, variant);
    return g_steal_pointer(&variant);
}

/* A walk through the space, which leaves a branch as soon as a condition must fail in it. */
typedef struct {
    Tunings *tunings;
    GArray *order;       /* of the parameters that lead: first those that conditions use */
    const char *pattern; /* a baseline's, or NULL */
    GArray *found;       /* rows of choices */
    guint wanted;
    int64_t steps;
} Walk;

static bool is_constrained(const Tunings *tunings, size_t leader) {
    for (size_t p = leader; p < tunings->space.count; p++)
        if (tunings->space.factors[p].leader == leader && require_uses(tunings->kernel, p))
            return true;
    return false;
}

/* Whether a baseline such as "mine BLOCK=128" has no other value for the parameter. */
static bool pattern_allows(const char *pattern, const Dimension *parameter, int choice) {
    g_autofree char *start = pattern ? g_strdup_printf(" %s=", parameter->key) : NULL;
    const char *given = pattern ? strstr(pattern, start) : NULL;
    g_autofree char *value =
        given ? g_strndup(given + strlen(start), strcspn(given + strlen(start), " ")) : NULL;
    return !value || name_matches(value, parameter->values->pdata[choice]);
}

static void walk_on(Walk *walk, guint depth) {
    Tunings *tunings = walk->tunings;
    const size_t count = tunings->space.count;
    if (depth == walk->order->len) {
        int choice[MOST_TUNED];
        for (size_t p = 0; p < count; p++)
            choice[p] = tunings->space.factors[p].choice;
        g_array_append_vals(walk->found, choice, rules_allow_it(tunings));
        return;
    }
    const size_t leader = g_array_index(walk->order, size_t, depth);
    const Dimension *parameter = &tunings->kernel->tune[leader];
    Bounds before[MOST_TUNED];
    memcpy(before, tunings->bounds, count * sizeof *before);
    for (int choice = 0; choice < (int)parameter->values->len; choice++) {
        if (walk->found->len == walk->wanted || ++walk->steps > MOST_STEPS)
            break;
        set_choice(tunings, leader, choice);
        if (pattern_allows(walk->pattern, parameter, choice) &&
            require_may_hold(tunings->kernel, tunings->bounds))
            walk_on(walk, depth + 1);
    }
    memcpy(tunings->bounds, before, count * sizeof *before);
}

/* Returns rows of choices. *is_whole says whether no more could have been found. */
static GArray *walk_through(Tunings *tunings, const char *pattern, guint wanted, bool *is_whole) {
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(size_t));
    for (int constrained = 1; constrained >= 0; constrained--)
        for (size_t p = 0; p < tunings->space.count; p++)
            if (tunings->space.factors[p].leader == p && is_constrained(tunings, p) == constrained)
                g_array_append_val(order, p);
    Walk walk = {tunings, order, pattern,
                 g_array_new(false, false, MAX(tunings->space.count, 1) * sizeof(int)), wanted};
    if (require_may_hold(tunings->kernel, tunings->bounds))
        walk_on(&walk, 0);
    *is_whole = walk.steps <= MOST_STEPS && walk.found->len < wanted;
    return walk.found;
}

Variant *tunings_first(Tunings *tunings) {
    const char *named = NULL;
    FOR_EACH(const char, pattern, tunings->sweep->baselines)
        if (!named && baseline_means(pattern, tunings->kernel))
            named = pattern;
    bool is_whole;
    g_autoptr(GArray) found = walk_through(tunings, named, 1, &is_whole);
    return found->len && tunings_choose(tunings, (int *)found->data) ? tunings_variant(tunings)
                                                                     : NULL;
}

static int in_listed_order(const void *a, const void *b, void *kernel) {
    const int *x = a, *y = b;
    for (size_t p = 0; p < ((const Kernel *)kernel)->parameters; p++)
        if (x[p] != y[p])
            return x[p] - y[p];
    return 0;
}

static bool expand_by_walking(Tunings *tunings, GError **error) {
    bool is_whole;
    g_autoptr(GArray) found = walk_through(tunings, NULL, MOST_FOUND + 1, &is_whole);
    if (!is_whole)
        return fail(error,
                    "%s has too many tunings to measure them all; add search = { tunings = 100; }, "
                    "or sample",
                    tunings->kernel->name);
    g_array_sort_with_data(found, in_listed_order, tunings->kernel);
    for (size_t i = 0; i < found->len; i++) {
        tunings_choose(tunings, (int *)found->data + i * tunings->space.count);
        tunings_variant(tunings);
    }
    return true;
}

static bool choose_by_index(uint64_t index, void *data) {
    Tunings *tunings = data;
    int choice[MOST_TUNED];
    space_choose(&tunings->space, index);
    for (size_t p = 0; p < tunings->space.count; p++)
        choice[p] = tunings->space.factors[p].choice;
    return tunings_choose(tunings, choice);
}

static bool is_sampled(const Tunings *tunings) {
    return tunings->sweep->rules->tunings && tunings->space.size < 0x1p62;
}

double tunings_count(Kernel *kernel, const Sweep *sweep) {
    g_auto(Tunings) tunings = tunings_of(kernel, sweep, NULL);
    if (kernel->searched || (kernel->conditions->len && !is_sampled(&tunings)))
        return 0;
    return is_sampled(&tunings) ? fmin(tunings.space.size, (double)sweep->rules->tunings)
                                : tunings.space.size;
}

bool tunings_expand(Kernel *kernel, const Sweep *sweep, GError **error) {
    g_auto(Tunings) tunings = tunings_of(kernel, sweep, NULL);
    if (kernel->searched)
        tunings_first(&tunings);
    else if (!tunings_count(kernel, sweep)) {
        if (!expand_by_walking(&tunings, error))
            return false;
    } else {
        g_autoptr(GArray) indexes =
            sample_indexes((uint64_t)tunings.space.size, sweep->rules->tunings, sweep->rules->seed,
                           choose_by_index, &tunings);
        for (guint i = 0; i < indexes->len; i++) {
            choose_by_index(g_array_index(indexes, uint64_t, i), &tunings);
            tunings_variant(&tunings);
        }
    }
    return kernel->variants->len || !kernel->conditions->len ||
           fail(error, "no tuning of %s meets its `require`", kernel->name);
}
