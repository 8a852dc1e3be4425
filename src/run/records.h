/* What a sweep writes about itself before it measures anything. */
#pragma once

#include "plan/plan.h"

/* The plan in the journal's form. Its sweeps and lists alone say which columns it has. */
GString *record_plan(const Plan *plan, bool with_cases);

/* The host, the versions and the config. People publish this, so the environment stays out. */
json_t *record_session(const Plan *plan, const char *shard);
