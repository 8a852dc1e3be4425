#include "workloads/vector/source.h"

#include <math.h>

void source_for_each(GString *text, int count, const char *format) {
    for (int number = 0; number < count; number++)
        for (const char *at = format; *at; at++)
            if (*at == '@')
                g_string_append_printf(text, "%d", number);
            else
                g_string_append_c(text, *at);
}

static void append_literal(double value, const Precision *precision, GString *text) {
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    const double rounded = fmin(precision_round(precision, value), precision->largest);
    g_string_append(text, g_ascii_formatd(number, sizeof number, "%.17e", rounded));
    if (precision->bytes == sizeof(float))
        g_string_append_c(text, 'f');
}

static void append_node(const Expression *e, const Node *node, const Precision *precision,
                        GString *text) {
    const char *name = node->op == OP_ABS ? "fabs" : operators[node->op].name;
    const int a = node->left, b = node->right;
    if (node->op == OP_VECTOR)
        g_string_append_printf(text, "v%d", a);
    else if (node->op == OP_SCALAR)
        g_string_append_printf(text, "s%d", a);
    else if (node->op == OP_LITERAL)
        append_literal(node->value, precision, text);
    else if (node->op == OP_NEGATE)
        g_string_append_printf(text, "-t%d", a);
    else if (is_comparison(node->op))
        g_string_append_printf(text, "t%d %s t%d ? (T)1 : (T)0", a, name, b);
    else if (operators[node->op].level)
        g_string_append_printf(text, "t%d %s t%d", a, name, b);
    else if (node->op == OP_MIN)
        g_string_append_printf(text, "t%d < t%d ? t%d : t%d", a, b, a, b);
    else if (node->op == OP_MAX)
        g_string_append_printf(text, "t%d > t%d ? t%d : t%d", a, b, a, b);
    else if (node->op == OP_POW && e->nodes[b].op == OP_LITERAL && e->nodes[b].value == 2)
        g_string_append_printf(text, "t%d * t%d", a, a);
    else if (node->op == OP_POW)
        g_string_append_printf(text, "MATH(pow)(t%d, t%d)", a, b);
    else
        g_string_append_printf(text, "MATH(%s)(t%d)", name, a);
}

/* A reduction starts from FIRST, and takes in TERM of each value by JOIN. */
static void define_reduction(Reduction reduction, GString *text) {
    const bool is_norm = reduction == REDUCE_NORM;
    g_string_append_printf(text, "#define REDUCES %d\n#define INDEXED %d\n#define NORM %d\n",
                           reduction != REDUCE_NONE, finds_index(reduction), is_norm);
    g_string_append(text, is_norm ? "#define TERM(t) ((t) * (t))\n" : "#define TERM(t) (t)\n");
    if (!finds_extreme(reduction)) {
        g_string_append(text, "#define FIRST 0\n#define JOIN(a, b) ((a) + (b))\n");
        return;
    }
    if (finds_least(reduction))
        g_string_append(text, "#define FIRST (INFINITE)\n#define BEATS(a, b) ((a) < (b))\n");
    else
        g_string_append(text, "#define FIRST (-INFINITE)\n#define BEATS(a, b) ((a) > (b))\n");
    g_string_append(text, "#define JOIN(a, b) (BEATS(b, a) ? (b) : (a))\n");
}

void source_of_value(const ksweep_vector *p, const Precision *precision, const char *qualifiers,
                     GString *text) {
    const Expression *e = p->parsed;
    g_string_append_printf(text, "%s T value(", qualifiers);
    source_for_each(text, e->vector_count, "T v@, ");
    source_for_each(text, e->scalar_count, "T s@, ");
    g_string_append(text, "int unused) {\n");
    for (int i = 0; i < e->count; i++) {
        g_string_append_printf(text, "    const T t%d = ", i);
        append_node(e, &e->nodes[i], precision, text);
        g_string_append(text, ";\n");
    }
    g_string_append_printf(text, "    return t%d;\n}\n#define VALUE(ELEMENT) value(", e->count - 1);
    source_for_each(text, e->vector_count, "ELEMENT(@), ");
    source_for_each(text, e->scalar_count, "s@, ");
    g_string_append_printf(text, "0)\n#define OUT_STRIDE %ldL\n", p->out.stride);
    for (int v = 0; v < e->vector_count; v++)
        g_string_append_printf(text, "#define STRIDE%d %ldL\n", v, p->vectors[v].stride);
    define_reduction(e->reduction, text);
}
