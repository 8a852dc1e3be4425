/* Times a program's kernel, and splits a GPU's share of that by wrapping CUDA's calls at link time.
 * In a build without CUDA, the weak symbols are null. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "harness.h"

#include <stdlib.h>
#include <time.h>

#define CUDA(name) __asm__(name) __attribute__((weak))
int real_malloc(void **memory, size_t bytes) CUDA("__real_cudaMalloc");
int real_free(void *memory) CUDA("__real_cudaFree");
int real_memcpy(void *to, const void *from, size_t bytes, int kind) CUDA("__real_cudaMemcpy");
int real_launch(void *grid, void *block, void *shared, void *stream)
    CUDA("__real___cudaPopCallConfiguration");
int synchronize(void) CUDA("cudaDeviceSynchronize");
int last_error(void) CUDA("cudaGetLastError");
const char *error_text(int status) CUDA("cudaGetErrorString");

int wrap_malloc(void **memory, size_t bytes) __asm__("__wrap_cudaMalloc");
int wrap_free(void *memory) __asm__("__wrap_cudaFree");
int wrap_memcpy(void *to, const void *from, size_t bytes, int kind) __asm__("__wrap_cudaMemcpy");
int wrap_launch(void *grid, void *block, void *shared,
                void *stream) __asm__("__wrap___cudaPopCallConfiguration");

void polybench_timer_start(void);
void polybench_timer_stop(void);

enum { TO_DEVICE = 1, TO_HOST = 2 };

static int timing, stops;
static long launches;
static double started, elapsed, transfer, allocation;

static double now(void) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
}

/* A failed assert is all that PPCG's code has, and -DNDEBUG takes that away. */
static void require(int status) {
    if (!status)
        return;
    fprintf(stderr, "CUDA error: %s\n", error_text(status));
    exit(1);
}

/* Makes the context, and the buffers that a first allocation or copy would. */
static void open_gpu(void) {
    enum { BYTES = 1 << 20 };
    static char host[BYTES];
    void *device;
    require(real_malloc(&device, BYTES));
    require(real_memcpy(device, host, BYTES, TO_DEVICE));
    require(real_memcpy(host, device, BYTES, TO_HOST));
    require(real_free(device));
}

int ksweep_start(void) {
    if (!stops && getenv("KSWEEP_DISTURB"))
        ksweep_disturb();
    if (real_malloc)
        open_gpu();
    polybench_timer_start(); /* for its cache flush */
    timing = 1;
    started = now();
    return !getenv("KSWEEP_IDLE");
}

void ksweep_stop(void) {
    int status = real_malloc ? synchronize() : 0;
    elapsed += now() - started;
    stops += timing;
    timing = 0;
    polybench_timer_stop();
    require(status || !real_malloc ? status : last_error());
}

__attribute__((destructor)) static void report(void) {
    if (stops)
        dprintf(KSWEEP_REPORT, "time %a %a %a %ld\n", elapsed, transfer, allocation, launches);
}

int wrap_malloc(void **memory, size_t bytes) {
    double start = now();
    int status = real_malloc(memory, bytes);
    allocation += timing * (now() - start);
    return status;
}

/* These two wait for earlier kernels, whose time is not theirs. */
int wrap_free(void *memory) {
    synchronize();
    double start = now();
    int status = real_free(memory);
    allocation += timing * (now() - start);
    return status;
}

int wrap_memcpy(void *to, const void *from, size_t bytes, int kind) {
    synchronize();
    double start = now();
    int status = real_memcpy(to, from, bytes, kind);
    synchronize(); /* a copy to the device returns before it has arrived */
    transfer += timing * (now() - start);
    return status;
}

int wrap_launch(void *grid, void *block, void *shared, void *stream) {
    launches += timing;
    return real_launch(grid, block, shared, stream);
}
