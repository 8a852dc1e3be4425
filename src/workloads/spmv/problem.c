/* The operands of one product, and the reference that judges its result. */
#include "base/random.h"
#include "base/resources.h"
#include "workloads/matrices.h"
#include "workloads/spmv/spmv.h"

enum { PARALLEL_FROM = 1 << 15 };

typedef struct {
    double value, bound;
} Expected;

/* Its arrays hold each element's parts in turn. */
typedef struct {
    const ksweep_matrix *matrix;
    const Precision *precision;
    double exact_limit; /* of the matrix's values in exact data */
    double *given_x;    /* from the user's file, or NULL */
    bool ones;

    /* What y must be, for the data that was checked last. */
    bool known;
    uint64_t seed;
    Expected *y;
    double largest_magnitude; /* of a row: the sum of its terms' */
} Product;

static bool read_given_x(Product *product, const char *path, GError **error) {
    const Precision *precision = product->precision;
    product->given_x = spmv_read_vector(path, product->matrix->cols, precision->parts, error);
    for (size_t i = 0; product->given_x && i < product->matrix->cols * precision->parts; i++)
        if (isfinite(product->given_x[i]) &&
            !isfinite(precision_round(precision, product->given_x[i])))
            return fail_as(error, ERROR_SKIPPED, "x holds a number beyond the range of %s",
                           precision->name);
    return product->given_x != NULL;
}

void spmv_describe(ksweep_case *c, ksweep_problem *problem) {
    ksweep_spmv *p = &problem->spmv;
    const ksweep_matrix *matrix = c->matrix;
    const Precision *precision = precision_of_case(c);
    const char *x = ksweep_text(c, "x");
    const double longest = (double)(matrix->longest_row * precision->parts);
    Product *product = c->state = g_new(Product, 1);
    *product =
        (Product){matrix, precision,
                  .exact_limit = floor(CLAMP(0.5 / precision->epsilon / MAX(longest, 1), 1, 1000)),
                  .ones = same(x, "ones")};
    *p = (ksweep_spmv){matrix->rows, matrix->cols, matrix->nnz};
    ksweep_declare_matrix(c, &p->a, &p->host);
    ksweep_declare(
        c, &(ksweep_operand){"x", KSWEEP_INPUT, .field = (void *)&p->x, .shape = {p->cols}});
    ksweep_declare(
        c, &(ksweep_operand){"y", KSWEEP_OUTPUT, .field = (void *)&p->y, .shape = {p->rows}});
    c->flops = (precision->parts == 2 ? 8.0 : 2.0) * matrix->nnz;
    c->bytes = matrix_product_bytes((MatrixShape){p->rows, p->cols, p->nnz}, precision);
    c->more_data = KSWEEP_WIDE;
    /* The longest row's bound is over a hundredth of its average term, and could hide a lost one.
     */
    if (longest * longest * precision->epsilon > 0.01)
        c->more_data |= KSWEEP_EXACT;
    if (matrix->smallest < precision->smallest)
        ksweep_flag_case(c, "denormals");
    GError *error = NULL;
    if ((g_path_is_absolute(x) && !read_given_x(product, x, &error)) ||
        !(product->y = pages_allocate(p->rows * precision->parts * sizeof(Expected), &error)))
        give_up_for(c, error);
}

void spmv_release(ksweep_case *c) {
    Product *product = c->state;
    pages_free(product->given_x);
    pages_free(product->y);
    g_free(product);
}

/* An exact value depends on the real one alone, and keeps its sign, so that what a kernel may rely
 * on still holds: symmetry, zeros, and values that are equal. */
static inline double matrix_part(const Product *product, bool exact, size_t entry, size_t part) {
    const ksweep_matrix *matrix = product->matrix;
    double value = part ? 0 : 1;
    if (part < (size_t)matrix->parts)
        value = precision_round(product->precision, matrix->values[entry * matrix->parts + part]);
    double magnitude = fabs(value);
    if (!exact || (magnitude <= product->exact_limit && magnitude == (int)magnitude))
        return value;
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    uint64_t whole = 1 + random_below(&(Random){bits, 0}, (uint64_t)product->exact_limit);
    return copysign((double)whole, value);
}

/* Magnitudes from a millionth to a million, with some zeros and some ones. */
static double widen(double value, uint64_t bits) {
    int kind = (int)((bits >> 1) % 16), exponent = (int)((bits >> 5) % 128 % 41) - 20;
    if (kind < 2)
        return copysign(kind, value);
    return ldexp(value, exponent);
}

static inline double x_part(const Product *product, const ksweep_case *c, size_t index) {
    if (c->data == KSWEEP_TIMED && product->given_x)
        return product->given_x[index];
    if (c->data == KSWEEP_TIMED && product->ones)
        return index % product->precision->parts == 0;
    uint64_t bits = random_at(c->data_seed, index);
    double value = random_value(bits);
    if (c->data == KSWEEP_WIDE)
        return widen(value, bits);
    return c->data == KSWEEP_EXACT ? trunc(2 * value) : value;
}

void spmv_fill(ksweep_case *c, const ksweep_problem *p, const char *operand, void *values) {
    const Product *product = c->state;
    const Precision *precision = product->precision;
    const bool is_x = same(operand, "x"), exact = c->data == KSWEEP_EXACT;
    const size_t count = (is_x ? p->spmv.cols : p->spmv.nnz) * precision->parts;
    const size_t pairs = precision->parts - 1;
#pragma omp parallel for if (count > PARALLEL_FROM)
    for (size_t i = 0; i < count; i++) {
        double value =
            is_x ? x_part(product, c, i) : matrix_part(product, exact, i >> pairs, i & pairs);
        precision_set(precision, values, i, value);
    }
}

