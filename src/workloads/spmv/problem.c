/* The operands of one product, and the reference that judges its result. */
#include "base/random.h"
#include "base/resources.h"
#include "workloads/spmv/spmv.h"

#include <ksweep/spmv.h>
#include <math.h>

enum { ROW_START, COLUMNS, VALUES, X, Y };
enum { PARALLEL_FROM = 1 << 15 };

typedef struct {
    Matrix *matrix;
    MatrixSummary summary;
} Loaded;

typedef struct {
    double value, bound;
} Expected;

typedef struct {
    const Matrix *matrix;
    const Precision *precision;
    uint64_t seed;
    double exact_limit;  /* of the values of DATA_EXACT */
    double *x[DATASETS]; /* these two hold each element's parts in turn */
    Expected *y[DATASETS];
} Product;

void *spmv_load(const Request *request, json_t *facts, GError **error) {
    Matrix *matrix = spmv_load_matrix(request, error);
    if (!matrix)
        return NULL;
    put_number(facts, "nnz", matrix->nnz);
    put_number(facts, "rows", matrix->rows);
    put_number(facts, "cols", matrix->cols);
    return g_memdup2(&(Loaded){matrix, matrix_summarise(matrix)}, sizeof(Loaded));
}

void spmv_unload(void *input) {
    matrix_free(((Loaded *)input)->matrix);
    g_free(input);
}

/* An exact value depends on the real one alone, and keeps its sign, so that what a kernel may rely
 * on still holds: symmetry, zeros, and values that are equal. */
static inline double value_of(const Product *product, Dataset dataset, size_t entry, size_t part) {
    double value =
        precision_round(product->precision, part ? matrix_imaginary(product->matrix, entry)
                                                 : matrix_value(product->matrix, entry));
    double magnitude = fabs(value);
    if (dataset != DATA_EXACT || (magnitude <= product->exact_limit && magnitude == (int)magnitude))
        return value;
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    return copysign(1 + (double)random_below(&(Random){bits, 0}, (uint64_t)product->exact_limit),
                    value);
}

static bool make_x(Product *product, Dataset dataset, const char *choice, GError **error) {
    size_t parts = product->precision->parts, length = product->matrix->cols * parts;
    bool from_file = g_path_is_absolute(choice), ones = same(choice, "ones");
    double *x = product->x[dataset] =
        from_file ? spmv_read_vector(choice, product->matrix->cols, parts, error)
                  : pages_allocate(length * sizeof *x, error);
    if (!x)
        return false;
    uint64_t seed = random_at(product->seed, dataset);
    bool overflow = false;
#pragma omp parallel for reduction(| : overflow) if (length > PARALLEL_FROM)
    for (size_t i = 0; i < length; i++) {
        double random = random_value(random_at(seed, i));
        double value = from_file               ? x[i]
                       : ones                  ? !(i & (parts - 1))
                       : dataset == DATA_EXACT ? trunc(2 * random)
                                               : random;
        x[i] = precision_round(product->precision, value);
        overflow |= isfinite(value) && !isfinite(x[i]);
    }
    return !overflow || fail_as(error, ERROR_SKIPPED, "x holds a number beyond the range of %s",
                                product->precision->name);
}

/* Summing n terms in any order is wrong by at most n * epsilon / 2 times the sum of their
 * magnitudes. The bound is twice that, plus what flushing subnormal numbers to zero could lose.
 * Each part of a complex result is a real sum of twice the terms. Returns the sum of magnitudes. */
static inline double expect_part(const Product *product, Dataset dataset, int32_t row, size_t part,
                                 size_t parts) {
    const Matrix *matrix = product->matrix;
    int32_t first = matrix->row_start[row], end = matrix->row_start[row + 1];
    long double sum = 0;
    double magnitude = 0, factors = 0;
    for (int32_t i = first; i < end; i++)
        for (size_t own = 0; own < parts; own++) {
            double a = value_of(product, dataset, i, own),
                   b = product->x[dataset][matrix->columns[i] * parts + (own ^ part)];
            sum += (long double)(own && !part ? -a : a) * b;
            magnitude += isfinite(b) ? fabs(a * b) : 0;
            factors += isfinite(b) ? 2 + fabs(b) : 0;
        }
    double bound = (double)((end - first) * parts + 1) * product->precision->epsilon * magnitude +
                   factors * product->precision->smallest;
    product->y[dataset][row * parts + part] =
        (Expected){(double)sum, dataset == DATA_EXACT ? 0 : bound};
    return isnan(magnitude) ? INFINITY : magnitude;
}

