/* It is evaluated on bounds and not on values, so that a walk through a large space can leave out
 * all of a branch at once. Numbers are doubles, which are exact up to 2^53. */
#include "plan/condition.h"

#include "base/text.h"

#include <math.h>

enum { LONGEST_TEXT = 2000, DEEPEST = 100 };

typedef enum {
    OR,
    AND,
    BIT_OR,
    BIT_XOR,
    BIT_AND,
    EQUAL,
    UNEQUAL,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    AT_MOST,
    AT_LEAST,
    LESS,
    GREATER,
    PLUS,
    MINUS,
    TIMES,
    OVER,
    MODULO,
    BINARY_OPERATIONS,
    CHOICE,
    NUMBER,
    VARIABLE
} Operation;

/* A sign comes before those that start like it. */
static const struct {
    const char *sign;
    int precedence;
} binary[BINARY_OPERATIONS] = {{"||", 1}, {"&&", 2}, {"|", 3},  {"^", 4},  {"&", 5},  {"==", 6},
                               {"!=", 6}, {"<<", 8}, {">>", 8}, {"<=", 7}, {">=", 7}, {"<", 7},
                               {">", 7},  {"+", 9},  {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};

struct Condition {
    Operation operation;
    double number; /* or the variable's */
    Condition *parts[3];
};

void condition_free(Condition *condition) {
    for (size_t i = 0; condition && i < G_N_ELEMENTS(condition->parts); i++)
        condition_free(condition->parts[i]);
    g_free(condition);
}

static Condition *node(Operation operation, double number, Condition *first, Condition *second) {
    return g_memdup2(&(Condition){operation, number, {first, second}}, sizeof(Condition));
}

/* After an error it goes on giving nodes, and takes no more text. */
typedef struct {
    const char *at;
    const GPtrArray *names;
    int depth;
    GError *error;
} Parser;

static bool take(Parser *parser, const char *sign) {
    parser->at += strspn(parser->at, " \t\r\n");
    bool found = !parser->error && starts_with(parser->at, sign);
    parser->at += found ? strlen(sign) : 0;
    return found;
}

static void expected(Parser *parser, const char *what) {
    if (parser->error)
        return;
    if (*parser->at == '=')
        error_set(&parser->error, ERROR_USAGE, "to compare, write ==");
    else if (g_regex_match_simple("^(and|or|not)\\b", parser->at, G_REGEX_RAW, 0))
        error_set(&parser->error, ERROR_USAGE, "write && for and, || for or, and ! for not");
    else if (*parser->at)
        error_set(&parser->error, ERROR_USAGE, "expected %s before \"%.20s\"", what, parser->at);
    else
        error_set(&parser->error, ERROR_USAGE, "expected %s at its end", what);
}

static Condition *parse_word_or_number(Parser *parser) {
    size_t length = strspn(parser->at, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.");
    g_autofree char *word = g_strndup(parser->at, length);
    int64_t number = same(word, "true");
    guint variable;
    if (!length || parser->error || same(word, "not"))
        expected(parser, "a name or a number");
    else if (g_ascii_isdigit(*word))
        parse_count(word, 0, INT64_MAX, &number, &parser->error);
    else if (g_ptr_array_find_with_equal_func((GPtrArray *)parser->names, word, g_str_equal,
                                              &variable)) {
        parser->at += length;
        return node(VARIABLE, variable, NULL, NULL);
    } else if (!number && !same(word, "false"))
        error_set_unknown(&parser->error, "name of a whole number", word, parser->names);
    parser->at += length;
    return node(NUMBER, (double)number, NULL, NULL);
}

static Condition *parse_choice(Parser *parser);

static Condition *parse_operand(Parser *parser) {
    if (++parser->depth > DEEPEST)
        expected(parser, "less nesting");
    Condition *operand;
    if (take(parser, "!"))
        operand = node(EQUAL, 0, node(NUMBER, 0, NULL, NULL), parse_operand(parser));
    else if (take(parser, "-"))
        operand = node(MINUS, 0, node(NUMBER, 0, NULL, NULL), parse_operand(parser));
    else if (take(parser, "~"))
        operand = node(MINUS, 0, node(NUMBER, -1, NULL, NULL), parse_operand(parser));
    else if (take(parser, "+"))
        operand = parse_operand(parser);
    else if (take(parser, "(")) {
        operand = parse_choice(parser);
        if (!take(parser, ")"))
            expected(parser, ")");
    } else
        operand = parse_word_or_number(parser);
    parser->depth--;
    return operand;
}

/* BINARY_OPERATIONS if none with that precedence or more comes next. */
static Operation take_operation(Parser *parser, int least) {
    for (Operation operation = 0; operation < BINARY_OPERATIONS; operation++) {
        if (!take(parser, binary[operation].sign))
            continue;
        if (binary[operation].precedence >= least)
            return operation;
        parser->at -= strlen(binary[operation].sign);
        break;
    }
    return BINARY_OPERATIONS;
}

static bool orders(const Condition *condition) {
    return condition->operation >= AT_MOST && condition->operation <= GREATER;
}

static Condition *parse_binary(Parser *parser, int least) {
    Condition *left = parse_operand(parser);
    bool has_ordered = false;
    for (Operation operation; (operation = take_operation(parser, least)) != BINARY_OPERATIONS;) {
        left = node(operation, 0, left, parse_binary(parser, binary[operation].precedence + 1));
        if (has_ordered && orders(left) && !parser->error)
            error_set(&parser->error, ERROR_USAGE,
                      "in C, a <= b <= c is no range; write a <= b && b <= c");
        has_ordered = orders(left);
    }
    return left;
}

static Condition *parse_choice(Parser *parser) {
    Condition *test = parse_binary(parser, 1);
    if (!take(parser, "?"))
        return test;
    Condition *choice = node(CHOICE, 0, test, parse_choice(parser));
    if (!take(parser, ":"))
        expected(parser, ":");
    choice->parts[2] = parse_choice(parser);
    return choice;
}

Condition *condition_parse(const char *text, const GPtrArray *names, GError **error) {
    if (strlen(text) > LONGEST_TEXT) {
        error_set(error, ERROR_USAGE, "a condition has at most %d characters", LONGEST_TEXT);
        return NULL;
    }
    Parser parser = {text, names};
    Condition *condition = parse_choice(&parser);
    if (*parser.at)
        expected(&parser, "an operator");
    if (!parser.error)
        return condition;
    g_propagate_prefixed_error(error, parser.error, "in \"%s\": ", text);
    condition_free(condition);
    return NULL;
}

bool condition_uses(const Condition *condition, size_t variable) {
    if (!condition)
        return false;
    if (condition->operation == VARIABLE)
        return condition->number == (double)variable;
    return condition_uses(condition->parts[0], variable) ||
           condition_uses(condition->parts[1], variable) ||
           condition_uses(condition->parts[2], variable);
}

#define FAILED ((Bounds){NAN, NAN})

static bool may_be_true(Bounds bounds) {
    return bounds.low < 0 || bounds.high > 0;
}

static bool may_be_false(Bounds bounds) {
    return bounds.low <= 0 && bounds.high >= 0;
}

static Bounds truth(bool may_hold, bool may_fail) {
    return may_hold || may_fail ? (Bounds){!may_fail, may_hold} : FAILED;
}

static Bounds spanning(double a, double b, double c, double d) {
    return (Bounds){MAX(MIN(MIN(a, b), MIN(c, d)), UNKNOWN_BOUNDS.low),
                    MIN(MAX(MAX(a, b), MAX(c, d)), UNKNOWN_BOUNDS.high)};
}

static double on_whole_numbers(Operation operation, int64_t a, int64_t b) {
    const bool can_shift = b >= 0 && b < 63;
    switch (operation) {
    case BIT_OR:
        return (double)(a | b);
    case BIT_XOR:
        return (double)(a ^ b);
    case BIT_AND:
        return (double)(a & b);
    case SHIFT_LEFT:
        return can_shift ? ldexp((double)a, (int)b) : NAN;
    case SHIFT_RIGHT:
        return can_shift ? (double)(a >> b) : NAN;
    default:
        return b ? (double)(a % b) : NAN;
    }
}

static Bounds combine(Operation operation, Bounds a, Bounds b) {
    const bool are_known = a.low == a.high && b.low == b.high;
    const bool may_be_equal = a.low <= b.high && b.low <= a.high,
               may_differ = !are_known || a.low != b.low;
    switch (operation) {
    case EQUAL:
        return truth(may_be_equal, may_differ);
    case UNEQUAL:
        return truth(may_differ, may_be_equal);
    case AT_MOST:
        return truth(a.low <= b.high, a.high > b.low);
    case LESS:
        return truth(a.low < b.high, a.high >= b.low);
    case AT_LEAST:
        return combine(AT_MOST, b, a);
    case GREATER:
        return combine(LESS, b, a);
    case PLUS:
        return (Bounds){a.low + b.low, a.high + b.high};
    case MINUS:
        return (Bounds){a.low - b.high, a.high - b.low};
    case TIMES:
        return spanning(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high);
    case OVER:
        if (may_be_false(b))
            return may_be_true(b) ? UNKNOWN_BOUNDS : FAILED;
        return spanning(trunc(a.low / b.low), trunc(a.low / b.high), trunc(a.high / b.low),
                        trunc(a.high / b.high));
    default:
        break;
    }
    if (!are_known)
        return UNKNOWN_BOUNDS;
    if (fabs(a.low) >= 0x1p63 || fabs(b.low) >= 0x1p63)
        return FAILED;
    double value = on_whole_numbers(operation, (int64_t)a.low, (int64_t)b.low);
    return (Bounds){value, value};
}

static Bounds evaluate(const Condition *condition, const Bounds *variables) {
    const Operation operation = condition->operation;
    if (operation == NUMBER)
        return (Bounds){condition->number, condition->number};
    if (operation == VARIABLE)
        return variables[(size_t)condition->number];
    const Bounds a = evaluate(condition->parts[0], variables);
    const bool is_decided = operation == OR ? !may_be_false(a) : !may_be_true(a);
    if ((operation == OR || operation == AND) && is_decided)
        return truth(may_be_true(a), may_be_false(a));
    const Bounds b = evaluate(condition->parts[1], variables);
    if (operation == OR)
        return truth(may_be_true(a) || may_be_true(b), may_be_false(b));
    if (operation == AND)
        return truth(may_be_true(b), may_be_false(a) || may_be_false(b));
    if (operation != CHOICE)
        return isnan(a.low) || isnan(b.low) ? FAILED : combine(operation, a, b);
    const Bounds first = may_be_true(a) ? b : FAILED;
    const Bounds second = may_be_false(a) ? evaluate(condition->parts[2], variables) : FAILED;
    return (Bounds){fmin(first.low, second.low), fmax(first.high, second.high)};
}

bool condition_may_hold(const Condition *condition, const Bounds *variables) {
    return may_be_true(evaluate(condition, variables));
}
