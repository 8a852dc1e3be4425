/* Our fastest SpMM on a CPU.
 *
 * The rows are divided into shares of equal work. A small product has one for each
 * thread, so that a thread finds its own in its cache again. A large one has more, which threads
 * take as they become free. There, rows of X are fetched ahead, and Y bypasses the caches. */
#pragma once

#include "ops/memory.h"
#include "ops/spmm/cpu/convert.h"
#include "ops/spmm/cpu/multiply.h"

enum { CHOOSE = -1 };

typedef struct {
    Isa isa;
    int threads;
    size_t cache_bytes; /* of a core's own last cache */
    int clusters;       /* 0, 1 or CHOOSE */
} Wishes;

/* A row whose pieces' sums are rows `first` and on of the partial sums. */
typedef struct {
    uint32_t row, first, pieces;
} CutRow;

typedef struct {
    Multiply *multiply;
    Manner manner;
    size_t width, lanes;
    size_t slots; /* rows of X that a core's cache holds, as a power of two */
    int threads, share_count;
    Share *shares;
    Share arrays; /* that they point into */
    CutRow *cut_rows;
    uint32_t cut_count;
    bool clustered;
} Plan;

/* The widest vectors that a row fills. A slab has up to four of them, or all that there is room for
 * where that wastes none. In 16 bits the conversions set the pace, and more would gain nothing. */
static void choose_vectors(Plan *plan, Isa isa) {
    static Multiply *const *const tables[ISAS] = ISA_TABLE(multiplies);
    Multiply *const *size = tables[isa];
    for (plan->lanes = 1; size[1] && 2 * plan->lanes <= plan->width; size++)
        plan->lanes *= 2;
    const size_t vectors = (plan->width - 1) / plan->lanes + 1;
    const bool takes_most = vectors % MOST_VECTORS == 0 && sizeof(Stored) == sizeof(ksweep_sum);
    const size_t slabs = (vectors - 1) / (takes_most ? MOST_VECTORS : MOST_VECTORS / 2) + 1;
    plan->multiply = *size;
    plan->manner.vectors = (int)((vectors - 1) / slabs + 1);
}

static size_t rows_in_cache(const Plan *plan, const Wishes *wishes) {
    size_t slots = 64;
    while (2 * slots * (plan->width * sizeof(Stored) + LINE_BYTES / 4) <= wishes->cache_bytes)
        slots *= 2;
    return slots;
}

/* NULL for the rows as they are. Clusters cost a scattered Y, so they must save many misses. */
static const int32_t *choose_order(ksweep_plan *owner, const Plan *plan, const Csr *a,
                                   const Wishes *wishes) {
    const size_t slots = plan->slots;
    const double first_uses = (double)a->cols / (a->nnz + 1.0);
    if (a->rows != a->cols || !wishes->clusters)
        return NULL;
    if (wishes->clusters != CHOOSE)
        return order_by_clusters(owner, a, (int32_t)slots / 4);
    const double given = (size_t)a->cols > 2 * slots ? miss_rate(owner, a, NULL, slots) : 0;
    if (given < 3.5 * first_uses)
        return NULL;
    const int32_t *order = order_by_clusters(owner, a, (int32_t)slots / 4);
    const bool saves_enough = miss_rate(owner, a, order, slots) + first_uses < 0.7 * given;
    return saves_enough ? order : NULL;
}

static bool values_differ(const Csr *a) {
    const Stored *values = (const Stored *)a->values;
    return a->nnz > 1 && memcmp(values, values + 1, (a->nnz - 1) * sizeof *values) != 0;
}

static inline uint32_t pieces_in(int32_t length, int32_t longest) {
    return length <= longest ? 1 : (length - 1) / longest + 1;
}

static void list_pieces(Plan *plan, const Csr *a, const int32_t *order, int32_t longest,
                        Piece *piece) {
    uint32_t partial = 0;
    for (int32_t place = 0; place < a->rows; place++) {
        const int32_t row = order ? order[place] : place, start = a->row_start[row];
        const int64_t length = length_of(a, row), count = pieces_in((int32_t)length, longest);
        if (count == 1) {
            *piece++ = (Piece){start, (int32_t)length, row};
            continue;
        }
        plan->cut_rows[plan->cut_count++] = (CutRow){row, partial, (uint32_t)count};
        for (int64_t part = 0; part < count; part++) {
            const int32_t first = (int32_t)(length * part / count),
                          end = (int32_t)(length * (part + 1) / count);
            *piece++ = (Piece){start + first, end - first, a->rows + partial++};
        }
    }
}

