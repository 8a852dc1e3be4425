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

typedef struct {
    char **arguments; /* owned */
    const char *folder;
    double timeout;
    bool is_humble;     /* it gives way to all other processes */
    char **environment; /* owned; NULL for this process's */
    int passed;         /* becomes its descriptor 3, unless it is 0 */
    void *data;         /* the caller's */

    bool succeeded, late;
    int wait_status;
    GString *output; /* stdout and stderr, or why it did not start or end */
} Command;

Command *command_new(const char *const *arguments, const char *folder, double timeout);
void command_free(Command *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Command, command_free)

/* Runs the commands, one per processor at a time, and calls `finished`, if given, after each.
 * That may add more. Returns false if a stop signal that arrived meanwhile cut them short. */
bool commands_run(GPtrArray *commands, void (*finished)(Command *command, void *data), void *data);

void command_run(Command *command);

/* How one that failed has ended: "it exited with status 3". */
char *command_describe(const Command *command);

/* As a shell would take it. */
char *command_line(const Command *command);

/* What a quick command prints, or NULL if it fails. */
char *command_output(const char *const *arguments);

/* Adds words up to a NULL. GLib 2.68 adds only one at a time. */
void words_add(GStrvBuilder *builder, const char *const *words);
