/* The operands of one product, and their values. */
#include "workloads/product/product.h"

#include "base/random.h"
#include "base/resources.h"
#include "workloads/matrices.h"

const Option product_options[] = {
    {"x", "the dense operand: \"random\", \"ones\", or a file",
     (const char *const[]){"random", "ones", NULL}, true},
    {0},
};

const ksweep_metric_kind product_metrics[] = {{"transpose_s", "Transposing (s)"}, {0}};

double product_bytes(MatrixShape shape, double width, const Precision *precision) {
    double dense_rows = shape.rows + MIN(shape.cols, shape.nnz);
    double more_columns = dense_rows * (width - 1) * (double)precision->bytes;
    return matrix_product_bytes(shape, precision) + more_columns;
}

static bool read_given_x(Product *product, const char *path, int32_t width, GError **error) {
    const Precision *precision = product->precision;
    const size_t count = (size_t)product->matrix.cols * width * precision->parts;
    product->given_x = product_read_x(path, product->matrix.cols, width, precision->parts, error);
    for (size_t i = 0; product->given_x && i < count; i++)
        if (!isfinite(product->given_x[i]))
            product->x_has_infinity = true;
        else if (!isfinite(precision_round(precision, product->given_x[i])))
            return fail_as(error, ERROR_SKIPPED, "x holds a number beyond the range of %s",
                           precision->name);
    return product->given_x != NULL;
}

static bool transpose(ksweep_case *c, Product *product, GError **error) {
    const ksweep_matrix *stored = product->stored;
    const Matrix input = {.rows = stored->rows,
                          .cols = stored->cols,
                          .nnz = stored->nnz,
                          .row_start = (int32_t *)stored->row_start,
                          .columns = (int32_t *)stored->columns,
                          .values = (double *)stored->values,
                          .parts = stored->parts};
    const double start = seconds_now();
    const Matrix *made = product->transposed = matrix_transposed(&input, error);
    if (!made)
        return false;
    ksweep_report(c, "transpose_s", seconds_now() - start);
    product->matrix.rows = made->rows;
    product->matrix.cols = made->cols;
    product->matrix.row_start = made->row_start;
    product->matrix.columns = made->columns;
    product->matrix.values = made->values;
    product->matrix.longest_row = matrix_summarise(made).longest_row;
    return true;
}

static void declare_stored(ksweep_case *c, ksweep_csr *csr) {
    const ksweep_matrix *matrix = c->matrix;
    ksweep_declare(c, &(ksweep_operand){"stored_row_start", KSWEEP_FIXED, KSWEEP_INT32,
                                        (void *)&csr->row_start, .shape = {matrix->rows + 1L},
                                        .source = matrix->row_start});
    ksweep_declare(c, &(ksweep_operand){"stored_columns", KSWEEP_FIXED, KSWEEP_INT32,
                                        (void *)&csr->columns, .shape = {matrix->nnz},
                                        .source = matrix->columns});
    ksweep_declare(c, &(ksweep_operand){"stored_values", KSWEEP_FIXED, KSWEEP_VALUE,
                                        (void *)&csr->values, .shape = {matrix->nnz}});
}

static void declare_operands(ksweep_case *c, ksweep_spmv *p, int32_t width) {
    const Product *product = c->state;
    c->matrix = &product->matrix;
    ksweep_declare_matrix(c, &p->a, &p->host);
    c->matrix = product->stored;
    ksweep_declare(
        c, &(ksweep_operand){"x", KSWEEP_INPUT, .field = (void *)&p->x, .shape = {p->cols, width}});
    ksweep_declare(c, &(ksweep_operand){"y", KSWEEP_OUTPUT, .field = (void *)&p->y,
                                        .shape = {p->rows, width}});
    ksweep_name_integer(c, "transpose", p->transpose);
    if (p->transpose)
        declare_stored(c, &p->stored);
}

static bool prepare_check(Product *product, int32_t width, GError **error) {
    const Precision *precision = product->precision;
    if (width == 1) {
        size_t numbers = product->matrix.rows * precision->parts;
        return (product->y = pages_allocate(numbers * sizeof(Expected), error));
    }
    if (precision->bytes == sizeof(uint16_t)) {
        product->halves = g_new(float, UINT16_MAX + 1);
        for (int bits = 0; bits <= UINT16_MAX; bits++)
            product->halves[bits] = (float)precision_widen(precision, (uint16_t)bits);
    }
    return true;
}

