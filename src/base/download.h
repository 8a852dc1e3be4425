/* Downloads, through libcurl in a module of its own, so that nothing else pays for loading it. */
#pragma once

#include "base/base.h"

/* Told the bytes so far and the total, or 0. Returns false to give up. */
typedef bool (*DownloadProgress)(double done, double total, void *data);

/* Whether the file exists, and is as it was fetched. One that a user has put there counts too. */
bool download_is_there(const char *path);

/* Fetches `url` into `path`, unless it is there. The file appears whole or not at all, and of
 * several processes that want it, one fetches while the others wait. `progress` may be NULL. */
bool download(const char *url, const char *path, DownloadProgress progress, void *data,
              GError **error);

/* The module's side: one attempt. Fails with ERROR_SKIPPED where another would not help. */
typedef bool Transfer(const char *url, int descriptor, DownloadProgress progress, void *data,
                      GError **error);
Transfer curl_transfer;

/* The text without the user name and password of any URL in it. */
char *url_without_secrets(const char *text);
