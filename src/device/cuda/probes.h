/* The kernels that the CUDA backend itself needs. Each is only enqueued. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { PROBE_SPANS = 16 };

typedef struct {
    const uint32_t *words[PROBE_SPANS];
    size_t counts[PROBE_SPANS];
} ProbeSpans;

/* Adds each span's checksum to its element of `sums`. */
void probe_checksum(const ProbeSpans *spans, int count, uint64_t *sums, int processors,
                    cudaStream_t stream);

/* Reads zeros, so that it writes nothing. */
void probe_read(void *zeros, size_t bytes, cudaStream_t stream);

/* Reads them again from the end, with streaming loads, which marks their lines in L2 as first to
 * go. */
void probe_demote(void *zeros, size_t bytes, cudaStream_t stream);

/* Keeps the stream busy, and touches no memory. */
void probe_idle(int cycles, cudaStream_t stream);

/* Returns the number of operations. `tiles` asks for tensor cores, in f64. */
double probe_arithmetic(size_t element_bytes, bool tiles, void *unused, int processors,
                        cudaStream_t stream);

#ifdef __cplusplus
}
#endif
