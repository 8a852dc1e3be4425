/* Plans a shape for packed.h: how the threads divide it, and each part's tiles and blocks. Costs
 * are in cycles of a core with two multiply-add units. */
#pragma once

#include "ops/gemm/cpu/packed.h"

typedef struct {
    int64_t rows, cols, layers;
} Grid;

static double waking_cycles(int threads) {
    return 1500 + 650.0 * threads;
}

static double sum_cycles(const Gemm *p, Grid grid, int threads, bool shared) {
    const double cycles = 32.0 * (double)((grid.layers - 1) * p->m * pieces(p->n, LINE));
    return shared ? cycles / (double)least(p->m, threads) + waking_cycles(threads) : cycles;
}

static bool shares_sum(const Gemm *p, Grid grid, int threads) {
    return sum_cycles(p, grid, threads, true) < sum_cycles(p, grid, threads, false);
}

/* `room` is the elements that a core's L2 cache holds. */
static double part_cycles(const Gemm *p, Grid grid, int lanes, int64_t room) {
    const int64_t m = pieces(p->m, grid.rows), k = pieces(p->k, grid.layers),
                  n = pieces(pieces(p->n, lanes), grid.cols) * lanes;
    /* Pieces of rows that are a power of two apart use only some of a cache's sets. */
    const int64_t alike = p->ldb & -p->ldb;
    const bool near = m * k + k * (n > alike ? n : alike) + m * n <= room;
    /* To bring one in: from this core's own cache, perhaps from another's, or from beyond. */
    double line_cycles = 8;
    if (near)
        line_cycles = grid.rows * grid.cols * grid.layers > 1 ? 4 : 2;
    /* Short pieces of long rows defeat the prefetchers, and share lines of C. They pay only where
     * they fit the cache and all of B does not. */
    const bool narrow = grid.cols > 1 && (!near || p->k * p->n <= room / 4);
    const double narrowness = narrow ? 1 + 32.0 * LINE / (double)n : 1;
    return (double)(m * n) * (double)k / lanes / 2 +
           ((double)(m * k) + (double)(2 * k * n + m * n) * narrowness) / LINE * line_cycles;
}

static Grid best_grid(const Gemm *p, int threads, int lanes, bool adapting) {
    const int64_t room = cache_bytes(2) / (int64_t)sizeof *p->c;
    Grid best = {1, 1, 1};
    /* The cost of waking varies with where the cores lie, so threads must gain clearly. */
    double fewest = adapting ? 0.9 * part_cycles(p, best, lanes, room) : 1e300;
    /* Layers are for a C that is small beside A and B, and that has too few rows to go round. */
    const int64_t most_layers =
        adapting && p->m < 64 * threads ? least(p->k / 128, p->k / least(p->m, p->n) / 8) : 0;
    for (int layers = 1; layers <= least(threads, most_layers + 1); layers++)
        for (int rows = 1; rows <= least(threads / layers, p->m); rows++) {
            Grid grid = {rows, least(threads / layers / rows, pieces(p->n, lanes)), layers};
            double cycles = part_cycles(p, grid, lanes, room) + waking_cycles(threads) +
                            sum_cycles(p, grid, threads, shares_sum(p, grid, threads));
            if (cycles < fewest) {
                best = grid;
                fewest = cycles;
            }
        }
    return best;
}

/* The size of equal pieces, each a multiple of `unit` and no more than about `most`. */
static int64_t even_piece(int64_t whole, int64_t most, int64_t unit) {
    return pieces(pieces(whole, pieces(whole, most)), unit) * unit;
}

static int choose_vectors(const Kernels *kernels, int64_t vectors, bool packs) {
    const bool has_four = kernels->rows[3] > 0;
    const bool suits_four = packs ? vectors == 4 : vectors % 3 == 1 || vectors % 4 == 0;
    int most = 2;
    if (has_four)
        most = suits_four ? 4 : 3;
    return (int)least(vectors ? vectors : 1, most);
}

typedef struct {
    int64_t cols, width; /* that go by tiles; of one tile */
    bool packs, in_cache;
} Tiling;

/* B in place and from memory is read a few rows at a time, which the prefetchers can follow. Where
 * it is one tile wide, A is the stream, and long rows suit that. */
static int64_t deepest_block(const Gemm *p, Tiling tiling) {
    const int64_t size = sizeof(ksweep_value);
    if (!tiling.packs && tiling.cols <= tiling.width)
        return cache_bytes(2) / 4 / size / tiling.width;
    if (tiling.packs || tiling.in_cache)
        return cache_bytes(1) / 2 / MOST_ROWS / size * (size / 4);
    if (p->k <= 32)
        return 32;
    return p->m > 2 ? 16 : 8;
}

/* A shallow B from memory stays in L1 while the panels pass over it. */
static int64_t widest_block(const Part *part, Tiling tiling) {
    const Gemm *p = &part->shape;
    const int64_t room = cache_bytes(2) / 2 / (int64_t)sizeof(ksweep_value);
    int64_t widest = room / (part->kc + p->m);
    if (tiling.packs)
        widest = room / least(part->kc, p->k);
    else if (!tiling.in_cache && p->k <= 32 && part->panels > 1)
        widest = 3 * tiling.width;
    return widest > tiling.width ? widest : tiling.width;
}

