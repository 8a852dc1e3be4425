/* The parser: recursive descent, with the operators' levels from their table. */
#include "workloads/vector/expression.h"

#include "base/text.h"

#include <math.h>

const Operator operators[OPS] = {
    {"", 0},
    {"", 0},
    {"", 0},
    {"-", 1},
    {"+", 2, LEVEL_SUM},
    {"-", 2, LEVEL_SUM},
    {"*", 2, LEVEL_PRODUCT},
    {"/", 2, LEVEL_PRODUCT, 3},
    {"==", 2, LEVEL_COMPARISON},
    {"!=", 2, LEVEL_COMPARISON},
    {"<=", 2, LEVEL_COMPARISON},
    {">=", 2, LEVEL_COMPARISON},
    {"<", 2, LEVEL_COMPARISON},
    {">", 2, LEVEL_COMPARISON},
    {"abs", 1, 0, 0, fabsl},
    {"exp", 1, 0, 4, expl},
    {"log", 1, 0, 4, logl},
    {"log10", 1, 0, 4, log10l},
    {"sqrt", 1, 0, 3, sqrtl},
    {"pow", 2, 0, 16},
    {"ceil", 1, 0, 0, ceill},
    {"floor", 1, 0, 0, floorl},
    {"sin", 1, 0, 4, sinl},
    {"cos", 1, 0, 4, cosl},
    {"tan", 1, 0, 5, tanl},
    {"asin", 1, 0, 4, asinl},
    {"acos", 1, 0, 4, acosl},
    {"atan", 1, 0, 5, atanl},
    {"sinh", 1, 0, 4, sinhl},
    {"cosh", 1, 0, 4, coshl},
    {"tanh", 1, 0, 5, tanhl},
    {"min", 2},
    {"max", 2},
};

static const char *const reductions[REDUCTIONS] = {"",    "sum", "dot",    "norm",
                                                   "min", "max", "argmin", "argmax"};

const Shorthand shorthands[] = {{"fill", "y = a"},        {"copy", "y = x"},
                                {"scal", "x = a*x"},      {"axpy", "y = a*x + y"},
                                {"add", "z = x + y"},     {"triad", "z = x + a*y"},
                                {"dot", "r = dot(x, y)"}, {0}};

typedef struct {
    Expression *e;
    const char *at;
    const json_t *options;
    bool usual_names; /* as in a shorthand, whatever the options say */
    int depth;
    GError **error;
} Parser;

/* These return a node, or -1 after an error. */
static int parse_level(Parser *parser, int level);

static int parse_whole_expression(Parser *parser) {
    return parse_level(parser, LEVEL_COMPARISON);
}

G_GNUC_PRINTF(3, 4)
static int refuse(const Parser *parser, const char *at, const char *format, ...) {
    enum { SHOWN = 40 };
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    int column = (int)(at - parser->e->text), before = MIN(column, SHOWN);
    g_autofree char *part = g_strdelimit(
        g_utf8_make_valid(at - before, before + (gssize)MIN(strlen(at), SHOWN)), "\t\r\n", ' ');
    error_set(parser->error, ERROR_USAGE, "column %d: %s\n    %s\n    %*s^", column + 1, cause,
              part, before, "");
    return -1;
}

static const char *skip_space(Parser *parser) {
    return parser->at += strspn(parser->at, " \t\r\n");
}

static bool accept(Parser *parser, const char *token) {
    if (!starts_with(skip_space(parser), token))
        return false;
    parser->at += strlen(token);
    return true;
}

/* What the user may have meant by the text at `at`, where `what` was expected; or "". */
static const char *hint_at(const Parser *parser, const char *at, const char *what) {
    const bool is_second_star = *at == '*' && at > parser->e->text && at[-1] == '*';
    const bool starts_operand = name_length(at) || g_ascii_isdigit(*at) || *at == '(';
    if (*at == '^' || is_second_star)
        return "; for a power, write pow(x, y)";
    if (*at & 0x80)
        return "; this character is not ASCII, so type it again";
    if (*at == '[')
        return "; vectors take no index";
    if (starts_operand && !starts_with(what, "a number"))
        return "; is a * missing?";
    return "";
}

static int expected(Parser *parser, const char *what) {
    const char *at = skip_space(parser);
    return refuse(parser, at, "expected %s%s", what, hint_at(parser, at, what));
}

size_t name_length(const char *text) {
    return g_ascii_isdigit(*text) ? 0 : strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
}

static bool take_name(Parser *parser, Name name) {
    size_t length = name_length(skip_space(parser));
    if (length > LONGEST_NAME) {
        refuse(parser, parser->at, "a name has at most %d characters", LONGEST_NAME);
        return false;
    }
    g_strlcpy(name, parser->at, length + 1);
    parser->at += length;
    return true;
}

