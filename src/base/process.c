#include "base/process.h"

#include "base/resources.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_OUTPUT = 1 << 20 };

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1};
static volatile sig_atomic_t received;

static void on_stop(int number) {
    if (received == SIGINT && number == SIGINT)
        _exit(128 + number);
    if (!received || number != SIGUSR1) /* a warning of the time limit undoes no cancelling */
        received = number;
}

void stop_on_signals(void) {
    struct sigaction action = {.sa_handler = on_stop, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++) {
        struct sigaction before;
        sigaction(stop_signals[i], &action, &before);
        if (stop_signals[i] == SIGHUP && before.sa_handler == SIG_IGN) /* nohup */
            sigaction(SIGHUP, &before, NULL);
    }
    /* A lost worker and a full quota are errors of the write that meets them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

int stop_signal(void) {
    return received;
}

void ignore_stop_signals(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        signal(stop_signals[i], SIG_IGN);
}

static void set_up_child(void *parent) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != *(pid_t *)parent)
        _exit(1);
}

bool process_start(char **arguments, char **environment, const char *folder, const int *passed,
                   size_t count, GPid *pid, int *output, GError **error) {
    static const int targets[] = {3, 4, 5};
    g_assert(count <= G_N_ELEMENTS(targets));
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail(error, "cannot make a pipe: %s", g_strerror(errno));
    pid_t parent = getpid();
    bool started = g_spawn_async_with_pipes_and_fds(
        folder, (const char *const *)arguments, (const char *const *)environment,
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, set_up_child, &parent, -1, ends[1],
        ends[1], passed, targets, count, pid, NULL, NULL, NULL, error);
    close(ends[1]);
    if (started)
        *output = ends[0];
    else
        close(ends[0]);
    return started;
}

int process_finish(GPid pid) {
    int status = 0;
    kill(-pid, SIGKILL);
    waitpid(pid, &status, 0);
    return status;
}

char *process_describe(int wait_status) {
    if (WIFEXITED(wait_status))
        return g_strdup_printf("exited with status %d", WEXITSTATUS(wait_status));
    int number = WTERMSIG(wait_status);
    const char *name = number == SIGKILL ? "SIGKILL, as when memory runs out" : g_strsignal(number);
    return g_strdup_printf("was killed by signal %d (%s)", number, name);
}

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

bool process_has_ended(GPid pid) {
    siginfo_t ended = {0};
    return waitid(P_PID, pid, &ended, WEXITED | WNOWAIT | WNOHANG) != 0 || ended.si_pid == pid;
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

bool commands_run(GPtrArray *commands, void (*finished)(Command *command, void *data), void *data) {
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(Running));
    int stopped_before = stop_signal();
    bool stopping = false;
    for (guint next = 0; all->len || (next < commands->len && !stopping);) {
        while ((int)all->len < usable_processors() && next < commands->len && !stopping) {
            Command *command = commands->pdata[next++];
            Running running;
            if (start_command(command, &running))
                g_array_append_val(all, running);
            else if (finished)
                finished(command, data);
        }
        wait_for_news(all);
        stopping = stop_signal() != stopped_before;
        for (guint i = all->len; i-- > 0;) {
            Running *running = &g_array_index(all, Running, i);
            if (!follow_command(running, stopping))
                continue;
            if (finished && !stopping)
                finished(running->command, data);
            g_array_remove_index_fast(all, i);
        }
    }
    return !stopping;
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

void words_add(GStrvBuilder *builder, const char *const *words) {
    for (; *words; words++)
        g_strv_builder_add(builder, *words);
}
