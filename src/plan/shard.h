/* What cases are expected to cost, and the split of a plan into shards. Both depend on the config
 * and its inputs alone. */
#pragma once

#include "plan/plan.h"

Cost case_cost(const Case *c);

/* The seconds of one call on a typical device, which says which of two sizes is the larger. */
double case_work(const Case *c);

/* Whether an open-ended range will most likely have ended before it. */
bool case_is_beyond_reach(const Case *c);

/* A run's checks take about as long as this many calls. */
enum { CHECKED_CALLS = 5 };

/* Of timing one run of the case, if a call takes `call` seconds. */
double case_sampling_seconds(const Case *c, double call);

/* A tuning's share of compiling, on a few cores. */
double case_compile_seconds(const Case *c);

/* Of all that its searches add. */
double case_search_seconds(const Case *c);

/* Cases that need the same input loaded on one kind of device, in the order of the plan. */
typedef struct {
    GPtrArray *cases;
    double load_seconds, seconds; /* the second includes the first */
    double work;                  /* of a case, where they are in a series; else 0 */
} Batch;

/* Of one shard, after plan_split, or for 0 of the whole plan. A series' sizes ascend. */
GPtrArray *plan_batches(const Plan *plan, int shard);

/* Estimated seconds: of all, of the longest shard, and the least that that could be. */
typedef struct {
    double total, longest, least;
} Balance;

/* Sets each case's shard, counted from 1. */
Balance plan_split(const Plan *plan, int shards);

/* How many shards `submit` makes. */
int plan_job_shards(const Plan *plan);
