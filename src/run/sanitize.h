/* Runs users' kernels under AddressSanitizer on a CPU, and under compute-sanitizer on a GPU. */
#pragma once

#include "run/recorder.h"

/* Makes each of the Checked runs `wrong` in which a sanitizer finds a fault. */
bool sanitize_runs(GArray *checked, Progress *progress, GError **error);