/* A piece costs as much as this many entries, for its row of Y. */
enum { PIECE_COST = 3 };

/* A share's bundles start at the index of its first piece. */
static void divide_into_shares(Plan *plan, const Csr *a, const Piece *pieces, size_t count) {
    const Share *arrays = &plan->arrays;
    const uint64_t work = a->nnz + (uint64_t)PIECE_COST * count;
    size_t piece = 0, entry = 0;
    for (size_t index = 0; index < (size_t)plan->share_count; index++) {
        Share *share = &plan->shares[index];
        const size_t gaps = index * FURTHEST_AHEAD;
        *share = (Share){.bundles = arrays->bundles + piece,
                         .targets = arrays->targets + piece + gaps,
                         .columns = arrays->columns + entry + gaps,
                         .misses = arrays->misses ? arrays->misses + entry + gaps : NULL,
                         .values = arrays->values + entry * plan->manner.value_step};
        const uint64_t work_to_end = work * (index + 1) / plan->share_count;
        while (entry + (uint64_t)PIECE_COST * piece < work_to_end)
            entry += pieces[piece++].length;
        share->end = arrays->bundles + piece;
    }
}

static size_t lines_in_slab(const Plan *plan) {
    return (plan->manner.vectors * plan->lanes * sizeof(Stored) - 1) / LINE_BYTES + 1;
}

static void convert_shares(Plan *plan, const Csr *a, const Piece *pieces) {
#pragma omp parallel for schedule(static, 1) num_threads(plan->threads) if (plan->share_count > 1)
    for (int index = 0; index < plan->share_count; index++) {
        Share *share = &plan->shares[index];
        Converter converter = {a, &plan->manner, plan->width * sizeof(Stored), lines_in_slab(plan),
                               .slots = plan->slots < MOST_SLOTS ? plan->slots : MOST_SLOTS};
        convert_share(&converter, pieces + (share->bundles - plan->arrays.bundles),
                      share->end - share->bundles, share);
    }
    for (int i = 0; i < TALLEST && a->nnz && !plan->manner.value_step; i++)
        plan->arrays.values[i] = value_at(a->values, 0);
}

static void allocate_arrays(ksweep_plan *owner, Plan *plan, const Csr *a, size_t pieces) {
    const size_t gaps = (size_t)plan->share_count * FURTHEST_AHEAD;
    const size_t values = plan->manner.value_step ? a->nnz : TALLEST;
    plan->shares = KEEP(owner, Share, plan->share_count);
    plan->arrays = (Share){.bundles = KEEP(owner, Bundle, pieces),
                           .targets = KEEP(owner, uint32_t, pieces + gaps),
                           .columns = KEEP(owner, int32_t, a->nnz + gaps),
                           .values = KEEP(owner, ksweep_sum, values)};
    if (plan->manner.ahead)
        plan->arrays.misses = plan_reserve(owner, a->nnz + gaps, sizeof(int32_t));
}

static void convert(ksweep_plan *owner, Plan *plan, const Csr *a, const int32_t *order) {
    int32_t longest = a->nnz / plan->share_count / 4 + 256;
    if (plan->share_count == 1 || longest > LONGEST_PIECE)
        longest = LONGEST_PIECE;
    size_t cut_rows = 0, cuts = 0;
    for (int32_t row = 0; row < a->rows; row++)
        if (length_of(a, row) > longest) {
            cut_rows++;
            cuts += pieces_in(length_of(a, row), longest);
        }
    const size_t count = a->rows - cut_rows + cuts;
    plan->manner.value_step = values_differ(a);
    plan->manner.partial_sums = KEEP(owner, ksweep_sum, (uint64_t)cuts * plan->width);
    plan->cut_rows = KEEP(owner, CutRow, cut_rows);
    allocate_arrays(owner, plan, a, count);
    Piece *pieces = SCRATCH(owner, Piece, count + 1);
    list_pieces(plan, a, order, longest, pieces);
    divide_into_shares(plan, a, pieces, count);
    convert_shares(plan, a, pieces);
}

