/* Our fastest SpMV: it looks at the matrix, and gives each part of it the layout that suits it.
 *
 * Each layout has a header in formats/. A large matrix is tiled if its columns are scattered,
 * staged if they are near but in no order, and otherwise sliced. A small matrix is packed, and so
 * are the rows that those three leave. Each element of y is written once, and padding never reads
 * x, so an infinity there reaches only the rows that use it. */
#include "workloads/spmv/gpu/packed.cuh"
#include "workloads/spmv/gpu/sliced.cuh"
#include "workloads/spmv/gpu/staged.cuh"
#include "workloads/spmv/gpu/tiled.cuh"

#include <algorithm>
#include <cstdio>

enum Slices { NO_SLICES, PLAIN, CODED, TWINNED };

/* Blocks on a multiprocessor at once, which limits their registers. */
static constexpr int resident(Slices slices) {
    if (sizeof(ksweep_value) > 8)
        return 3;
    return slices == NO_SLICES        ? 6
           : sizeof(ksweep_value) > 4 ? 5 - (slices == TWINNED)
           : slices == CODED          ? 8
                                      : 5;
}

struct Plan {
    Packed packed;
    Sliced sliced;
};

struct State {
    Plan plan;
    Tiled tiled;
    Staged staged;
};

template <int ITEMS, Slices SLICES>
static __global__ void __launch_bounds__(PACKED_BLOCK,
                                         blocks_at_once(PACKED_BLOCK, resident(SLICES)))
    multiply(const ksweep_value *__restrict__ x, ksweep_value *__restrict__ y,
             const GRID_CONSTANT Plan plan) {
    const int32_t block = (int32_t)blockIdx.x - plan.packed.blocks,
                  slice = block * PACKED_WARPS + (int32_t)threadIdx.x / WARP;
    if (SLICES == NO_SLICES || block < 0)
        multiply_packed<ITEMS>(plan.packed, x, y);
    else if (slice < plan.sliced.count)
        multiply_sliced<SLICES != PLAIN, SLICES == TWINNED>(plan.sliced, slice, x, y);
}

static Tiled make_tiles(ksweep_context *context, const ksweep_spmv *problem,
                        const Dictionary *dictionary, bool *taken) {
    const int processors = device_attribute(cudaDevAttrMultiProcessorCount),
              shared = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    cudaFuncSetAttribute(multiply_tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, shared);
    return format_tiled(context, problem, dictionary, processors,
                        min(shared / (int)sizeof(ksweep_value), (int)NO_SLOT), taken);
}

/* The values of the parameter LAYOUT. */
enum Layout { PACKED, SLICED, STAGED, TILED, LAYOUTS };

static Layout usual_layout(ksweep_context *context, const ksweep_spmv *problem,
                           const Dictionary *dictionary) {
    const bool large = problem->nnz >= 1000000;
    if (large && format_scatter(context, problem) > 0.35)
        return TILED;
    /* A thread a row needs many rows to fill the chip. */
    if (problem->rows >= (large ? 48000 : 65536) && format_aligned(problem, dictionary))
        return SLICED;
    return large && problem->rows >= 100000 ? STAGED : PACKED;
}

/* Few entries a lane spread a small matrix over the chip, unless rows would then leave their warps.
 */
static long usual_items(const ksweep_spmv *problem, const bool *taken) {
    bool small =
        problem->nnz < 130000 || (problem->nnz < 1000000 && problem->nnz < 6L * problem->rows);
    return small && packed_group(problem, taken, 2) <= packed_group(problem, taken, 4) ? 2 : 4;
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    static const char *const names[] = {"packed", "sliced", "staged", "tiled"};
    const Dictionary *dictionary = format_dictionary(context, problem);
    bool *taken = FORMAT_ARRAY(context, bool, problem->rows);
    long layout = ksweep_tuning(context, "LAYOUT", usual_layout(context, problem, dictionary));
    long items = ksweep_tuning(context, "ITEMS", usual_items(problem, taken));
    if (layout >= LAYOUTS || (items != 2 && items != 4))
        ksweep_fail(context, "LAYOUT must be from 0 to 3, and ITEMS 2 or 4");
    State *state = (State *)ksweep_state(context, sizeof *state);
    Plan *plan = &state->plan;
    if (layout == TILED)
        state->tiled = make_tiles(context, problem, dictionary, taken);
    if (layout == STAGED)
        state->staged = format_staged(context, problem, dictionary, problem->nnz / 2, taken);
    if (layout == SLICED || (layout == STAGED && !state->staged.count)) {
        plan->sliced = format_sliced(context, problem, dictionary, taken);
        layout = SLICED;
        items = 4;
    }
    const int64_t left = std::count(taken, taken + problem->rows, false);
    if (left)
        plan->packed = format_packed(context, problem, dictionary, taken, (int32_t)items);
    char others[64] = "";
    if (left < problem->rows)
        snprintf(others, sizeof others, "%.0f%% of rows %s%s, the rest ",
                 100.0 * (double)(problem->rows - left) / problem->rows, names[layout],
                 layout != TILED && dictionary->count ? " with coded values" : "");
    ksweep_note(context, "%spacked %ld a lane; %.2g bytes an entry", others, items,
                (double)context->memory_bytes / max(problem->nnz, 1));
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    const Plan &plan = ((const State *)context->state)->plan;
    const Tiled &tiled = ((const State *)context->state)->tiled;
    const Staged &staged = ((const State *)context->state)->staged;
    auto *kernel = plan.packed.items == 2 ? multiply<2, NO_SLICES>
                   : !plan.sliced.count   ? multiply<4, NO_SLICES>
                   : plan.sliced.twinned  ? multiply<4, TWINNED>
                   : plan.sliced.coded    ? multiply<4, CODED>
                                          : multiply<4, PLAIN>;
    const unsigned blocks = plan.packed.blocks + blocks_for(plan.sliced.count, PACKED_WARPS);
    if (tiled.count)
        multiply_tiled<<<tiled.count, TILE_THREADS, tiled.slots * sizeof(ksweep_value),
                         context->stream>>>(tiled, problem->x, problem->y);
    if (staged.count)
        (staged.codes ? multiply_staged<true> : multiply_staged<false>)<<<
            staged.count, STAGE_ROWS,
            (staged.most_sectors + 1) * SECTOR_VALUES * sizeof(ksweep_value), context->stream>>>(
            staged, problem->cols, problem->x, problem->y);
    if (blocks)
        kernel<<<blocks, PACKED_BLOCK, 0, context->stream>>>(problem->x, problem->y, plan);
}
