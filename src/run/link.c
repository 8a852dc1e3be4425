#include "run/link.h"

#include "base/files.h"
#include "base/process.h"
#include "build/toolchain.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { KEPT_OUTPUT = 4000, GRACE_SECONDS = 10 };

static char **command_of(const Launcher *launcher, bool in_python) {
    g_autofree char *program = installed_path("%s", in_python ? PYTHON_LAYER : "bin/ksweep");
    g_autofree char *library = in_python ? installed_path("lib/ksweep/worker.so") : NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (launcher && launcher->command)
        words_add(words, (const char *const *)launcher->command);
    if (in_python)
        words_add(words, (const char *const[]){PYTHON, "-Bu", NULL});
    words_add(words, (const char *const[]){program, "worker", library, NULL});
    return g_strv_builder_end(words);
}

Link *link_start(const Launcher *launcher, bool in_python, GError **error) {
    int sockets[2], memory = memfd_create("activity", MFD_CLOEXEC);
    Activity *activity = MAP_FAILED;
    if (memory >= 0 && ftruncate(memory, sizeof *activity) == 0)
        activity = mmap(NULL, sizeof *activity, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (activity == MAP_FAILED ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        error_set(error, ERROR_FAILED, "cannot start a worker: %s", g_strerror(errno));
        return NULL;
    }
    g_auto(GStrv) command = command_of(launcher, in_python);
    Link link = {.socket = sockets[0], .activity = activity};
    bool started = process_start(command, launcher ? launcher->environment : NULL, NULL,
                                 (int[]){sockets[1], memory}, 2, &link.pid, &link.output, error);
    close(sockets[1]);
    close(memory);
    if (!started) {
        close(sockets[0]);
        munmap(activity, sizeof *activity);
        return NULL;
    }
    link.received = g_string_new(NULL);
    link.printed = g_string_new(NULL);
    return g_memdup2(&link, sizeof link);
}

/* Returns false at the end. */
static bool take(int descriptor, GString *text) {
    char buffer[1 << 16];
    ssize_t length = read(descriptor, buffer, sizeof buffer);
    g_string_append_len(text, buffer, MAX(length, 0));
    return length > 0;
}

static bool take_output(Link *link) {
    bool more = take(link->output, link->printed);
    if (link->printed->len > KEPT_OUTPUT)
        g_string_erase(link->printed, 0, (gssize)link->printed->len - KEPT_OUTPUT);
    return more;
}

int link_end(Link *link, bool idle) {
    close(link->socket);
    /* Its output closes when it exits. A profiler around it may have results to write first. */
    for (double deadline = seconds_now() + GRACE_SECONDS; idle && seconds_now() < deadline;)
        idle = poll(&(struct pollfd){link->output, POLLIN, 0}, 1, 100) <= 0 || take_output(link);
    int status = process_finish(link->pid);
    close(link->output);
    munmap(link->activity, sizeof *link->activity);
    g_string_free(link->received, true);
    g_string_free(link->printed, true);
    g_free(link);
    return status;
}

void link_send(Link *link, const Job *job) {
    g_autoptr(json_t) message = codec_encode(&job_layout, job);
    g_autoptr(GString) line = g_string_new(NULL);
    json_append_line(line, message);
    g_string_truncate(link->printed, 0);
    *link->activity = (Activity){ACTOR_HARNESS, link->activity->steps + 1, .step = "starting"};
    /* If the worker has died, the next link_receive says so. */
    write_all(link->socket, line->str, line->len);
}

double link_step_seconds(Link *link) {
    double now = seconds_awake();
    if (link->step != link->activity->steps) {
        link->step = link->activity->steps;
        link->step_began = now;
    }
    return now - link->step_began;
}

void link_watch(const Link *link, struct pollfd *watched) {
    watched[0] = (struct pollfd){link ? link->socket : -1, POLLIN, 0};
    watched[1] = (struct pollfd){link ? link->output : -1, POLLIN, 0};
}

bool link_receive(Link *link, const struct pollfd *watched, json_t **reply) {
    if (watched[1].revents)
        take_output(link);
    /* A child that a kernel has forked may hold the socket open. */
    if (!watched[0].revents)
        return !process_has_ended(link->pid) ||
               poll(&(struct pollfd){link->socket, POLLIN, 0}, 1, 0) > 0;
    bool alive = take(link->socket, link->received);
    if (alive && link->received->str[link->received->len - 1] != '\n')
        return true;
    if (poll(&(struct pollfd){link->output, POLLIN, 0}, 1, 0) > 0)
        take_output(link);
    *reply = json_loadb(link->received->str, link->received->len, 0, NULL);
    g_string_truncate(link->received, 0);
    link->answered += *reply != NULL;
    return *reply != NULL;
}

json_t *link_ask(const Launcher *launcher, const Job *job, double patience, GError **error) {
    Link *link = link_start(launcher, job_needs_python(job), error);
    if (!link)
        return NULL;
    json_t *reply = NULL;
    bool alive = true;
    struct pollfd watched[LINK_DESCRIPTORS];
    link_send(link, job);
    link_watch(link, watched);
    while (alive && !reply && link_step_seconds(link) < patience)
        if (poll(watched, LINK_DESCRIPTORS, 100) >= 0)
            alive = link_receive(link, watched, &reply);
    /* A checker has its report to write. */
    g_autofree char *end = process_describe(link_end(link, launcher && (reply || !alive)));
    if (!reply && alive)
        error_set(error, ERROR_TIMEOUT, "it did not return within %g s", patience);
    else if (!reply)
        error_set(error, ERROR_CRASHED, "it %s", end);
    return reply;
}
