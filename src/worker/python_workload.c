/* A ksweep_workload whose functions ask Python. Its problem is a row of fields of one size. */
#include "base/text.h"
#include "worker/python.h"
#include "workloads/built_in.h"

typedef union {
    int64_t integer;
    double number;
    const void *pointer;
} Slot;

static ksweep_workload workload; /* a worker has only one */
static Description description;  /* that it points into */

static json_t *ask_workload(ksweep_case *c, const char *action, json_t *request) {
    g_autoptr(GError) error = NULL;
    json_t *reply = python_ask(action, request, &error);
    if (reply)
        return reply;
    give_up_for(c, g_steal_pointer(&error));
    return NULL;
}

static void declare_operand(ksweep_case *c, const json_t *field, Slot *slot) {
    const char *const *role =
        find_named(python_role_names, "role", member_text(field, "role"), NULL);
    ksweep_operand operand = {member_text(field, "name"),
                              (ksweep_role)(role - python_role_names),
                              KSWEEP_VALUE,
                              slot,
                              .low = member_number(field, "low"),
                              .high = member_number(field, "high"),
                              .tolerance = member_number(field, "tolerance")};
    for (ksweep_type type = KSWEEP_FLOAT; type <= KSWEEP_UINT64; type++)
        if (same(python_type_name(type), member_text(field, "dtype")))
            operand.type = type;
    for (size_t d = 0; d < KSWEEP_MOST_DIMENSIONS; d++)
        operand.shape[d] = json_integer_value(json_array_get(json_object_get(field, "shape"), d));
    ksweep_declare(c, &operand);
}

static void set_slot(ksweep_case *c, const json_t *field, Slot *slot) {
    const char *name = member_text(field, "name");
    const json_t *value = json_object_get(field, "value");
    if (!value)
        declare_operand(c, field, slot);
    else if (json_is_string(value))
        slot->pointer = intern(json_string_value(value));
    else if (json_is_integer(value))
        ksweep_name_integer(c, name, slot->integer = json_integer_value(value));
    else
        ksweep_name_number(c, name, slot->number = json_number_value(value));
}

static void describe(ksweep_case *c, ksweep_problem *p) {
    json_t *values = json_object();
    for (const ksweep_parameter *parameter = workload.parameters; parameter->name; parameter++)
        json_object_set_new(values, parameter->name, json_string(ksweep_text(c, parameter->name)));
    g_autoptr(json_t) reply =
        ask_workload(c, "describe", json_pack("{so ss}", "values", values, "device", c->device));
    const json_t *fields = json_object_get(reply, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++)
        set_slot(c, json_array_get(fields, i), (Slot *)p + i);
    c->flops = member_number(reply, "flops");
    c->bytes = member_number(reply, "bytes");
}

static void fill(ksweep_case *c, const ksweep_problem *p, const char *operand, void *values) {
    json_decref(ask_workload(
        c, "fill", json_pack("{ss sI}", "name", operand, "address", python_address(values))));
}

static void reference(ksweep_case *c, const ksweep_problem *p) {
    json_t *words = json_array();
    for (size_t i = 0; i < workload.problem_bytes / sizeof(Slot); i++)
        json_array_append_new(words, json_integer(((const Slot *)p)[i].integer));
    json_decref(ask_workload(c, "reference", json_pack("{so}", "words", words)));
}

/* A plug-in leaves absent texts NULL, and ends its list with an empty entry. */
static const ksweep_parameter *plain_parameters(void) {
    size_t count = description.parameter_count;
    description.parameters = g_renew(ksweep_parameter, description.parameters, count + 1);
    description.parameters[count] = (ksweep_parameter){0};
    for (size_t i = 0; i < count; i++)
        if (!*description.parameters[i].choices)
            description.parameters[i].choices = NULL;
    return description.parameters;
}

const ksweep_workload *python_workload_load(const char *object, const char **declarations,
                                            GError **error) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) reply =
        python_ask("load_workload", json_pack("{ss}", "object", object), &failure);
    if (!reply) {
        error_set(error, ERROR_WORKLOAD, "%s", failure->message);
        return NULL;
    }
    codec_clear(&description_layout, &description);
    codec_decode(&description_layout, reply, &description);
    *declarations = description.declarations;
    workload =
        (ksweep_workload){description.name,
                          description.summary,
                          description.precisions,
                          plain_parameters(),
                          .throughput = description.throughput,
                          .describe = describe,
                          .fill = json_is_true(json_object_get(reply, "fills")) ? fill : NULL,
                          .reference = reference,
                          .problem_bytes = member_integer(reply, "fields") * sizeof(Slot)};
    return &workload;
}
