/* One kernel, loaded from its shared object, and the services of <ksweep/kernel.h> that it calls.
 * Built-in, vendor and users' kernels are all alike here. */
#pragma once

#include "job/job.h"
#include "worker/bench.h"

typedef struct Instance Instance;

/* What a kernel has said of itself since it was last prepared. Texts are interned. */
typedef struct {
    const char *note, *flags;
    Metrics metrics;
} Remarks;

typedef void KernelFunction(ksweep_context *context, const void *problem);

/* All but `run` are optional. */
typedef struct {
    KernelFunction *prepare, *run, *finish;
    void (*release)(ksweep_context *context);
    void (*unload)(ksweep_context *context);
    bool has_own_finish; /* so its rows are flagged */
} KernelCode;

/* For those functions: leaves the kernel, with this error. */
G_NORETURN void instance_give_up(ksweep_context *context, GError *error);

Instance *instance_new(const Job *job, const JobRun *run, Bench *bench, GError **error);
void instance_free(Instance *instance);

/* Waits for the device, and sets how long it took: NaN for a kernel with no prepare step. */
bool instance_prepare(Instance *instance, double *seconds, GError **error);

/* Does nothing unless the kernel is prepared. */
void instance_release(Instance *instance);

Call instance_call(Instance *instance);

/* Its untimed last step, if it has one. Waits for the device. */
bool instance_finish(Instance *instance, GError **error);

/* Of the operands and of its own memory. Repairs the operands. */
bool instance_check_guards(Instance *instance, GError **error);

const Remarks *instance_remarks(const Instance *instance);
double instance_memory_bytes(const Instance *instance); /* NaN where the kernel does not say */

/* Host memory that it has allocated while preparing and not freed when released. */
size_t instance_leaked_bytes(const Instance *instance);
