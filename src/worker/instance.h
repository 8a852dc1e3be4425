/* One kernel, loaded from its shared object, and the services of <ksweep/kernel.h> that it calls.
 * Built-in, vendor and users' kernels are all alike here. */
#pragma once

#include "worker/bench.h"

typedef struct Instance Instance;

/* `run` is a job's entry: its object, kernel and values. */
Instance *instance_new(const json_t *run, Bench *bench, int threads, GError **error);
void instance_free(Instance *instance);

/* Waits for the device, and sets how long it took: NaN for a kernel with no prepare step. */
bool instance_prepare(Instance *instance, double *seconds, GError **error);

/* Does nothing unless the kernel is prepared. */
void instance_release(Instance *instance);

Call instance_call(Instance *instance);

const GPtrArray *instance_buffers(const Instance *instance);
const char *instance_note(const Instance *instance);
const char *instance_flag(const Instance *instance);
double instance_memory_bytes(const Instance *instance); /* NaN where the kernel does not say */
