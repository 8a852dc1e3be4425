/* A problem's operands as its workload's functions see them.
 *
 * For a raw workload those are the host copies themselves. Any other has arrays of its own, between
 * guards, in which ksweep_value is double. */
#pragma once

#include "workloads/problem/problem.h"

enum { PARALLEL_ELEMENTS = 1 << 15 };

/* An element type in a form of storage. For a KSWEEP_VALUE, `precision` says which. */
typedef struct {
    ksweep_type type;
    const Precision *precision;
} Element;

size_t element_bytes(ksweep_type type, const Precision *precision);
double element_get(Element element, const void *array, size_t index);
void element_set(Element element, void *array, size_t index, double value);

/* The format that a kernel holds an operand in, or NULL for one of integers. */
const Precision *operand_precision(const Problem *problem, const Operand *operand);

/* Its elements as a kernel sees them, and as a workload that is not raw does. */
Element operand_element(const Problem *problem, const Operand *operand);
Element view_element(const Operand *operand);

typedef struct View {
    void **arrays; /* by operand */
    ksweep_problem *fields;
    GPtrArray *memory;
    void **originals; /* by operand: what an updated one held before the call */
} View;

/* The problem's view, which is made at first. A raw workload's is pointed at `host`. */
View *view_of(Problem *problem, void *const *host, GError **error);
void view_free(View *view);

/* These copy one operand, and do nothing for a raw workload. */
void view_take(const Problem *problem, guint operand, const void *from);
void view_give(const Problem *problem, guint operand, void *to);

/* Takes all inputs, as they were before a call. */
void view_take_inputs(const Problem *problem, void *const *host);

/* Blames the function that is running for any write outside the view's arrays. */
void view_check_guards(Problem *problem);
