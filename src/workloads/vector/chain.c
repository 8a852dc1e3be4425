#include "workloads/vector/chain.h"

#include <math.h>

static const Factor ZERO = {0, -1}, ONE = {1, -1};

typedef struct {
    Factor factor;
    int vector;
} Term;

/* A sum of multiples of distinct vectors. */
typedef struct {
    int count;
    Term terms[KSWEEP_MOST_VECTORS];
} Linear;

static bool is_one(Factor factor) {
    return factor.scalar < 0 && factor.value == 1;
}

static bool has_call(unsigned has, CallKind kind) {
    return has & 1 << kind;
}

/* Sets *factor to `sign` times a node, if that is a number. No call can negate a device's scalar.
 */
static bool find_factor(const Expression *e, const Node *node, double sign, Factor *factor) {
    if (node->op == OP_NEGATE)
        return find_factor(e, &e->nodes[node->left], -sign, factor);
    if (node->op == OP_LITERAL) {
        *factor = (Factor){sign * node->value, -1};
        return true;
    }
    if (node->op != OP_SCALAR)
        return false;
    if (e->on_device[node->left]) {
        *factor = (Factor){1, node->left};
        return sign == 1;
    }
    *factor = (Factor){sign * e->values[node->left], -1};
    return true;
}

static bool add_term(const Node *node, Factor factor, Linear *linear) {
    if (node->op != OP_VECTOR)
        return false;
    for (int i = 0; i < linear->count; i++)
        if (linear->terms[i].vector == node->left)
            return false;
    linear->terms[linear->count++] = (Term){factor, node->left};
    return true;
}

/* A factor is never spread over a sum, which would round otherwise than the expression does. */
static bool add_terms(const Expression *e, const Node *node, double sign, Linear *linear) {
    if (!operators[node->op].operands)
        return add_term(node, (Factor){sign, -1}, linear);
    const Node *left = &e->nodes[node->left], *right = &e->nodes[node->right];
    Factor factor;
    switch (node->op) {
    case OP_NEGATE:
        return add_terms(e, left, -sign, linear);
    case OP_ADD:
        return add_terms(e, left, sign, linear) && add_terms(e, right, sign, linear);
    case OP_SUBTRACT:
        return add_terms(e, left, sign, linear) && add_terms(e, right, -sign, linear);
    case OP_MULTIPLY:
        if (left->op == OP_VECTOR)
            return find_factor(e, right, sign, &factor) && add_term(left, factor, linear);
        return find_factor(e, left, sign, &factor) && add_term(right, factor, linear);
    default:
        return false;
    }
}

static void add_call(Chain *chain, CallKind kind, Factor a, int x, Factor b, int y) {
    chain->calls[chain->count++] = (ChainCall){kind, a, b, x, y};
}

/* The term to start from goes first: the output's own, or else one that a copy would do for. */
static void put_start_first(const Expression *e, Linear *linear) {
    Term *terms = linear->terms;
    int start = 0;
    for (int i = 0; i < linear->count; i++) {
        const bool suits =
            e->updated >= 0 ? terms[i].vector == e->updated : is_one(terms[i].factor);
        if (suits)
            start = i;
    }
    const Term first = terms[0];
    terms[0] = terms[start];
    terms[start] = first;
}

