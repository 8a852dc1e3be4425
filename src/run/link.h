/* The scheduler's end of a worker process. */
#pragma once

#include "job/activity.h"
#include "job/job.h"

#include <poll.h>

typedef struct {
    GPid pid;
    int socket, output;
    Activity *activity;
    unsigned step;     /* of that, as it was last seen */
    double step_began; /* when it was first seen */
    GString *received;
    GString *printed; /* the last of what it wrote to stdout and stderr since the last message */
    int answered;     /* messages */
} Link;

enum { LINK_DESCRIPTORS = 2 };

/* For a worker that runs under a checker. */
typedef struct {
    const char *const *command; /* comes before the worker's own, and ends at NULL; or is NULL */
    char **environment;         /* or NULL */
} Launcher;

/* `launcher` may be NULL. */
Link *link_start(const Launcher *launcher, bool in_python, GError **error);

/* Ends the worker, at once unless it is `idle`, and returns its wait status. */
int link_end(Link *link, bool idle);

void link_send(Link *link, const Job *job);

/* For how long the worker has been at one step. It must be asked often. */
double link_step_seconds(Link *link);

void link_watch(const Link *link, struct pollfd *watched);

/* Takes what `poll` found. Sets *reply once one is whole. Returns false if the worker is gone. */
bool link_receive(Link *link, const struct pollfd *watched, json_t **reply);

/* The answer of a new worker to one job. Fails with ERROR_CRASHED, or with ERROR_TIMEOUT if a step
 * takes longer than `patience`. */
json_t *link_ask(const Launcher *launcher, const Job *job, double patience, GError **error);