void product_describe(ksweep_case *c, ksweep_problem *problem, int32_t width) {
    ksweep_spmv *p = &problem->product;
    const Precision *precision = precision_of_case(c);
    const char *x = ksweep_text(c, "x");
    const bool transposes = same(ksweep_text(c, "transpose"), "true");
    Product *product = c->state = g_new(Product, 1);
    *product = (Product){.matrix = *c->matrix,
                         .stored = c->matrix,
                         .precision = precision,
                         .sums = precision->tensor ? precision_find("f32", NULL) : precision,
                         .ones = same(x, "ones")};
    GError *error = NULL;
    if (transposes && !transpose(c, product, &error)) {
        give_up_for(c, error);
        return;
    }
    const ksweep_matrix *matrix = &product->matrix;
    const double longest = (double)(matrix->longest_row * precision->parts);
    product->exact_limit = floor(CLAMP(0.5 / precision->epsilon / MAX(longest, 1), 1, 1000));
    *p = (ksweep_spmv){matrix->rows, matrix->cols, matrix->nnz, .width = MAX(width, 1),
                       .transpose = transposes};
    declare_operands(c, p, width);
    c->flops = (precision->parts == 2 ? 8.0 : 2.0) * matrix->nnz * p->width;
    c->bytes = product_bytes((MatrixShape){p->rows, p->cols, p->nnz}, p->width, precision);
    c->more_data = KSWEEP_WIDE;
    /* The longest row's bound is over a hundredth of its average term, and could hide a lost one.
     */
    if (longest * longest * product->sums->epsilon > 0.01)
        c->more_data |= KSWEEP_EXACT;
    if (matrix->smallest < precision->smallest)
        ksweep_flag_case(c, "denormals");
    if ((g_path_is_absolute(x) && !read_given_x(product, x, p->width, &error)) ||
        !prepare_check(product, p->width, &error))
        give_up_for(c, error);
}

void product_release(ksweep_case *c) {
    Product *product = c->state;
    matrix_free(product->transposed);
    pages_free(product->given_x);
    pages_free(product->y);
    g_free(product->halves);
    g_free(product);
}

/* An exact value depends on the real one alone, and keeps its sign, so that what a kernel may rely
 * on still holds: symmetry, zeros, and values that are equal. */
static inline double matrix_part(const Product *product, const ksweep_matrix *matrix, bool exact,
                                 size_t entry, size_t part) {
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

/* Magnitudes within `reach` powers of two of 1, with some zeros and some ones. */
static inline double widen(double value, uint64_t bits, int reach) {
    int kind = (int)((bits >> 1) % 16);
    int exponent = (int)((bits >> 5) % 128) % (2 * reach + 1) - reach;
    if (kind < 2)
        return copysign(kind, value);
    return value * (double)(INT64_C(1) << (exponent + reach)) / (double)(INT64_C(1) << reach);
}

static inline double random_x(ksweep_data data, uint64_t bits, int reach) {
    const double value = random_value(bits);
    if (data == KSWEEP_WIDE)
        return widen(value, bits, reach);
    return data == KSWEEP_EXACT ? (int)(2 * value) : value;
}

static void fill_x(const ksweep_case *c, size_t count, void *values) {
    enum { WIDE_REACH = 20, F16_REACH = 4 };
    const Product *product = c->state;
    const Precision precision = *product->precision;
    const ksweep_data data = c->data;
    const uint64_t seed = c->data_seed;
    const double *given = data == KSWEEP_TIMED ? product->given_x : NULL;
    const bool ones = data == KSWEEP_TIMED && product->ones;
    const int reach = precision.largest < 1 << WIDE_REACH ? F16_REACH : WIDE_REACH;
#pragma omp parallel for firstprivate(precision) if (count > PARALLEL_FROM)
    for (size_t i = 0; i < count; i++) {
        double value;
        if (given)
            value = given[i];
        else if (ones)
            value = i % precision.parts == 0 ? 1 : 0;
        else
            value = random_x(data, random_at(seed, i), reach);
        precision_set(&precision, values, i, value);
    }
}

void product_fill(ksweep_case *c, const ksweep_problem *problem, const char *operand,
                  void *values) {
    const ksweep_spmv *p = &problem->product;
    const Product *product = c->state;
    const Precision *precision = product->precision;
    if (same(operand, "x")) {
        fill_x(c, (size_t)p->cols * p->width * precision->parts, values);
        return;
    }
    const ksweep_matrix *matrix = same(operand, "values") ? &product->matrix : product->stored;
    const bool exact = c->data == KSWEEP_EXACT;
    const size_t parts = precision->parts, entries = p->nnz;
#pragma omp parallel for if (entries * parts > PARALLEL_FROM)
    for (size_t entry = 0; entry < entries; entry++)
        for (size_t part = 0; part < parts; part++)
            precision_set(precision, values, entry * parts + part,
                          matrix_part(product, matrix, exact, entry, part));
}

/* MatrixMarket's arrays go by columns. */
void product_save(ksweep_case *c, const ksweep_problem *problem) {
    const ksweep_spmv *p = &problem->product;
    const Precision *precision = precision_of_case(c);
    const size_t parts = precision->parts, width = p->width;
    ksweep_print(c, "%%%%MatrixMarket matrix array %s general\n%d %d\n",
                 parts == 2 ? "complex" : "real", p->rows, p->width);
    for (size_t column = 0; column < width; column++)
        for (int32_t row = 0; row < p->rows; row++) {
            const size_t first = (row * width + column) * parts;
            ksweep_print(c, "%.17g", precision_get(precision, p->y, first));
            if (parts == 2)
                ksweep_print(c, " %.17g", precision_get(precision, p->y, first + 1));
            ksweep_print(c, "\n");
        }
}
