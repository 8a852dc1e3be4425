/* What a workload's `reference` gives for one set of inputs, and what further runs of it show about
 * how far a right kernel may be from that. */
#pragma once

#include "workloads/problem/problem.h"

/* Of one output. */
typedef struct {
    double *values;
    double typical, largest; /* magnitudes */

    /* By element, and NULL until they are needed. */
    double *spread;    /* the most that inputs moved by a rounding have moved it */
    double *cancelled; /* the size of the terms that may cancel within its formula */
} Expected;

typedef struct Expectation {
    uint64_t seed;
    guint count;
    Expected *outputs; /* by operand */
    double terms;      /* that an element sums */
    int perturbed_runs;
} Expectation;

/* Sets problem->expectation, unless that is for this data already; or else problem->error. */
void expectation_make(Problem *problem, DataSet data, void *const *host);
void expectation_free(Expectation *expectation);

/* Runs the reference again, on other inputs. Each call can only raise `terms`, `spread` and
 * `cancelled`. */
void expectation_refine(Problem *problem, void *const *host);
