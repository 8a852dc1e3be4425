/* Content digests: XXH3-128 in hexadecimal, as `xxhsum -H2` prints it. */
#pragma once

#include "base/base.h"

typedef struct {
    char text[33];
} Digest;

Digest digest_bytes(const void *bytes, size_t length);
Digest digest_format(const char *format, ...) G_GNUC_PRINTF(1, 2);
Digest digest_json(const json_t *value);
bool digest_file(const char *path, Digest *digest, GError **error);
