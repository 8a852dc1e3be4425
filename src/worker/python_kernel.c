/* A kernel's functions, which hand each step to Python. That knows a kernel by its context. */
#include "base/text.h"
#include "worker/python.h"

void python_import_libraries(const Job *job, Activity *activity) {
    for (size_t i = 0; i < job->count; i++) {
        if (!object_is_python(job->runs[i].object))
            continue;
        activity_begin(activity, (int)i, "importing its packages");
        /* If this fails, it does again when the kernel is loaded. */
        json_decref(
            python_ask("import_libraries", json_pack("{ss}", "object", job->runs[i].object), NULL));
    }
}

static json_t *ask_kernel(const char *action, ksweep_context *context, const void *problem) {
    GError *error = NULL;
    json_t *request = json_pack("{sI}", "context", python_address(context));
    if (problem)
        json_object_set_new(request, "problem", json_integer(python_address(problem)));
    json_t *reply = python_ask(action, request, &error);
    if (!reply)
        instance_give_up(context, error);
    return reply;
}

static void prepare(ksweep_context *context, const void *problem) {
    json_decref(ask_kernel("prepare", context, problem));
}

static void run(ksweep_context *context, const void *problem) {
    GError *error = NULL;
    if (!python_run(context, problem, &error))
        instance_give_up(context, error);
}

/* Also moves what the last call returned to the outputs, and fetches the kernel's remarks. */
static void finish(ksweep_context *context, const void *problem) {
    static json_t *reply; /* ksweep_metric may not return */
    g_clear_pointer(&reply, json_decref);
    reply = ask_kernel("finish", context, problem);
    ksweep_note(context, "%s", member_text(reply, "note"));
    const char *name;
    json_t *metric;
    json_object_foreach(json_object_get(reply, "metrics"), name, metric)
        ksweep_metric(context, name, text_at(metric, 1),
                      json_number_value(json_array_get(metric, 0)));
}

static void release(ksweep_context *context) {
    json_decref(ask_kernel("release", context, NULL));
}

static void unload(ksweep_context *context) {
    json_decref(python_ask("unload", json_pack("{sI}", "context", python_address(context)), NULL));
}

/* As NumPy and PyTorch call it. */
static const char *dtype_of(const char *precision) {
    static const struct Dtype {
        const char *precision, *name;
    } dtypes[] = {{"f32", "float32"},    {"f64", "float64"},   {"tf32", "float32"},
                  {"f16", "float16"},    {"bf16", "bfloat16"}, {"c32", "complex64"},
                  {"c64", "complex128"}, {"u32", "uint32"},    {"u64", "uint64"},
                  {"i32", "int32"},      {"i64", "int64"},     {0}};
    const struct Dtype *dtype = find_named(dtypes, "precision", precision, NULL);
    return dtype->name;
}

static json_t *list_of(const int64_t *numbers, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_integer(numbers[i]));
    return list;
}

static json_t *encode_argument(const ksweep_argument *argument, const char *precision) {
    if (argument->role == KSWEEP_SCALAR && argument->type == KSWEEP_INT64)
        return json_pack("{ss sI}", "name", argument->name, "value", (json_int_t)argument->integer);
    if (argument->role == KSWEEP_SCALAR)
        return json_pack("{ss sf}", "name", argument->name, "value", argument->number);
    const char *dtype =
        argument->type == KSWEEP_VALUE ? dtype_of(precision) : python_type_name(argument->type);
    json_t *operand = json_pack("{ss}", "name", argument->name);
    put_text(operand, "role", python_role_names[argument->role]);
    put_text(operand, "dtype", dtype);
    json_object_set_new(operand, "data", json_integer(python_address(argument->data)));
    json_object_set_new(operand, "shape", list_of(argument->shape, argument->dimensions));
    json_object_set_new(operand, "strides", list_of(argument->strides, argument->dimensions));
    return operand;
}

static json_t *encode_bindings(const Bench *bench) {
    json_t *bindings = json_array();
    for (const Binding *binding = bench->bindings; binding < bench->bindings + bench->copies;
         binding++) {
        json_t *arguments = json_array();
        for (const ksweep_argument *argument = binding->arguments; argument->name; argument++)
            json_array_append_new(arguments,
                                  encode_argument(argument, bench->problem->c.precision));
        json_array_append_new(bindings,
                              json_pack("{sI so}", "problem", python_address(binding->fields),
                                        "arguments", arguments));
    }
    return bindings;
}

bool python_kernel_load(const Job *job, const JobRun *job_run, const Bench *bench,
                        ksweep_context *context, KernelCode *code, GError **error) {
    json_t *request = json_pack("{sI ss sO sO* sO si so}", "context", python_address(context),
                                "object", job_run->object, "axes", job->axes, "tuning",
                                job_run->tuning, "options", job_run->options, "threads",
                                context->threads, "bindings", encode_bindings(bench));
    int index;
    if (device_parse(job->device, &index, NULL) == GPU) {
        json_object_set_new(request, "gpu", json_integer(index));
        json_object_set_new(request, "stream", json_integer(python_address(context->stream)));
    }
    g_autoptr(json_t) reply = python_ask("load_kernel", request, error);
    if (!reply)
        return false;
    const bool prepares = json_is_true(json_object_get(reply, "prepares"));
    *code = (KernelCode){.prepare = prepares ? prepare : NULL,
                         .run = run,
                         .finish = finish,
                         .release = release,
                         .unload = unload,
                         .has_own_finish = json_is_true(json_object_get(reply, "finishes"))};
    return true;
}
