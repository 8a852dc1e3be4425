#include "workloads/input.h"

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
