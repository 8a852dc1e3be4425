/* Our fastest SpMV on a CPU: each thread's rows in the layout of formats/strips.h. Complex values
 * fill a vector by themselves, and stay in CSR. */
#include <ksweep/spmv.h>

#ifdef KSWEEP_COMPLEX
#include "workloads/spmv/cpu/csr.c" // NOLINT(bugprone-suspicious-include)
#else
#include "workloads/spmv/cpu/shares.h"
#include "workloads/spmv/cpu/team.h"
#include "workloads/spmv/formats/strips.h"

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

enum { AHEAD = 4096 / sizeof(ksweep_value), NEAR_BYTES = 512 << 10 };

typedef struct {
    void (*strips)(Strips a, bool by_instruction, const ksweep_value *x, ksweep_value *y);
    ksweep_value (*entries)(const ksweep_spmv *problem, bool by_instruction, size_t first,
                            size_t end);
} Multipliers;

#define ISA_TEMPLATE "workloads/spmv/cpu/strips.h"
#include "device/each_isa.h"

typedef struct {
    const Multipliers *multiply;
    bool by_instruction;
    int count;
    Strips *strips;  /* by share */
    int32_t fetched; /* elements of x that each thread asks for first */
    Team *team;      /* NULL where OpenMP's threads serve */
    Share shares[];  /* count + 1 */
} Plan;

static int32_t first_unfinished(const ksweep_spmv *problem, const Share *share) {
    return share->row == share[1].row ? share->entry : problem->a.row_start[share[1].row];
}

static bool is_in_order(const Share *first, const Share *second) {
    return first->row <= second->row && first->entry <= second->entry;
}

/* Where a share would start if it moved to the nearest multiple of `unit` rows. */
static Share nearest_start(const ksweep_spmv *problem, Share share, int32_t unit) {
    const int32_t *row_start = problem->host.row_start;
    const int32_t below = share.row - share.row % unit;
    const int32_t above = problem->rows - below > unit ? below + unit : problem->rows;
    const bool goes_up = row_start[above] - share.entry < share.entry - row_start[below];
    const int32_t row = goes_up ? above : below;
    return (Share){.row = row, .entry = row_start[row]};
}

/* Threads that share a cache line of y, or a row, wait for that line in every call. So a share
 * moves to the start of one or the other, unless that would give a thread much more work. */
static Share aligned_share(const ksweep_spmv *problem, const Share *before, int index, int count) {
    enum { ENTRIES_A_WAIT = 800 };
    const Share even = share_at(problem, index, count);
    if (index == count)
        return even;
    const int32_t leeway = ENTRIES_A_WAIT + problem->nnz / count / 8;
    const int32_t units[] = {LINE_VALUES, 1};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        const Share moved = nearest_start(problem, even, units[i]);
        if (abs(moved.entry - even.entry) <= leeway && is_in_order(before, &moved))
            return moved;
    }
    return is_in_order(before, &even) ? even : *before;
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    static const Multipliers *const multiplies[ISAS] = ISA_TABLE(multipliers);
    long isa = ksweep_tuning(context, "ISA", isa_widest());
    if (isa >= ISAS || !isa_present((Isa)isa))
        ksweep_skip(context, "this processor lacks instruction set %ld", isa);
    int count = share_count(context, problem);
    Plan *plan = ksweep_state(context, sizeof *plan + (count + 1) * sizeof(Share));
    *plan = (Plan){multiplies[isa], ksweep_tuning(context, "GATHER", GATHERS_QUICKLY), count,
                   ksweep_alloc(context, count * sizeof(Strips))};
    /* No diagonal leads through the x of a wide matrix. */
    if (problem->cols / 2 > problem->rows && problem->cols * sizeof(ksweep_value) < NEAR_BYTES &&
        problem->cols / 2 < problem->nnz / count)
        plan->fetched = problem->cols;

    /* Padding is cheap where the values come from a near cache, as they do if slices share them. */
    const Dictionary *dictionary = format_dictionary(context, problem);
    bool near = dictionary->count || problem->nnz * sizeof(ksweep_value) / count < NEAR_BYTES;
    int32_t least_lanes = near ? 4 : LINE_VALUES * 5 / 8;
    StripMaker *makers = FORMAT_ARRAY(context, StripMaker, count);
    bool *stepped = FORMAT_ARRAY(context, bool, problem->nnz);
    for (int i = 0; i < count; i++) {
        Share *share = &plan->shares[i];
        share[1] = aligned_share(problem, share, i + 1, count);
        makers[i] = strips_begin(context, problem, dictionary, share->row, share->entry,
                                 share[1].row, least_lanes);
        context->memory_bytes += (share[1].entry - first_unfinished(problem, share)) *
                                 (sizeof(int32_t) + sizeof(ksweep_value));
    }
    int64_t entries = 0;
#pragma omp parallel for reduction(+ : entries) if (count > 1)
    for (int i = 0; i < count; i++) {
        strips_make(&makers[i], stepped);
        entries += makers[i].stepped;
    }
    for (int i = 0; i < count; i++)
        plan->strips[i] = strips_upload(context, &makers[i]);
    if (count > 1 && ksweep_tuning(context, "OWN_THREADS", 0) && !(plan->team = team_new(count)))
        ksweep_fail(context, "cannot start %d threads", count - 1);
    double all = problem->nnz ? problem->nnz : 1;
    ksweep_note(
        context,
        "%.0f%% of entries in diagonals and columns, the rest grouped; %.2g bytes an entry%s",
        100 * (double)entries / all, (double)context->memory_bytes / all,
        plan->team ? "; own threads" : "");
}

static void multiply_share(const ksweep_spmv *problem, Plan *plan, int index) {
    Share *share = &plan->shares[index];
    for (int32_t column = 0; column < plan->fetched; column += LINE_VALUES)
        __builtin_prefetch(problem->x + column, 0, 2);
    plan->multiply->strips(plan->strips[index], plan->by_instruction, problem->x, problem->y);
    const int32_t first = first_unfinished(problem, share), end = share[1].entry;
    if (end > first)
        share->unfinished = plan->multiply->entries(problem, plan->by_instruction, first, end);
}

static void multiply_as_member(const void *problem, void *plan, int index) {
    multiply_share(problem, plan, index);
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    Plan *plan = context->state;
    if (plan->count == 1) {
        multiply_share(problem, plan, 0);
        return;
    }
    if (plan->team) {
        team_run(plan->team, multiply_as_member, problem, plan);
    } else {
#pragma omp parallel for
        for (int i = 0; i < plan->count; i++)
            multiply_share(problem, plan, i);
    }
    shares_finish(problem, plan->shares, plan->count);
}

void ksweep_release(ksweep_context *context) {
    const Plan *plan = context->state;
    if (plan->team)
        team_free(plan->team);
}
#endif
