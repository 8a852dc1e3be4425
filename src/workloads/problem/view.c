#include "workloads/problem/view.h"

#include "base/resources.h"

enum { GUARD_BYTES = 4096, GUARD_BYTE = 0xff };

size_t element_bytes(ksweep_type type, const Precision *precision) {
    static const size_t bytes[] = {
        [KSWEEP_FLOAT] = 4, [KSWEEP_DOUBLE] = 8, [KSWEEP_INT8] = 1,  [KSWEEP_UINT8] = 1,
        [KSWEEP_INT16] = 2, [KSWEEP_UINT16] = 2, [KSWEEP_INT32] = 4, [KSWEEP_UINT32] = 4,
        [KSWEEP_INT64] = 8, [KSWEEP_UINT64] = 8};
    return type == KSWEEP_VALUE ? precision->bytes : bytes[type];
}

/* clang-format off */
#define EACH_PLAIN_TYPE(DO)                             \
    DO(KSWEEP_FLOAT, float) DO(KSWEEP_DOUBLE, double)   \
    DO(KSWEEP_INT8, int8_t) DO(KSWEEP_UINT8, uint8_t)   \
    DO(KSWEEP_INT16, int16_t) DO(KSWEEP_UINT16, uint16_t) \
    DO(KSWEEP_INT32, int32_t) DO(KSWEEP_UINT32, uint32_t) \
    DO(KSWEEP_INT64, int64_t) DO(KSWEEP_UINT64, uint64_t)
/* clang-format on */

double element_get(Element element, const void *array, size_t index) {
#define GET(name, Type) \
    case name:          \
        return (double)((const Type *)array)[index];
    switch (element.type) {
        EACH_PLAIN_TYPE(GET)
    default:
        return precision_get(element.precision, array, index);
    }
}

void element_set(Element element, void *array, size_t index, double value) {
#define SET(name, Type)                       \
    case name:                                \
        ((Type *)array)[index] = (Type)value; \
        return;
    switch (element.type) {
        EACH_PLAIN_TYPE(SET)
    default:
        precision_set(element.precision, array, index, value);
    }
}

const Precision *operand_precision(const Problem *problem, const Operand *operand) {
    if (operand->declared.type == KSWEEP_VALUE)
        return problem->request.precision;
    if (operand->declared.type == KSWEEP_FLOAT)
        return precision_find("f32", NULL);
    return operand->declared.type == KSWEEP_DOUBLE ? precision_find("f64", NULL) : NULL;
}

Element operand_element(const Problem *problem, const Operand *operand) {
    return (Element){operand->declared.type, problem->request.precision};
}

Element view_element(const Operand *operand) {
    ksweep_type type = operand->declared.type;
    return (Element){type == KSWEEP_VALUE ? KSWEEP_DOUBLE : type};
}

static size_t view_bytes(const Operand *operand) {
    return operand->count * element_bytes(view_element(operand).type, NULL);
}

static void *add_array(View *view, size_t bytes, GError **error) {
    char *start = pages_allocate(bytes + 2 * GUARD_BYTES, error);
    if (!start)
        return NULL;
    g_ptr_array_add(view->memory, start);
    memset(start, GUARD_BYTE, GUARD_BYTES);
    memset(start + GUARD_BYTES + bytes, GUARD_BYTE, GUARD_BYTES);
    return start + GUARD_BYTES;
}

static bool add_arrays(const Problem *problem, View *view, GError **error) {
    double bytes = 0;
    FOR_EACH(const Operand, operand, problem->operands)
        bytes += (double)view_bytes(operand);
    if (!memory_suffices((size_t)bytes, error))
        return false;
    for (guint i = 0; i < problem->operands->len; i++) {
        const Operand *operand = problem_operand(problem, i);
        if (!(view->arrays[i] = add_array(view, view_bytes(operand), error)))
            return false;
        if (operand->declared.role == KSWEEP_UPDATED &&
            !(view->originals[i] = add_array(view, operand->bytes, error)))
            return false;
    }
    return true;
}

static View *view_new(const Problem *problem, GError **error) {
    View *view = g_new(View, 1);
    *view = (View){.arrays = g_new0(void *, problem->operands->len),
                   .fields = g_malloc0(problem->request.plugin->problem_bytes + 1),
                   .memory = g_ptr_array_new_with_free_func(pages_free),
                   .originals = g_new0(void *, problem->operands->len)};
    if (problem->request.plugin->raw || add_arrays(problem, view, error))
        return view;
    view_free(view);
    return NULL;
}

View *view_of(Problem *problem, void *const *host, GError **error) {
    if (!problem->view && !(problem->view = view_new(problem, error)))
        return NULL;
    View *view = problem->view;
    if (problem->request.plugin->raw)
        memcpy((void *)view->arrays, (const void *)host, problem->operands->len * sizeof *host);
    problem_bind(problem, view->arrays, view->arrays, view->fields);
    return view;
}

void view_free(View *view) {
    g_ptr_array_unref(view->memory);
    g_free((void *)view->arrays);
    g_free((void *)view->originals);
    g_free(view->fields);
    g_free(view);
}

static void convert(Element to_element, void *to, Element from_element, const void *from,
                    const Operand *operand) {
    if (operand->declared.type != KSWEEP_VALUE || operand->element_bytes == sizeof(double)) {
        memcpy(to, from, operand->bytes);
        return;
    }
#pragma omp parallel for if (operand->count > PARALLEL_ELEMENTS)
    for (size_t i = 0; i < operand->count; i++)
        element_set(to_element, to, i, element_get(from_element, from, i));
}

void view_take(const Problem *problem, guint index, const void *from) {
    const Operand *operand = problem_operand(problem, index);
    if (!problem->request.plugin->raw)
        convert(view_element(operand), problem->view->arrays[index],
                operand_element(problem, operand), from, operand);
}

void view_give(const Problem *problem, guint index, void *to) {
    const Operand *operand = problem_operand(problem, index);
    if (problem->request.plugin->raw)
        return;
    convert(operand_element(problem, operand), to, view_element(operand),
            problem->view->arrays[index], operand);
    if (operand->declared.role == KSWEEP_UPDATED)
        memcpy(problem->view->originals[index], to, operand->bytes);
}

void view_take_inputs(const Problem *problem, void *const *host) {
    for (guint i = 0; i < problem->operands->len; i++) {
        ksweep_role role = problem_operand(problem, i)->declared.role;
        if (role == KSWEEP_UPDATED)
            view_take(problem, i, problem->view->originals[i]);
        else if (role != KSWEEP_OUTPUT)
            view_take(problem, i, host[i]);
    }
}

static bool mend_guard(char *guard) {
    bool intact =
        *(unsigned char *)guard == GUARD_BYTE && memcmp(guard, guard + 1, GUARD_BYTES - 1) == 0;
    memset(guard, GUARD_BYTE, GUARD_BYTES);
    return intact;
}

void view_check_guards(Problem *problem) {
    for (guint i = 0; !problem->request.plugin->raw && i < problem->operands->len; i++) {
        const Operand *operand = problem_operand(problem, i);
        char *array = problem->view->arrays[i];
        bool before = mend_guard(array - GUARD_BYTES);
        bool after = mend_guard(array + view_bytes(operand));
        if (!before || !after)
            problem_contradict(problem, "writes outside %s, which has %zu elements",
                               operand->declared.name, operand->count);
    }
}
