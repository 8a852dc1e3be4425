/* A kind of device: its memory, its clock, its caches and its limits. Only workers use one, and
 * each opens a single device, so a backend keeps its state to itself. */
#pragma once

#include "base/metrics.h"
#include "base/precision.h"

typedef struct {
    const void *start;
    size_t bytes; /* both multiples of 4 */
} Span;

/* Calls a kernel `count` times, without waiting for the device. */
typedef struct {
    bool (*run)(void *data, int count, GError **error);
    void *data;
} Call;

typedef struct {
    void *to;
    const void *from;
    size_t bytes;
} Copy;

/* Copies on the device that undo a call. There may be none. */
typedef struct {
    Copy *copies;
    size_t count;
} Restore;

/* Timed runs of a recording. Each follows a restore, and an eviction if `cold`. */
typedef struct {
    void *recording;
    const Restore *restore;
    bool cold;
    bool warms; /* they follow each other, after an untimed one */
    int count;  /* at most MOST_REPLAYS */
} Replay;

/* Hardware counters may take several passes. Each has a call of `before`, which is not counted. */
typedef struct {
    const char **names;
    size_t count;
    Call before, call;
    int calls;      /* in a pass */
    double *values; /* for one call. One that cannot be counted is left as it is */
} Counting;

enum { MOST_REPLAYS = 8 };
enum {
    DEVICE_THROTTLED = 1,
    DEVICE_SHARED = 2,
    DEVICE_THROTTLING_UNKNOWN = 4,
    DEVICE_SHARING_UNKNOWN = 8
};

typedef struct {
    /* An array with, for each device: name, target (what to compile for), memory_bytes, and what
     * else belongs in the provenance. `software` changes where results may. */
    json_t *(*describe)(GError **error);
    bool (*open)(int index, GError **error);

    /* Puts the host and the device as a kernel expects them, whatever the last one did: `threads`
     * threads, or for 0 as many as may be used. */
    void (*settle)(int threads);
    double (*cache_bytes)(void);

    bool host_memory;
    void *(*allocate)(size_t bytes, GError **error); /* aligned to 256; fails with ERROR_MEMORY */
    void (*release)(void *memory);
    size_t (*available)(void);

    /* These take effect in order. The next `finish` reports their errors, and any kernel's. */
    void (*copy)(void *to, const void *from, size_t bytes);
    void (*fill)(void *to, int byte, size_t bytes);
    void (*checksum)(const Span *spans, size_t count, uint64_t *sums);
    void (*evict)(void);
    bool (*finish)(GError **error);

    /* Bytes a second. A few cores move more where they write as well as read; a GPU does not. */
    double (*measure_bandwidth)(bool writes, GError **error);
    double (*measure_peak)(const Precision *precision, GError **error); /* operations a second */

    /* The rest is optional. */
    void *(*stream)(void);

    /* Frees the caches and cores for whatever comes next, so that a kernel's steady state owes
     * nothing to what ran before it. */
    void (*vacate)(void);

    /* Records calls, to replay them with the host kept out, timed by the device's own clock. No
     * call overlaps the next. `host_excess` gets the seconds a call that the host took beyond what
     * its launches can explain, which is negative for most kernels. */
    void *(*record)(Call call, int count, double *host_excess, GError **error);
    bool (*replay)(const Replay *replay, double *seconds, GError **error);
    void (*forget)(void *recording);
    double (*clock_tick)(void); /* seconds */

    /* The registers and so on of the largest launch of a call, which it records and does not run.
     */
    void (*inspect)(Call call, Metrics *metrics);
    bool (*count)(const Counting *counting, GError **error);

    unsigned (*disturbances)(void);
    double (*joules)(void); /* a running total, or NaN */
} Backend;

void restore_operands(const Backend *backend, const Restore *restore);

/* What is known of a kind of device without loading its backend. */
typedef struct {
    const char *name;
    const char *module;                     /* that exports `backend`; NULL for the CPU */
    double typical_bandwidth, typical_peak; /* for estimates alone */
} DeviceKind;

extern const DeviceKind device_kinds[]; /* ends at a NULL name */
#define CPU (&device_kinds[0])
#define GPU (&device_kinds[1])

extern const Backend cpu_backend;
const Backend *backend_load(const DeviceKind *kind, GError **error);

/* The kind in "cpu", "gpu" or "gpu:1", and the index, which is -1 where there is none. */
const DeviceKind *device_parse(const char *text, int *index, GError **error);
