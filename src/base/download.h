/* Downloads, through libcurl in a module of its own, so that nothing else pays for loading it. */
#pragma once

#include "base/base.h"

typedef struct {
    const char *url, *path;
    double most_bytes;

    /* Says whether all of the file has come, which a server need not. */
    bool (*verify)(const char *path, GError **error);

    /* Optional. Told the bytes so far and the total, or 0. Returns false to give up. */
    bool (*progress)(double done, double total, void *data);
    void *data;
} Download;

/* Whether the file exists, and is as it was fetched. One that a user has put there counts too. */
bool download_is_there(const char *path);

/* Fetches a file, unless it is there, going on from any part that has come before. It appears whole
 * or not at all, and of several processes that want it, one fetches while the others wait. */
bool download(const Download *wanted, GError **error);

/* How one attempt ended, where it failed. */
typedef struct {
    bool is_final;       /* another would not help */
    bool spoils_part;    /* what has come so far is of no use */
    double wait_seconds; /* that the server asks for */
} Setback;

/* The module's side: one attempt, which appends to the file. */
typedef bool Transfer(const Download *wanted, int descriptor, Setback *setback, GError **error);
Transfer curl_transfer;

/* The text without the user name and password of any URL in it. */
char *url_without_secrets(const char *text);
