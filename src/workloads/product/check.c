/* Judges each element of y against a sum of higher precision.
 *
 * Summing n terms in any order is wrong by at most n * epsilon / 2 times the sum of their
 * magnitudes. The bound is twice that, plus what flushing subnormal numbers to zero could lose.
 *
 * A vector's reference is summed in long double, and kept for the next kernel. A wider one would
 * take several times the memory of y, so it is summed anew for each check, in vectors of doubles.
 */
#include "workloads/product/product.h"

#ifdef __x86_64__
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

/* The columns of y whose sums are in registers together. */
enum { LANES = 4, VECTORS = 4, CHUNK = LANES * VECTORS };

typedef double Doubles __attribute__((vector_size(LANES * sizeof(double))));
typedef float Floats __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));
typedef int64_t Bits __attribute__((vector_size(sizeof(Doubles))));

#define MAGNITUDES(doubles) ((Doubles)((Bits)(doubles)&INT64_MAX))
#define INLINE inline __attribute__((always_inline))

/* Roundings of a partial sum mostly cancel, and a bound on all of them would let anything pass. */
enum { MOST_ROUNDINGS = 16 };

/* One check. */
typedef struct {
    const Product *product;
    const ksweep_spmv *p;
    bool exact;
    bool rounds_parts; /* the kernel says that it rounds unfinished sums to 16 bits */
    double allowed;    /* beyond each element's bound */
} Checking;

/* Of one element. The last two leave out terms with an infinity from the user's x. */
typedef struct {
    double sum;
    double magnitude; /* the sum of the terms' */
    double factors;   /* what the smallest normal number is multiplied by, for flushing */
} Terms;

typedef struct {
    double worst, largest_magnitude;
    size_t wrong_rows;
    size_t first;          /* the index of the first wrong number, if there is one */
    double first_expected; /* its right value */
} Findings;

/* An element that may be beyond the precision's range makes the largest magnitude infinite. */
static inline Expected expect(const Checking *checking, Terms terms, double count,
                              Findings *findings) {
    const Precision *precision = checking->product->precision, *sums = checking->product->sums;
    Expected expected = {terms.sum, 0};
    if (!checking->exact)
        expected.bound =
            (count + 1) * sums->epsilon * terms.magnitude + terms.factors * sums->smallest;
    bool fits = terms.magnitude <= sums->largest;
    if (precision != sums && isfinite(terms.sum)) {
        double rounded = fabs(terms.sum) + expected.bound + precision->smallest;
        fits = fits && rounded <= precision->largest;
        if (checking->rounds_parts)
            expected.bound += precision->epsilon * (MIN(count, MOST_ROUNDINGS) * terms.magnitude +
                                                    count * precision->smallest);
        else if (checking->exact)
            expected.value = precision_round(precision, terms.sum);
        else
            expected.bound += precision->epsilon * rounded;
    }
    findings->largest_magnitude =
        fits ? MAX(findings->largest_magnitude, terms.magnitude) : INFINITY;
    return expected;
}

/* As a fraction of its bound. A row that uses an infinity in the user's x has none. */
static inline double error_of(const Checking *checking, double got, Expected expected) {
    if (isfinite(expected.value))
        return error_fraction(got - expected.value, expected.bound + checking->allowed);
    bool alike = got == expected.value || (isnan(got) && isnan(expected.value));
    bool is_complex = checking->product->precision->parts == 2;
    return alike || (is_complex && !isfinite(got)) ? 0 : INFINITY;
}

/* Returns whether number `index` of y is right. */
static inline bool compare(const Checking *checking, size_t index, double got, Expected expected,
                           Findings *findings) {
    const double error = error_of(checking, got, expected);
    findings->worst = MAX(findings->worst, error);
    if (error > 1 && index < findings->first) {
        findings->first = index;
        findings->first_expected = expected.value;
    }
    return error <= 1;
}

/* Each part of a complex result is a real sum of twice the terms. */
static inline Terms sum_part(const Checking *checking, int32_t row, size_t part, size_t parts) {
    const Precision *precision = checking->product->precision;
    const ksweep_spmv *p = checking->p;
    long double sum = 0;
    double magnitude = 0, factors = 0;
    for (int32_t i = p->a.row_start[row]; i < p->a.row_start[row + 1]; i++)
        for (size_t own = 0; own < parts; own++) {
            double a = precision_get(precision, p->a.values, i * parts + own);
            double b = precision_get(precision, p->x, p->a.columns[i] * parts + (own ^ part));
            const bool both_imaginary = own == 1 && part == 0;
            sum += (long double)(both_imaginary ? -a : a) * b;
            if (isfinite(b)) {
                magnitude += fabs(a * b);
                factors += 2 + fabs(b);
            }
        }
    return (Terms){(double)sum, magnitude, factors};
}

