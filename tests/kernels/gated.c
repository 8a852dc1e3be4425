/* A right SpMV whose prepare step waits while a file for its task exists in the folder that GATES
 * names, and says there that it waits. So a test decides when a task goes on. */
#include <fcntl.h>
#include <ksweep/spmv.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "gated.h"

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *p) {
    char gate[4096], waiting[4096];
    const char *task = getenv("SLURM_ARRAY_TASK_ID"), *gpus = getenv("CUDA_VISIBLE_DEVICES");
    static int32_t first_rows;
    first_rows = first_rows ? first_rows : p->rows;
    ksweep_note(context, "%s, GPUs [%s]", VERSION, gpus ? gpus : "all");
    /* "later" lets a process's first case pass. */
    for (int later = 0; later <= (p->rows != first_rows); later++) {
        snprintf(gate, sizeof gate, "%s/%s-%s", getenv("GATES"), later ? "later" : "first", task);
        snprintf(waiting, sizeof waiting, "%s/waiting-%s", getenv("GATES"), task);
        if (access(gate, F_OK) == 0)
            close(creat(waiting, 0644));
        while (access(gate, F_OK) == 0)
            usleep(20000);
    }
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *p) {
    for (int32_t row = 0; row < p->rows; row++) {
        p->y[row] = 0;
        for (int32_t i = p->a.row_start[row]; i < p->a.row_start[row + 1]; i++)
            p->y[row] += p->a.values[i] * p->x[p->a.columns[i]];
    }
}
