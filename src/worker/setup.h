/* What a worker keeps from one job to the next: the device, the workload, the matrix, the operands
 * and the ceilings. */
#pragma once

#include "job/job.h"
#include "worker/bench.h"
#include "workloads/programs.h"

typedef struct {
    Activity *activity;
    const Backend *backend;

    const char *plugin_path;
    const ksweep_workload *plugin;
    Description description;
    const Programs *programs; /* where its kernels are whole programs */

    Digest matrix_key, ordering_key, bench_key;
    LoadedMatrix *matrix;
    GError *matrix_error;
    Bench *bench;

    Metrics ceilings; /* named after what they depend on */
} Setup;

bool setup_load_workload(Setup *setup, const Job *job, GError **error);

/* Does ahead what the first job would begin with. If it fails, it will again then. */
void setup_open_ahead(Setup *setup, const Job *job);

/* Readies the bench, and tells the group what is known of the case. */
bool setup_for_job(Setup *setup, const Job *job, Group *group, GError **error);

void setup_clear(Setup *setup);
