#include "ops/planning.h"

#include <stdlib.h>

static const Method *find_method(Operation operation, ksweep_datatype type) {
    EACH_METHOD(RETURN_METHOD, cpu)
    return NULL;
}

const ksweep_device cpu_device = {"CPU", find_method, malloc, free};
