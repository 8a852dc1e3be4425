/* The CPU's triangular solve.
 *
 * Rows are copied in the order of their levels, so that neighbours do not wait for each other, and
 * within a level by length, so that the processor predicts each row's end.
 *
 * One thread takes the rows in windows, which keeps b and x in cache. Several threads each take a
 * share of every level that is wide enough. They meet at no barrier: before a share, a thread waits
 * only for those whose values it needs. They write a vector in the rows' new order, where their
 * shares have cache lines of their own, and permute it into x at the end. */
#pragma once

#include "device/isa.h"
#include "ops/cpu/dot.h"
#include "ops/csr.h"
#include "ops/memory.h"
#include "ops/sptrsv/levels.h"

#include <omp.h>
#include <sched.h>
#include <string.h>

enum {
    WINDOW_ROWS = 2048,
    SORTED_ROWS = 256,
    SORTED_LENGTHS = 32,
    VECTORS_FROM = 8,      /* terms in a row */
    PREFETCHED_ROWS = 64,  /* of b, before a thread waits */
    USUAL_GRAIN = 256,     /* the fewest entries of a level that are worth another thread */
    HANDOVER_COST = 400,   /* of values between threads, in entries that could be done meanwhile */
    SHARED_FROM = 1 << 16, /* terms that threads copy together */
    SPINS_BEFORE_YIELDING = 1 << 14
};

/* Positions that one thread solves in turn. */
typedef struct {
    int32_t first, end, thread;
    int32_t next; /* the same thread's, or 0 */
} Stint;

typedef struct {
    _Alignas(128) int32_t solved_up_to; /* atomic: the end of its last finished stint */
} Progress;

typedef struct {
    int32_t rows, levels, threads;
    int32_t *order;            /* the row at each position */
    int32_t *starts, *sources; /* CSR without the diagonal; sources are positions if threads > 1 */
    ksweep_value *factors, *reciprocals;

    /* The rest is for several threads. */
    int32_t stint_count;
    Stint *stints;         /* from 1, in the order of their positions */
    int32_t *first_stints; /* by thread */
    int32_t *needs;        /* for each stint, how far each thread must have come */
    int32_t *positions;    /* by row */
    ksweep_value *solved;  /* by position */
    Progress *progress;    /* by thread */
} Plan;

static inline int threads_for(int64_t entries, int threads, int64_t grain) {
    const int64_t worthwhile = entries / grain;
    if (worthwhile < 1)
        return 1;
    return worthwhile < threads ? (int)worthwhile : threads;
}

static int64_t *entries_by_level(const Plan *plan, const Csr *l, const int32_t *levels,
                                 ksweep_plan *owner) {
    int64_t *entries = SCRATCH(owner, int64_t, plan->levels);
    for (int32_t row = 0; row < plan->rows; row++)
        entries[levels[row]] += length_of(l, row);
    return entries;
}

static bool threads_pay(const Plan *plan, const int64_t *entries, int64_t grain) {
    const int64_t starting = 4000 + 1000 * (int64_t)plan->threads;
    const int64_t permuting = 4 * (int64_t)plan->rows / plan->threads;
    int64_t alone = 0, together = starting + permuting;
    for (int32_t level = 0; level < plan->levels; level++) {
        const int threads = threads_for(entries[level], plan->threads, grain);
        alone += entries[level];
        together += entries[level] / threads + (threads > 1 ? HANDOVER_COST : 0);
    }
    return 4 * together < 3 * alone;
}

/* Narrow levels in a row make one stint. */
static void add_stint(Plan *plan, int32_t first, int32_t end, int thread) {
    Stint *last = &plan->stints[plan->stint_count];
    if (first == end)
        return;
    if (plan->stint_count && last->thread == thread)
        last->end = end;
    else
        plan->stints[++plan->stint_count] = (Stint){first, end, thread};
}

static void share_levels(Plan *plan, const Csr *l, const int32_t *level_starts,
                         const int64_t *entries, int64_t grain, ksweep_plan *owner) {
    int64_t most_stints = 0;
    for (int32_t level = 0; level < plan->levels; level++)
        most_stints += threads_for(entries[level], plan->threads, grain);
    plan->stints = KEEP(owner, Stint, most_stints + 1);
    for (int32_t level = 0; level < plan->levels; level++) {
        const int threads = threads_for(entries[level], plan->threads, grain);
        int32_t position = level_starts[level];
        int64_t dealt = 0;
        for (int thread = 0; thread < threads; thread++) {
            const int32_t first = position;
            while (dealt < entries[level] * (thread + 1) / threads)
                dealt += length_of(l, plan->order[position++]);
            add_stint(plan, first, position, thread);
        }
    }
}

