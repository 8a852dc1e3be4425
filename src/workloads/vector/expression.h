/* A parsed expression. */
#pragma once

#include "base/base.h"

#include <ksweep/vector.h>

enum { LONGEST_EXPRESSION = 2000, DEEPEST_EXPRESSION = 32, MOST_NODES = 256, LONGEST_NAME = 31 };

typedef enum {
    OP_VECTOR,
    OP_SCALAR,
    OP_LITERAL,
    OP_NEGATE,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_LESS_EQUAL,
    OP_GREATER_EQUAL,
    OP_LESS,
    OP_GREATER,
    OP_ABS,
    OP_EXP,
    OP_LOG,
    OP_LOG10,
    OP_SQRT,
    OP_POW,
    OP_CEIL,
    OP_FLOOR,
    OP_SIN,
    OP_COS,
    OP_TAN,
    OP_ASIN,
    OP_ACOS,
    OP_ATAN,
    OP_SINH,
    OP_COSH,
    OP_TANH,
    OP_MIN,
    OP_MAX,
    OPS
} Op;

/* The higher binds tighter. */
enum { LEVEL_COMPARISON = 1, LEVEL_SUM, LEVEL_PRODUCT, LEVEL_SIGN };

typedef struct {
    const char *name;
    int operands;
    int level; /* of an infix operator; 0 for the others */
    int ulps;  /* the most error that CUDA, OpenCL or glibc's vector library allows itself */
    long double (*unary)(long double);
} Operator;

extern const Operator operators[OPS];

typedef enum {
    REDUCE_NONE,
    REDUCE_SUM,
    REDUCE_DOT,
    REDUCE_NORM,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_ARGMIN,
    REDUCE_ARGMAX,
    REDUCTIONS
} Reduction;

typedef struct {
    Op op;
    int left, right; /* earlier nodes; for a vector or scalar, `left` is its number */
    double value;    /* of a literal */
} Node;

typedef char Name[LONGEST_NAME + 1];

/* The last node is the root. For a dot product it is the product. */
typedef struct ksweep_expression {
    const char *text; /* with a shorthand written out */
    Reduction reduction;
    int count, vector_count, scalar_count;
    Node nodes[MOST_NODES];
    Name output, vectors[KSWEEP_MOST_VECTORS], scalars[KSWEEP_MOST_SCALARS];
    int updated; /* the vector that is the output too, or -1 */
    double values[KSWEEP_MOST_SCALARS];
    bool on_device[KSWEEP_MOST_SCALARS];
} Expression;

typedef struct {
    const char *name, *text;
} Shorthand;

extern const Shorthand shorthands[]; /* ends at a NULL name */

/* `options` are the sweep's `scalars`, `vectors` and `device_scalars`. It keeps `text`. */
bool expression_parse(const char *text, const json_t *options, Expression *expression,
                      GError **error);

/* The length of the name that a text starts with, or 0. */
size_t name_length(const char *text);

static inline bool is_comparison(Op op) {
    return operators[op].level == LEVEL_COMPARISON;
}

static inline bool finds_index(Reduction reduction) {
    return reduction >= REDUCE_ARGMIN;
}

static inline bool finds_extreme(Reduction reduction) {
    return reduction >= REDUCE_MIN;
}

static inline bool finds_least(Reduction reduction) {
    return reduction == REDUCE_MIN || reduction == REDUCE_ARGMIN;
}

static inline bool is_strided(const ksweep_vector *p) {
    bool strided = p->out.stride > 1;
    for (int v = 0; v < p->vector_count; v++)
        strided |= p->vectors[v].stride > 1;
    return strided;
}
