/* Programs that run to their end, with a time limit, while their output is kept. */
#pragma once

#include "base/process.h"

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

/* Runs commands, one per processor at a time. They stay the caller's. A stop signal that arrives
 * during its life ends them all, and `finished` is not called for those. */
typedef struct CommandQueue CommandQueue;

/* Called as each command ends. It may free that, and add more. */
typedef void CommandFinished(Command *command, void *data);

CommandQueue *command_queue_new(CommandFinished *finished, void *data); /* both may be NULL */
void command_queue_free(CommandQueue *queue);                           /* kills those that run */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommandQueue, command_queue_free)

void command_queue_add(CommandQueue *queue, Command *command);
bool command_queue_is_empty(const CommandQueue *queue);

/* Commands start and end only in this. If it `waits`, that is until one has news, or briefly. */
void command_queue_advance(CommandQueue *queue, bool waits);

/* These return once all have ended. */
void commands_run(const GPtrArray *commands, CommandFinished *finished, void *data);
void command_run(Command *command);

/* How one that failed has ended: "it exited with status 3". */
char *command_describe(const Command *command);

/* As a shell would take it. */
char *command_line(const Command *command);

/* What a quick command prints, or NULL if it fails. */
char *command_output(const char *const *arguments);
