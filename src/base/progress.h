#pragma once

#include "base/base.h"

/* Told, often, how far a stage has come. `left` is in seconds, or NaN. A NULL stage ends it. */
typedef void Progress(const char *stage, size_t done, size_t total, double left);
