/* What is in an executable or a shared object. */
#pragma once

#include "base/digest.h"

/* Of all that gets loaded, and so not of the paths and times in its symbols and debugging data. Of
 * a file that is not ELF, it is the digest of the whole. */
Digest binary_code_digest(const char *path);

/* The same for a library. One of hundreds of megabytes counts by its build ID, if it has one. */
Digest binary_library_digest(const char *path);

/* The real paths of the shared libraries that an object would load here, by the names that it asks
 * for them by. */
json_t *binary_libraries(const char *path);
