/* The softmax that `init` writes, with a prepare step that the environment steers. */
#include "kernel.c" // NOLINT

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *volatile leaked;

void ksweep_prepare(ksweep_context *context, const ksweep_problem *p) {
    const size_t leak = 100 << 20;
    if (getenv("LEAK") && (leaked = malloc(leak)))
        ksweep_metric(context, "worker", "", getpid());
    const char *arrived = getenv("ARRIVED"), *awaited = getenv("AWAITED");
    if (arrived) {
        FILE *mark = fopen(arrived, "we");
        if (mark) {
            fprintf(mark, "%d\n", getpid());
            fclose(mark);
        }
    }
    while (awaited && access(awaited, F_OK) != 0)
        usleep(1000);
    ksweep_metric(context, "processor", "", sched_getcpu());
}
