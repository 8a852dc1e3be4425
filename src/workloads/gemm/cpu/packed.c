/* The upper rungs of the ladder: one blocking loop over the micro-kernels of tiles.h.
 *
 * Each thread has a part of the product to itself, so none waits for another. It packs a block of B
 * that fills half its L2 cache, and passes all of its rows of A over that, a few at a time. A is
 * read where it lies, since its rows already run the way that the micro-kernel goes.
 *
 * `auto` also leaves B in place where packing would not pay, takes a last few columns by inner
 * products, and keeps a small product on one thread. It gives the smallest to small.h. */
#include "workloads/caches.h"
#include "workloads/gemm/cpu/small.h"

#include <string.h>

typedef struct {
    ksweep_gemm p;
    SmallPlan small; /* where that is not empty, the rest is unused */
    const Kernels *kernels;
    int64_t kc, nc; /* the block of B */
    int vectors;    /* of a whole tile */
    int dot_cols;   /* at the end of each row */
    /* The rows go in `panels` of `rows`, of which the first `taller` have one more. */
    int64_t panels, taller;
    int rows;
    ksweep_value *packed, *transposed; /* the first is NULL where B stays in place */
} Part;

typedef struct {
    StripKernel *only_call; /* where one is the whole product */
    int count,
        layers;      /* parts; those of each layer add up to a C, and the first's is the real one */
    bool shared_sum; /* of the layers, among the threads */
    ksweep_value *other_layers;
    Part parts[];
} Plan;

static MicroKernel *kernel_for(const Kernels *kernels, int rows, int cols, Tile *tile) {
    int before = (cols - 1) >> __builtin_ctz(kernels->lanes);
    tile->last = cols - before * kernels->lanes;
    return tile->last < kernels->lanes ? kernels->of[rows - 1][before].partial
                                       : kernels->of[rows - 1][before].whole;
}

static INLINE void multiply_block(const Part *part, int64_t col, int64_t cols, int64_t term,
                                  int64_t terms) {
    const ksweep_gemm *p = &part->p;
    const int width = part->vectors * part->kernels->lanes;
    const ksweep_value *a = p->a + term, *b = p->b + term * p->ldb + col;
    ksweep_value *c = p->c + col;
    Tile tile = {.lda = p->lda, .ldb = p->ldb, .ldc = p->ldc, .k = terms, .add = term > 0};
    if (part->packed) {
        part->kernels->pack(b, p->ldb, terms, cols, width, part->packed);
        tile.ldb = width;
        tile.next_lines = (int)pieces(pieces(terms, LINE) + 1, pieces(cols, width));
    }
    for (int64_t panel = 0; panel < part->panels; panel++) {
        const int rows = part->rows + (panel < part->taller);
        tile.a = a;
        a += rows * p->lda;
        tile.next_a = part->packed && terms >= 64 ? a : NULL;
        for (int64_t j = 0; j < cols; j += width) {
            tile.b = part->packed ? part->packed + j * terms : b + j;
            tile.c = c + j;
            MicroKernel *kernel =
                kernel_for(part->kernels, rows, (int)least(width, cols - j), &tile);
            kernel(&tile);
            tile.next_a = tile.next_a ? tile.next_a + tile.next_lines * LINE : NULL;
        }
        c += rows * p->ldc;
    }
}

enum { DOT_TERMS = 4096 };

static void multiply_last_columns(const Part *part) {
    const ksweep_gemm *p = &part->p;
    const int64_t col = p->n - part->dot_cols;
    for (int64_t term = 0; term < p->k; term += DOT_TERMS) {
        Tile tile = {
            .lda = p->lda, .ldc = p->ldc, .k = least(DOT_TERMS, p->k - term), .add = term > 0};
        tile.ldb = (tile.k / LINE + 1) * LINE;
        for (int j = 0; j < part->dot_cols; j++)
            memset(part->transposed + (j + 1) * tile.ldb - LINE, 0, LINE * sizeof *p->b);
        for (int j = 0; j < part->dot_cols; j++)
            for (int64_t l = 0; l < tile.k; l++)
                part->transposed[j * tile.ldb + l] = p->b[(term + l) * p->ldb + col + j];
        for (int64_t i = 0; i < p->m; i += DOT_ROWS)
            for (int j = 0; j < part->dot_cols; j += DOT_COLS) {
                tile.a = p->a + i * p->lda + term;
                tile.b = part->transposed + j * tile.ldb;
                tile.c = p->c + i * p->ldc + col + j;
                part->kernels
                    ->of[least(DOT_ROWS, p->m - i) - 1][least(DOT_COLS, part->dot_cols - j) - 1]
                    .dots(&tile);
            }
    }
}

static void multiply_part(const Part *part) {
    if (part->small.count) {
        small_run(&part->small);
        return;
    }
#ifdef __x86_64__
    /* A thread that has slept may wake with the upper halves of its registers counted as in use,
     * which slows SSE code by a quarter. */
    if (part->kernels == kernels_sse && isa_present(ISA_AVX))
        __asm__ volatile("vzeroupper");
#endif
    for (int64_t col = 0, cols = part->p.n - part->dot_cols; col < cols; col += part->nc)
        for (int64_t term = 0; term < part->p.k; term += part->kc)
            multiply_block(part, col, least(part->nc, cols - col), term,
                           least(part->kc, part->p.k - term));
    if (part->dot_cols)
        multiply_last_columns(part);
}

