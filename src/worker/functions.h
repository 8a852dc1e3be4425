/* The runner for kernels, which are functions that a worker calls. */
#pragma once

#include "worker/setup.h"

/* Checks and times a job's runs on the setup's bench. */
void functions_measure(const Job *job, Setup *setup, Group *group);
