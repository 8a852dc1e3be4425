/* Describing a case: its parameters, its operands and its work. */
#include "workloads/problem/problem.h"

#include "base/text.h"
#include "workloads/problem/expectation.h"
#include "workloads/problem/view.h"

#include <math.h>

enum { MOST_OPERANDS = 256, MOST_INPUT_COPIES = 4096 };
#define MOST_ELEMENTS 0x1p56

static Problem *problem_of(ksweep_case *c) {
    return (Problem *)c;
}

void problem_enter(Problem *problem, const char *function) {
    problem->function = function;
}

bool problem_leave(Problem *problem, GError **error) {
    problem->function = NULL;
    if (!problem->error)
        return true;
    g_propagate_error(error, g_steal_pointer(&problem->error));
    return false;
}

void problem_contradict(Problem *problem, const char *format, ...) {
    FORMATTED(message, format);
    if (problem->error && !error_is(problem->error, ERROR_WRONG))
        return;
    g_clear_error(&problem->error);
    error_set(&problem->error, ERROR_WORKLOAD, "its `%s` %s", problem->function, message);
}

void ksweep_give_up(ksweep_case *c, ksweep_cause cause, const char *format, ...) {
    FORMATTED(reason, format);
    Problem *problem = problem_of(c);
    ErrorCode code = ERROR_WORKLOAD;
    if (cause == KSWEEP_UNSUITED)
        code = ERROR_SKIPPED;
    else if (cause == KSWEEP_NO_MEMORY)
        code = ERROR_MEMORY;
    if (!problem->error)
        error_set(&problem->error, code, "%s", g_strchomp(reason));
}

static bool is_parameter(const Description *description, const char *name) {
    for (size_t i = 0; i < description->parameter_count; i++)
        if (same(description->parameters[i].name, name))
            return true;
    return false;
}

const char *ksweep_text(ksweep_case *c, const char *parameter) {
    Problem *problem = problem_of(c);
    const json_t *value = json_object_get(problem->request.values, parameter);
    if (!value && !is_parameter(problem->request.description, parameter))
        problem_contradict(problem, "asks for \"%s\", which is none of its parameters", parameter);
    return json_string_value(value);
}

int64_t ksweep_integer(ksweep_case *c, const char *parameter) {
    const char *text = ksweep_text(c, parameter);
    int64_t value = 0;
    if (text && !g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &value, NULL))
        problem_contradict(problem_of(c), "takes %s, which is \"%s\", for an integer", parameter,
                           text);
    return value;
}

double ksweep_number(ksweep_case *c, const char *parameter) {
    const char *text = ksweep_text(c, parameter);
    double value = 0;
    if (text && !parse_number(text, &value, NULL))
        problem_contradict(problem_of(c), "takes %s, which is \"%s\", for a number", parameter,
                           text);
    return value;
}

static bool is_describing(Problem *problem, const char *service) {
    if (!same(problem->function, "describe"))
        problem_contradict(problem, "calls %s, which is for `describe`", service);
    return same(problem->function, "describe");
}

/* The macros give a field's whole text, such as "p->a.values". */
static const char *last_name_in(const char *text) {
    const char *name = text + strlen(text);
    while (name > text && !strchr(">.", name[-1]))
        name--;
    return intern(name);
}

ksweep_operand *ksweep_declare(ksweep_case *c, const ksweep_operand *declared) {
    static ksweep_operand ignored;
    Problem *problem = problem_of(c);
    if (problem->operands->len == MOST_OPERANDS)
        problem_contradict(problem, "declares more than %d operands", MOST_OPERANDS);
    if (!is_describing(problem, "ksweep_declare") || problem->operands->len == MOST_OPERANDS)
        return &ignored;
    Operand *operand = g_new(Operand, 1);
    *operand = (Operand){*declared};
    operand->declared.name = last_name_in(declared->name ? declared->name : "");
    g_ptr_array_add(problem->operands, operand);
    return &operand->declared;
}

static void add_scalar(Problem *problem, ksweep_argument scalar) {
    scalar.name = intern(scalar.name);
    scalar.role = KSWEEP_SCALAR;
    for (guint i = 0; i < problem->scalars->len; i++)
        if (g_array_index(problem->scalars, ksweep_argument, i).name == scalar.name)
            g_array_remove_index(problem->scalars, i);
    g_array_append_val(problem->scalars, scalar);
}

void ksweep_name_integer(ksweep_case *c, const char *name, int64_t value) {
    add_scalar(problem_of(c), (ksweep_argument){name, .type = KSWEEP_INT64, .integer = value,
                                                .number = (double)value});
}

void ksweep_name_number(ksweep_case *c, const char *name, double value) {
    add_scalar(problem_of(c), (ksweep_argument){name, .type = KSWEEP_DOUBLE, .number = value});
}

