/* Our fastest real SpMV on a CPU: each thread's rows in the layout of strips.h. */
#pragma once

#include "ops/cpu/processor.h"
#include "ops/spmv/cpu/shares.h"
#include "ops/spmv/cpu/strips.h"
#include "ops/spmv/cpu/team.h"

#ifdef __x86_64__
#include <immintrin.h>
#define GATHERS_QUICKLY __builtin_cpu_is("intel")
#else
#define GATHERS_QUICKLY false
#endif

#ifdef KSWEEP_F32
typedef int32_t Word;
#else
typedef int64_t Word;
#endif
typedef uint32_t Wide __attribute__((aligned(2), may_alias));

enum { AHEAD = 4096 / sizeof(ksweep_value), NEAR_VALUES = (512 << 10) / sizeof(ksweep_value) };

/* The part of a row that a share ends with. */
typedef struct {
    int32_t count;
    const int32_t *columns;
    const ksweep_value *values;
} Stretch;

typedef struct {
    void (*strips)(Strips a, bool by_instruction, const ksweep_value *x, ksweep_value *y);
    ksweep_value (*stretch)(const Stretch *stretch, bool by_instruction, const ksweep_value *x);
} Multipliers;

#define ISA_TEMPLATE "ops/spmv/cpu/multiply.h"
#include "device/each_isa.h"

typedef struct {
    Strips strips;
    Stretch unfinished;
} Work;

typedef struct {
    const Multipliers *multiply;
    bool by_instruction;
    int count;
    Work *work;        /* by share */
    int32_t fetched;   /* elements of x that each thread asks for first */
    Team *team;        /* NULL where OpenMP's threads serve */
    Operands operands; /* of the last run */
    Share shares[];    /* count + 1 */
} Plan;

static bool is_in_order(const Share *first, const Share *second) {
    return first->row <= second->row && first->entry <= second->entry;
}

/* Where a share would start if it moved to the nearest multiple of `unit` rows. */
static Share nearest_start(const Csr *a, Share share, int32_t unit) {
    const int32_t *row_start = a->row_start;
    const int32_t below = share.row - share.row % unit;
    const int32_t above = a->rows - below > unit ? below + unit : a->rows;
    const bool goes_up = row_start[above] - share.entry < share.entry - row_start[below];
    const int32_t row = goes_up ? above : below;
    return (Share){.row = row, .entry = row_start[row]};
}

/* Threads that share a cache line of y, or a row, wait for that line in every call. So a share
 * moves to the start of one or the other, unless that would give a thread much more work. */
static Share aligned_share(const Csr *a, const Share *before, int index, int count) {
    enum { ENTRIES_A_WAIT = 800 };
    const Share even = share_at(a, index, count);
    if (index == count)
        return even;
    const int32_t leeway = ENTRIES_A_WAIT + a->nnz / count / 8;
    const int32_t units[] = {LINE_VALUES, 1};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        const Share moved = nearest_start(a, even, units[i]);
        if (abs(moved.entry - even.entry) <= leeway && is_in_order(before, &moved))
            return moved;
    }
    return is_in_order(before, &even) ? even : *before;
}

static Stretch keep_unfinished(ksweep_plan *whole, const Csr *a, const Share *share) {
    const int32_t first = share->row == share[1].row ? share->entry : a->row_start[share[1].row];
    Stretch stretch = {share[1].entry - first, a->columns + first, a->values + first};
    if (!stretch.count)
        return (Stretch){0};
    KEEP_COPY(whole, stretch.columns, stretch.count);
    KEEP_COPY(whole, stretch.values, stretch.count);
    return stretch;
}

