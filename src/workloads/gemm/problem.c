/* The operands of one product, and a check that costs no more than reading them.
 *
 * For a vector w, C w must equal A (B w). A row for which it does not is then computed in full, to
 * name the element. On whole numbers that test is exact, modulo 2^64 and with odd weights, so one
 * wrong element always shows. */
#include "base/resources.h"
#include "workloads/gemm/data.h"

enum { PARALLEL_FROM = 1 << 14, IN_FULL_UP_TO = 1 << 21 };

/* A weighted sum: the first of whole numbers, and the second of other data. */
typedef struct {
    uint64_t whole;
    long double real;
} Sum;

typedef struct {
    Data data;
    int64_t padding;
    double bound; /* on an element's error, before any scaling */

    /* B w and A (B w), for the data that was checked last. */
    bool known;
    uint64_t seed;
    Sum *inner, *expected;
} Product;

/* One check. */
typedef struct {
    const Product *product;
    const ksweep_gemm *p;
    double bound;
    bool in_full; /* a small product is checked by its elements as well */
} Checking;

/* Each addition's rounding is of either sign, and so is each term. So the error is about k times
 * the sums' epsilon, plus for a tensor core the square root of k times its own, for rounding the
 * operands and the result. The factor leaves room for cores that round toward zero. */
static double element_bound(const Precision *precision, double k) {
    const double largest_term = 2.25, factor = 8;
    if (precision->tensor)
        return factor * largest_term * ((k + 1) * 0x1p-23 + sqrt(k) * precision->epsilon);
    return factor * largest_term * (k + 1) * precision->epsilon;
}

static void declare(ksweep_case *c, const char *name, ksweep_role role, void *field, int operand) {
    const Product *product = c->state;
    const int64_t rows = product->data.rows[operand], cols = product->data.cols[operand];
    ksweep_declare(c, &(ksweep_operand){name, role, .field = field, .shape = {rows, cols},
                                        .strides = {cols + product->padding, 1}});
}

static void report_shape(ksweep_case *c, const ksweep_gemm *p) {
    ksweep_report(c, "operations", c->flops);
    ksweep_report(c, "m", (double)p->m);
    ksweep_report(c, "n", (double)p->n);
    ksweep_report(c, "k", (double)p->k);
    ksweep_name_integer(c, "m", p->m);
    ksweep_name_integer(c, "n", p->n);
    ksweep_name_integer(c, "k", p->k);
    ksweep_name_integer(c, "lda", p->lda);
    ksweep_name_integer(c, "ldb", p->ldb);
    ksweep_name_integer(c, "ldc", p->ldc);
}

void gemm_describe(ksweep_case *c, ksweep_problem *problem) {
    ksweep_gemm *p = &problem->gemm;
    const Shape shape = gemm_shape(ksweep_text(c, "size"));
    const Precision *precision = precision_of_case(c);
    const int64_t padding = ksweep_integer(c, "padding");
    Product *product = c->state = g_new(Product, 1);
    *product =
        (Product){.data = {{shape.m, shape.k, shape.m},
                           {shape.k, shape.n, shape.n},
                           precision,
                           .spacing = (int64_t)ceil((double)shape.k * precision->epsilon),
                           .large = (precision->tensor ? 0x1p-1 : 0x1p-4) / precision->epsilon},
                  .padding = padding,
                  .bound = element_bound(precision, (double)shape.k)};
    *p = (ksweep_gemm){.m = shape.m,
                       .n = shape.n,
                       .k = shape.k,
                       .lda = shape.k + padding,
                       .ldb = shape.n + padding,
                       .ldc = shape.n + padding};
    declare(c, "A", KSWEEP_INPUT, (void *)&p->a, A);
    declare(c, "B", KSWEEP_INPUT, (void *)&p->b, B);
    declare(c, "C", KSWEEP_OUTPUT, (void *)&p->c, C);
    const Cost cost = gemm_cost(shape, precision);
    c->flops = cost.flops;
    c->bytes = cost.bytes;
    c->compute_bound = true;
    c->more_data = KSWEEP_WIDE | KSWEEP_EXACT | KSWEEP_PRECISE;
    report_shape(c, p);
    GError *error = NULL;
    if (!(product->inner = pages_allocate(shape.k * sizeof(Sum), &error)) ||
        !(product->expected = pages_allocate(shape.m * sizeof(Sum), &error)))
        give_up_for(c, error);
}

