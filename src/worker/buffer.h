/* Device memory between guards. They show whether a kernel wrote where it should not, and they
 * spoil the answer of one that reads there. */
#pragma once

#include "device/device.h"

enum {
    GUARD_ORDINARY = 0xa5, /* an ordinary number, so that adding to it changes it */
    GUARD_NAN = 0xff,      /* -1 as an integer */
    GUARD_HUGE = 0x7f,     /* these two show in a maximum or a minimum, which pass over NaN */
    GUARD_HUGE_NEGATIVE = 0xfe
};

typedef struct {
    const char *name;
    char *base, *data;
    size_t bytes, guard_bytes;
    int guard;    /* each byte of the guards */
    bool sealed;  /* its data must not change either */
    uint64_t sum; /* of the data, if so */
} Buffer;

/* The data starts `offset` bytes, a multiple of 256, after where a device's allocator would put it:
 * on a huge page if it fills one. */
Buffer *buffer_new(const Backend *backend, const char *name, size_t bytes, size_t offset,
                   bool guards, GError **error);
void buffer_free(const Backend *backend, Buffer *buffer);

Span buffer_span(const Buffer *buffer);

/* Takes note of the data of each. */
void buffers_seal(const Backend *backend, const GPtrArray *buffers);

void buffer_set_guards(const Backend *backend, Buffer *buffer, int guard);

/* Fails with ERROR_WRONG, saying what was overwritten. */
bool buffers_intact(const Backend *backend, const GPtrArray *buffers, GError **error);