static void sort_by_length(int32_t *rows, int32_t count, const Csr *l) {
    int32_t lengths[SORTED_ROWS], places[SORTED_ROWS], unsorted[SORTED_ROWS];
    int32_t starts[SORTED_LENGTHS + 2] = {0};
    for (int32_t i = 0; i < count; i++) {
        const int32_t length = length_of(l, rows[i]);
        lengths[i] = length < SORTED_LENGTHS ? length : 0;
        unsorted[i] = rows[i];
    }
    sort_by_key(NULL, count, lengths, SORTED_LENGTHS, starts, places);
    for (int32_t i = 0; i < count; i++)
        rows[i] = unsorted[places[i]];
}

/* Moves rows only among their near neighbours of the same level. */
static void sort_stretch(int32_t *order, int32_t first, int32_t end, const Csr *l,
                         const int32_t *levels, const int32_t *level_starts) {
    while (first < end) {
        const int32_t level_end = level_starts[levels[order[first]] + 1];
        int32_t count = (level_end < end ? level_end : end) - first;
        if (count > SORTED_ROWS)
            count = SORTED_ROWS;
        if (count > 2)
            sort_by_length(order + first, count, l);
        first += count;
    }
}

static void copy_rows(Plan *plan, const Csr *l, ksweep_plan *owner) {
    const int32_t terms = l->row_start[plan->rows] - plan->rows;
    plan->starts = KEEP(owner, int32_t, plan->rows + INT64_C(1));
    plan->sources = KEEP(owner, int32_t, terms);
    plan->factors = KEEP(owner, ksweep_value, terms);
    plan->reciprocals = KEEP(owner, ksweep_value, plan->rows);
    for (int32_t position = 0; position < plan->rows; position++)
        plan->starts[position + 1] =
            plan->starts[position] + length_of(l, plan->order[position]) - 1;
#pragma omp parallel for num_threads(owner->threads) if (terms > SHARED_FROM)
    for (int32_t position = 0; position < plan->rows; position++) {
        int32_t from = l->row_start[plan->order[position]];
        for (int32_t to = plan->starts[position]; to < plan->starts[position + 1]; to++, from++) {
            const int32_t column = l->columns[from];
            plan->sources[to] = plan->positions ? plan->positions[column] : column;
            plan->factors[to] = l->values[from];
        }
        plan->reciprocals[position] = 1 / l->values[from];
    }
}

static void connect_stints(Plan *plan, ksweep_plan *owner) {
    int32_t *solvers = SCRATCH(owner, int32_t, plan->rows);
    plan->first_stints = KEEP(owner, int32_t, plan->threads);
    plan->needs = KEEP(owner, int32_t, (plan->stint_count + INT64_C(1)) * plan->threads);
    for (int32_t index = plan->stint_count; index > 0; index--) {
        Stint *stint = &plan->stints[index];
        stint->next = plan->first_stints[stint->thread];
        plan->first_stints[stint->thread] = index;
        for (int32_t position = stint->first; position < stint->end; position++)
            solvers[position] = stint->thread;
    }
#pragma omp parallel for schedule(dynamic, 16) num_threads(owner->threads)
    for (int32_t index = 1; index <= plan->stint_count; index++) {
        const Stint stint = plan->stints[index];
        int32_t *needs = &plan->needs[(size_t)index * plan->threads];
        for (int32_t i = plan->starts[stint.first]; i < plan->starts[stint.end]; i++) {
            const int32_t source = plan->sources[i], solver = solvers[source];
            if (solver != stint.thread && source >= needs[solver])
                needs[solver] = source + 1;
        }
    }
}

/* Each row of `l` ends with its diagonal. A `grain` of 0 lets the plan choose whether to use the
 * threads at all. */
