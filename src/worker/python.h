/* Kernels and workloads in Python.
 *
 * Their worker is the user's interpreter, which loads this code as lib/ksweep/worker.so and calls
 * ksweep_python_worker. So ksweep links no Python, and suits any. src/python/ksweep/_worker.py has
 * the other side. */
#pragma once

#include "worker/instance.h"

/* A request and its reply are JSON. */
typedef const char *PythonAsk(const char *request);
typedef bool PythonRun(ksweep_context *context, const void *problem);

int ksweep_python_worker(PythonAsk *ask, PythonRun *run);

/* Takes the request, which is an object. An exception becomes the error. */
json_t *python_ask(const char *action, json_t *request, GError **error);

/* Calls a kernel, with no JSON on the way. */
bool python_run(ksweep_context *context, const void *problem, GError **error);

/* As NumPy calls it. NULL for KSWEEP_VALUE. */
const char *python_type_name(ksweep_type type);

extern const char *const python_role_names[];

static inline json_int_t python_address(const void *pointer) {
    return (json_int_t)(intptr_t)pointer;
}

/* python_kernel.c */

/* The packages that the job's sources use bring CUDA libraries of their own, and need those. Of two
 * with one name a process takes the first, so this comes before the device is opened. */
void python_import_libraries(const Job *job, Activity *activity);

bool python_kernel_load(const Job *job, const JobRun *run, const Bench *bench,
                        ksweep_context *context, KernelCode *code, GError **error);

/* python_workload.c: `declarations` gets the problem's struct, for kernels in C. */
const ksweep_workload *python_workload_load(const char *object, const char **declarations,
                                            GError **error);