/* Returns the largest sum of magnitudes. */
static double compute_reference(const Product *product, Dataset dataset) {
    double largest = 0;
#pragma omp parallel for schedule(dynamic, 1024) \
    reduction(max                                \
              : largest) if (product->matrix->nnz > PARALLEL_FROM)
    for (int32_t row = 0; row < product->matrix->rows; row++) {
        double magnitude = product->precision->parts == 1
                               ? expect_part(product, dataset, row, 0, 1)
                               : fmax(expect_part(product, dataset, row, 0, 2),
                                      expect_part(product, dataset, row, 1, 2));
        largest = MAX(largest, magnitude);
    }
    return largest;
}

static bool check_suitable(const Loaded *loaded, const Precision *precision, GError **error) {
    if (!loaded->matrix->rows || !loaded->matrix->cols)
        return fail_as(error, ERROR_SKIPPED, "the matrix has no rows or no columns");
    if (loaded->matrix->parts > (int)precision->parts)
        return fail_as(error, ERROR_SKIPPED,
                       "the matrix is complex, and %s is real; c32 and c64 take it",
                       precision->name);
    if (!loaded->summary.finite)
        return fail_as(error, ERROR_SKIPPED,
                       "the matrix holds infinity or NaN, so no result can be checked");
    if (loaded->summary.largest > precision->largest)
        return fail_as(error, ERROR_SKIPPED, "the matrix holds %g, which is beyond the range of %s",
                       loaded->summary.largest, precision->name);
    return true;
}

bool spmv_pose(void *input, const Request *request, Problem *problem, GError **error) {
    const Loaded *loaded = input;
    const Matrix *matrix = loaded->matrix;
    const Precision *precision = request->precision;
    size_t rows = matrix->rows, cols = matrix->cols, nnz = matrix->nnz;
    double longest = (double)(loaded->summary.longest_row * precision->parts);
    Product *product = g_new0(Product, 1);
    *product =
        (Product){matrix, precision, request->seed,
                  .exact_limit = floor(CLAMP(0.5 / precision->epsilon / MAX(longest, 1), 1, 1000))};
    *problem = (Problem){
        .operands = {[ROW_START] = {"row_start", OPERAND_FIXED, (rows + 1) * sizeof(int32_t)},
                     [COLUMNS] = {"columns", OPERAND_FIXED, nnz * sizeof(int32_t)},
                     [VALUES] = {"values", OPERAND_FIXED, nnz * precision->bytes},
                     [X] = {"x", OPERAND_INPUT, cols * precision->bytes},
                     [Y] = {"y", OPERAND_OUTPUT, rows * precision->bytes}},
        .flops = (precision->parts == 2 ? 8.0 : 2.0) * matrix->nnz,
        .bytes = spmv_bytes(matrix->rows, matrix->cols, matrix->nnz, precision),
        /* The longest row's bound is over a hundredth of its average term. */
        .needs_exact = longest * longest * precision->epsilon > 0.01,
        .denormals = loaded->summary.smallest < precision->smallest,
        .state = product};
    if (!check_suitable(loaded, precision, error))
        return false;
    for (Dataset dataset = 0; dataset < (problem->needs_exact ? DATASETS : DATA_EXACT); dataset++) {
        const char *x = dataset == DATA_TIMED ? member_text(request->options, "x") : "random";
        if (!make_x(product, dataset, x, error) ||
            !(product->y[dataset] =
                  pages_allocate(rows * precision->parts * sizeof(Expected), error)))
            return false;
        if (compute_reference(product, dataset) > precision->largest)
            return fail_as(error, ERROR_SKIPPED, "a row's sum may be beyond the range of %s",
                           precision->name);
    }
    return true;
}