void gemm_release(ksweep_case *c) {
    Product *product = c->state;
    pages_free(product->inner);
    pages_free(product->expected);
    g_free(product);
}

static void choose_data(Data *data, const ksweep_case *c) {
    data->kind = c->data;
    for (int operand = A; operand <= C; operand++)
        data->seeds[operand] = random_at(c->data_seed, operand);
}

void gemm_fill(ksweep_case *c, const ksweep_problem *p, const char *name, void *values) {
    Product *product = c->state;
    choose_data(&product->data, c);
    const Data data = product->data;
    const int operand = same(name, "A") ? A : B;
    const int64_t cols = data.cols[operand], leading = cols + product->padding;
#pragma omp parallel for if (data.rows[operand] * leading > PARALLEL_FROM)
    for (int64_t row = 0; row < data.rows[operand]; row++)
        for (int64_t col = 0; col < leading; col++)
            precision_set(data.precision, values, row * leading + col,
                          col < cols ? element(&data, operand, row, col) : NAN);
}

static inline double value_at(const Checking *checking, int operand, int64_t row, int64_t col) {
    const ksweep_gemm *p = checking->p;
    const Precision *precision = checking->product->data.precision;
    if (operand == A)
        return precision_get(precision, p->a, row * p->lda + col);
    if (operand == B)
        return precision_get(precision, p->b, row * p->ldb + col);
    return precision_get(precision, p->c, row * p->ldc + col);
}

/* A real weight is 1 or -1. */
static inline Sum weight(const Data *data, int64_t col) {
    uint64_t bits = random_at(data->seeds[C], col);
    return (Sum){bits | 1, (int)(bits & 2) - 1};
}

static inline void add_term(Sum *sum, bool whole, double value, Sum factor) {
    if (whole)
        sum->whole += (uint64_t)(int64_t)value * factor.whole;
    else
        sum->real += value * factor.real;
}

/* Multiplies an operand by `factors`, or for NULL by the weights. */
static void weigh_rows(const Checking *checking, int operand, bool whole, const Sum *factors,
                       Sum *sums) {
    const Data *data = &checking->product->data;
#pragma omp parallel for if (data->rows[operand] * data->cols[operand] > PARALLEL_FROM)
    for (int64_t row = 0; row < data->rows[operand]; row++) {
        Sum sum = {0};
        for (int64_t col = 0; col < data->cols[operand]; col++)
            add_term(&sum, whole, value_at(checking, operand, row, col),
                     factors ? factors[col] : weight(data, col));
        sums[row] = sum;
    }
}

static double true_element(const Checking *checking, int64_t row, int64_t col) {
    const Data *data = &checking->product->data;
    if (has_copies(data)) {
        int64_t term = copied_term(data, row, col);
        return value_at(checking, A, row, term) * value_at(checking, B, term, col);
    }
    long double sum = 0;
    for (int64_t l = 0; l < data->cols[A]; l++)
        sum += (long double)value_at(checking, A, row, l) * value_at(checking, B, l, col);
    return (double)sum;
}

static double row_bound(const Checking *checking, int64_t row) {
    const Data *data = &checking->product->data;
    return checking->bound * scale_of(data, A, row) * scale_of(data, B, 0);
}

/* As a fraction of its bound. */
static double element_error(const Checking *checking, int64_t row, int64_t col) {
    double difference = value_at(checking, C, row, col) - true_element(checking, row, col);
    return error_fraction(difference, row_bound(checking, row));
}

static double row_error(const Checking *checking, int64_t row) {
    const Data *data = &checking->product->data;
    const bool whole = has_whole_numbers(data);
    Sum sum = {0};
    double worst = 0;
    for (int64_t col = 0; col < data->cols[C]; col++) {
        double value = value_at(checking, C, row, col);
        if (!(fabs(value) < 0x1p62) || (whole && value != (double)(int64_t)value))
            return INFINITY;
        add_term(&sum, whole, value, weight(data, col));
        if (checking->in_full)
            worst = fmax(worst, element_error(checking, row, col));
    }
    if (has_copies(data))
        return worst;
    const Sum *expected = &checking->product->expected[row];
    if (sum.whole != expected->whole)
        return INFINITY;
    double bound = row_bound(checking, row) * sqrt((double)data->cols[C]);
    return fmax(worst, error_fraction((double)(sum.real - expected->real), bound));
}

