/* Checks and times whole programs, each sample in a process of its own. */
#pragma once

#include "base/base.h"

/* Adds "runs", "timing" and "facts" to the reply. It opens no device, so that a GPU that admits one
 * process is free for the program. */
void programs_measure(const json_t *job, json_t *reply);

/* Frees the reference that is kept for the next job. */
void programs_forget(void);