/* Returns how many entries are in steps. */
static int64_t convert(ksweep_plan *whole, const Csr *a, Plan *plan) {
    const int count = plan->count;
    /* Padding is cheap where the values come from a near cache, as they do if slices share them. */
    const Dictionary *dictionary = make_dictionary(whole, a);
    const bool near = dictionary->count || a->nnz / count < NEAR_VALUES;
    const int32_t least_lanes = near ? 4 : LINE_VALUES * 5 / 8;
    StripMaker *makers = SCRATCH(whole, StripMaker, count);
    bool *stepped = SCRATCH(whole, bool, a->nnz);
    for (int i = 0; i < count; i++) {
        Share *share = &plan->shares[i];
        share[1] = aligned_share(a, share, i + 1, count);
        makers[i] =
            strips_begin(whole, a, dictionary, share->row, share->entry, share[1].row, least_lanes);
    }
    int64_t entries = 0;
#pragma omp parallel for reduction(+ : entries) num_threads(count) if (count > 1)
    for (int i = 0; i < count; i++) {
        strips_make(&makers[i], stepped);
        entries += makers[i].stepped;
    }
    for (int i = 0; i < count; i++) {
        plan->work[i].strips = strips_keep(whole, &makers[i]);
        plan->work[i].unfinished = keep_unfinished(whole, a, &plan->shares[i]);
    }
    return entries;
}

static void multiply_share(const void *given, void *state, int index) {
    const Operands *operands = given;
    Plan *plan = state;
    const ksweep_value *x = operands->in[0];
    const Work *work = &plan->work[index];
    for (int32_t column = 0; column < plan->fetched; column += LINE_VALUES)
        __builtin_prefetch(x + column, 0, 2);
    plan->multiply->strips(work->strips, plan->by_instruction, x, operands->out[0]);
    if (work->unfinished.count)
        plan->shares[index].unfinished =
            plan->multiply->stretch(&work->unfinished, plan->by_instruction, x);
}

static void run(const ksweep_plan *whole, const Operands *operands) {
    Plan *plan = whole->state;
    if (plan->count == 1) {
        multiply_share(operands, plan, 0);
        return;
    }
    /* The threads read these from the plan, which stays in their caches until it changes. */
    if (plan->operands.in[0] != operands->in[0] || plan->operands.out[0] != operands->out[0])
        plan->operands = *operands;
    if (plan->team) {
        team_run(plan->team, multiply_share, &plan->operands, plan);
    } else {
#pragma omp parallel for num_threads(plan->count)
        for (int i = 0; i < plan->count; i++)
            multiply_share(&plan->operands, plan, i);
    }
    shares_finish(plan->shares, plan->count, operands->out[0]);
}

static void prepare(ksweep_plan *whole, const Request *request) {
    static const Multipliers *const multiplies[ISAS] = ISA_TABLE(multipliers);
    const Csr a = csr_of(&request->sparse);
    const int count = share_count(&a, whole->threads);
    Plan *plan = plan_keep(whole, 1, sizeof *plan + (count + 1) * sizeof(Share));
    plan->multiply = multiplies[choose_isa(whole, request)];
    plan->by_instruction = tuning_of(request, "GATHER", GATHERS_QUICKLY);
    plan->count = count;
    plan->work = KEEP(whole, Work, count);
    /* No diagonal leads through the x of a wide matrix. */
    if (a.cols / 2 > a.rows && a.cols < NEAR_VALUES && a.cols / 2 < a.nnz / count)
        plan->fetched = a.cols;
    const int64_t stepped = convert(whole, &a, plan);

    if (count > 1 && tuning_of(request, "OWN_THREADS", 0)) {
        plan->team = team_start(plan_keep(whole, 1, team_bytes(count)), count);
        if (!plan->team)
            plan_give_up(whole, KSWEEP_OUT_OF_MEMORY, "cannot start %d threads", count - 1);
    }
    whole->state = plan;
    whole->run = run;
    plan_describe(
        whole,
        "%.0f%% of entries in diagonals and columns, the rest grouped; %.2g bytes an entry%s",
        100.0 * (double)stepped / a.nnz, (double)whole->bytes / a.nnz,
        plan->team ? "; own threads" : "");
}

static void release(ksweep_plan *whole) {
    const Plan *plan = whole->state;
    if (plan->team)
        team_end(plan->team);
}
