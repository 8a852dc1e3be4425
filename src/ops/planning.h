/* What the library's own files share. */
#pragma once

#include "ops/plan.h"

typedef struct {
    const char *name;
    size_t bytes, parts;
} Datatype;

#define datatype_of INNER(datatype_of)
#define operation_name INNER(operation_name)
#define plan_new INNER(plan_new)
#define cpu_device INNER(cpu_device)
#define check_csr INNER(check_csr)

/* NULL for a number that is no type. */
const Datatype *datatype_of(ksweep_datatype type);

const char *operation_name(Operation operation);

/* Checks all that the operations have in common. Of each of the request's arrays it needs the
 * name, the shape, and an element's size where that is not the type's. */
ksweep_status plan_new(ksweep_plan **plan, Request *request, const ksweep_options *options,
                       ksweep_error *error);

extern const ksweep_device cpu_device;

/* Gives the plan up unless the matrix, on the plan's device, follows the rules of ksweep_sparse. */
void check_csr(ksweep_plan *plan, const ksweep_sparse *a, bool is_triangle);
