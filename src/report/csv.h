/* The tables that have a row for each run, sample or input. */
#pragma once

#include "report/sheet.h"

/* The finished runs with all columns; or with `missing`, the others with the identifying ones.
 * Returns the number of rows. */
size_t csv_runs(const Table *table, bool missing, GString *text);

/* Needs a journal that kept its samples. */
void csv_samples(const Table *table, GString *text);

/* The files that the plan reads, with their checksums. */
Sheet *sheet_of_inputs(const Table *table);

/* The best tuning of each tuned kernel on each case. */
Sheet *sheet_of_best(const Table *table);

/* The hosts and devices that the rows were measured on, with their software. */
Sheet *sheet_of_machines(const Table *table);
