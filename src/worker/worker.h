/* A worker is a process that measures on one device, so that whatever a kernel does costs only that
 * process. It answers each line of JSON on its socket with one line:
 *
 *   {"describe": KIND}  ->  {"devices": [...]} or {"problem": TEXT}
 *   {"identify": LIBRARY}  ->  {"identity": DIGEST}
 *   a job, which is some runs of one case  ->  the fields of the journal's group record, with a
 *       result for each run in order. A result's status may also be "deferred": there was no memory
 *       for it beside the others. After {"fault": TEXT} the worker exits.
 */
#pragma once

#include "base/base.h"

enum { WORKER_SOCKET = 3, WORKER_BOARD = 4 };

/* Memory that the worker shares with the scheduler, which reads there whom to blame for a crash and
 * when to give up. Writing it costs a timed loop nothing, and wakes nobody. */
typedef struct {
    volatile int run;      /* in the job, or -1 outside any kernel */
    volatile double since; /* seconds_now() at the start of the step */
    char step[32];
} Board;

int worker_main(void);