static inline bool judge_narrow_row(const Checking *checking, int32_t row, size_t parts,
                                    Findings *findings) {
    const Product *product = checking->product;
    const ksweep_spmv *p = checking->p;
    bool right = true;
    for (size_t part = 0; part < parts; part++) {
        const size_t index = row * parts + part;
        if (!product->known) {
            double count = (double)((p->a.row_start[row + 1] - p->a.row_start[row]) * parts);
            product->y[index] =
                expect(checking, sum_part(checking, row, part, parts), count, findings);
        }
        const double got = precision_get(product->precision, p->y, index);
        right &= compare(checking, index, got, product->y[index], findings);
    }
    return right;
}

/* Beyond `count`, it has zeros. */
static INLINE void read_chunk(const Product *product, const void *array, size_t first, int count,
                              Doubles *chunk) {
    const size_t bytes = product->precision->bytes;
    const char *from = (const char *)array + first * bytes;
    double padded[CHUNK];
    if (count < CHUNK) {
        memset(padded, 0, sizeof padded);
        from = memcpy(padded, from, count * bytes);
    }
#pragma GCC unroll 4
    for (int k = 0; k < VECTORS; k++, from += LANES * bytes) {
        Floats floats;
        uint16_t bits[LANES];
        if (bytes == sizeof(double)) {
            memcpy(&chunk[k], from, sizeof(Doubles));
        } else if (bytes == sizeof(float)) {
            memcpy(&floats, from, sizeof floats);
            chunk[k] = (Doubles){floats[0], floats[1], floats[2], floats[3]};
        } else {
            const float *halves = product->halves;
            memcpy(bits, from, sizeof bits);
            chunk[k] =
                (Doubles){halves[bits[0]], halves[bits[1]], halves[bits[2]], halves[bits[3]]};
        }
    }
}

/* The Terms of CHUNK elements. `lost` is what the additions to `sums` have lost. */
typedef struct {
    Doubles sums[VECTORS], lost[VECTORS], magnitudes[VECTORS], factors[VECTORS];
} Chunk;

/* Doubles are precise enough for floats. For doubles, Knuth's two-sum finds what is lost. */
static INLINE void add_terms(const Product *product, Chunk *chunk, double a, const Doubles *b) {
#pragma GCC unroll 4
    for (int k = 0; k < VECTORS; k++) {
        const Doubles term = a * b[k], before = chunk->sums[k], after = before + term;
        if (product->precision->bytes == sizeof(double))
            chunk->lost[k] += (before - (after - (after - before))) + (term - (after - before));
        if (__builtin_expect(fabs(a) < product->sums->smallest, false))
            chunk->factors[k] += MAGNITUDES(b[k]);
        chunk->sums[k] = after;
        chunk->magnitudes[k] += MAGNITUDES(term);
    }
}

static INLINE Chunk sum_chunk(const Checking *checking, int32_t row, size_t column, int count) {
    enum { AHEAD = 16 };
    const Product *product = checking->product;
    const ksweep_spmv *p = checking->p;
    const size_t width = p->width, bytes = product->precision->bytes;
    Chunk chunk = {0};
    for (int32_t i = p->a.row_start[row]; i < p->a.row_start[row + 1]; i++) {
        const size_t later = p->a.columns[MIN(i + AHEAD, p->nnz - 1)] * width + column;
        __builtin_prefetch((const char *)p->x + later * bytes);
        Doubles b[VECTORS];
        read_chunk(product, p->x, p->a.columns[i] * width + column, count, b);
        const double a = product->halves ? product->halves[((const uint16_t *)p->a.values)[i]]
                                         : precision_get(product->precision, p->a.values, i);
        add_terms(product, &chunk, a, b);
    }
    return chunk;
}

/* Whether it is right, and no worse and no larger than what has been found. Nearly all chunks are,
 * and a part of the bound is enough to show that. */
static INLINE bool is_ordinary(const Checking *checking, const Chunk *chunk, const Doubles *got,
                               double length, const Findings *findings) {
    const Product *product = checking->product;
    const double share = checking->exact ? 0 : MIN(findings->worst, 1);
    const double of_terms = share * (length + 1) * product->sums->epsilon;
    const double of_sum =
        product->halves && !checking->rounds_parts ? share * product->precision->epsilon : 0;
    Bits ordinary = ~(Bits){0};
    for (int k = 0; k < VECTORS; k++) {
        const Doubles sum = chunk->sums[k] + chunk->lost[k];
        ordinary &=
            MAGNITUDES(got[k] - sum) <= of_terms * chunk->magnitudes[k] + of_sum * MAGNITUDES(sum);
        ordinary &= chunk->magnitudes[k] <= findings->largest_magnitude;
    }
    return ordinary[0] & ordinary[1] & ordinary[2] & ordinary[3];
}

