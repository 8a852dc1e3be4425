/* The user's files that a program's build names, so that editing one builds it again. */
#pragma once

#include "base/digest.h"

typedef enum { NAMED_FILE, NAMED_HEADERS, NAMED_LIBRARIES } NamedAs;

/* Of a file, with what it includes if it is a source. Of a folder of headers: those below it, or in
 * a vast one, those that `sources` include. Of a folder of libraries: those that `words` ask for
 * with -l. Each is read once in a process. */
Digest named_digest(const char *path, NamedAs as, const char *sources, const char *words);
