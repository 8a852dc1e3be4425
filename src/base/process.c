#include "base/process.h"

#include "base/resources.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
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
    return g_strdup_printf("was killed by signal %d (%s)", number,
                           number == SIGKILL ? "SIGKILL, as when memory runs out"
                                             : g_strsignal(number));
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
    double deadline;
} Slot;

static bool start_command(Command *command, Slot *slot, struct pollfd *watched) {
    g_autoptr(GError) error = NULL;
    *slot = (Slot){command, 0, seconds_now() + command->timeout};
    *watched = (struct pollfd){.events = POLLIN};
    if (process_start(command->arguments, command->environment, command->folder, &command->passed,
                      command->passed > 0, &slot->pid, &watched->fd, &error))
        return true;
    g_string_append(command->output, error->message);
    return false;
}

/* Takes what a command has printed. Returns true when it has ended, by itself or not. */
static bool follow_command(const Slot *slot, const struct pollfd *watched, bool stopping) {
    Command *command = slot->command;
    char buffer[16384];
    ssize_t length = watched->revents ? read(watched->fd, buffer, sizeof buffer) : -1;
    if (length > 0 && command->output->len < MOST_OUTPUT)
        g_string_append_len(command->output, buffer, length);
    bool late = seconds_now() > slot->deadline;
    if (length != 0 && !late && !stopping)
        return false;
    siginfo_t ended;
    if (length == 0) /* It may close its output before it exits. */
        waitid(P_PID, slot->pid, &ended, WEXITED | WNOWAIT);
    else if ((command->late = late))
        g_string_append_printf(command->output, "error: stopped after %g s\n", command->timeout);
    command->wait_status = process_finish(slot->pid);
    command->succeeded = !command->wait_status && !command->late;
    close(watched->fd);
    return true;
}

bool commands_run(GPtrArray *commands, void (*finished)(Command *command, void *data), void *data) {
    enum { MOST_SLOTS = 256 };
    Slot slots[MOST_SLOTS];
    struct pollfd watched[MOST_SLOTS];
    int limit = MIN(usable_processors(), MOST_SLOTS), running = 0, stopped_before = stop_signal();
    bool stopping = false;
    for (guint next = 0; running || (next < commands->len && !stopping);) {
        while (running < limit && next < commands->len && !stopping) {
            Command *command = commands->pdata[next++];
            if (start_command(command, &slots[running], &watched[running]))
                running++;
            else if (finished)
                finished(command, data);
        }
        bool polled = poll(watched, running, running ? 200 : 0) >= 0;
        stopping = stop_signal() != stopped_before;
        for (int i = running - 1; polled && i >= 0; i--) {
            if (!follow_command(&slots[i], &watched[i], stopping))
                continue;
            if (finished && !stopping)
                finished(slots[i].command, data);
            slots[i] = slots[--running];
            watched[i] = watched[running];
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
    g_autofree char *end = process_describe(command->wait_status);
    return command->late ? g_strdup_printf("it did not end within %g s", command->timeout)
                         : g_strconcat("it ", command->wait_status ? end : "did not start", NULL);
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