static bool padding_is_intact(const Checking *checking, int64_t row) {
    const Product *product = checking->product;
    const size_t bytes = product->data.precision->bytes;
    const uint8_t *end = (const uint8_t *)checking->p->c + (row + 1) * checking->p->ldc * bytes;
    for (const uint8_t *at = end - product->padding * bytes; at < end; at++)
        if (*at != 0xff)
            return false;
    return true;
}

static void blame(ksweep_case *c, const Checking *checking, int64_t row, int64_t wrong) {
    const ksweep_gemm *p = checking->p;
    if (!padding_is_intact(checking, row)) {
        ksweep_wrong(c, "C", row * p->ldc + p->n, "it wrote in the padding after row %ld of C",
                     row);
        return;
    }
    int64_t col = 0;
    double worst = 0;
    for (int64_t other = 0; other < p->n && !isinf(worst); other++) {
        double own = element_error(checking, row, other);
        if (own > worst) {
            col = other;
            worst = own;
        }
    }
    const double got = value_at(checking, C, row, col), right = true_element(checking, row, col);
    const int digits = checking->product->data.precision->epsilon < 1e-10 ? 17 : 9;
    const char *hint = "";
    if (isnan(got))
        hint = c->data == KSWEEP_WIDE ? " (a narrower range?)" : " (never written?)";
    else if (wrong > p->m / 2 && fabs(got - right) < 0.01 * fabs(right))
        hint = " (a lower precision?)";
    wrong_element(c, "C", row * p->ldc + col, got, right,
                  "C[%ld][%ld] is %.*g%s, not %.*g; %ld of %ld rows are wrong", row, col, digits,
                  isnan(got) ? NAN : got, hint, digits, right, wrong, p->m);
}

void gemm_check(ksweep_case *c, const ksweep_problem *problem) {
    Product *product = c->state;
    const Data *data = &product->data;
    choose_data(&product->data, c);
    const bool exact = has_whole_numbers(data) || has_copies(data);
    if (exact && c->allowed_error > 0) /* its author has said that it is not */
        return;
    /* The largest element is some five deviations of a sum of k terms of about 1. */
    const double allowed = c->allowed_error * 5 * sqrt((double)data->cols[A]);
    const bool is_small = c->flops <= IN_FULL_UP_TO;
    const Checking checking = {.product = product,
                               .p = &problem->gemm,
                               .bound = exact ? 0 : product->bound + allowed,
                               .in_full = has_copies(data) || (!exact && is_small)};
    if (!has_copies(data) && !(product->known && product->seed == c->data_seed)) {
        weigh_rows(&checking, B, exact, NULL, product->inner);
        weigh_rows(&checking, A, exact, product->inner, product->expected);
        product->known = true;
        product->seed = c->data_seed;
    }
    int64_t first = INT64_MAX, wrong = 0;
    double worst = 0;
#pragma omp parallel for reduction(min : first) reduction(+ : wrong) reduction(max : worst) if (c->flops > PARALLEL_FROM)
    for (int64_t row = 0; row < data->rows[C]; row++) {
        double own = padding_is_intact(&checking, row) ? row_error(&checking, row) : INFINITY;
        worst = fmax(worst, own);
        if (own > 1) {
            wrong++;
            first = MIN(first, row);
        }
    }
    if (wrong)
        blame(c, &checking, first, wrong);
    c->error = worst;
}

void gemm_save(ksweep_case *c, const ksweep_problem *problem) {
    const ksweep_gemm *p = &problem->gemm;
    const Precision *precision = precision_of_case(c);
    ksweep_print(c, "%%%%MatrixMarket matrix array real general\n%ld %ld\n", p->m, p->n);
    for (int64_t col = 0; col < p->n; col++)
        for (int64_t row = 0; row < p->m; row++)
            ksweep_print(c, "%.17g\n", precision_get(precision, p->c, row * p->ldc + col));
}
