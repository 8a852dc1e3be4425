/* The text of a matrix file, with any compression and any tar or zip archive around it taken off.
 * Formats are told by their content, not by the file's name. */
#pragma once

#include "base/base.h"

typedef struct Source Source;

Source *source_open(const char *path, GError **error);
void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

/* Its first few hundred bytes, up to any NUL. They are still to be read. */
char *source_start(const Source *source);

/* Returns the bytes read, fewer than `size` only at the end, or -1. */
ssize_t source_read(Source *source, char *buffer, size_t size, GError **error);

/* Reads the compressed stream to its end, where its checksum is. */
bool source_verify(Source *source, GError **error);

/* No more bytes than this can come. */
double source_most_bytes(const Source *source);
