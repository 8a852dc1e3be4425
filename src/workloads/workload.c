#include "workloads/workload.h"

#include "base/text.h"
#include "workloads/gemm/gemm.h"
#include "workloads/program/program.h"
#include "workloads/sort/sort.h"
#include "workloads/spmv/spmv.h"
#include "workloads/vector/vector.h"

const Workload *const workloads[] = {&spmv_workload, &gemm_workload,    &vector_workload,
                                     &sort_workload, &program_workload, NULL};

const Workload *workload_find(const char *name, GError **error) {
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const Workload *const *workload = workloads; *workload; workload++) {
        if (g_ascii_strcasecmp((*workload)->name, name) == 0)
            return *workload;
        g_ptr_array_add(known, (char *)(*workload)->name);
    }
    error_set_unknown(error, "workload", name, known);
    return NULL;
}

Input *input_add(GPtrArray *inputs, char *id, char *label) {
    Input *input = g_new0(Input, 1);
    input->id = id;
    input->label = label;
    g_ptr_array_add(inputs, input);
    return input;
}

void input_free(Input *input) {
    g_free(input->id);
    g_free(input->label);
    g_free(input->path);
    g_free(input->url);
    g_free(input->digest);
    json_decref(input->details);
    g_free(input);
}