/* A small product does not pay for starting and joining the threads. */
static int count_shares(const Plan *plan, const Csr *a) {
    enum { LARGE_WORK = 1 << 17, MOST_A_THREAD = 32 };
    const int64_t vectors = (int64_t)((plan->width - 1) / plan->lanes + 1);
    const int64_t work = (a->nnz + (int64_t)PIECE_COST * a->rows) * (vectors + 1) / 2;
    if (plan->threads == 1 || work < 2000 + 250 * (int64_t)plan->threads)
        return 1;
    const int64_t each = work / plan->threads / LARGE_WORK + 1;
    return plan->threads * (int)(each < MOST_A_THREAD ? each : MOST_A_THREAD);
}

/* Nothing is fetched where all of the operands stay in the cores' own caches. */
static void choose_manner(Plan *plan, const Csr *a, const Wishes *wishes) {
    const size_t row_bytes = plan->width * sizeof(Stored),
                 near = wishes->cache_bytes * wishes->threads;
    const size_t matrix_bytes = a->nnz * (sizeof(int32_t) + sizeof(ksweep_sum));
    if (matrix_bytes + ((size_t)a->rows + a->cols) * row_bytes > near / 2)
        plan->manner.ahead = (int)(FURTHEST_AHEAD / lines_in_slab(plan));
    const size_t slab_bytes = plan->manner.vectors * plan->lanes * sizeof(Stored);
    plan->manner.streams = a->rows * row_bytes > near && slab_bytes % LINE_BYTES == 0;
}

static void plan_make(ksweep_plan *owner, Plan *plan, const Csr *a, size_t width,
                      const Wishes *wishes) {
    *plan = (Plan){.manner.rows = a->rows, .width = width, .threads = wishes->threads};
    choose_vectors(plan, wishes->isa);
    choose_manner(plan, a, wishes);
    plan->share_count = count_shares(plan, a);
    plan->slots = rows_in_cache(plan, wishes);
    const int32_t *order = choose_order(owner, plan, a, wishes);
    plan->clustered = order;
    convert(owner, plan, a, order);
}

static void multiply_share(const Plan *plan, int share, const Dense *dense, Manner manner) {
    plan->multiply(&plan->shares[share], dense, &manner);
#ifdef __x86_64__
    if (manner.streams)
        _mm_sfence();
#endif
}

/* With one share for each thread, the counter's cache line need not go round. */
static int take_share(const Plan *plan, _Atomic int *next) {
    return plan->share_count == plan->threads ? plan->share_count : (*next)++;
}

static void add_pieces(const Plan *plan, CutRow cut, const Dense *dense) {
    ksweep_sum *sums = plan->manner.partial_sums + cut.first * plan->width;
    for (size_t piece = 1; piece < cut.pieces; piece++)
        for (size_t k = 0; k < plan->width; k++)
            sums[k] += sums[piece * plan->width + k];
    for (size_t k = 0; k < plan->width; k++)
        set_value(dense->y, cut.row * dense->y_stride + k, sums[k]);
}

/* Y = A X. Calls of one plan must not run at once, since they share its partial sums. */
static void plan_run(const Plan *plan, const Dense *dense) {
    Manner manner = plan->manner;
    const size_t offsets = (uintptr_t)dense->y | (dense->y_stride | dense->width) * sizeof(Stored);
    manner.streams &= CAN_STREAM && offsets % LINE_BYTES == 0;
    if (plan->share_count == 1) {
        multiply_share(plan, 0, dense, manner);
    } else {
        _Atomic int next = plan->threads;
#pragma omp parallel for num_threads(plan->threads)
        for (int thread = 0; thread < plan->threads; thread++)
            for (int share = thread; share < plan->share_count; share = take_share(plan, &next))
                multiply_share(plan, share, dense, manner);
    }
    for (uint32_t i = 0; i < plan->cut_count; i++)
        add_pieces(plan, plan->cut_rows[i], dense);
}
