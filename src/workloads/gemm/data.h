/* The elements of A and B in each kind of data. Each follows from its place and a seed.
 *
 *   exact    whole numbers, among them some that need most of the mantissa
 *   wide     the usual ones, with each row of A at a scale of its own, and B far from 1
 *   precise  for a tensor core: whole numbers whose partial sums need f32. Otherwise: each element
 *            of C is a copy of one of A or B, with all of its bits */
#pragma once

#include "base/random.h"
#include "workloads/gemm/gemm.h"

enum { A, B, C };

typedef struct {
    int64_t rows[3], cols[3]; /* by operand */
    const Precision *precision;
    int64_t spacing; /* of the whole-numbered A's entries in a row, which keeps sums small */
    double large;    /* of the exact entries that test the mantissa */

    ksweep_data kind;
    uint64_t seeds[3]; /* C's is for the check's weights */
} Data;

static inline bool has_whole_numbers(const Data *data) {
    return data->kind == KSWEEP_EXACT || (data->kind == KSWEEP_PRECISE && data->precision->tensor);
}

static inline bool has_copies(const Data *data) {
    return data->kind == KSWEEP_PRECISE && !data->precision->tensor;
}

static inline bool has_short_range(const Precision *precision) {
    return precision->largest < 0x1p20;
}

/* A power of two. `row` counts for A alone. */
static inline double scale_of(const Data *data, int operand, int64_t row) {
    if (data->kind != KSWEEP_WIDE)
        return 1;
    bool short_range = has_short_range(data->precision);
    if (operand == B)
        return short_range ? 1 : 0x1p18;
    int step = (int)((data->seeds[A] % 7 + (uint64_t)row) % 7); /* of seven, from the largest */
    const double largest = short_range ? 4 : 0x1p18;
    const int bits_a_step = short_range ? 1 : 9;
    return largest / (double)(UINT64_C(1) << step * bits_a_step);
}

/* A's large entries are in column 0, and B's in row 1, so that no two of them meet. */
static inline double whole_element(const Data *data, int operand, int64_t row, int64_t col,
                                   double random) {
    const double cancelling = 64; /* its square is past where f16 can add 1 */
    const int64_t k = data->cols[A], inner = operand == A ? col : row;
    if (data->kind == KSWEEP_PRECISE && k > 2 && (inner == 0 || inner == k - 1))
        return operand == A && inner ? -cancelling : cancelling;
    if (operand == A && data->spacing > 1 && (row + col) % data->spacing)
        return 0;
    bool large = data->kind == KSWEEP_EXACT && inner == (operand == A ? 0 : 1);
    return copysign(large ? 2 * floor(fabs(random) * data->large / 2) + 1 : 1, random);
}

/* With copies, the one term of C[row][col]. An even column takes it from the first half of A's
 * columns, where B has a single 1. An odd one takes it from the second half of B's rows. */
static inline int64_t copied_term(const Data *data, int64_t row, int64_t col) {
    const int64_t k = data->cols[A], half = (k + 1) / 2;
    if (col % 2 == 0 || k == half)
        return col / 2 % half;
    return half + row % (k - half);
}

static inline double copy_element(const Data *data, int operand, int64_t row, int64_t col,
                                  double random) {
    const int64_t k = data->cols[A], half = (k + 1) / 2;
    if (operand == A)
        return col < half ? random : col == copied_term(data, row, 1);
    if (col % 2 == 0 || k == half)
        return row == copied_term(data, 0, col);
    return row < half ? 0 : random;
}

static inline double element(const Data *data, int operand, int64_t row, int64_t col) {
    double random = random_value(random_at(data->seeds[operand], row * data->cols[operand] + col));
    if (has_whole_numbers(data))
        return whole_element(data, operand, row, col, random);
    random = precision_round(data->precision, random);
    if (has_copies(data))
        return copy_element(data, operand, row, col, random);
    return random * scale_of(data, operand, row);
}
