/* The operands of one product, and a check that costs no more than reading them.
 *
 * For a vector w, C w must equal A (B w). A row for which it does not is then computed in full, to
 * name the element. On whole numbers that test is exact, modulo 2^64 and with odd weights, so one
 * wrong element always shows. Those numbers include some that need most of the mantissa, so a lower
 * precision shows too. */
#include "base/random.h"
#include "base/resources.h"
#include "workloads/gemm/gemm.h"

#include <ksweep/gemm.h>
#include <math.h>

enum { A, B, C };
enum { PARALLEL_FROM = 1 << 14, IN_FULL_UP_TO = 1 << 21 };

/* A weighted sum: the first on DATA_EXACT, and the second on other data. */
typedef struct {
    uint64_t whole;
    long double real;
} Sum;

typedef struct {
    int64_t rows[3], cols[3], padding; /* by operand */
    const Precision *precision;
    uint64_t seeds[DATASETS][3]; /* C's is for the weights */
    int64_t spacing;             /* of the exact A's entries in a row, which keeps sums small */
    double large;                /* of the exact entries that test the mantissa */
    double bound;                /* on an element's error */
    Sum *expected[DATASETS];     /* by row of C */
} Product;

/* A's large entries are in column 0, and B's in row 1, so that no two of them meet. */
static inline double element(const Product *product, Dataset dataset, int operand, int64_t row,
                             int64_t col) {
    uint64_t bits = random_at(product->seeds[dataset][operand], row * product->cols[operand] + col);
    if (dataset != DATA_EXACT)
        return precision_round(product->precision, random_value(bits));
    if (operand == A && product->spacing > 1 && (row + col) % product->spacing)
        return 0;
    bool large = operand == A ? col == 0 : row == 1;
    return copysign(large ? 2 * floor(fabs(random_value(bits)) * product->large / 2) + 1 : 1,
                    random_value(bits));
}

/* A real weight is 1 or -1. */
static inline Sum weight(const Product *product, Dataset dataset, int64_t col) {
    uint64_t bits = random_at(product->seeds[dataset][C], col);
    return (Sum){bits | 1, (int)(bits & 2) - 1};
}

static inline void add_term(Sum *sum, Dataset dataset, double value, Sum factor) {
    if (dataset == DATA_EXACT)
        sum->whole += (uint64_t)(int64_t)value * factor.whole;
    else
        sum->real += value * factor.real;
}

/* Multiplies an operand by `factors`, or for NULL by the weights. */
static void weigh_rows(const Product *product, Dataset dataset, int operand, const Sum *factors,
                       Sum *sums) {
#pragma omp parallel for if (product->rows[operand] * product->cols[operand] > PARALLEL_FROM)
    for (int64_t row = 0; row < product->rows[operand]; row++) {
        Sum sum = {0};
        for (int64_t col = 0; col < product->cols[operand]; col++)
            add_term(&sum, dataset, element(product, dataset, operand, row, col),
                     factors ? factors[col] : weight(product, dataset, col));
        sums[row] = sum;
    }
}

/* Each addition's rounding is of either sign, and so is each term. So the error is about k times
 * the sums' epsilon, plus for a tensor core the square root of k times its own, for rounding the
 * operands and the result. The factor leaves room for cores that round toward zero. */
static double element_bound(const Precision *precision, double k) {
    const double largest_term = 2.25, factor = 8;
    return factor * largest_term *
           (precision->tensor ? (k + 1) * 0x1p-23 + sqrt(k) * precision->epsilon
                              : (k + 1) * precision->epsilon);
}

bool gemm_pose(void *input, const Request *request, Problem *problem, GError **error) {
    const Shape *shape = input;
    const Precision *precision = request->precision;
    Product *product = g_new(Product, 1);
    *product = (Product){{shape->m, shape->k, shape->m},
                         {shape->k, shape->n, shape->n},
                         request_count(request, "padding"),
                         precision,
                         .spacing = (int64_t)ceil((double)shape->k * precision->epsilon),
                         .large = (precision->tensor ? 0x1p-1 : 0x1p-4) / precision->epsilon,
                         .bound = element_bound(precision, (double)shape->k)};
    Cost cost = gemm_cost(*shape, precision);
    *problem = (Problem){.flops = cost.flops,
                         .bytes = cost.bytes,
                         .needs_exact = true,
                         .arithmetic = true,
                         .state = product};
    double bytes = 0;
    for (int i = A; i <= C; i++) {
        problem->operands[i] = (Operand){
            (const char *[]){"A", "B", "C"}[i], i == C ? OPERAND_OUTPUT : OPERAND_INPUT,
            (product->rows[i] * (product->cols[i] + product->padding) * precision->bytes + 3) / 4 *
                4};
        bytes += (double)problem->operands[i].bytes;
    }
    auto_pages Sum *inner = memory_suffices((size_t)bytes, error)
                                ? pages_allocate(shape->k * sizeof(Sum), error)
                                : NULL;
    for (Dataset dataset = 0; dataset < DATASETS; dataset++) {
        for (int i = A; i <= C; i++)
            product->seeds[dataset][i] = random_at(request->seed, 3 * dataset + i);
        if (!inner || !(product->expected[dataset] = pages_allocate(shape->m * sizeof(Sum), error)))
            return false;
        weigh_rows(product, dataset, B, NULL, inner);
        weigh_rows(product, dataset, A, inner, product->expected[dataset]);
    }
    return true;
}

void gemm_discard(Problem *problem) {
    Product *product = problem->state;
    for (Dataset dataset = 0; dataset < DATASETS; dataset++)
        pages_free(product->expected[dataset]);
    g_free(product);
}

