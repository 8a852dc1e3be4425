/* Our fastest SpMV on a GPU: it looks at the matrix, and converts it to the layout that suits it.
 *
 * All of that happens on the GPU, from statistics and with no trial runs. Each layout is lossless,
 * keeps the caller's order of rows and columns, and has a file here that explains it. Padding never
 * multiplies an element of x, so an infinity there reaches only the rows that use it. */
#pragma once

#include "ops/spmv/cuda/blocked_convert.cuh"
#include "ops/spmv/cuda/flat_convert.cuh"
#include "ops/spmv/cuda/packed_convert.cuh"
#include "ops/spmv/cuda/sliced_convert.cuh"
#include "ops/spmv/cuda/tiled_convert.cuh"

enum Layout { CHOOSE_LAYOUT = -1, PACKED, SLICED, FLAT, TILED, PANELS, BLOCKED, LAYOUTS };

/* What a caller may insist on. A layout that cannot hold the matrix gives way to FLAT. */
struct Wishes {
    Layout layout = CHOOSE_LAYOUT;
    int32_t items = 0, chunks = 0, side = 0; /* of PACKED, FLAT and BLOCKED; 0 lets it choose */
    bool atomics = true;                     /* false keeps it from choosing BLOCKED */
};

struct Plan {
    Layout layout;
    bool overlaps;
    Packed packed;
    Sliced sliced;
    Tiled tiled;
    Blocked blocked;
    Flat flat; /* also of the rows that SLICED or TILED leave out */
    Survey survey;
};

struct Choice {
    Layout layout;
    Blocking blocking;
};

/* Each panel adds a sum for every row, so several need rows that are long for their number. */
static bool panels_pay(const Workshop &shop, const Csr &a, const Survey &survey) {
    enum { LEAST_PIECE = 4 };
    const int64_t panels = count_panels(shop, a.cols);
    if (panels == 1)
        return survey.scatter > 0.08;
    return panels && survey.scatter > 0.2 && a.nnz / panels / a.rows >= LEAST_PIECE;
}

/* Blocks need rows of a moderate length, since a thread converts each row of them. */
static Blocking blocking_worth_trying(Workshop &shop, const Csr &a, const Survey &survey) {
    enum { SHORTEST_MEAN = 12, LONGEST_ROW = 4096 };
    if (a.nnz / a.rows < SHORTEST_MEAN || survey.longest_row > LONGEST_ROW)
        return {0, false, INFINITY};
    return best_blocking(shop, a, 0);
}

/* Short spans end sooner after the others, and long ones cut fewer rows. */
static int32_t usual_chunks(const Csr &a) {
    return a.nnz / a.rows < 32 ? 2 : 4;
}

enum { SMALL_ENTRIES = 1000000, MIDDLING_ENTRIES = 3000000 };

/* A thread a row needs many rows to fill the chip. */
static bool suits_slices(Workshop &shop, const Csr &a, const Survey &survey) {
    const int32_t least_rows = a.nnz < SMALL_ENTRIES ? 65536 : 48000;
    return a.rows >= least_rows && aligned_share(shop, a, survey) > 0.5;
}

/* For a call of some microseconds, in which each wait for memory counts. */
static Layout choose_for_few_entries(const Csr &a, const Survey &survey) {
    if (a.nnz < SMALL_ENTRIES)
        return PACKED;
    if (survey.scatter > 0.8)
        return TILED;
    const bool cuts_no_row = survey.longest_row <= slack_for(survey, usual_chunks(a));
    return cuts_no_row && survey.scatter < 0.2 ? FLAT : PACKED;
}

/* The thresholds are from an H100. */
static Choice choose_layout(Workshop &shop, const Csr &a, const Survey &survey, bool atomics) {
    const bool on_grid = suits_slices(shop, a, survey);
    if (a.nnz < MIDDLING_ENTRIES)
        return {on_grid ? SLICED : choose_for_few_entries(a, survey), {}};
    if (panels_pay(shop, a, survey))
        return {PANELS, {}};

    const double value_bytes = flat_value_bytes(survey);
    const Blocking blocking =
        atomics ? blocking_worth_trying(shop, a, survey) : Blocking{0, false, INFINITY};
    const double rival_cost = on_grid ? value_bytes : 2.3 + value_bytes;
    if (1.1 * blocking.cost < rival_cost)
        return {BLOCKED, blocking};
    if (on_grid)
        return {SLICED, {}};
    return {survey.scatter > 0.45 ? TILED : FLAT, {}};
}

static Choice grant_layout(Workshop &shop, const Csr &a, const Wishes &wishes) {
    if (wishes.layout != BLOCKED)
        return {wishes.layout, {}};
    return {BLOCKED, best_blocking(shop, a, wishes.side)};
}

/* Returns the rows that are still to be converted. */
static Rows convert(Workshop &shop, const Csr &a, const Wishes &wishes, Choice choice, Plan *plan) {
    const int64_t panels = count_panels(shop, a.cols);
    Rows left_out = {};
    plan->layout = choice.layout;
    if (choice.layout == PACKED && packed_can_index(a)) {
        plan->packed = make_packed(shop, a, plan->survey, wishes.items);
    } else if (choice.layout == SLICED) {
        plan->sliced = make_sliced(shop, a, plan->survey, &left_out);
    } else if (choice.layout == TILED) {
        const size_t most_seats = wishes.layout == TILED ? SIZE_MAX : (size_t)(1.6 * a.nnz);
        plan->tiled = make_tiled(shop, a, plan->survey, most_seats, &left_out);
        plan->layout = plan->tiled.count ? TILED : FLAT;
    } else if (choice.layout == PANELS && panels && panels * a.rows <= INT32_MAX) {
        plan->flat = make_panels(shop, a, plan->survey, (int32_t)panels);
    } else if (choice.layout == BLOCKED && blocks_can_index(a, choice.blocking.side)) {
        plan->blocked = make_blocked(shop, a, choice.blocking);
    } else {
        plan->layout = FLAT;
    }
    return plan->layout == FLAT ? Rows{a.rows, nullptr} : left_out;
}

static void plan_make(Arena &memory, Plan *plan, const Csr &a, const Wishes &wishes) {
    Workshop shop(memory);
    plan->overlaps = can_overlap(write_zeros);
    plan->survey = survey_matrix(shop, a);
    const Choice choice = wishes.layout == CHOOSE_LAYOUT
                              ? choose_layout(shop, a, plan->survey, wishes.atomics)
                              : grant_layout(shop, a, wishes);
    const Rows rest = convert(shop, a, wishes, choice, plan);
    const int32_t chunks = wishes.chunks ? wishes.chunks : usual_chunks(a);
    if (rest.count)
        plan->flat = make_flat(shop, a, plan->survey, rest, chunks);
}

/* y = A x. Calls of one plan must not run at once, since they share its sums of parts. */
static void plan_run(const Plan &plan, const ksweep_value *x, ksweep_value *y,
                     cudaStream_t stream) {
    const Queue queue = {stream, plan.overlaps};
    if (plan.layout == PACKED)
        run_packed(queue, plan.packed, x, y);
    else if (plan.layout == SLICED)
        run_sliced(queue, plan.sliced, x, y);
    else if (plan.layout == TILED)
        run_tiled(queue, plan.tiled, x, y);
    else if (plan.layout == BLOCKED)
        run_blocked(queue, plan.blocked, x, y);
    if (plan.flat.span_count)
        run_flat(queue, plan.flat, x, y);
}
