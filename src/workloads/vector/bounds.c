#include "workloads/vector/bounds.h"

#include <math.h>

static long double apply(Op op, long double a, long double b) {
    switch (op) {
    case OP_NEGATE:
        return -a;
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_DIVIDE:
        return a / b;
    case OP_EQUAL:
        return a == b;
    case OP_UNEQUAL:
        return a != b;
    case OP_LESS_EQUAL:
        return a <= b;
    case OP_GREATER_EQUAL:
        return a >= b;
    case OP_LESS:
        return a < b;
    case OP_GREATER:
        return a > b;
    case OP_POW:
        return powl(a, b);
    case OP_MIN:
        return a < b ? a : b;
    case OP_MAX:
        return a > b ? a : b;
    default:
        return operators[op].unary(a);
    }
}

/* How far the operands' errors can move `value`: the most at any corner of their two ranges. NaN
 * where the corners bound nothing. */
static double carried_error(Op op, Bounded a, Bounded b, long double value) {
    const bool is_periodic = op == OP_SIN || op == OP_COS || op == OP_TAN;
    const bool may_divide_by_zero = op == OP_DIVIDE && fabsl(b.value) <= b.error;
    if (may_divide_by_zero || (is_periodic && a.error > 0.01))
        return NAN;
    if (a.error == 0 && b.error == 0)
        return 0;
    const int corners = b.error > 0 ? 4 : 2;
    double error = 0;
    for (int corner = 0; corner < corners; corner++) {
        const long double moved_a = corner & 1 ? a.value + a.error : a.value - a.error;
        const long double moved_b = corner & 2 ? b.value + b.error : b.value - b.error;
        const double moved = (double)fabsl(apply(op, moved_a, moved_b) - value);
        if (isnan(moved))
            return NAN;
        error = fmax(error, moved);
    }
    return error;
}

static bool fits_a_float(long double value, const Precision *precision) {
    return (float)value == value && (value == 0 || fabsl(value) >= precision->smallest);
}

/* Of a sum, a difference or a product. A long double may hide what a double's lost, so exactness is
 * told from few bits. */
static bool is_exact(Op op, Bounded a, Bounded b, Bounded result, const Precision *precision) {
    if (result.error != 0 || !fits_a_float(a.value, precision) ||
        !fits_a_float(b.value, precision) || !fits_a_float(result.value, precision))
        return false;
    if (op == OP_MULTIPLY || a.value == 0 || b.value == 0)
        return true;
    return fabsl(logbl(a.value / b.value)) < 30;
}

static Bounded combine(Op op, Bounded a, Bounded b, const Precision *precision) {
    Bounded result = {apply(op, a.value, b.value), 0};
    if (is_comparison(op)) {
        const double errors = a.error + b.error;
        const bool could_go_either_way = errors > 0 && fabsl(a.value - b.value) <= errors;
        result.error = could_go_either_way ? 1 : 0;
        return result;
    }
    result.error = carried_error(op, a, b, result.value);
    int ulps = operators[op].ulps;
    if (op == OP_ADD || op == OP_SUBTRACT || op == OP_MULTIPLY)
        ulps = is_exact(op, a, b, result, precision) ? 0 : 1;
    if (ulps) {
        const double largest = (double)fabsl(result.value) + result.error;
        result.error += ulps * (precision->epsilon * largest + precision->smallest);
    }
    return result;
}

double leaf_value(const Expression *e, const Node *leaf, const double *inputs) {
    if (leaf->op == OP_VECTOR)
        return inputs[leaf->left];
    return leaf->op == OP_SCALAR ? e->values[leaf->left] : leaf->value;
}

Bounded bounded_value(const Expression *e, const double *inputs, const Precision *precision) {
    Bounded values[MOST_NODES], last = {0};
    for (int i = 0; i < e->count; i++) {
        const Node *node = &e->nodes[i];
        const int operands = operators[node->op].operands;
        if (operands == 2)
            last = combine(node->op, values[node->left], values[node->right], precision);
        else if (operands == 1)
            last = combine(node->op, values[node->left], (Bounded){0}, precision);
        else
            last = (Bounded){precision_round(precision, leaf_value(e, node, inputs)), 0};
        if (!(fabsl(last.value) + last.error < precision->largest / 4))
            return (Bounded){0, NAN};
        values[i] = last;
    }
    return last;
}
