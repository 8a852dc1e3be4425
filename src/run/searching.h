/* Joins a task to the searches of its kernels. They take their turns in the config's order. */
#pragma once

#include "run/task.h"

/* Adds the runs that its searches have chosen before, pending. */
void searching_recall(Task *task, Builds *builds, const Journal *journal);

/* Once the task is resumed: lists the searches that are not over. */
void searching_open(Task *task);

/* Chooses more tunings for the first of those and asks for their builds, or ends it. */
bool searching_choose(Task *task, Builds *builds, GError **error);

/* Once those are started: adds a run for each that is built by now. If the task has nothing to
 * measure, it waits for one. */
bool searching_collect(Task *task, Builds *builds, GError **error);

/* Gives a result what a search must know of it later. */
void searching_describe(const Task *task, const RunState *run, Result *result);
