/* What the fuzzers share. */
#pragma once

#include "base/files.h"

#include <sys/mman.h>
#include <unistd.h>

static inline void ignore_notice(const char *domain, GLogLevelFlags level, const char *message,
                                 void *data) {}

/* The path of a file in memory that holds the fuzzer's input. */
static inline const char *as_file(const uint8_t *bytes, size_t length) {
    static char path[32];
    static int descriptor;
    if (!descriptor) {
        descriptor = memfd_create("input", 0);
        g_snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
        g_log_set_handler("ksweep", G_LOG_LEVEL_MESSAGE, ignore_notice, NULL);
    }
    g_assert(ftruncate(descriptor, 0) == 0 &&
             pwrite(descriptor, bytes, length, 0) == (ssize_t)length);
    return path;
}
