#include "base/resources.h"
#include "device/checksum.h"
#include "device/cores.h"
#include "device/counters.h"
#include "device/cpu_peak.h"
#include "device/device.h"

#include <math.h>
#include <omp.h>

#ifdef __x86_64__
#define WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

enum { PIECE_BYTES = 1 << 16, PARALLEL_FROM = 1 << 18 };

static double cache_size;
static char *ballast; /* read to evict the caches */
static size_t ballast_bytes;
static volatile uint64_t sink;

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

/* Reads every cache line, as several streams at once and with `ahead` lines prefetched, which some
 * processors need to reach their bandwidth and others do not like. */
WIDEST_VECTORS static uint64_t read_streams(const char *start, size_t bytes, int streams,
                                            size_t ahead) {
    /* Halves, since GCC takes a vector that is wider than the processor's through memory. */
    typedef uint64_t Half __attribute__((vector_size(32)));
    typedef struct {
        Half low, high;
    } Line;
    const Line *lines = (const Line *)start;
    size_t length = bytes / sizeof(Line) / streams;
    Half sum = {0};
    for (size_t i = 0; i < length; i++)
        for (int stream = 0; stream < streams; stream++) {
            const Line *line = &lines[stream * length + i];
            if (ahead)
                __builtin_prefetch(line + ahead, 0, 2);
            sum ^= line->low ^ line->high;
        }
    return sum[0] ^ sum[1] ^ sum[2] ^ sum[3];
}

static void read_all(const char *start, size_t bytes, int streams, size_t ahead) {
    uint64_t sum = 0;
#pragma omp parallel reduction(^ : sum)
    {
        size_t share = bytes / omp_get_num_threads() / 64 * 64;
        sum ^= read_streams(start + share * omp_get_thread_num(), share, streams, ahead);
    }
    sink = sum;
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
        read_all(ballast, bytes, 2, 0);
    cores_quieten();
}

static bool finish(GError **error) {
    if (!evict_error)
        return true;
    g_propagate_error(error, g_steal_pointer(&evict_error));
    return false;
}

/* Changes every cache line, as several streams at once. */
WIDEST_VECTORS static void update_streams(char *start, size_t bytes, int streams) {
    typedef uint64_t Half __attribute__((vector_size(32)));
    Half *halves = (Half *)start;
    size_t length = bytes / 64 / streams * 2;
    for (size_t i = 0; i < length; i += 2)
        for (int stream = 0; stream < streams; stream++) {
            halves[stream * length + i] += 1;
            halves[stream * length + i + 1] += 1;
        }
}

static void update_all(char *start, size_t bytes, int streams) {
#pragma omp parallel
    {
        size_t share = bytes / omp_get_num_threads() / 64 * 64;
        update_streams(start + share * omp_get_thread_num(), share, streams);
    }
}

static double measure_bandwidth(bool writes, GError **error) {
    size_t bytes = (size_t)fmax(8 * cache_size, 256 << 20);
    auto_pages char *pages = written_pages(bytes, error);
    double least = INFINITY;
    for (int attempt = 0; pages && attempt < 16; attempt++) {
        double start = seconds_now();
        read_all(pages, bytes, 1 << attempt % 4, attempt / 4 % 2 * 64UL);
        least = fmin(least, seconds_now() - start);
    }
    for (int attempt = 0; pages && writes && attempt < 6; attempt++) {
        double start = seconds_now();
        update_all(pages, bytes, 1 << attempt % 3);
        least = fmin(least, (seconds_now() - start) / 2);
    }
    return pages ? (double)bytes / least : NAN;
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
