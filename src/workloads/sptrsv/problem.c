/* The operands of one solve, and the residual that judges its result.
 *
 * However ill-conditioned L is, substitution in any order gives the exact solution for a matrix
 * whose entries are each within a few roundings of L's. So no row of b - L x exceeds as many
 * roundings of |L| |x|, and the check needs no reference solution, which would be in doubt itself.
 */
#include "base/random.h"
#include "workloads/matrices.h"
#include "workloads/sptrsv/sptrsv.h"

enum { PARALLEL_FROM = 1 << 15, MOST_PARTS = 2 };

typedef struct {
    Triangle triangle;
    const Precision *precision;
} System;

void sptrsv_describe(ksweep_case *c, ksweep_problem *problem) {
    ksweep_sptrsv *p = &problem->sptrsv;
    System *system = c->state = g_new0(System, 1);
    const Precision *precision = system->precision = precision_of_case(c);
    const bool dominant = same(ksweep_text(c, "diagonal"), "dominant");
    GError *error = NULL;
    if (!triangle_make(&system->triangle, c->matrix, precision, dominant, &error)) {
        give_up_for(c, error);
        return;
    }
    const ksweep_matrix *l = c->matrix = &system->triangle.matrix;
    *p = (ksweep_sptrsv){l->rows, l->nnz};
    ksweep_declare_matrix(c, &p->l, &p->host);
    ksweep_declare(
        c, &(ksweep_operand){"b", KSWEEP_INPUT, .field = (void *)&p->b, .shape = {p->rows}});
    ksweep_declare(
        c, &(ksweep_operand){"x", KSWEEP_OUTPUT, .field = (void *)&p->x, .shape = {p->rows}});
    c->flops = (precision->parts == 2 ? 8.0 : 2.0) * l->nnz;
    c->bytes = matrix_product_bytes((MatrixShape){l->rows, l->cols, l->nnz}, precision);
    c->more_data = KSWEEP_WIDE;
    const double longest = (double)(l->longest_row * precision->parts);
    if (longest * longest * precision->epsilon > 0.01) /* its bound could hide a lost term */
        c->more_data |= KSWEEP_EXACT;
    if (l->smallest < precision->smallest)
        ksweep_flag_case(c, "denormals");
    ksweep_report(c, "nnz", l->nnz);
    ksweep_report(c, "levels", system->triangle.levels);
    ksweep_report(c, "changed_diagonal", system->triangle.changed_diagonal);
}

void sptrsv_release(ksweep_case *c) {
    System *system = c->state;
    matrix_free(system->triangle.storage);
    g_free(system);
}

/* Exact data has the signs of the entries, and ones on the diagonal. */
static double entry_part(const ksweep_matrix *l, bool exact, int32_t row, size_t entry,
                         size_t part) {
    const double value = part < (size_t)l->parts ? l->values[entry * l->parts + part] : 0;
    if (!exact)
        return value;
    if (l->columns[entry] == row)
        return part == 0;
    return (value > 0) - (value < 0);
}

/* A part of L x, for an x of small whole numbers. Every step of the solve is then exact. */
static double exact_b_part(const System *system, uint64_t seed, int32_t row, size_t part) {
    const ksweep_matrix *l = &system->triangle.matrix;
    const size_t parts = system->precision->parts;
    double sum = 0;
    for (int32_t i = l->row_start[row]; i < l->row_start[row + 1]; i++)
        for (size_t own = 0; own < parts; own++) {
            const uint64_t bits = random_at(seed, l->columns[i] * parts + (own ^ part));
            const double term = entry_part(l, true, row, i, own) * trunc(2 * random_value(bits));
            sum += own && !part ? -term : term;
        }
    return sum;
}

/* It is of the diagonal's size, so that x is of one size however the rows are scaled, and no term
 * is too small to miss. Wide data has 2^-20 to 2^8 times that, and some zeros. */
static double b_part(const System *system, const ksweep_case *c, int32_t row, size_t part) {
    if (c->data == KSWEEP_EXACT)
        return exact_b_part(system, c->data_seed, row, part);
    const uint64_t bits = random_at(c->data_seed, row * system->precision->parts + part);
    const double value = random_value(bits) * triangle_diagonal(&system->triangle, row);
    if (c->data != KSWEEP_WIDE)
        return value;
    const int choice = (int)(bits >> 1 & 31);
    return choice > 28 ? 0 : ldexp(value, choice - 20);
}

void sptrsv_fill(ksweep_case *c, const ksweep_problem *p, const char *operand, void *values) {
    const System *system = c->state;
    const Precision *precision = system->precision;
    const ksweep_matrix *l = &system->triangle.matrix;
    const bool is_b = same(operand, "b"), exact = c->data == KSWEEP_EXACT;
    const size_t parts = precision->parts;
#pragma omp parallel for if (l->nnz > PARALLEL_FROM)
    for (int32_t row = 0; row < l->rows; row++)
        for (size_t part = 0; part < parts; part++) {
            if (is_b)
                precision_set(precision, values, row * parts + part, b_part(system, c, row, part));
            else
                for (int32_t i = l->row_start[row]; i < l->row_start[row + 1]; i++)
                    precision_set(precision, values, i * parts + part,
                                  entry_part(l, exact, row, i, part));
        }
}

typedef struct {
    double size, bound;
} Residual;

