/* The scheduler's end of a worker process. */
#pragma once

#include "worker/worker.h"

#include <poll.h>

typedef struct {
    GPid pid;
    int socket, output;
    Board *board;
    GString *received;
    GString *printed; /* the last of what it wrote to stdout and stderr since the last message */
    int answered;     /* messages */
} Link;

enum { LINK_DESCRIPTORS = 2 };

Link *link_start(GError **error);

/* Ends the worker, at once unless it is `idle`, and returns its wait status. */
int link_end(Link *link, bool idle);

void link_send(Link *link, const json_t *message);

void link_watch(const Link *link, struct pollfd *watched);

/* Takes what `poll` found. Sets *reply once one is whole. Returns false if the worker is gone. */
bool link_receive(Link *link, const struct pollfd *watched, json_t **reply);