void ksweep_declare_matrix(ksweep_case *c, ksweep_csr *csr, ksweep_csr *host) {
    const ksweep_matrix *matrix = c->matrix;
    if (!matrix) {
        problem_contradict(problem_of(c), "declares a matrix, but takes_matrices is not set");
        return;
    }
    ksweep_operand row_start = {"row_start",
                                KSWEEP_FIXED,
                                KSWEEP_INT32,
                                (void *)&csr->row_start,
                                .shape = {matrix->rows + 1L},
                                .source = matrix->row_start};
    ksweep_operand columns = {"columns",
                              KSWEEP_FIXED,
                              KSWEEP_INT32,
                              (void *)&csr->columns,
                              .shape = {matrix->nnz},
                              .source = matrix->columns};
    ksweep_operand values = {"values", KSWEEP_FIXED, KSWEEP_VALUE, (void *)&csr->values,
                             .shape = {matrix->nnz}};
    if (!problem_of(c)->request.plugin->raw) /* a raw workload fills them itself */
        values.source = matrix->values;
    if (host) {
        row_start.host_field = (void *)&host->row_start;
        columns.host_field = (void *)&host->columns;
        values.host_field = (void *)&host->values;
    }
    ksweep_declare(c, &row_start);
    ksweep_declare(c, &columns);
    ksweep_declare(c, &values);
    ksweep_name_integer(c, "rows", matrix->rows);
    ksweep_name_integer(c, "cols", matrix->cols);
    ksweep_name_integer(c, "nnz", matrix->nnz);
}

void ksweep_report(ksweep_case *c, const char *metric, double value) {
    Problem *problem = problem_of(c);
    const Description *description = problem->request.description;
    for (size_t i = 0; i < description->metric_count; i++)
        if (same(description->metrics[i].name, metric)) {
            Metrics *metrics = problem->verdict ? &problem->verdict->metrics : &problem->facts;
            metrics_set(metrics, metric, "", value);
            return;
        }
    problem_contradict(problem, "reports \"%s\", which is none of its metrics", metric);
}

void ksweep_flag_case(ksweep_case *c, const char *word) {
    g_autofree char *slug = text_slug(word);
    problem_of(c)->flags = flags_add(problem_of(c)->flags, slug);
}

static bool is_field(const Problem *problem, const void *field) {
    uintptr_t offset = (uintptr_t)field - (uintptr_t)problem->fields;
    return offset < problem->request.plugin->problem_bytes && offset % sizeof(void *) == 0;
}

/* Fills in its strides. Returns how many elements it spans, or NaN for a negative size. */
static double lay_out(Operand *operand) {
    ksweep_operand *declared = &operand->declared;
    operand->dimensions = 1;
    while (operand->dimensions < KSWEEP_MOST_DIMENSIONS && declared->shape[operand->dimensions])
        operand->dimensions++;
    double span = 1;
    for (int d = operand->dimensions - 1; d >= 0; d--) {
        if (declared->shape[d] < 0 || declared->strides[d] < 0)
            return NAN;
        if (!declared->strides[d])
            declared->strides[d] = (int64_t)fmin(span, MOST_ELEMENTS);
        span = (double)declared->strides[d] * (double)declared->shape[d];
    }
    return declared->offset < 0 ? NAN : (double)declared->offset + span;
}

static const char *fault_in(const Problem *problem, const Operand *operand) {
    const ksweep_operand *declared = &operand->declared;
    bool is_fixed = declared->role == KSWEEP_FIXED;
    if ((unsigned)declared->role > KSWEEP_UPDATED || (unsigned)declared->type > KSWEEP_UINT64)
        return "has no such role or type";
    if (!is_field(problem, declared->field) ||
        (declared->second_field && !is_field(problem, declared->second_field)) ||
        (declared->host_field && !is_field(problem, declared->host_field)))
        return "is not a pointer in the problem";
    if (!is_fixed && (declared->source || declared->host_field))
        return "has a source or a host_field, which are for fixed operands";
    if (declared->low > declared->high || declared->tolerance < 0)
        return "has an empty range, or a negative tolerance";
    if (!problem->request.plugin->raw && (declared->offset || declared->strides[0]))
        return "has strides or an offset, which are for raw workloads";
    FOR_EACH(const Operand, other, problem->operands)
        if (other != operand &&
            (other->declared.name == declared->name || other->declared.field == declared->field))
            return "is declared twice";
    return NULL;
}

static void complete_operand(Problem *problem, Operand *operand) {
    const char *name = operand->declared.name, *fault = fault_in(problem, operand);
    if (fault) {
        problem_contradict(problem, "declares %s, which %s", name, fault);
        return;
    }
    const double count = lay_out(operand);
    if (isnan(count))
        problem_contradict(problem, "declares %s, which has a negative size", name);
    else if (count >= MOST_ELEMENTS)
        ksweep_give_up(&problem->c, KSWEEP_UNSUITED, "%s would have %g elements", name, count);
    if (problem->error)
        return;
    operand->element_bytes = element_bytes(operand->declared.type, problem->request.precision);
    operand->count = (size_t)count;
    operand->bytes = operand->count * operand->element_bytes;
}

