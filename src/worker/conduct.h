/* Finds kernels whose answers are right, but whose times would mislead. */
#pragma once

#include "worker/kernel.h"

#define WALL_ADVICE "; put its work on context->stream, or set measure = { timing = \"wall\"; }"

/* On a CPU: its threads stop once it has returned, and so cannot slow another kernel. */
Step conduct_threads_sleep;

/* On a CPU, after its turns: it has kept to its number of threads. */
Step conduct_keeps_to_threads;

/* For a recorded kernel: the host does no real work in a call. A call takes `seconds` on the
 * device.
 */
bool conduct_host_is_idle(Trial *trial, Entry *entry, double seconds, GError **error);

/* After the last check. A kernel that is quicker on an input that it has just seen gets the times
 * of calls on new inputs instead, and the flag `remembers`. */
Step conduct_time_on_new_data;
