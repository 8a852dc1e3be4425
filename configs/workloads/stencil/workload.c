/* Shows a parameter that is no integer, and a throughput of the workload's own. */
#include "stencil.h"

#include <ksweep/workload.h>

static const ksweep_parameter parameters[] = {
    {"side", NULL, "points along each side of the grid"},
    {"rate", "0.2", "how far heat spreads in a step", KSWEEP_NUMBER_PARAMETER},
    {0},
};

static const ksweep_metric_kind metrics[] = {{"points", "Points"}, {0}};

static void describe(ksweep_case *c, ksweep_problem *p) {
    p->side = ksweep_integer(c, "side");
    p->rate = ksweep_number(c, "rate");
    ksweep_input(c, p->before, p->side, p->side);
    ksweep_output(c, p->after, p->side, p->side);
    double points = (double)p->side * (double)p->side;
    c->flops = 7 * points;
    ksweep_report(c, "points", points);
}

static void reference(ksweep_case *c, const ksweep_problem *p) {
    const int64_t side = p->side;
    for (int64_t row = 0; row < side; row++)
        for (int64_t col = 0; col < side; col++) {
            const double *at = p->before + row * side + col;
            bool is_inside = row > 0 && col > 0 && row < side - 1 && col < side - 1;
            double flow = is_inside ? at[-1] + at[1] + at[-side] + at[side] - 4 * *at : 0;
            p->after[row * side + col] = *at + p->rate * flow;
        }
}

KSWEEP_WORKLOAD(.name = "stencil", .parameters = parameters, .metrics = metrics,
                .throughput = "points_s", .throughput_label = "Throughput (points/s)",
                .describe = describe, .reference = reference);