/* Summing n terms in any order is wrong by at most n * epsilon / 2 times the sum of their
 * magnitudes. The bound is twice that, plus what flushing subnormal numbers to zero could lose.
 * Each part of a complex result is a real sum of twice the terms. Returns the sum of magnitudes. */
static inline double expect_part(const Product *product, const ksweep_spmv *p, bool exact,
                                 int32_t row, size_t part, size_t parts) {
    const Precision *precision = product->precision;
    const int32_t first = p->a.row_start[row], end = p->a.row_start[row + 1];
    long double sum = 0;
    double magnitude = 0, factors = 0;
    for (int32_t i = first; i < end; i++)
        for (size_t own = 0; own < parts; own++) {
            double a = precision_get(precision, p->a.values, i * parts + own);
            double b = precision_get(precision, p->x, p->a.columns[i] * parts + (own ^ part));
            sum += (long double)(own && !part ? -a : a) * b;
            if (isfinite(b)) {
                magnitude += fabs(a * b);
                factors += 2 + fabs(b);
            }
        }
    double roundings = (double)((end - first) * parts + 1);
    double bound = roundings * precision->epsilon * magnitude + factors * precision->smallest;
    product->y[row * parts + part] = (Expected){(double)sum, exact ? 0 : bound};
    return isnan(magnitude) ? INFINITY : magnitude;
}

static void compute_reference(Product *product, const ksweep_case *c, const ksweep_spmv *p) {
    const bool exact = c->data == KSWEEP_EXACT;
    double largest = 0;
    if (product->known && product->seed == c->data_seed)
        return;
#pragma omp parallel for schedule(dynamic, 1024) reduction(max \
                                                           : largest) if (p->nnz > PARALLEL_FROM)
    for (int32_t row = 0; row < p->rows; row++) {
        double magnitude = product->precision->parts == 1
                               ? expect_part(product, p, exact, row, 0, 1)
                               : fmax(expect_part(product, p, exact, row, 0, 2),
                                      expect_part(product, p, exact, row, 1, 2));
        largest = MAX(largest, magnitude);
    }
    product->known = true;
    product->seed = c->data_seed;
    product->largest_magnitude = largest;
}

/* As a fraction of its bound. A row that uses an infinity in the user's x has none. */
static inline double part_error(double got, Expected expected, double allowed, size_t parts) {
    if (isfinite(expected.value))
        return error_fraction(got - expected.value, expected.bound + allowed);
    bool alike = got == expected.value || (isnan(got) && isnan(expected.value));
    return alike || (parts == 2 && !isfinite(got)) ? 0 : INFINITY;
}

static void blame(ksweep_case *c, const ksweep_spmv *p, size_t first, size_t wrong) {
    static const char *const part_names[] = {"the real part of ", "the imaginary part of "};
    const Product *product = c->state;
    const size_t parts = product->precision->parts, row = first / parts;
    const double got = precision_get(product->precision, p->y, first);
    const double expected = product->y[first].value;
    const int digits = (int)-log10(product->precision->epsilon) + 2;
    wrong_element(c, "y", (int64_t)row, got, isnan(expected) ? INFINITY : expected,
                  "%sy[%zu] is %.*g%s, not %.*g; %zu of %d rows are wrong",
                  parts == 1 ? "" : part_names[first % 2], row, digits, isnan(got) ? NAN : got,
                  isnan(got) ? " (never written?)" : "", digits, expected, wrong, p->rows);
}

void spmv_check(ksweep_case *c, const ksweep_problem *problem) {
    const ksweep_spmv *p = &problem->spmv;
    Product *product = c->state;
    compute_reference(product, c, p);
    if (product->largest_magnitude > product->precision->largest) {
        if (c->data != KSWEEP_WIDE)
            ksweep_give_up(c, KSWEEP_UNSUITED, "a row's sum may be beyond the range of %s",
                           product->precision->name);
        return;
    }
    const size_t parts = product->precision->parts;
    const double allowed = c->allowed_error * product->largest_magnitude;
    size_t first = SIZE_MAX, wrong = 0;
    double worst = 0;
#pragma omp parallel for reduction(min : first) reduction(+ : wrong) reduction(max : worst) if (p->rows > PARALLEL_FROM)
    for (int32_t row = 0; row < p->rows; row++) {
        bool right = true;
        for (size_t i = row * parts; i < (row + 1) * parts; i++) {
            double got = precision_get(product->precision, p->y, i);
            double error = part_error(got, product->y[i], allowed, parts);
            worst = MAX(worst, error);
            if (error > 1) {
                first = MIN(first, i);
                right = false;
            }
        }
        wrong += !right;
    }
    if (wrong)
        blame(c, p, first, wrong);
    c->error = worst;
}

void spmv_save(ksweep_case *c, const ksweep_problem *p) {
    const Precision *precision = precision_of_case(c);
    const size_t parts = precision->parts;
    ksweep_print(c, "%%%%MatrixMarket matrix array %s general\n%d 1\n",
                 parts == 2 ? "complex" : "real", p->spmv.rows);
    for (size_t i = 0; i < p->spmv.rows * parts; i++)
        ksweep_print(c, "%.17g%c", precision_get(precision, p->spmv.y, i),
                     (i + 1) % parts ? ' ' : '\n');
}
