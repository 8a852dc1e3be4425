/* Running a plan. A method computes only the plain operation, so any other alpha or beta takes one
 * more pass over the output. An array that is not aligned as the method needs has a stand-in. */
#include "ops/planning.h"

static const Scalar ZERO = {0, 0}, ONE = {1, 0};

static bool equals(Scalar a, Scalar b) {
    return a.real == b.real && a.imaginary == b.imaginary;
}

static Scalar read_scalar(ksweep_datatype type, const void *value, Scalar otherwise) {
    if (!value)
        return otherwise;
    const size_t parts = datatype_of(type)->parts;
    if (type == KSWEEP_TYPE_F64 || type == KSWEEP_TYPE_C64) {
        double wide[2] = {0, 0};
        memcpy(wide, value, parts * sizeof *wide);
        return (Scalar){wide[0], wide[1]};
    }
    float narrow[2] = {0, 0};
    memcpy(narrow, value, parts * sizeof *narrow);
    return (Scalar){narrow[0], narrow[1]};
}

static inline bool is_aligned(const void *pointer, size_t alignment) {
    return ((uintptr_t)pointer & (alignment - 1)) == 0;
}

static inline bool spans_meet(const void *a, size_t a_bytes, const void *b, size_t b_bytes) {
    return (uintptr_t)a < (uintptr_t)b + b_bytes && (uintptr_t)b < (uintptr_t)a + a_bytes;
}

/* Blocks of one larger matrix may interleave without sharing an element. Blocks with different
 * leading dimensions are taken on trust, unless they start together. */
static bool overlap(const void *a, const Array *of_a, const void *b, const Array *of_b) {
    if (!of_a->bytes || !of_b->bytes || !spans_meet(a, of_a->bytes, b, of_b->bytes))
        return false;
    if ((uintptr_t)a > (uintptr_t)b)
        return overlap(b, of_b, a, of_a);
    const int64_t apart = (int64_t)(((uintptr_t)b - (uintptr_t)a) / of_a->element_bytes);
    const int64_t column_of_b = apart % of_a->ld;
    if (column_of_b < of_a->cols)
        return true;
    return of_a->ld == of_b->ld && column_of_b + of_b->cols > of_a->ld;
}

static ksweep_status check_array(const ksweep_plan *plan, const Array *array, const void *pointer,
                                 ksweep_error *error) {
    if (!array->name && pointer)
        return refuse(error, KSWEEP_BAD_ARGUMENT, "the plan was made with no payloads");
    if (!array->bytes)
        return KSWEEP_SUCCESS;
    if (!pointer)
        return refuse(error, KSWEEP_BAD_ARGUMENT, "%s is NULL", array->name);
    if (!is_aligned(pointer, array->alignment))
        return refuse(error, KSWEEP_BAD_ARGUMENT, "%s is not aligned to %zu bytes", array->name,
                      array->alignment);
    if (plan->device->can_reach && !plan->device->can_reach(pointer))
        return refuse(error, KSWEEP_BAD_ARGUMENT, "%s is not in the %s's memory", array->name,
                      plan->device->name);
    return KSWEEP_SUCCESS;
}

static ksweep_status check_operands(const ksweep_plan *plan, const Operands *operands,
                                    ksweep_error *error) {
    enum { FIRST_OUTPUT = 2, ALL = 4 };
    const Array *arrays[ALL] = {&plan->in[0], &plan->in[1], &plan->out[0], &plan->out[1]};
    const void *pointers[ALL] = {operands->in[0], operands->in[1], operands->out[0],
                                 operands->out[1]};
    for (int i = 0; i < ALL; i++)
        if (check_array(plan, arrays[i], pointers[i], error) != KSWEEP_SUCCESS)
            return KSWEEP_BAD_ARGUMENT;
    if (plan->operation == OP_SPTRSV && operands->in[0] == operands->out[0])
        return KSWEEP_SUCCESS;
    for (int output = FIRST_OUTPUT; output < ALL; output++)
        for (int other = 0; other < output; other++)
            if (overlap(pointers[output], arrays[output], pointers[other], arrays[other]))
                return refuse(error, KSWEEP_BAD_ARGUMENT, "%s overlaps %s", arrays[output]->name,
                              arrays[other]->name);
    return KSWEEP_SUCCESS;
}

static bool lacks_alignment(const Array *array, const void *pointer) {
    return array->in_packs && !is_aligned(pointer, PACK_BYTES);
}

static ksweep_status make_stand_in(ksweep_plan *plan, Array *array, ksweep_error *error) {
    if (array->stand_in)
        return KSWEEP_SUCCESS;
    array->stand_in = plan->device->allocate(array->bytes);
    if (!array->stand_in)
        return lack_memory(error, plan->bytes + array->bytes);
    plan->bytes += array->bytes;
    return KSWEEP_SUCCESS;
}

static void combine(const ksweep_plan *plan, Scalar alpha, const void *in, Scalar beta, void *out) {
    const Array *shape = &plan->out[0];
    const Combination combination = {shape->rows, shape->cols, shape->ld, alpha, beta, in, out};
    plan->method->combine(plan, &combination);
}

