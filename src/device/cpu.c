#include "base/resources.h"
#include "device/checksum.h"
#include "device/cores.h"
#include "device/counters.h"
#include "device/cpu_peak.h"
#include "device/cpu_streams.h"
#include "device/device.h"
#include "device/isa.h"

#include <math.h>

enum { PIECE_BYTES = 1 << 16, PARALLEL_FROM = 1 << 18 };

static double cache_size;
static char *ballast; /* read to evict the caches */
static size_t ballast_bytes;

static json_t *describe(GError **error) {
    return json_pack("[o]", cores_describe());
}

static bool open_cpu(int index, GError **error) {
    return true;
}

static void settle(int threads) {
    cache_size = cores_pin(threads ? threads : usable_processors());
}

static double cache_bytes(void) {
    return cache_size;
}

static void copy(void *to, const void *from, size_t bytes) {
#pragma omp parallel for if (bytes >= PARALLEL_FROM)
    for (size_t at = 0; at < bytes; at += PIECE_BYTES)
        memcpy((char *)to + at, (const char *)from + at, MIN(PIECE_BYTES, bytes - at));
}

static void fill(void *to, int byte, size_t bytes) {
#pragma omp parallel for if (bytes >= PARALLEL_FROM)
    for (size_t at = 0; at < bytes; at += PIECE_BYTES)
        memset((char *)to + at, byte, MIN(PIECE_BYTES, bytes - at));
}

WIDEST_VECTORS static uint64_t checksum_words(const uint32_t *words, uint32_t first,
                                              uint32_t count) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += checksum_term(words[i], first + i);
    return sum;
}

static void checksum(const Span *spans, size_t count, uint64_t *sums) {
    for (size_t i = 0; i < count; i++) {
        uint64_t sum = 0;
        size_t bytes = spans[i].bytes;
#pragma omp parallel for reduction(+ : sum) if (bytes >= PARALLEL_FROM)
        for (size_t at = 0; at < bytes; at += PIECE_BYTES)
            sum += checksum_words((const uint32_t *)spans[i].start + at / 4, at / 4,
                                  MIN(PIECE_BYTES, bytes - at) / 4);
        sums[i] = sum;
    }
}

/* Untouched pages all map to one page of zeros, which would be read from cache. */
static char *written_pages(size_t bytes, GError **error) {
    char *pages = pages_allocate(bytes, error);
    if (pages)
        fill(pages, 1, bytes);
    return pages;
}

static GError *evict_error;

/* Three times the cache, because replacement is not LRU. */
static void evict(void) {
    size_t bytes = 3 * (size_t)cache_size;
    if (bytes > ballast_bytes && !evict_error) {
        pages_free(ballast);
        ballast = written_pages(bytes, &evict_error);
        ballast_bytes = ballast ? bytes : 0;
    }
    if (!evict_error)
        cpu_read_lines(ballast, bytes, 2, 0);
    cores_quieten();
}

static bool finish(GError **error) {
    if (!evict_error)
        return true;
    g_propagate_error(error, g_steal_pointer(&evict_error));
    return false;
}

/* The best of two tries of each way to read, and of each way to update. */
static double measure_bandwidth(bool writes, GError **error) {
    enum { TRIES = 2, LINES_AHEAD = 64 };
    const size_t bytes = (size_t)fmax(8 * cache_size, 256 << 20);
    auto_pages char *pages = written_pages(bytes, error);
    if (!pages)
        return NAN;
    double least = INFINITY;
    for (int try = 0; try < TRIES; try++)
        for (size_t ahead = 0; ahead <= LINES_AHEAD; ahead += LINES_AHEAD)
            for (int streams = 1; streams <= 8; streams *= 2) {
                const double start = seconds_now();
                cpu_read_lines(pages, bytes, streams, ahead);
                least = fmin(least, seconds_now() - start);
            }
    for (int try = 0; writes && try < TRIES; try++)
        for (int streams = 1; streams <= 4; streams *= 2) {
            const double start = seconds_now();
            cpu_update_lines(pages, bytes, streams);
            least = fmin(least, (seconds_now() - start) / 2); /* it moves each byte twice */
        }
    return (double)bytes / least;
}

static void vacate(void) {
    cores_quieten();
}

const Backend cpu_backend = {
    .describe = describe,
    .open = open_cpu,
    .settle = settle,
    .cache_bytes = cache_bytes,
    .host_memory = true,
    .allocate = pages_allocate,
    .release = pages_free,
    .available = available_memory,
    .copy = copy,
    .fill = fill,
    .checksum = checksum,
    .evict = evict,
    .finish = finish,
    .measure_bandwidth = measure_bandwidth,
    .measure_peak = cpu_measure_peak,
    .vacate = vacate,
    .count = counters_count_on_cpu,
};