/* Adds the calls that put the first term or two in the output, and returns how many they take. */
static int start_chain(const Linear *linear, bool in_place, unsigned has, Chain *chain) {
    const Term first = linear->terms[0], second = linear->terms[1];
    const bool is_scaled = !is_one(first.factor), has_second = linear->count > 1;
    if (has_call(has, CALL_GEAM) && has_second) {
        add_call(chain, CALL_GEAM, first.factor, first.vector, second.factor, second.vector);
        return 2;
    }
    if (has_call(has, CALL_GEAM) && (is_scaled || !in_place)) {
        add_call(chain, CALL_GEAM, first.factor, first.vector, ZERO, first.vector);
        return 1;
    }
    if (has_call(has, CALL_AXPBY) && is_scaled && !in_place) {
        add_call(chain, CALL_AXPBY, first.factor, first.vector, ZERO, 0);
        return 1;
    }
    if (has_call(has, CALL_AXPBY) && is_scaled && has_second) {
        add_call(chain, CALL_AXPBY, second.factor, second.vector, first.factor, 0);
        return 2;
    }
    if (!in_place)
        add_call(chain, CALL_COPY, ONE, first.vector, ONE, 0);
    if (is_scaled)
        add_call(chain, CALL_SCAL, first.factor, 0, ONE, 0);
    return 1;
}

static Chain chain_linear(const Expression *e, Linear linear, unsigned has) {
    Chain chain = {0};
    put_start_first(e, &linear);
    for (int i = start_chain(&linear, e->updated >= 0, has, &chain); i < linear.count; i++)
        add_call(&chain, CALL_AXPY, linear.terms[i].factor, linear.terms[i].vector, ONE, 0);
    return chain;
}

static Chain chain_of_one(CallKind kind, const Node *x, const Node *y, unsigned has) {
    const bool all_have_it = kind == CALL_DOT || kind == CALL_NRM2 || kind == CALL_ASUM;
    Chain chain = {0};
    if (x->op == OP_VECTOR && y->op == OP_VECTOR && (all_have_it || has_call(has, kind)))
        add_call(&chain, kind, ONE, x->left, ONE, y->left);
    return chain;
}

static Chain chain_of_reduction(const Expression *e, const Node *root, unsigned has) {
    const Reduction reduction = e->reduction;
    if (root->op == OP_MULTIPLY && (reduction == REDUCE_SUM || reduction == REDUCE_DOT))
        return chain_of_one(CALL_DOT, &e->nodes[root->left], &e->nodes[root->right], has);
    if (root->op == OP_ABS) {
        const Node *x = &e->nodes[root->left];
        if (reduction == REDUCE_SUM)
            return chain_of_one(CALL_ASUM, x, x, has);
        if (reduction == REDUCE_ARGMAX)
            return chain_of_one(CALL_IAMAX, x, x, has);
        if (reduction == REDUCE_ARGMIN)
            return chain_of_one(CALL_IAMIN, x, x, has);
    }
    if (reduction == REDUCE_SUM)
        return chain_of_one(CALL_SUM, root, root, has);
    if (reduction == REDUCE_NORM)
        return chain_of_one(CALL_NRM2, root, root, has);
    return (Chain){0};
}

Chain chain_for(const Expression *e, unsigned has) {
    const Node *root = &e->nodes[e->count - 1];
    for (int s = 0; s < e->scalar_count; s++)
        if (e->on_device[s] && !(has & HAS_DEVICE_SCALARS))
            return (Chain){0};
    if (e->reduction)
        return chain_of_reduction(e, root, has);
    Linear linear = {0};
    if (add_terms(e, root, 1, &linear))
        return chain_linear(e, linear, has);
    if (root->op == OP_MULTIPLY && e->updated < 0)
        return chain_of_one(CALL_PRODUCT, &e->nodes[root->left], &e->nodes[root->right], has);
    return (Chain){0};
}

int chain_fastest(int ways,
                  void (*run)(ksweep_context *, const ksweep_vector *, int way, int times),
                  ksweep_context *context, const ksweep_vector *p) {
    enum { ROUNDS = 3 };
    const int times = (int)CLAMP((1 << 20) / p->n, 1, 16);
    int fastest = 0;
    double least = INFINITY;
    for (int turn = 0; ways > 1 && turn < ROUNDS * ways; turn++) {
        double start = seconds_now();
        run(context, p, turn % ways, times);
        double seconds = seconds_now() - start;
        if (seconds < least) {
            fastest = turn % ways;
            least = seconds;
        }
    }
    return fastest;
}
