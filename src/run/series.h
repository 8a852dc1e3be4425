/* What the smaller sizes of a series say about the larger, on one device model: which kernels have
 * passed the cutoff, and where an open-ended range has ended. */
#pragma once

#include "run/task.h"

typedef struct Limits Limits;

Limits *limits_new(void);
void limits_free(Limits *limits);

/* Takes note of a task's runs as they stand. */
void limits_learn(Limits *limits, const Task *task);

/* Why a run is past the cutoff, or NULL. */
char *limits_cut_off(const Limits *limits, const Case *c, const Variant *variant);

/* Whether the case is of an open-ended range in which a smaller size had no run that was ok. */
bool limits_have_ended(const Limits *limits, const Case *c);
