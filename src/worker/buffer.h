/* Device memory between guards, which show whether a kernel wrote where it should not. */
#pragma once

#include "device/device.h"

typedef struct {
    const char *name;
    char *base, *data;
    size_t bytes, guard_bytes;
    bool sealed;  /* its data must not change either */
    uint64_t sum; /* of the data, if so */
} Buffer;

/* The data starts `offset` bytes, a multiple of 256, after where a device's allocator would put it:
 * on a huge page if it fills one. */
Buffer *buffer_new(const Backend *backend, const char *name, size_t bytes, size_t offset,
                   bool guards, GError **error);
void buffer_free(const Backend *backend, Buffer *buffer);

uint64_t buffer_checksum(const Backend *backend, const Buffer *buffer);
void buffer_seal(const Backend *backend, Buffer *buffer);
void buffer_mend_guards(const Backend *backend, const Buffer *buffer);

/* Fails with ERROR_WRONG, saying what was overwritten. */
bool buffers_intact(const Backend *backend, const GPtrArray *buffers, GError **error);
