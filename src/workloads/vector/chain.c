#include "workloads/vector/chain.h"

#include <math.h>

static const Factor ONE = {1, -1};

/* A sum of multiples of distinct vectors. */
typedef struct {
    int count;
    struct {
        Factor factor;
        int vector;
    } terms[KSWEEP_MOST_VECTORS];
} Linear;

static bool is_one(Factor factor) {
    return factor.scalar < 0 && factor.value == 1;
}

/* Multiplies by a node that is a number. No call can scale a device's scalar first. */
static bool scale(const Expression *e, const Node *node, Factor *factor) {
    if (node->op == OP_NEGATE)
        return factor->scalar < 0 &&
               (factor->value = -factor->value, scale(e, &e->nodes[node->left], factor));
    if (node->op == OP_SCALAR && e->on_device[node->left])
        return is_one(*factor) && (factor->scalar = node->left) >= 0;
    factor->value *= node->op == OP_SCALAR ? e->values[node->left] : node->value;
    return factor->scalar < 0 && (node->op == OP_SCALAR || node->op == OP_LITERAL);
}

/* A factor is never spread over a sum, which would round otherwise than the expression does. */
static bool add_terms(const Expression *e, const Node *node, double sign, Linear *linear) {
    Factor factor = {sign, -1};
    if (node->op == OP_NEGATE)
        return add_terms(e, &e->nodes[node->left], -sign, linear);
    if (node->op == OP_ADD || node->op == OP_SUBTRACT)
        return add_terms(e, &e->nodes[node->left], sign, linear) &&
               add_terms(e, &e->nodes[node->right], node->op == OP_ADD ? sign : -sign, linear);
    if (node->op == OP_MULTIPLY) {
        bool vector_first = e->nodes[node->left].op == OP_VECTOR;
        if (!scale(e, &e->nodes[vector_first ? node->right : node->left], &factor))
            return false;
        node = &e->nodes[vector_first ? node->left : node->right];
    }
    for (int i = 0; node->op == OP_VECTOR && i < linear->count; i++)
        if (linear->terms[i].vector == node->left)
            return false;
    if (node->op == OP_VECTOR)
        linear->terms[linear->count++] = (__typeof__(*linear->terms)){factor, node->left};
    return node->op == OP_VECTOR;
}

static void add_call(Chain *chain, CallKind kind, Factor a, int x, Factor b, int y) {
    chain->calls[chain->count++] = (ChainCall){kind, a, b, x, y};
}

/* The term to start from goes first: the output's own, or else one that a copy would do for. */
static Chain chain_linear(const Expression *e, Linear linear, unsigned has) {
    __typeof__(*linear.terms) *terms = linear.terms, first = terms[0];
    int lead = 0, done = 1;
    for (int i = 0; i < linear.count; i++)
        lead =
            (e->updated >= 0 ? terms[i].vector == e->updated : is_one(terms[i].factor)) ? i : lead;
    terms[0] = terms[lead];
    terms[lead] = first;
    Chain chain = {0};
    bool in_place = e->updated >= 0, scaled = !is_one(terms[0].factor), more = linear.count > 1;
    if (has & 1 << CALL_GEAM && (more || scaled || !in_place)) {
        add_call(&chain, CALL_GEAM, terms[0].factor, terms[0].vector,
                 more ? terms[1].factor : (Factor){0, -1}, terms[more].vector);
        done += more;
    } else if (!in_place && scaled && has & 1 << CALL_AXPBY)
        add_call(&chain, CALL_AXPBY, terms[0].factor, terms[0].vector, (Factor){0, -1}, 0);
    else {
        if (!in_place)
            add_call(&chain, CALL_COPY, ONE, terms[0].vector, ONE, 0);
        if (scaled && more && has & 1 << CALL_AXPBY)
            add_call(&chain, CALL_AXPBY, terms[1].factor, terms[done++].vector, terms[0].factor, 0);
        else if (scaled)
            add_call(&chain, CALL_SCAL, terms[0].factor, 0, ONE, 0);
    }
    for (; done < linear.count; done++)
        add_call(&chain, CALL_AXPY, terms[done].factor, terms[done].vector, ONE, 0);
    return chain;
}

static Chain chain_of_one(CallKind kind, const Node *x, const Node *y, unsigned has) {
    bool optional = kind == CALL_PRODUCT || kind >= CALL_SUM;
    return (Chain){x->op == OP_VECTOR && y->op == OP_VECTOR && (!optional || has & 1 << kind),
                   {{kind, ONE, ONE, x->left, y->left}}};
}

Chain chain_for(const Expression *e, unsigned has) {
    const Node *root = &e->nodes[e->count - 1],
               *left = &e->nodes[operators[root->op].operands ? root->left : 0],
               *right = &e->nodes[root->right];
    Linear linear = {0};
    for (int s = 0; s < e->scalar_count; s++)
        if (e->on_device[s] && !(has & HAS_DEVICE_SCALARS))
            return (Chain){0};
    if (!e->reduction && add_terms(e, root, 1, &linear))
        return chain_linear(e, linear, has);
    if (root->op == OP_MULTIPLY && e->updated < 0 && e->reduction <= REDUCE_DOT)
        return chain_of_one(e->reduction ? CALL_DOT : CALL_PRODUCT, left, right, has);
    if (root->op == OP_ABS && (e->reduction == REDUCE_SUM || finds_index(e->reduction)))
        return chain_of_one(e->reduction == REDUCE_SUM      ? CALL_ASUM
                            : e->reduction == REDUCE_ARGMAX ? CALL_IAMAX
                                                            : CALL_IAMIN,
                            left, left, has);
    if (e->reduction == REDUCE_SUM || e->reduction == REDUCE_NORM)
        return chain_of_one(e->reduction == REDUCE_SUM ? CALL_SUM : CALL_NRM2, root, root, has);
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
        fastest = seconds < least ? turn % ways : fastest;
        least = fmin(least, seconds);
    }
    return fastest;
}
