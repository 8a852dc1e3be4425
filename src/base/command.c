#include "base/command.h"

#include "base/resources.h"
#include "base/text.h"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_OUTPUT = 1 << 20 };

Command *command_new(const char *const *arguments, const char *folder, double timeout) {
    Command *command = g_new(Command, 1);
    *command = (Command){.arguments = g_strdupv((char **)arguments),
                         .folder = folder,
                         .timeout = timeout,
                         .output = g_string_new(NULL)};
    return command;
}

void command_free(Command *command) {
    g_strfreev(command->arguments);
    g_strfreev(command->environment);
    g_string_free(command->output, true);
    g_free(command);
}

typedef struct {
    Command *command;
    GPid pid;
    int output; /* -1 once it is closed */
    double deadline;
} Running;

static bool start_command(Command *command, Running *running) {
    g_autoptr(GError) error = NULL;
    *running = (Running){command, .deadline = seconds_awake() + command->timeout};
    if (process_start(command->arguments, command->environment, command->folder, &command->passed,
                      command->passed > 0, &running->pid, &running->output, &error)) {
        if (command->is_humble)
            setpriority(PRIO_PGRP, running->pid, 10);
        return true;
    }
    g_string_append(command->output, error->message);
    return false;
}

/* Of a flood, the start and the end are kept, since an error may be at either. */
static void take_output(Running *running) {
    GString *output = running->command->output;
    for (int piece = 0; piece < 64 && running->output >= 0; piece++) {
        char buffer[16384];
        if (poll(&(struct pollfd){running->output, POLLIN, 0}, 1, 0) <= 0)
            return;
        ssize_t length = read(running->output, buffer, sizeof buffer);
        if (length <= 0) {
            close(running->output);
            running->output = -1;
        }
        g_string_append_len(output, buffer, MAX(length, 0));
        if (output->len > MOST_OUTPUT)
            g_string_erase(output, MOST_OUTPUT / 2, MOST_OUTPUT / 4);
    }
}

/* Returns true when a command has ended, by itself or not. Its output says nothing of that: it may
 * close that early, or leave it open in a child. */
static bool follow_command(Running *running, bool stopping) {
    Command *command = running->command;
    bool ended = process_has_ended(running->pid);
    take_output(running);
    command->late = !ended && seconds_awake() > running->deadline;
    if (!ended && !command->late && !stopping)
        return false;
    if (command->late)
        g_string_append_printf(command->output, "error: stopped after %g s\n", command->timeout);
    command->wait_status = process_finish(running->pid);
    command->succeeded = !command->wait_status && !command->late;
    if (running->output >= 0)
        close(running->output);
    return true;
}

static void wait_for_news(const GArray *all) {
    g_autofree struct pollfd *watched = g_new(struct pollfd, all->len);
    int patience_ms = 200;
    for (guint i = 0; i < all->len; i++) {
        watched[i] = (struct pollfd){g_array_index(all, Running, i).output, POLLIN, 0};
        if (watched[i].fd < 0) /* it is about to exit, as a rule */
            patience_ms = 1;
    }
    if (all->len)
        poll(watched, all->len, patience_ms);
}

struct CommandQueue {
    CommandFinished *finished;
    void *data;
    GQueue waiting;
    GArray *running;
    int stopped_before;
};

CommandQueue *command_queue_new(CommandFinished *finished, void *data) {
    CommandQueue *queue = g_new(CommandQueue, 1);
    *queue = (CommandQueue){.finished = finished,
                            .data = data,
                            .running = g_array_new(false, false, sizeof(Running)),
                            .stopped_before = stop_signal()};
    return queue;
}

static void abandon_all(CommandQueue *queue) {
    for (guint i = 0; i < queue->running->len; i++)
        follow_command(&g_array_index(queue->running, Running, i), true);
    g_array_set_size(queue->running, 0);
    g_queue_clear(&queue->waiting);
}

void command_queue_free(CommandQueue *queue) {
    abandon_all(queue);
    g_array_unref(queue->running);
    g_free(queue);
}

void command_queue_add(CommandQueue *queue, Command *command) {
    g_queue_push_tail(&queue->waiting, command);
}

bool command_queue_is_empty(const CommandQueue *queue) {
    return !queue->running->len && !queue->waiting.length;
}

static bool is_stopped(const CommandQueue *queue) {
    return stop_signal() != queue->stopped_before;
}

static void start_waiting(CommandQueue *queue) {
    while ((int)queue->running->len < usable_processors() && queue->waiting.length &&
           !is_stopped(queue)) {
        Command *command = g_queue_pop_head(&queue->waiting);
        Running running;
        if (start_command(command, &running))
            g_array_append_val(queue->running, running);
        else if (queue->finished)
            queue->finished(command, queue->data);
    }
}

static void end_finished(CommandQueue *queue) {
    for (guint i = queue->running->len; i-- > 0;) {
        Running *running = &g_array_index(queue->running, Running, i);
        Command *command = running->command;
        if (!follow_command(running, false))
            continue;
        g_array_remove_index_fast(queue->running, i);
        if (queue->finished && !is_stopped(queue))
            queue->finished(command, queue->data);
    }
}

void command_queue_advance(CommandQueue *queue, bool waits) {
    start_waiting(queue);
    if (waits)
        wait_for_news(queue->running);
    end_finished(queue);
    start_waiting(queue);
    if (is_stopped(queue))
        abandon_all(queue);
}

void commands_run(const GPtrArray *commands, CommandFinished *finished, void *data) {
    g_autoptr(CommandQueue) queue = command_queue_new(finished, data);
    FOR_EACH(Command, command, commands)
        command_queue_add(queue, command);
    while (!command_queue_is_empty(queue))
        command_queue_advance(queue, true);
}

void command_run(Command *command) {
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    g_ptr_array_add(one, command);
    commands_run(one, NULL, NULL);
}

char *command_describe(const Command *command) {
    if (command->late)
        return g_strdup_printf("it did not end within %g s", command->timeout);
    if (!command->wait_status)
        return g_strdup("it did not start");
    g_autofree char *end = process_describe(command->wait_status);
    return g_strconcat("it ", end, NULL);
}

char *command_line(const Command *command) {
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    for (char **argument = command->arguments; *argument; argument++)
        g_ptr_array_add(words, text_shell_word(*argument));
    return text_join(words, " ");
}

char *command_output(const char *const *arguments) {
    g_autoptr(Command) command = command_new(arguments, NULL, 60);
    command_run(command);
    return command->succeeded ? g_strdup(command->output->str) : NULL;
}