void spmv_discard(Problem *problem) {
    Product *product = problem->state;
    for (Dataset dataset = 0; dataset < DATASETS; dataset++) {
        pages_free(product->x[dataset]);
        pages_free(product->y[dataset]);
    }
    g_free(product);
}

void spmv_fill(Problem *problem, Dataset dataset, int operand) {
    const Product *product = problem->state;
    const Precision *precision = product->precision;
    void *to = problem->operands[operand].host;
    bool indexes = operand == ROW_START || operand == COLUMNS;
    const int32_t *from =
        operand == ROW_START ? product->matrix->row_start : product->matrix->columns;
    size_t count = problem->operands[operand].bytes /
                   (indexes ? sizeof *from : precision->bytes / precision->parts),
           pairs = precision->parts - 1;
#pragma omp parallel for if (count > PARALLEL_FROM)
    for (size_t i = 0; i < count; i++) {
        if (indexes)
            ((int32_t *)to)[i] = from[i];
        else
            precision_set(precision, to, i,
                          operand == X ? product->x[dataset][i]
                                       : value_of(product, dataset, i >> pairs, i & pairs));
    }
}

void spmv_arguments(const Problem *problem, void *arguments) {
    const Product *product = problem->state;
    const Operand *operands = problem->operands;
    *(ksweep_spmv *)arguments = (ksweep_spmv){
        .rows = product->matrix->rows,
        .cols = product->matrix->cols,
        .nnz = product->matrix->nnz,
        .a = {operands[ROW_START].device, operands[COLUMNS].device, operands[VALUES].device},
        .host = {operands[ROW_START].host, operands[COLUMNS].host, operands[VALUES].host},
        .x = operands[X].device,
        .y = operands[Y].device};
}

bool spmv_check(Problem *problem, Dataset dataset, double *fraction, GError **error) {
    const Product *product = problem->state;
    const Expected *expected = product->y[dataset];
    const void *y = problem->operands[Y].host;
    size_t parts = product->precision->parts, rows = product->matrix->rows, first = SIZE_MAX,
           wrong = 0;
    double worst = 0;
#pragma omp parallel for reduction(min : first) reduction(+ : wrong) reduction(max : worst) if (rows > PARALLEL_FROM)
    for (size_t row = 0; row < rows; row++) {
        bool right = true;
        for (size_t i = row * parts; i < (row + 1) * parts; i++) {
            double got = precision_get(product->precision, y, i),
                   difference = fabs(got - expected[i].value);
            if (!isfinite(expected[i].value)) /* a row that uses an infinity in the user's x */
                difference = got == expected[i].value || (isnan(got) && isnan(expected[i].value)) ||
                                     (parts == 2 && !isfinite(got))
                                 ? 0
                                 : NAN;
            if (difference > 0)
                worst = MAX(worst, difference / expected[i].bound);
            if (!(difference <= expected[i].bound)) { /* so that NaN is wrong */
                first = MIN(first, i);
                right = false;
            }
        }
        wrong += !right;
    }
    *fraction = worst;
    if (!wrong)
        return true;
    double got = precision_get(product->precision, y, first);
    int digits = (int)-log10(product->precision->epsilon) + 2;
    return fail_as(error, ERROR_WRONG, "%sy[%zu] is %.*g%s, not %.*g; %zu of %zu rows are wrong",
                   parts == 1  ? ""
                   : first % 2 ? "the imaginary part of "
                               : "the real part of ",
                   first / parts, digits, isnan(got) ? NAN : got,
                   isnan(got) ? " (never written?)" : "", digits, expected[first].value, wrong,
                   rows);
}

void spmv_save(const Problem *problem, GString *text) {
    const Product *product = problem->state;
    size_t parts = product->precision->parts;
    g_string_append_printf(text, "%%%%MatrixMarket matrix array %s general\n%d 1\n",
                           parts == 2 ? "complex" : "real", product->matrix->rows);
    for (size_t i = 0; i < product->matrix->rows * parts; i++)
        g_string_append_printf(text, "%.17g%c",
                               precision_get(product->precision, problem->operands[Y].host, i),
                               (i + 1) % parts ? ' ' : '\n');
}
