/* Shared libraries that kernels load while they run. */
#pragma once

#include "base/digest.h"

typedef struct {
    const char *name, *file;
} LibraryName;

extern const LibraryName library_names[]; /* ends at a NULL name */

/* What dlopen takes for a value of the `libraries` axis; NULL for NULL. A path counts from
 * `folder`. */
char *library_file(const char *value, const char *folder);

/* For a worker, since it loads the library: a digest of the file that is found, and of the settings
 * in the environment that choose its kernels. */
Digest library_identity(const char *file);
