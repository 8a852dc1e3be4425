/* The rows that a figure or a table takes: columns, each with values, patterns or a range. */
#pragma once

#include "report/table.h"

bool filter_check(const Table *table, const json_t *filter, GError **error);
bool filter_passes(const Table *table, const json_t *filter, const Row *row);
