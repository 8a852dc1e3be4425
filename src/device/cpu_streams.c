#include "device/cpu_streams.h"

#include "device/isa.h"

#include <omp.h>
#include <stdint.h>

/* Halves, since GCC takes a vector that is wider than the processor's through memory. */
typedef uint64_t Half __attribute__((vector_size(32)));
typedef struct {
    Half low, high;
} Line;

static volatile uint64_t sink;

/* The bytes of each thread of the team, in whole lines. */
static size_t share_of(size_t bytes) {
    return bytes / omp_get_num_threads() / sizeof(Line) * sizeof(Line);
}

WIDEST_VECTORS static uint64_t read_streams(const char *start, size_t bytes, int streams,
                                            size_t ahead) {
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

void cpu_read_lines(const char *start, size_t bytes, int streams, size_t ahead) {
    uint64_t sum = 0;
#pragma omp parallel reduction(^ : sum)
    {
        size_t share = share_of(bytes);
        sum ^= read_streams(start + share * omp_get_thread_num(), share, streams, ahead);
    }
    sink = sum;
}

WIDEST_VECTORS static void update_streams(char *start, size_t bytes, int streams) {
    Line *lines = (Line *)start;
    size_t length = bytes / sizeof(Line) / streams;
    for (size_t i = 0; i < length; i++)
        for (int stream = 0; stream < streams; stream++) {
            Line *line = &lines[stream * length + i];
            line->low += 1;
            line->high += 1;
        }
}

void cpu_update_lines(char *start, size_t bytes, int streams) {
#pragma omp parallel
    {
        size_t share = share_of(bytes);
        update_streams(start + share * omp_get_thread_num(), share, streams);
    }
}
