/* A worker is a process that measures on one device, so that whatever a kernel does costs only that
 * process. It reads each Job as a line of JSON from its socket, and answers with one line: a Group
 * for a job with runs, and otherwise what job.h says. */
#pragma once

int worker_main(void);