static ksweep_status compute(ksweep_plan *plan, Scalar alpha, Scalar beta, Operands operands,
                             ksweep_error *error) {
    void *const out = operands.out[0];
    if (!plan->out[0].bytes)
        return KSWEEP_SUCCESS;
    if (!plan->run || equals(alpha, ZERO)) {
        combine(plan, ZERO, out, beta, out);
        return KSWEEP_SUCCESS;
    }

    for (int i = 0; i < 2; i++) {
        Array *input = &plan->in[i];
        if (!lacks_alignment(input, operands.in[i]))
            continue;
        if (make_stand_in(plan, input, error) != KSWEEP_SUCCESS)
            return KSWEEP_OUT_OF_MEMORY;
        plan->device->copy(plan, input->stand_in, operands.in[i], input->bytes);
        operands.in[i] = input->stand_in;
    }
    if (!equals(beta, ZERO) || lacks_alignment(&plan->out[0], out)) {
        if (make_stand_in(plan, &plan->out[0], error) != KSWEEP_SUCCESS)
            return KSWEEP_OUT_OF_MEMORY;
        operands.out[0] = plan->out[0].stand_in;
    }
    plan->run(plan, &operands);
    if (operands.out[0] != out || !equals(alpha, ONE))
        combine(plan, alpha, operands.out[0], beta, out);
    return KSWEEP_SUCCESS;
}

static __attribute__((noinline)) ksweep_status check_and_run(ksweep_plan *plan, Operation operation,
                                                             const void *alpha, const void *beta,
                                                             const Operands *operands,
                                                             ksweep_error *error) {
    if (!plan)
        return refuse(error, KSWEEP_BAD_ARGUMENT, "the plan is NULL");
    if (plan->operation != operation)
        return refuse(error, KSWEEP_BAD_ARGUMENT, "the plan is for %s, and not for %s",
                      operation_name(plan->operation), operation_name(operation));
    const ksweep_device *device = plan->device;
    ksweep_status status = device->enter ? device->enter(plan, error) : KSWEEP_SUCCESS;
    if (status == KSWEEP_SUCCESS)
        status = check_operands(plan, operands, error);
    if (status == KSWEEP_SUCCESS)
        status = compute(plan, read_scalar(plan->type, alpha, ONE),
                         read_scalar(plan->type, beta, ZERO), *operands, error);
    if (status == KSWEEP_SUCCESS && device->leave)
        status = device->leave(error);
    return status;
}

/* A quick test that check_operands would pass an operation with one output. */
static inline bool are_plainly_sound(const ksweep_plan *plan, const Operands *operands,
                                     int inputs) {
    const void *out = operands->out[0];
    uintptr_t addresses = (uintptr_t)out;
    for (int i = 0; i < inputs; i++) {
        const void *in = operands->in[i];
        if (!in || spans_meet(in, plan->in[i].bytes, out, plan->out[0].bytes))
            return false;
        addresses |= (uintptr_t)in;
    }
    return out && (addresses & (plan->out[0].alignment - 1)) == 0;
}

/* The smallest products take a few nanoseconds, so the usual call has a way of its own. */
static inline __attribute__((always_inline)) ksweep_status
run(ksweep_plan *plan, Operation operation, const void *alpha, const void *beta,
    const Operands *operands, ksweep_error *error) {
    const int inputs = operation == OP_GEMM ? 2 : 1;
    if (!plan || plan->direct != operation || alpha || beta ||
        !are_plainly_sound(plan, operands, inputs))
        return check_and_run(plan, operation, alpha, beta, operands, error);
    plan->run(plan, operands);
    return KSWEEP_SUCCESS;
}

ksweep_status ksweep_spmv_run(ksweep_plan *plan, const void *alpha, const void *x, const void *beta,
                              void *y, ksweep_error *error) {
    return run(plan, OP_SPMV, alpha, beta, &(Operands){{x}, {y}}, error);
}

ksweep_status ksweep_spmm_run(ksweep_plan *plan, const void *alpha, const void *x, const void *beta,
                              void *y, ksweep_error *error) {
    return run(plan, OP_SPMM, alpha, beta, &(Operands){{x}, {y}}, error);
}

ksweep_status ksweep_sptrsv_run(ksweep_plan *plan, const void *alpha, const void *b, void *x,
                                ksweep_error *error) {
    return run(plan, OP_SPTRSV, alpha, NULL, &(Operands){{b}, {x}}, error);
}

static __attribute__((noinline)) ksweep_status run_any_gemm(ksweep_plan *plan, const void *alpha,
                                                            const void *a, const void *b,
                                                            const void *beta, void *c,
                                                            ksweep_error *error) {
    return run(plan, OP_GEMM, alpha, beta, &(Operands){{a, b}, {c}}, error);
}

ksweep_status ksweep_gemm_run(ksweep_plan *plan, const void *alpha, const void *a, const void *b,
                              const void *beta, void *c, ksweep_error *error) {
    const Operands operands = {{a, b}, {c}};
    if (plan && plan->small_product && !alpha && !beta && are_plainly_sound(plan, &operands, 2))
        return plan->small_product(plan->state, a, b, c);
    return run_any_gemm(plan, alpha, a, b, beta, c, error);
}

ksweep_status ksweep_sort_run(ksweep_plan *plan, const void *keys_in, void *keys_out,
                              const void *payloads_in, void *payloads_out, ksweep_error *error) {
    const Operands operands = {{keys_in, payloads_in}, {keys_out, payloads_out}};
    const bool has_payloads = payloads_in || payloads_out || (plan && plan->in[1].name);
    if (has_payloads)
        return check_and_run(plan, OP_SORT, NULL, NULL, &operands, error);
    return run(plan, OP_SORT, NULL, NULL, &operands, error);
}
