#include "run/link.h"

#include "base/files.h"
#include "base/process.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { KEPT_OUTPUT = 4000, GRACE_SECONDS = 10 };

Link *link_start(GError **error) {
    int sockets[2], memory = memfd_create("board", MFD_CLOEXEC);
    Board *board = memory < 0 || ftruncate(memory, sizeof *board) != 0
                       ? MAP_FAILED
                       : mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (board == MAP_FAILED || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        error_set(error, ERROR_FAILED, "cannot start a worker: %s", g_strerror(errno));
        return NULL;
    }
    g_autofree char *program = installed_path("bin/ksweep");
    Link link = {.socket = sockets[0], .board = board};
    bool started = process_start((char *[]){program, "worker", NULL}, NULL, NULL,
                                 (int[]){sockets[1], memory}, 2, &link.pid, &link.output, error);
    close(sockets[1]);
    close(memory);
    if (!started) {
        close(sockets[0]);
        munmap(board, sizeof *board);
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
    munmap(link->board, sizeof *link->board);
    g_string_free(link->received, true);
    g_string_free(link->printed, true);
    g_free(link);
    return status;
}

void link_send(Link *link, const json_t *message) {
    g_autoptr(GString) line = g_string_new(NULL);
    json_append_line(line, message);
    g_string_truncate(link->printed, 0);
    *link->board = (Board){.run = -1, .step = "starting"};
    /* If the worker has died, the next link_receive says so. */
    write_all(link->socket, line->str, line->len);
}

void link_watch(const Link *link, struct pollfd *watched) {
    watched[0] = (struct pollfd){link ? link->socket : -1, POLLIN, 0};
    watched[1] = (struct pollfd){link ? link->output : -1, POLLIN, 0};
}

bool link_receive(Link *link, const struct pollfd *watched, json_t **reply) {
    if (watched[1].revents)
        take_output(link);
    if (!watched[0].revents)
        return true;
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
