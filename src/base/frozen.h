/* Copies of a config and its kernels, which queued jobs read in place of the originals. A copy has
 * the original's absolute path below a folder of the cache. */
#pragma once

#include "base/base.h"

/* Copies files, given by absolute paths, and returns the folder. The same files give the same one.
 */
char *frozen_make(GPtrArray *paths, GError **error);

/* From here on, this process reads from such a folder. */
bool frozen_use(const char *folder, GError **error);
const char *frozen_folder(void); /* NULL where it does not */

/* The copy of a file or folder if there is one, and otherwise the path itself. */
char *frozen_path(const char *path);

/* The text of that. NULL if it is no plain file. */
char *frozen_text(const char *path);