static int64_t leading(const Product *product, int operand) {
    return product->cols[operand] + product->padding;
}

void gemm_fill(Problem *problem, Dataset dataset, int operand) {
    const Product *product = problem->state;
    int64_t ld = leading(product, operand);
#pragma omp parallel for if (product->rows[operand] * ld > PARALLEL_FROM)
    for (int64_t row = 0; row < product->rows[operand]; row++)
        for (int64_t col = 0; col < ld; col++)
            precision_set(
                product->precision, problem->operands[operand].host, row * ld + col,
                col < product->cols[operand] ? element(product, dataset, operand, row, col) : NAN);
}

void gemm_arguments(const Problem *problem, void *arguments) {
    const Product *product = problem->state;
    *(ksweep_gemm *)arguments = (ksweep_gemm){product->rows[C],
                                              product->cols[C],
                                              product->cols[A],
                                              leading(product, A),
                                              leading(product, B),
                                              leading(product, C),
                                              problem->operands[A].device,
                                              problem->operands[B].device,
                                              problem->operands[C].device};
}

static double result_at(const Problem *problem, int64_t row, int64_t col) {
    const Product *product = problem->state;
    return precision_get(product->precision, problem->operands[C].host,
                         row * leading(product, C) + col);
}

static double true_element(const Product *product, Dataset dataset, int64_t row, int64_t col) {
    long double sum = 0;
    for (int64_t l = 0; l < product->cols[A]; l++)
        sum += (long double)element(product, dataset, A, row, l) *
               element(product, dataset, B, l, col);
    return (double)sum;
}

/* As a fraction of its bound, which for whole numbers is 0. */
static double element_error(const Problem *problem, Dataset dataset, int64_t row, int64_t col) {
    const Product *product = problem->state;
    return error_fraction(result_at(problem, row, col) - true_element(product, dataset, row, col),
                          dataset == DATA_EXACT ? 0 : product->bound);
}

/* A small product is checked in full as well. */
static double row_error(const Problem *problem, Dataset dataset, int64_t row) {
    const Product *product = problem->state;
    const Sum *expected = &product->expected[dataset][row];
    bool in_full = dataset != DATA_EXACT && problem->flops <= IN_FULL_UP_TO;
    Sum sum = {0};
    double worst = 0;
    for (int64_t col = 0; col < product->cols[C]; col++) {
        double value = result_at(problem, row, col);
        if (!(fabs(value) < 0x1p62) || (dataset == DATA_EXACT && value != (double)(int64_t)value))
            return INFINITY;
        add_term(&sum, dataset, value, weight(product, dataset, col));
        worst = in_full ? fmax(worst, element_error(problem, dataset, row, col)) : 0;
    }
    return sum.whole != expected->whole
               ? INFINITY
               : fmax(worst, error_fraction((double)(sum.real - expected->real),
                                            product->bound * sqrt((double)product->cols[C])));
}

static bool padding_is_intact(const Problem *problem, int64_t row) {
    const Product *product = problem->state;
    size_t bytes = product->precision->bytes;
    const uint8_t *end =
        (const uint8_t *)problem->operands[C].host + (row + 1) * leading(product, C) * bytes;
    for (const uint8_t *at = end - product->padding * bytes; at < end; at++)
        if (*at != 0xff)
            return false;
    return true;
}

static bool blame(const Problem *problem, Dataset dataset, int64_t row, int64_t wrong,
                  GError **error) {
    const Product *product = problem->state;
    if (!padding_is_intact(problem, row))
        return fail_as(error, ERROR_WRONG, "it wrote in the padding after row %ld of C", row);
    int64_t col = 0;
    double worst = 0;
    for (int64_t other = 0; other < product->cols[C] && !isinf(worst); other++) {
        double own = element_error(problem, dataset, row, other);
        col = own > worst ? other : col;
        worst = fmax(worst, own);
    }
    double got = result_at(problem, row, col), right = true_element(product, dataset, row, col);
    int digits = product->precision->epsilon < 1e-10 ? 17 : 9;
    return fail_as(error, ERROR_WRONG, "C[%ld][%ld] is %.*g%s, not %.*g; %ld of %ld rows are wrong",
                   row, col, digits, isnan(got) ? NAN : got,
                   isnan(got) ? " (never written?)"
                   : wrong > product->rows[C] / 2 && fabs(got - right) < 0.01 * fabs(right)
                       ? " (a lower precision?)"
                       : "",
                   digits, right, wrong, product->rows[C]);
}

bool gemm_check(Problem *problem, Dataset dataset, double *fraction, GError **error) {
    const Product *product = problem->state;
    int64_t first = INT64_MAX, wrong = 0;
    double worst = 0;
#pragma omp parallel for reduction(min : first) reduction(+ : wrong) reduction(max : worst) if (problem->flops > PARALLEL_FROM)
    for (int64_t row = 0; row < product->rows[C]; row++) {
        double own = padding_is_intact(problem, row) ? row_error(problem, dataset, row) : INFINITY;
        worst = fmax(worst, own);
        wrong += own > 1;
        first = own > 1 ? MIN(first, row) : first;
    }
    *fraction = worst;
    return !wrong || blame(problem, dataset, first, wrong, error);
}

void gemm_save(const Problem *problem, GString *text) {
    const Product *product = problem->state;
    g_string_append_printf(text, "%%%%MatrixMarket matrix array real general\n%ld %ld\n",
                           product->rows[C], product->cols[C]);
    for (int64_t col = 0; col < product->cols[C]; col++)
        for (int64_t row = 0; row < product->rows[C]; row++)
            g_string_append_printf(text, "%.17g\n", result_at(problem, row, col));
}
