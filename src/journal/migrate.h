/* Brings the records of older journals into today's form as they are read. No file is changed. */
#pragma once

#include "base/base.h"

/* `format` is that of the log's session. */
void migrate_group(json_t *record, int64_t format);

/* A plan has no format of its own, and its records say by themselves which they are in. */
void migrate_plan_record(json_t *record);
