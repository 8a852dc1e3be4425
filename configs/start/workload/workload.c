/* Says what the problem is. <ksweep/workload.h> has all that a workload can say. */
#include "softmax.h"

#include <ksweep/workload.h>
#include <math.h>

/* Each is a key of the config and a column of the results. Figures run along the first. */
static const ksweep_parameter parameters[] = {
    {"cols", "1024", "elements in a row"},
    {"rows", "256", "rows, each with a softmax of its own"},
    {0},
};

/* Fills in the problem, and says what its arrays are and how much work a call is. */
static void describe(ksweep_case *c, ksweep_problem *p) {
    p->rows = ksweep_integer(c, "rows");
    p->cols = ksweep_integer(c, "cols");
    ksweep_input(c, p->x, p->rows, p->cols);
    ksweep_output(c, p->y, p->rows, p->cols);
    c->flops = 4.0 * (double)p->rows * (double)p->cols;
}

/* The right answer. Here all values are doubles, whatever the case's precision. */
static void reference(ksweep_case *c, const ksweep_problem *p) {
    for (int64_t row = 0; row < p->rows; row++) {
        const double *x = p->x + row * p->cols;
        double *y = p->y + row * p->cols;
        double largest = -INFINITY, sum = 0;
        for (int64_t i = 0; i < p->cols; i++)
            largest = fmax(largest, x[i]);
        for (int64_t i = 0; i < p->cols; i++) {
            y[i] = exp(x[i] - largest);
            sum += y[i];
        }
        for (int64_t i = 0; i < p->cols; i++)
            y[i] /= sum;
    }
}

KSWEEP_WORKLOAD(.name = "softmax", .parameters = parameters, .describe = describe,
                .reference = reference);
