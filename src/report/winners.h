/* The best tunings, for a program to use: best.json and best.h. */
#pragma once

#include "report/summary.h"

#define WINNERS_JSON_START "{\n  \"generator\": \"ksweep\""
#define WINNERS_HEADER_START "/* Written by ksweep"

/* NULL where no kernel is tuned. */
json_t *winners_of(const Table *table, const GPtrArray *facets);

void winners_json(const json_t *winners, GString *text);
void winners_header(const json_t *winners, GString *text);
