/* What cases are expected to cost, and the split of a plan into shards. Both depend on the config
 * and its inputs alone. */
#pragma once

#include "plan/plan.h"

Cost case_cost(const Case *c);

/* Of measuring one run of the case, without loading its input. */
double case_run_seconds(const Case *c);

/* Cases that need the same input loaded, in the order of the plan. */
typedef struct {
    GPtrArray *cases;
    double load_seconds, seconds; /* the second includes the first */
} Batch;

/* The batches of shard `shard` of `shards`, counted from 1. */
GPtrArray *plan_batches(const Plan *plan, int shard, int shards);