static int add_node(Parser *parser, Node node) {
    if (node.left < 0 || node.right < 0)
        return -1;
    if (parser->e->count == MOST_NODES)
        return refuse(parser, parser->at, "an expression has at most %d operands and operations",
                      MOST_NODES);
    parser->e->nodes[parser->e->count] = node;
    return parser->e->count++;
}

static bool is_listed(const Parser *parser, const char *option, const char *name) {
    const json_t *list = json_object_get(parser->options, option);
    for (size_t i = 0; text_at(list, i); i++)
        if (same(text_at(list, i), name))
            return true;
    return json_object_get(list, name) != NULL;
}

static bool is_scalar(const Parser *parser, const char *name) {
    static const char *const usual_scalars[] = {"a", "b", "c", "alpha", "beta", NULL};
    const bool usual = g_strv_contains(usual_scalars, name);
    if (parser->usual_names)
        return usual;
    if (is_listed(parser, "vectors", name))
        return false;
    return usual || is_listed(parser, "scalars", name) || is_listed(parser, "device_scalars", name);
}

/* `count` where it is none of them. */
static int find_name(Name *names, int count, const char *name) {
    int index = 0;
    while (index < count && !same(names[index], name))
        index++;
    return index;
}

/* In f32 it is a short fraction, on which sums can be exact. In f64 it has more bits than a float
 * holds, so that a kernel which narrows it is wrong. */
static double usual_scalar(int index) {
    static const double fractions[] = {0.75, 0.375, 0.625, 0.875};
    return fractions[index % 4] / (1 << index / 4) * (1 + 1e-8);
}

/* A scalar that has no value gets one of a few bits, in the domain of every function. */
static int add_scalar(Parser *parser, const char *at, const char *name) {
    Expression *e = parser->e;
    const int index = find_name(e->scalars, e->scalar_count, name);
    if (index == KSWEEP_MOST_SCALARS)
        return refuse(parser, at, "an expression has at most %d scalars", KSWEEP_MOST_SCALARS);
    g_strlcpy(e->scalars[index], name, sizeof(Name));
    e->scalar_count = MAX(e->scalar_count, index + 1);
    const char *given = member_text(json_object_get(parser->options, "scalars"), name);
    e->values[index] = *given ? g_ascii_strtod(given, NULL) : usual_scalar(index);
    e->on_device[index] = is_listed(parser, "device_scalars", name);
    return add_node(parser, (Node){OP_SCALAR, index});
}

static int add_vector(Parser *parser, const char *at, const char *name) {
    Expression *e = parser->e;
    const int index = find_name(e->vectors, e->vector_count, name);
    if (index == KSWEEP_MOST_VECTORS)
        return refuse(parser, at, "an expression has at most %d vectors", KSWEEP_MOST_VECTORS);
    g_strlcpy(e->vectors[index], name, sizeof(Name));
    e->vector_count = MAX(e->vector_count, index + 1);
    return add_node(parser, (Node){OP_VECTOR, index});
}

static Reduction reduction_named(const char *name) {
    Reduction reduction = REDUCTIONS - 1;
    while (reduction && !same(reductions[reduction], name))
        reduction--;
    return reduction;
}

static int refuse_function(Parser *parser, const char *at, const char *name) {
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    g_autoptr(GError) unknown = NULL;
    for (Op op = OP_ABS; op < OPS; op++)
        g_ptr_array_add(known, (char *)operators[op].name);
    for (Reduction reduction = REDUCE_SUM; reduction < REDUCTIONS; reduction++)
        g_ptr_array_add(known, (char *)reductions[reduction]);
    error_set_unknown(&unknown, "function", name, known);
    return refuse(parser, at, "%s", unknown->message);
}

/* After the bracket. min and max of one operand are reductions, and of two are not. */
static int parse_call(Parser *parser, const char *at, const char *name) {
    bool outermost = !parser->e->count && parser->depth == 1;
    Reduction reduction = reduction_named(name);
    Op op = OP_ABS;
    while (op < OPS && !same(operators[op].name, name))
        op++;
    if (op == OPS && !reduction)
        return refuse_function(parser, at, name);
    const int left = parse_whole_expression(parser);
    const bool two = left >= 0 && accept(parser, ",");
    const int right = two ? parse_whole_expression(parser) : 0;
    if (left < 0 || right < 0)
        return -1;
    if (!accept(parser, ")"))
        return expected(parser, two ? ")" : ", or )");
    if (op < OPS && two == (operators[op].operands == 2))
        return add_node(parser, (Node){op, left, right});
    if (!reduction || two != (reduction == REDUCE_DOT))
        return refuse(parser, at, "%s takes %s", name, two ? "one operand" : "two operands");
    const char next = *skip_space(parser);
    if (!outermost || (next && next != ';'))
        return refuse(parser, at, "the reduction %s must be the whole right side", name);
    parser->e->reduction = reduction;
    return two ? add_node(parser, (Node){OP_MULTIPLY, left, right}) : left;
}