static void add_layers(const Plan *plan, const ksweep_gemm *p, int64_t row) {
    for (int64_t layer = 1; layer < plan->layers; layer++)
        for (int64_t j = 0; j < p->n; j++)
            p->c[row * p->ldc + j] += plan->other_layers[((layer - 1) * p->m + row) * p->n + j];
}

static __attribute__((noinline)) void multiply_in_parallel(const Plan *plan, const ksweep_gemm *p) {
#pragma omp parallel for
    for (int i = 0; i < plan->count; i++)
        multiply_part(&plan->parts[i]);
    if (plan->shared_sum) {
#pragma omp parallel for
        for (int64_t row = 0; row < p->m; row++)
            add_layers(plan, p, row);
    } else if (plan->layers > 1)
        for (int64_t row = 0; row < p->m; row++)
            add_layers(plan, p, row);
}

void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
    const Plan *plan = context->state;
    if (plan->only_call)
        plan->only_call(&plan->parts->small.calls->strip);
    else if (plan->count == 1)
        multiply_part(plan->parts);
    else
        multiply_in_parallel(plan, p);
}

/* The rest plans a shape. Costs are in cycles of a core with two multiply-add units. */
typedef struct {
    int64_t rows, cols, layers;
} Grid;

static double waking_cycles(int threads) {
    return 1500 + 650.0 * threads;
}

static double sum_cycles(const ksweep_gemm *p, Grid grid, int threads, bool shared) {
    const double cycles = 32.0 * (double)((grid.layers - 1) * p->m * pieces(p->n, LINE));
    return shared ? cycles / (double)least(p->m, threads) + waking_cycles(threads) : cycles;
}

static bool shares_sum(const ksweep_gemm *p, Grid grid, int threads) {
    return sum_cycles(p, grid, threads, true) < sum_cycles(p, grid, threads, false);
}

/* `room` is the elements that a core's L2 cache holds. */
static double part_cycles(const ksweep_gemm *p, Grid grid, int lanes, int64_t room) {
    const int64_t m = pieces(p->m, grid.rows), k = pieces(p->k, grid.layers),
                  n = pieces(pieces(p->n, lanes), grid.cols) * lanes;
    /* Pieces of rows that are a power of two apart use only some of a cache's sets. */
    const int64_t alike = p->ldb & -p->ldb;
    const bool near = m * k + k * (n > alike ? n : alike) + m * n <= room;
    /* To bring one in: from this core's own cache, perhaps from another's, or from beyond. */
    const double line_cycles = !near ? 8 : grid.rows * grid.cols * grid.layers > 1 ? 4 : 2;
    /* Short pieces of long rows defeat the prefetchers, and share lines of C. They pay only where
     * they fit the cache and all of B does not. */
    const bool narrow = grid.cols > 1 && (!near || p->k * p->n <= room / 4);
    const double narrowness = narrow ? 1 + 32.0 * LINE / (double)n : 1;
    return (double)(m * n) * (double)k / lanes / 2 +
           ((double)(m * k) + (double)(2 * k * n + m * n) * narrowness) / LINE * line_cycles;
}

static Grid best_grid(const ksweep_gemm *p, int threads, int lanes, bool adapting) {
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
            best = cycles < fewest ? grid : best;
            fewest = cycles < fewest ? cycles : fewest;
        }
    return best;
}

/* The size of equal pieces, each a multiple of `unit` and no more than about `most`. */
static int64_t even_piece(int64_t whole, int64_t most, int64_t unit) {
    return pieces(pieces(whole, pieces(whole, most)), unit) * unit;
}

