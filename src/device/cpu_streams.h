/* Passes over every cache line of some memory, as fast as OpenMP's team can.
 *
 * Each thread goes through its share as several `streams` at once, and prefetches `ahead` lines.
 * Some processors need those to reach their bandwidth, and others do not like them. */
#pragma once

#include <stddef.h>

void cpu_read_lines(const char *start, size_t bytes, int streams, size_t ahead);
void cpu_update_lines(char *start, size_t bytes, int streams);