static int parse_literal(Parser *parser) {
    const char *at = parser->at;
    char *end;
    double value = g_ascii_strtod(at, &end);
    if (end == at)
        return expected(parser, "a number, a name or (");
    if (!isfinite(value))
        return refuse(parser, at, "this number is too large");
    const bool has_float_suffix = *end == 'f' && name_length(end) == 1;
    parser->at = has_float_suffix ? end + 1 : end;
    return add_node(parser, (Node){OP_LITERAL, .value = value});
}

static int parse_operand(Parser *parser) {
    const char *at = skip_space(parser);
    if (accept(parser, "-"))
        return add_node(parser, (Node){OP_NEGATE, parse_level(parser, LEVEL_SIGN)});
    if (accept(parser, "+"))
        return parse_level(parser, LEVEL_SIGN);
    if (accept(parser, "(")) {
        const int inner = parse_whole_expression(parser);
        if (inner >= 0 && !accept(parser, ")"))
            return expected(parser, ") or an operator");
        return inner;
    }
    Name name;
    if (!take_name(parser, name))
        return -1;
    if (!*name)
        return parse_literal(parser);
    if (accept(parser, "("))
        return parse_call(parser, at, name);
    return is_scalar(parser, name) ? add_scalar(parser, at, name) : add_vector(parser, at, name);
}

/* Takes an infix operator of this level or above, if one comes next. */
static bool accept_infix(Parser *parser, int level, Op *op) {
    for (*op = OP_ADD; *op <= OP_GREATER; (*op)++)
        if (operators[*op].level >= level && accept(parser, operators[*op].name))
            return true;
    return false;
}

/* Takes operators of this level and above. */
static int parse_level(Parser *parser, int level) {
    if (++parser->depth > DEEPEST_EXPRESSION)
        return refuse(parser, parser->at, "an expression is nested at most %d deep",
                      DEEPEST_EXPRESSION);
    int left = parse_operand(parser);
    Op op;
    while (left >= 0 && accept_infix(parser, level, &op)) {
        const int right = parse_level(parser, operators[op].level + 1);
        left = add_node(parser, (Node){op, left, right});
    }
    parser->depth--;
    return left;
}

static int check_output(Parser *parser) {
    Expression *e = parser->e;
    const int index = find_name(e->vectors, e->vector_count, e->output);
    e->updated = index < e->vector_count ? index : -1;
    if (!e->reduction && !*e->output)
        return refuse(parser, e->text,
                      "it needs an output, as in z = x + y, or to be one of fill, copy, scal, "
                      "axpy, add, triad and dot");
    if (!e->reduction && is_scalar(parser, e->output))
        return refuse(parser, e->text,
                      "%s is a scalar; to make it a vector, write vectors = [\"%s\"]", e->output,
                      e->output);
    if (e->reduction && e->updated >= 0)
        return refuse(parser, e->text, "%s is a vector here, and a reduction gives one number",
                      e->output);
    if (!*e->output)
        g_strlcpy(e->output, "result", sizeof e->output);
    return 0;
}

bool expression_parse(const char *text, const json_t *options, Expression *e, GError **error) {
    const Shorthand *shorthand = find_named(shorthands, "", text, NULL);
    *e = (Expression){shorthand ? shorthand->text : text};
    Parser parser = {e, e->text, options, shorthand != NULL, 0, error};
    if (strlen(text) > LONGEST_EXPRESSION)
        return fail_as(error, ERROR_USAGE, "an expression has at most %d characters",
                       LONGEST_EXPRESSION);
    if (!take_name(&parser, e->output))
        return false;
    if (*skip_space(&parser) && strchr("+-*/", *parser.at) && parser.at[1] == '=')
        return refuse(&parser, parser.at, "write it out, as in y = y + x") >= 0;
    if (!*e->output || starts_with(parser.at, "==") || !accept(&parser, "=")) {
        parser.at = e->text;
        *e->output = '\0';
    }
    if (parse_whole_expression(&parser) < 0)
        return false;
    accept(&parser, ";");
    if (*skip_space(&parser))
        return expected(&parser, "the end, or an operator") >= 0;
    return check_output(&parser) >= 0;
}
