/* The runner for whole programs. Each sample is a process of its own. */
#pragma once

#include "worker/setup.h"

void processes_measure(const Job *job, const Setup *setup, Group *group);
