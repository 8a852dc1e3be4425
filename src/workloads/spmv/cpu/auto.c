/* Our fastest SpMV on a CPU: each thread's rows in the layout of formats/strips.h. Complex values
 * fill a vector by themselves, and stay in CSR. */
#include <ksweep/spmv.h>

#ifdef KSWEEP_COMPLEX
#include "workloads/spmv/cpu/csr.c" // NOLINT(bugprone-suspicious-include)
#else
#include "workloads/spmv/cpu/shares.h"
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

#define ISA_TEMPLATE "workloads/spmv/cpu/strips.h"
#include "device/each_isa.h"

typedef void Multiply(Strips a, bool by_instruction, const ksweep_value *x, ksweep_value *y);

typedef struct {
    Multiply *multiply;
    bool by_instruction;
    int count;
    Strips *strips;  /* by share */
    int32_t fetched; /* elements of x that each thread asks for first */
    Share shares[];  /* count + 1 */
} Plan;

static int32_t first_unfinished(const ksweep_spmv *problem, const Share *share) {
    return share->row == share[1].row ? share->entry : problem->a.row_start[share[1].row];
}

/* Only a long row is worth cutting. Other shares start on a cache line of y. */
static Share aligned_share(const ksweep_spmv *problem, const Share *before, int index, int count) {
    Share share = share_at(problem, index, count);
    if (index < count &&
        share.entry - problem->host.row_start[share.row - share.row % LINE_VALUES] <=
            problem->nnz / count / 8 &&
        share.row - share.row % LINE_VALUES > before->row) {
        share.row -= share.row % LINE_VALUES;
        share.entry = problem->host.row_start[share.row];
    }
    return share;
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    static Multiply *const multiplies[ISAS] = ISA_TABLE(multiply_strips);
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
    double all = problem->nnz ? problem->nnz : 1;
    ksweep_note(context,
                "%.0f%% of entries in diagonals and columns, the rest grouped; %.2g bytes an entry",
                100 * (double)entries / all, (double)context->memory_bytes / all);
}

static void multiply_share(const ksweep_spmv *problem, Plan *plan, int index) {
    Share *share = &plan->shares[index];
    for (int32_t column = 0; column < plan->fetched; column += LINE_VALUES)
        __builtin_prefetch(problem->x + column, 0, 2);
    plan->multiply(plan->strips[index], plan->by_instruction, problem->x, problem->y);
    if (share[1].entry > first_unfinished(problem, share))
        share->unfinished = dot(problem->a.columns, problem->a.values, problem->x,
                                first_unfinished(problem, share), share[1].entry);
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    Plan *plan = context->state;
    if (plan->count == 1) {
        multiply_share(problem, plan, 0);
        return;
    }
#pragma omp parallel for
    for (int i = 0; i < plan->count; i++)
        multiply_share(problem, plan, i);
    shares_finish(problem, plan->shares, plan->count);
}
#endif
