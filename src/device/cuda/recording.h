/* Captures a kernel's calls as a CUDA graph. */
#pragma once

#include "device/device.h"

#include <cuda_runtime_api.h>

/* As a Backend's `record`. */
cudaGraphExec_t recording_make(cudaStream_t stream, Call call, int count, double *host_excess,
                               GError **error);
