#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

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

bool process_has_ended(GPid pid) {
    siginfo_t ended = {0};
    return waitid(P_PID, pid, &ended, WEXITED | WNOWAIT | WNOHANG) != 0 || ended.si_pid == pid;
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

void words_add(GStrvBuilder *builder, const char *const *words) {
    for (; *words; words++)
        g_strv_builder_add(builder, *words);
}
