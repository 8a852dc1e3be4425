/* The sort workload. */
#pragma once

#include "workloads/workload.h"

extern const Workload sort_workload;

/* keys.c */
typedef struct Draw Draw;
typedef struct {
    const char *name, *summary;
    double (*key)(Draw *draw);
} Distribution;

extern const Distribution distributions[]; /* ends at a NULL name */

/* The same for any number of threads. */
void keys_generate(const Distribution *distribution, const Precision *precision, uint64_t seed,
                   int64_t count, void *keys);

/* problem.c */
extern const char *const sort_stages[]; /* by their number in <ksweep/sort.h>; ends at NULL */

bool sort_pose(void *input, const Request *request, Problem *problem, GError **error);
void sort_discard(Problem *problem);
void sort_fill(Problem *problem, Dataset dataset, int operand);
void sort_arguments(const Problem *problem, void *arguments);
bool sort_check(Problem *problem, Dataset dataset, double *fraction, GError **error);
void sort_save(const Problem *problem, GString *text);
