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

static void append_node(const Expression *e, const Node *node, const Precision *precision,
                        GString *text) {
    const char *name = operators[node->op].name;
    const int a = node->left, b = node->right;
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    if (node->op == OP_VECTOR || node->op == OP_SCALAR)
        g_string_append_printf(text, "%c%d", node->op == OP_VECTOR ? 'v' : 's', a);
    else if (node->op == OP_LITERAL)
        g_string_append_printf(
            text, "%s%s",
            g_ascii_formatd(number, sizeof number, "%.17e",
                            fmin(precision_round(precision, node->value), precision->largest)),
            precision->bytes == sizeof(float) ? "f" : "");
    else if (node->op == OP_NEGATE)
        g_string_append_printf(text, "-t%d", a);
    else if (operators[node->op].level)
        g_string_append_printf(text, "t%d %s t%d%s", a, name, b,
                               operators[node->op].level == 1 ? " ? (T)1 : (T)0" : "");
    else if (node->op == OP_MIN || node->op == OP_MAX)
        g_string_append_printf(text, "t%d %c t%d ? t%d : t%d", a, node->op == OP_MIN ? '<' : '>', b,
                               a, b);
    else if (node->op == OP_POW && e->nodes[b].op == OP_LITERAL && e->nodes[b].value == 2)
        g_string_append_printf(text, "t%d * t%d", a, a);
    else if (node->op == OP_POW)
        g_string_append_printf(text, "MATH(pow)(t%d, t%d)", a, b);
    else
        g_string_append_printf(text, "MATH(%s)(t%d)", node->op == OP_ABS ? "fabs" : name, a);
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
    /* A reduction starts from FIRST, and takes in TERM of each value by JOIN. */
    const char *sign = finds_least(e->reduction) ? "<" : ">";
    g_string_append_printf(
        text, "#define REDUCES %d\n#define INDEXED %d\n#define NORM %d\n#define TERM(t) (%s)\n",
        e->reduction != REDUCE_NONE, finds_index(e->reduction), e->reduction == REDUCE_NORM,
        e->reduction == REDUCE_NORM ? "(t) * (t)" : "t");
    if (finds_extreme(e->reduction))
        g_string_append_printf(text,
                               "#define FIRST (%sINFINITE)\n#define BEATS(a, b) ((a) %s "
                               "(b))\n#define JOIN(a, b) (BEATS(b, a) ? (b) : (a))\n",
                               finds_least(e->reduction) ? "" : "-", sign);
    else
        g_string_append(text, "#define FIRST 0\n#define JOIN(a, b) ((a) + (b))\n");
}