static Terms terms_of(const Product *product, const Chunk *chunk, int index, double length) {
    const int k = index / LANES, lane = index % LANES;
    const double sum = chunk->sums[k][lane];
    if (!isfinite(sum))
        return (Terms){sum, product->x_has_infinity ? 0 : INFINITY, 0};
    return (Terms){sum + chunk->lost[k][lane], chunk->magnitudes[k][lane],
                   2 * length + chunk->factors[k][lane]};
}

VECTORISED static bool judge_wide_row(const Checking *checking, int32_t row, Findings *findings) {
    const ksweep_spmv *p = checking->p;
    const size_t width = p->width;
    const double length = p->a.row_start[row + 1] - p->a.row_start[row];
    bool right = true;
    for (size_t column = 0; column < width; column += CHUNK) {
        const int count = (int)MIN(CHUNK, width - column);
        const size_t first = row * width + column;
        const Chunk chunk = sum_chunk(checking, row, column, count);
        Doubles got[VECTORS];
        read_chunk(checking->product, p->y, first, count, got);
        if (is_ordinary(checking, &chunk, got, length, findings))
            continue;
        for (int i = 0; i < count; i++) {
            const Expected expected =
                expect(checking, terms_of(checking->product, &chunk, i, length), length, findings);
            right &= compare(checking, first + i, got[i / LANES][i % LANES], expected, findings);
        }
    }
    return right;
}

static inline bool judge_row(const Checking *checking, int32_t row, Findings *findings) {
    if (checking->p->width > 1)
        return judge_wide_row(checking, row, findings);
    if (checking->product->precision->parts == 1)
        return judge_narrow_row(checking, row, 1, findings);
    return judge_narrow_row(checking, row, 2, findings);
}

static void merge(Findings *all, const Findings *some) {
    all->worst = MAX(all->worst, some->worst);
    all->largest_magnitude = MAX(all->largest_magnitude, some->largest_magnitude);
    all->wrong_rows += some->wrong_rows;
    if (some->first < all->first) {
        all->first = some->first;
        all->first_expected = some->first_expected;
    }
}

static Findings judge(const Checking *checking, Product *product) {
    const ksweep_spmv *p = checking->p;
    const int64_t work = ((int64_t)p->nnz + p->rows) * p->width;
    Findings all = {.first = SIZE_MAX};
#pragma omp parallel if (work > PARALLEL_FROM)
    {
        Findings own = {.first = SIZE_MAX};
#pragma omp for schedule(dynamic, CLAMP(p->rows / 256, 1, 1024)) nowait
        for (int32_t row = 0; row < p->rows; row++)
            own.wrong_rows += !judge_row(checking, row, &own);
#pragma omp critical
        merge(&all, &own);
    }
    if (!product->known)
        product->largest_magnitude = all.largest_magnitude;
    product->known = p->width == 1 && !checking->rounds_parts;
    return all;
}

static void blame(ksweep_case *c, const ksweep_spmv *p, const Findings *findings) {
    static const char *const part_names[] = {"the real part of ", "the imaginary part of "};
    const Precision *precision = ((const Product *)c->state)->precision;
    const size_t parts = precision->parts, element = findings->first / parts;
    const double got = precision_get(precision, p->y, findings->first);
    const double expected = findings->first_expected;
    const int digits = (int)-log10(precision->epsilon) + 2;
    g_autofree char *place =
        p->width == 1 ? g_strdup_printf("y[%zu]", element)
                      : g_strdup_printf("y[%zu][%zu]", element / p->width, element % p->width);
    const char *part = parts == 1 ? "" : part_names[findings->first % 2];
    const char *hint = isnan(got) ? " (never written?)" : "";
    const double shown = isnan(got) ? NAN : got;                   /* without a NaN's sign */
    const double recorded = isnan(expected) ? INFINITY : expected; /* none may be expected */
    wrong_element(c, "y", (int64_t)element, got, recorded,
                  "%s%s is %.*g%s, not %.*g; %zu of %d rows are wrong", part, place, digits, shown,
                  hint, digits, expected, findings->wrong_rows, p->rows);
}

void product_check(ksweep_case *c, const ksweep_problem *problem) {
    Product *product = c->state;
    Checking checking = {product, &problem->product, .exact = c->data == KSWEEP_EXACT,
                         .rounds_parts = product->precision->tensor &&
                                         strstr(c->kernel_flags, " low-precision ")};
    product->known &= product->seed == c->data_seed && !checking.rounds_parts;
    product->seed = c->data_seed;
    Findings findings = judge(&checking, product);
    if (isinf(product->largest_magnitude)) {
        if (c->data != KSWEEP_WIDE)
            ksweep_give_up(c, KSWEEP_UNSUITED, "a row's sum may be beyond the range of %s",
                           product->precision->name);
        return;
    }
    if (c->allowed_error > 0) {
        checking.allowed = c->allowed_error * product->largest_magnitude;
        findings = judge(&checking, product);
    }
    if (findings.wrong_rows)
        blame(c, checking.p, &findings);
    c->error = findings.worst;
}
