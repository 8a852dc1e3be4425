/* The devices of this machine, as a worker finds them. */
#pragma once

#include "device/device.h"

/* An array of descriptions, each with its "id", such as "gpu:0". It is found once, and kept. Where
 * it is empty, *problem, if wanted, says why. */
const json_t *devices_of(const DeviceKind *kind, const char **problem);

bool devices_include(const DeviceKind *kind);

/* The number of threads that a value of that axis stands for here; 0 for NULL. */
int devices_threads(const char *value);

/* A text that changes with the library that dlopen finds for `file`, and with its settings. */
const char *devices_library(const char *file);
