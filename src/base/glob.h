/* File patterns, as a shell with globstar takes them. */
#pragma once

#include "base/base.h"

/* The absolute paths of the files that match, in byte order. A relative pattern starts in `folder`,
 * whose own name is no pattern. Two stars stand for any number of folders, but for hidden ones and
 * links. */
GPtrArray *glob_files(const char *folder, const char *pattern);