static Plan plan_make(const Csr *l, int64_t grain, ksweep_plan *owner) {
    const int32_t rows = l->rows;
    const int threads = owner->threads;
    Plan plan = {.rows = rows, .threads = threads};
    const bool is_free = grain == 0;
    int32_t *levels = SCRATCH(owner, int32_t, rows);
    const int64_t *entries = NULL;
    if (threads > 1) {
        grain = is_free ? USUAL_GRAIN : grain;
        plan.levels = find_levels(rows, l->row_start, l->columns, rows, levels);
        entries = entries_by_level(&plan, l, levels, owner);
        if (is_free && !threads_pay(&plan, entries, grain))
            plan.threads = 1;
    }
    if (plan.threads == 1)
        plan.levels = find_levels(rows, l->row_start, l->columns, WINDOW_ROWS, levels);
    int32_t *level_starts = SCRATCH(owner, int32_t, plan.levels + INT64_C(2));
    plan.order = KEEP(owner, int32_t, rows);
    sort_by_key(NULL, rows, levels, plan.levels, level_starts, plan.order);
    if (plan.threads <= 1) {
        sort_stretch(plan.order, 0, rows, l, levels, level_starts);
        copy_rows(&plan, l, owner);
        return plan;
    }
    share_levels(&plan, l, level_starts, entries, grain, owner);
    plan.positions = KEEP(owner, int32_t, rows);
#pragma omp parallel for schedule(dynamic, 16) num_threads(owner->threads)
    for (int32_t index = 1; index <= plan.stint_count; index++) {
        const Stint stint = plan.stints[index];
        sort_stretch(plan.order, stint.first, stint.end, l, levels, level_starts);
        for (int32_t position = stint.first; position < stint.end; position++)
            plan.positions[plan.order[position]] = position;
    }
    copy_rows(&plan, l, owner);
    connect_stints(&plan, owner);
    plan.solved = KEEP(owner, ksweep_value, rows);
    plan.progress = KEEP(owner, Progress, threads);
    return plan;
}

static inline __attribute__((always_inline)) void
solve_positions(const Plan *plan, int32_t first, int32_t end, const ksweep_value *b,
                ksweep_value *known, bool by_position) {
    const int32_t *order = plan->order, *starts = plan->starts, *sources = plan->sources;
    const ksweep_value *factors = plan->factors, *reciprocals = plan->reciprocals;
    for (int32_t position = first; position < end; position++) {
        const int32_t row = order[position];
        const int32_t start = starts[position], stop = starts[position + 1];
        ksweep_value rest = b[row];
        if (stop - start >= VECTORS_FROM)
            rest -= dot(sources, factors, known, start, stop);
        else
#pragma GCC unroll 1
            for (int32_t i = start; i < stop; i++)
                rest -= factors[i] * known[sources[i]];
        known[by_position ? position : row] = rest * reciprocals[position];
    }
}

/* clang 14 shows the linker these names, so each type needs its own. */
#define solve_alone METHOD_NAME(cpu, solve_alone, TYPE_NAME)
#define solve_stretch METHOD_NAME(cpu, solve_stretch, TYPE_NAME)

FOR_EACH_PROCESSOR static void solve_alone(const Plan *plan, const ksweep_value *b,
                                           ksweep_value *x) {
    solve_positions(plan, 0, plan->rows, b, x, false);
}

FOR_EACH_PROCESSOR static void solve_stretch(const Plan *plan, int32_t first, int32_t end,
                                             const ksweep_value *b) {
    solve_positions(plan, first, end, b, plan->solved, true);
}

/* It yields after a while, in case the thread that it waits for has no processor. */
static inline void wait_until(const Progress *progress, int32_t needed) {
    int64_t spins = 0;
    while (__atomic_load_n(&progress->solved_up_to, __ATOMIC_ACQUIRE) < needed)
        if (++spins > SPINS_BEFORE_YIELDING)
            sched_yield();
}

static void solve_stints(const Plan *plan, int thread, const ksweep_value *b) {
    for (int32_t index = plan->first_stints[thread]; index; index = plan->stints[index].next) {
        const Stint stint = plan->stints[index];
        const int32_t *needs = &plan->needs[(size_t)index * plan->threads];
        for (int32_t i = 0; i < PREFETCHED_ROWS && stint.first + i < stint.end; i++)
            __builtin_prefetch(&b[plan->order[stint.first + i]]);
        for (int other = 0; other < plan->threads; other++)
            if (needs[other])
                wait_until(&plan->progress[other], needs[other]);
        solve_stretch(plan, stint.first, stint.end, b);
        __atomic_store_n(&plan->progress[thread].solved_up_to, stint.end, __ATOMIC_RELEASE);
    }
}

/* Calls on one plan must not overlap. */
static void plan_run(const Plan *plan, const ksweep_value *b, ksweep_value *x) {
    if (plan->threads == 1) {
        solve_alone(plan, b, x);
        return;
    }
    for (int thread = 0; thread < plan->threads; thread++)
        plan->progress[thread].solved_up_to = 0;
#pragma omp parallel num_threads(plan->threads)
    {
        /* A smaller team would wait for threads that are not there. */
        if (omp_get_num_threads() == plan->threads)
            solve_stints(plan, omp_get_thread_num(), b);
        else if (omp_get_thread_num() == 0)
            solve_stretch(plan, 0, plan->rows, b);
#pragma omp barrier
#pragma omp for nowait
        for (int32_t row = 0; row < plan->rows; row++)
            x[row] = plan->solved[plan->positions[row]];
    }
}
