/* Child processes, and the signals that ask ksweep to stop. */
#pragma once

#include "base/base.h"

/* From here on SIGINT, SIGTERM, SIGHUP and SIGUSR1 only set stop_signal(). A second SIGINT ends
 * the process at once. */
void stop_on_signals(void);
int stop_signal(void); /* 0 until one arrives */

/* For a child that its parent stops: a batch system signals every process of a job. */
void ignore_stop_signals(void);

/* Starts a program, found on PATH, in a process group of its own. It dies with its parent. Its
 * stdout and stderr both go to *output, a pipe. The `count` descriptors of `passed` become 3, 4...
 */
bool process_start(char **arguments, char **environment, const char *folder, const int *passed,
                   size_t count, GPid *pid, int *output, GError **error);

/* It is still there for process_finish. */
bool process_has_ended(GPid pid);

/* Kills the process's group and returns the process's wait status. */
int process_finish(GPid pid);

/* "exited with status 3", "was killed by SIGSEGV (Segmentation fault)" */
char *process_describe(int wait_status);

/* Adds words up to a NULL. GLib 2.68 adds only one at a time. */
void words_add(GStrvBuilder *builder, const char *const *words);