/* A row of n entries takes n roundings of at most epsilon / 2, and two more where it is multiplied
 * by a reciprocal. The bound is twice that, plus what flushing subnormal numbers could lose.
 * Complex magnitudes are the sums of their parts', and a complex quotient takes a few roundings
 * more. `allowed` is how far each element of x may be off besides. */
static inline Residual residual_of(const Precision *precision, const ksweep_sptrsv *p, int32_t row,
                                   double allowed, size_t parts) {
    const int32_t first = p->l.row_start[row], end = p->l.row_start[row + 1];
    double size = 0, magnitude = 0, slack = 0;
    for (size_t part = 0; part < parts; part++) {
        long double sum = precision_get(precision, p->b, row * parts + part);
        magnitude += fabs((double)sum);
        for (int32_t i = first; i < end; i++)
            for (size_t own = 0; own < parts; own++) {
                double l = precision_get(precision, p->l.values, i * parts + own);
                double x = precision_get(precision, p->x, p->l.columns[i] * parts + (own ^ part));
                sum -= (long double)(own && !part ? -l : l) * x;
                magnitude += fabs(l * x);
                slack += (2 + fabs(l) + fabs(x)) * precision->smallest + fabs(l) * allowed;
            }
        size += fabs((double)sum);
    }
    const double roundings = (end - first + 2.0) * (double)parts;
    return (Residual){size, roundings * precision->epsilon * magnitude + slack};
}

static Residual judge_row(const ksweep_case *c, const ksweep_sptrsv *p, int32_t row,
                          double allowed) {
    const Precision *precision = ((const System *)c->state)->precision;
    Residual residual = precision->parts == 1 ? residual_of(precision, p, row, allowed, 1)
                                              : residual_of(precision, p, row, allowed, MOST_PARTS);
    const bool is_exact = c->data == KSWEEP_EXACT && allowed == 0;
    if (is_exact || !isfinite(residual.bound))
        residual.bound = 0;
    return residual;
}

static double largest_of_x(const Precision *precision, const ksweep_sptrsv *p) {
    double largest = 0;
    for (size_t i = 0; i < p->rows * precision->parts; i++)
        largest = fmax(largest, fabs(precision_get(precision, p->x, i)));
    return largest;
}

/* The real part that the row would have had, from the kernel's own earlier ones. */
static double implied_value(const Precision *precision, const ksweep_sptrsv *p, int32_t row) {
    const int32_t last = p->l.row_start[row + 1] - 1;
    long double sum = precision_get(precision, p->b, row);
    for (int32_t i = p->l.row_start[row]; i < last; i++)
        sum -= (long double)precision_get(precision, p->l.values, i) *
               precision_get(precision, p->x, p->l.columns[i]);
    return (double)sum / precision_get(precision, p->l.values, last);
}

static void blame(ksweep_case *c, const ksweep_sptrsv *p, int32_t row, Residual residual,
                  int32_t wrong) {
    const Precision *precision = ((const System *)c->state)->precision;
    const double got = precision_get(precision, p->x, row * precision->parts);
    if (isnan(residual.size))
        ksweep_wrong(c, "x", row, "x[%d] is nan (never written?); %d of %d rows are wrong", row,
                     wrong, p->rows);
    else
        ksweep_wrong(c, "x", row,
                     "x[%d] leaves a residual of %.3g, and its bound is %.3g; %d of %d rows are "
                     "wrong",
                     row, residual.size, residual.bound, wrong, p->rows);
    const double implied = precision->parts == 1 ? implied_value(precision, p, row) : NAN;
    if (!isnan(implied))
        ksweep_expect(c, "x", row, got, implied, 0);
}

void sptrsv_check(ksweep_case *c, const ksweep_problem *problem) {
    const ksweep_sptrsv *p = &problem->sptrsv;
    const System *system = c->state;
    double allowed = 0, worst = 0;
    int32_t first = INT32_MAX, wrong = 0;
    if (c->allowed_error > 0)
        allowed = c->allowed_error * largest_of_x(system->precision, p);
#pragma omp parallel for schedule(dynamic, 1024) reduction(min : first) reduction(+ : wrong) \
    reduction(max : worst) if (p->nnz > PARALLEL_FROM)
    for (int32_t row = 0; row < p->rows; row++) {
        const Residual residual = judge_row(c, p, row, allowed);
        const double error = error_fraction(residual.size, residual.bound);
        worst = MAX(worst, error);
        if (error > 1) {
            first = MIN(first, row);
            wrong++;
        }
    }
    if (wrong)
        blame(c, p, first, judge_row(c, p, first, allowed), wrong);
    c->error = worst;
}

void sptrsv_save(ksweep_case *c, const ksweep_problem *problem) {
    const ksweep_sptrsv *p = &problem->sptrsv;
    const Precision *precision = precision_of_case(c);
    const size_t parts = precision->parts;
    const void *const columns[] = {p->x, p->b};
    ksweep_print(c, "%%%%MatrixMarket matrix array %s general\n%% The columns are x and b.\n%d 2\n",
                 parts == 2 ? "complex" : "real", p->rows);
    for (size_t column = 0; column < G_N_ELEMENTS(columns); column++)
        for (size_t i = 0; i < p->rows * parts; i++)
            ksweep_print(c, "%.17g%c", precision_get(precision, columns[column], i),
                         (i + 1) % parts ? ' ' : '\n');
}