static void complete_case(Problem *problem) {
    ksweep_case *c = &problem->c;
    bool has_output = false, has_updated = false;
    double bytes = 0;
    FOR_EACH(Operand, operand, problem->operands) {
        complete_operand(problem, operand);
        bool updated = operand->declared.role == KSWEEP_UPDATED;
        has_output |= operand_is_written(operand);
        has_updated |= updated;
        bytes += (double)operand->bytes * (updated ? 2 : 1);
    }
    if (!has_output)
        problem_contradict(problem, "declares no output");
    if (!(c->flops >= 0 && c->bytes >= 0 && isfinite(c->flops + c->bytes)))
        problem_contradict(problem, "gives flops or bytes that are no amount of work");
    if (c->bytes == 0)
        c->bytes = bytes;
    if (has_updated || !same(c->device, "cpu"))
        c->input_copies = 1;
    c->input_copies = CLAMP(c->input_copies, 1, MOST_INPUT_COPIES);
}

static void name_parameters(Problem *problem) {
    const Description *description = problem->request.description;
    for (size_t i = 0; i < description->parameter_count; i++) {
        const ksweep_parameter *parameter = &description->parameters[i];
        const char *text = member_text(problem->request.values, parameter->name);
        int64_t integer = 0;
        if (parameter->kind == KSWEEP_INTEGER_PARAMETER &&
            g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &integer, NULL))
            ksweep_name_integer(&problem->c, parameter->name, integer);
        else if (parameter->kind == KSWEEP_NUMBER_PARAMETER && *text)
            ksweep_name_number(&problem->c, parameter->name, g_ascii_strtod(text, NULL));
    }
}

static bool take_matrix(Problem *problem, GError **error) {
    const ProblemRequest *request = &problem->request;
    problem->c.matrix = &problem->matrix;
    return matrix_input_view(request->matrix, request->precision, request->plugin->raw,
                             &problem->matrix, error);
}

Problem *problem_new(const ProblemRequest *request, GError **error) {
    const ksweep_workload *plugin = request->plugin;
    Problem *problem = g_new(Problem, 1);
    *problem = (Problem){.c = {.precision = request->precision->name,
                               .device = request->device,
                               .seed = request->seed,
                               .more_data = plugin->reference ? KSWEEP_WIDE : 0},
                         .request = *request,
                         .fields = g_malloc0(plugin->problem_bytes + 1),
                         .operands = g_ptr_array_new_with_free_func(g_free),
                         .scalars = g_array_new(false, false, sizeof(ksweep_argument)),
                         .flags = intern("")};
    json_incref(request->values);
    if (request->matrix && !take_matrix(problem, error)) {
        problem_free(problem);
        return NULL;
    }
    name_parameters(problem);
    problem_enter(problem, "describe");
    plugin->describe(&problem->c, (ksweep_problem *)problem->fields);
    if (!problem->error)
        complete_case(problem);
    if (problem_leave(problem, error))
        return problem;
    problem_free(problem);
    return NULL;
}

void problem_free(Problem *problem) {
    if (problem->request.plugin->release && problem->c.state)
        problem->request.plugin->release(&problem->c);
    g_clear_pointer(&problem->view, view_free);
    g_clear_pointer(&problem->expectation, expectation_free);
    g_clear_error(&problem->error);
    json_decref(problem->request.values);
    metrics_clear(&problem->facts);
    g_ptr_array_unref(problem->operands);
    g_array_unref(problem->scalars);
    g_free(problem->fields);
    g_free(problem);
}

static void *first_element(const Operand *operand, void *start) {
    return (char *)start + operand->declared.offset * operand->element_bytes;
}

static void set_field(const Problem *problem, void *fields, const void *field, void *value) {
    memcpy((char *)fields + ((const char *)field - problem->fields), (void *)&value, sizeof value);
}

void problem_bind(const Problem *problem, void *const *device, void *const *host, void *fields) {
    memcpy(fields, problem->fields, problem->request.plugin->problem_bytes);
    for (guint i = 0; i < problem->operands->len; i++) {
        const Operand *operand = problem_operand(problem, i);
        set_field(problem, fields, operand->declared.field, first_element(operand, device[i]));
        if (operand->declared.second_field)
            set_field(problem, fields, operand->declared.second_field,
                      first_element(operand, device[i]));
        if (operand->declared.host_field)
            set_field(problem, fields, operand->declared.host_field,
                      first_element(operand, host[i]));
    }
}

ksweep_argument *problem_arguments(const Problem *problem, void *const *device) {
    guint count = problem->operands->len;
    ksweep_argument *arguments = g_new0(ksweep_argument, count + problem->scalars->len + 1);
    for (guint i = 0; i < count; i++) {
        const Operand *operand = problem_operand(problem, i);
        const ksweep_operand *declared = &operand->declared;
        arguments[i] = (ksweep_argument){declared->name, declared->role, declared->type,
                                         first_element(operand, device[i]), operand->dimensions};
        memcpy(arguments[i].shape, declared->shape, sizeof declared->shape);
        memcpy(arguments[i].strides, declared->strides, sizeof declared->strides);
    }
    for (guint i = 0; i < problem->scalars->len; i++)
        arguments[count + i] = g_array_index(problem->scalars, ksweep_argument, i);
    return arguments;
}
