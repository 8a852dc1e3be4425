#pragma once

#include "base/metrics.h"

#include <cuda_runtime_api.h>

/* Sets the metrics registers, spill_bytes, shared_bytes and occupancy, from the launch with the
 * most threads. */
void inspect_graph(cudaGraph_t graph, Metrics *metrics);