static void plan_part(ksweep_context *context, Part *part, bool adapting) {
    const ksweep_gemm *p = &part->p;
    const int64_t lanes = part->kernels->lanes, odd = p->n % lanes, size = sizeof(ksweep_value),
                  l2 = cache_bytes(2);
    /* Inner products pay for a sum of lanes for each element, and for transposing. */
    if (adapting && 2 * odd <= lanes &&
        odd * (p->m * (p->k / lanes + 10) + 3 * p->k) + 60 < p->m * p->k)
        part->dot_cols = (int)odd;
    const int64_t cols = p->n - part->dot_cols, vectors = pieces(cols, lanes);
    const bool in_cache = p->k * cols * size <= l2 / 4 && p->m <= 256;
    const bool packs = !adapting || (!in_cache && p->m > 24 && p->ldb > 4 * lanes);
    /* Unless all columns go by inner products. */
    if (adapting && in_cache && cols > 0)
        small_plan(&part->small, p, cache_bytes(1));
    if (part->small.count)
        return;
    part->vectors = (int)least(
        vectors ? vectors : 1,
        part->kernels->rows[3] && (packs ? vectors == 4 : vectors % 3 == 1 || vectors % 4 == 0) ? 4
        : part->kernels->rows[3]                                                                ? 3
                                 : 2);
    const int64_t width = part->vectors * lanes;
    part->panels = pieces(p->m, part->kernels->rows[part->vectors - 1]);
    part->rows = (int)(p->m / part->panels);
    part->taller = p->m % part->panels;

    /* B in place and from memory is read a few rows at a time, which the prefetchers can follow.
     * Where it is one tile wide, A is the stream, and long rows suit that. */
    const int64_t deepest = !packs && cols <= width ? l2 / 4 / size / width
                            : packs || in_cache ? cache_bytes(1) / 2 / MOST_ROWS / size * (size / 4)
                            : p->k <= 32        ? 32
                            : p->m > 2          ? 16
                                                : 8;
    part->kc = even_piece(p->k, ksweep_tuning(context, "KC", deepest), LINE);
    /* A shallow B from memory stays in L1 while the panels pass over it. */
    const int64_t widest = packs ? l2 / 2 / size / least(part->kc, p->k)
                           : !in_cache && p->k <= 32 && part->panels > 1
                               ? 3 * width
                               : l2 / 2 / size / (part->kc + p->m);
    part->nc = even_piece(cols ? cols : 1,
                          ksweep_tuning(context, "NC", widest > width ? widest : width), width);
    if (packs)
        part->packed = ksweep_alloc(context, part->kc * part->nc * size);
    if (part->dot_cols)
        part->transposed =
            ksweep_alloc(context, part->dot_cols * (least(p->k, DOT_TERMS) + LINE) * size);
    context->memory_bytes += packs ? part->kc * part->nc * size : 0;
}

static ksweep_gemm cut(const ksweep_gemm *p, const Plan *plan, Grid grid, int64_t index,
                       int lanes) {
    int64_t i = index % grid.rows, j = index / grid.rows % grid.cols,
            layer = index / grid.rows / grid.cols, vectors = pieces(p->n, lanes);
    int64_t row = p->m * i / grid.rows, col = vectors * j / grid.cols * lanes,
            term = p->k * layer / grid.layers, ldc = layer ? p->n : p->ldc;
    return (ksweep_gemm){p->m * (i + 1) / grid.rows - row,
                         least(vectors * (j + 1) / grid.cols * lanes, p->n) - col,
                         p->k * (layer + 1) / grid.layers - term,
                         p->lda,
                         p->ldb,
                         ldc,
                         p->a + row * p->lda + term,
                         p->b + term * p->ldb + col,
                         (layer ? plan->other_layers + (layer - 1) * p->m * p->n : p->c) +
                             row * ldc + col};
}

void ksweep_prepare(ksweep_context *context, const ksweep_gemm *p) {
    static const Kernels *const all[ISAS] = ISA_TABLE(kernels);
    const bool adapting = strcmp(context->kernel, "auto") == 0;
    Isa isa = adapting ? isa_widest() : 0;
    while (!adapting && strcmp(isa_name(isa), context->kernel) != 0)
        isa++;
    if (!isa_present(isa))
        ksweep_skip(context, "this processor lacks the instruction set %s", isa_name(isa));
    if (ksweep_tuning(context, "KC", 1) < 1 || ksweep_tuning(context, "NC", 1) < 1)
        ksweep_fail(context, "KC and NC must be 1 or more");
    /* A row that fits a narrower vector is quicker in one. */
    if (adapting && isa == ISA_AVX512 && p->n * 2 <= all[isa]->lanes && p->k <= 32)
        isa = ISA_FMA;
    const Grid grid = best_grid(p, context->threads, all[isa]->lanes, adapting);
    const int count = (int)(grid.rows * grid.cols * grid.layers);
    Plan *plan = ksweep_state(context, sizeof *plan + count * sizeof(Part));
    *plan = (Plan){.count = count,
                   .layers = (int)grid.layers,
                   .shared_sum = shares_sum(p, grid, context->threads)};
    if (grid.layers > 1)
        plan->other_layers = ksweep_alloc(context, (grid.layers - 1) * p->m * p->n * sizeof *p->c);
    for (int i = 0; i < count; i++) {
        plan->parts[i] = (Part){.p = cut(p, plan, grid, i, all[isa]->lanes), .kernels = all[isa]};
        plan_part(context, &plan->parts[i], adapting);
    }
    const Part *first = plan->parts;
    if (count == 1 && first->small.count == 1)
        plan->only_call = first->small.calls->kernel;
    if (first->small.count) {
        ksweep_note(context, "%s; %ldx%ldx%ld parts; strips in %d calls, with a fold of %d",
                    isa_name(first->small.isa), grid.rows, grid.cols, grid.layers,
                    first->small.count, first->small.fold);
        return;
    }
    ksweep_note(context, "%s; %ldx%ldx%ld parts; tiles of %dx%d; B %s in blocks of %ldx%ld",
                isa_name(isa), grid.rows, grid.cols, grid.layers, first->rows + (first->taller > 0),
                first->vectors * all[isa]->lanes, first->packed ? "packed" : "in place", first->kc,
                first->nc);
}
