/* A folder of programs in the layout of PolyBench/C 3.2 or 4.2.1. It is only read. */
#pragma once

#include "workloads/input.h"

#define SUITE_LIST "utilities/benchmark_list"
#define SUITE_RUNTIME "utilities/polybench.c"

/* Adds the programs of the sweep's suite that a pattern picks. An input's id is its source's place
 * in the suite, and its details are:
 *
 *   suite     the absolute folder
 *   program   its name
 *   datasets  an object with those that it defines as keys
 *   fixed_dataset  one that its source defines by itself, if any
 *   typing    how its element type is chosen: TYPING_BY_NAME, TYPING_BY_TYPE, or not at all */
bool suite_find_programs(const json_t *pattern, const InputPlace *place, GPtrArray *inputs,
                         GError **error);

#define TYPING_BY_NAME "DATA_TYPE_IS_"
#define TYPING_BY_TYPE "DATA_TYPE="

/* Adds a source file to `files`, under the name `place`, and so all that it includes from beside it
 * or below. Each is an object with its absolute `path` and its `text`, which may be any bytes. */
bool suite_gather(json_t *files, const char *place, const char *path, GError **error);