static void plan_part(ksweep_plan *whole, const Request *request, Part *part, bool adapting) {
    const Gemm *p = &part->shape;
    const int64_t lanes = part->kernels->lanes, odd = p->n % lanes;
    /* Inner products pay for a sum of lanes for each element, and for transposing. */
    if (adapting && 2 * odd <= lanes &&
        odd * (p->m * (p->k / lanes + 10) + 3 * p->k) + 60 < p->m * p->k)
        part->dot_cols = (int)odd;
    Tiling tiling = {.cols = p->n - part->dot_cols};
    const int64_t b_bytes = p->k * tiling.cols * (int64_t)sizeof(ksweep_value);
    tiling.in_cache = b_bytes <= cache_bytes(2) / 4 && p->m <= 256;
    tiling.packs = !adapting || (!tiling.in_cache && p->m > 24 && p->ldb > 4 * lanes);
    /* Unless all columns go by inner products. */
    if (adapting && tiling.in_cache && tiling.cols > 0)
        small_plan(&part->small, p, cache_bytes(1));
    if (part->small.count)
        return;

    part->vectors = choose_vectors(part->kernels, pieces(tiling.cols, lanes), tiling.packs);
    tiling.width = part->vectors * lanes;
    part->panels = pieces(p->m, part->kernels->rows[part->vectors - 1]);
    part->rows = (int)(p->m / part->panels);
    part->taller = p->m % part->panels;
    const int64_t deepest = tuning_of(request, "KC", deepest_block(p, tiling));
    part->kc = even_piece(p->k, deepest, LINE);
    const int64_t widest = tuning_of(request, "NC", widest_block(part, tiling));
    part->nc = even_piece(tiling.cols ? tiling.cols : 1, widest, tiling.width);
    if (tiling.packs)
        part->packed = KEEP(whole, ksweep_value, part->kc * part->nc);
    if (part->dot_cols)
        part->transposed =
            KEEP(whole, ksweep_value, part->dot_cols * (least(p->k, DOT_TERMS) + LINE));
}

static void cut_part(Part *part, const Plan *plan, Grid grid, int64_t index) {
    const Gemm *p = &plan->shape;
    const int64_t lanes = part->kernels->lanes, vectors = pieces(p->n, lanes);
    const int64_t down = index % grid.rows, across = index / grid.rows % grid.cols;
    const int64_t layer = index / grid.rows / grid.cols;
    const int64_t row = p->m * down / grid.rows;
    const int64_t col = vectors * across / grid.cols * lanes;
    const int64_t term = p->k * layer / grid.layers;
    part->shape = *p;
    part->shape.m = p->m * (down + 1) / grid.rows - row;
    part->shape.n = least(vectors * (across + 1) / grid.cols * lanes, p->n) - col;
    part->shape.k = p->k * (layer + 1) / grid.layers - term;
    if (layer > 0) {
        part->layer = plan->other_layers + (layer - 1) * p->m * p->n;
        part->shape.ldc = p->n;
    }
    part->a_at = row * p->lda + term;
    part->b_at = term * p->ldb + col;
    part->c_at = row * part->shape.ldc + col;
}

static void choose_run(ksweep_plan *whole, Plan *plan) {
    SmallPlan *small = &plan->parts->small;
    if (plan->count > 1) {
        whole->run = run_in_parallel;
        whole->state = plan;
    } else if (!small->count) {
        whole->run = run_one_part;
        whole->state = plan->parts;
    } else if (small->count == 1 && !small->calls->c_at) {
        whole->run = run_small;
        whole->small_product = small->calls->kernel;
        whole->state = &small->calls->strip;
    } else {
        whole->run = run_small;
        whole->small_product = small_run;
        whole->state = small;
    }
}

static void describe_packed(ksweep_plan *whole, const Part *first, Isa isa, int lanes, Grid grid) {
    char parts[48];
    snprintf(parts, sizeof parts, "%dx%dx%d parts", (int)grid.rows, (int)grid.cols,
             (int)grid.layers);
    if (first->small.count) {
        plan_describe(whole, "%s; %s; strips in %d calls, with a fold of %d",
                      isa_name(first->small.isa), parts, first->small.count, first->small.fold);
        return;
    }
    plan_describe(whole, "%s; %s; tiles of %dx%d; B %s in blocks of %" PRId64 "x%" PRId64,
                  isa_name(isa), parts, first->rows + (first->taller > 0), first->vectors * lanes,
                  first->packed ? "packed" : "in place", first->kc, first->nc);
}

/* With `adapting`, this is `auto`. */
static void prepare_packed(ksweep_plan *whole, const Request *request, Isa isa, bool adapting) {
    static const Kernels *const all[ISAS] = ISA_TABLE(kernels);
    const Gemm p = gemm_requested(request);
    require_isa(whole, isa);
    /* A row that fits a narrower vector is quicker in one. */
    if (adapting && isa == ISA_AVX512 && p.n * 2 <= all[isa]->lanes && p.k <= 32)
        isa = ISA_FMA;
    const Grid grid = best_grid(&p, whole->threads, all[isa]->lanes, adapting);
    const int count = (int)(grid.rows * grid.cols * grid.layers);
    Plan *plan = plan_keep(whole, 1, sizeof *plan + count * sizeof(Part));
    *plan = (Plan){p, count, (int)grid.layers, shares_sum(&p, grid, whole->threads)};
    if (grid.layers > 1)
        plan->other_layers = KEEP(whole, ksweep_value, (grid.layers - 1) * p.m * p.n);
    for (int i = 0; i < count; i++) {
        plan->parts[i].kernels = all[isa];
        cut_part(&plan->parts[i], plan, grid, i);
        plan_part(whole, request, &plan->parts[i], adapting);
    }
    choose_run(whole, plan);
    describe_packed(whole, plan->parts, isa, all[isa]->lanes, grid);
}
