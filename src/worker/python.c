#include "worker/python.h"

#include "worker/worker.h"

static PythonAsk *ask_hook;
static PythonRun *run_hook;

const char *const python_role_names[] = {"input", "fixed", "output", "updated", NULL};

int ksweep_python_worker(PythonAsk *ask, PythonRun *run) {
    ask_hook = ask;
    run_hook = run;
    return worker_main();
}

static ErrorCode code_of(const char *kind) {
    if (same(kind, "skipped"))
        return ERROR_SKIPPED;
    return same(kind, "memory") ? ERROR_MEMORY : ERROR_FAILED;
}

json_t *python_ask(const char *action, json_t *request, GError **error) {
    put_text(request, "do", action);
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    g_autoptr(json_t) reply = json_loads(ask_hook(text), JSON_ALLOW_NUL, NULL);
    if (reply && !json_object_get(reply, "error"))
        return g_steal_pointer(&reply);
    error_set(error, code_of(member_text(reply, "kind")), "%s",
              reply ? member_text(reply, "error") : "Python's answer is not valid text");
    return NULL;
}

bool python_run(ksweep_context *context, const void *problem, GError **error) {
    if (run_hook(context, problem))
        return true;
    json_decref(python_ask("last_failure", json_object(), error));
    return false;
}

const char *python_type_name(ksweep_type type) {
    static const char *const names[] = {
        [KSWEEP_FLOAT] = "float32", [KSWEEP_DOUBLE] = "float64", [KSWEEP_INT8] = "int8",
        [KSWEEP_UINT8] = "uint8",   [KSWEEP_INT16] = "int16",    [KSWEEP_UINT16] = "uint16",
        [KSWEEP_INT32] = "int32",   [KSWEEP_UINT32] = "uint32",  [KSWEEP_INT64] = "int64",
        [KSWEEP_UINT64] = "uint64"};
    return names[type];
}
