/* The workload of whole programs. */
#pragma once

#include "workloads/built_in.h"
#include "workloads/programs.h"

enum { AXIS_DATASET = CORE_AXES, AXIS_COMPILER_FLAGS };

/* entry.c */
bool program_check_kernel(const ProgramKernel *kernel, const GPtrArray *inputs, const char *folder,
                          const char **key, GError **error);

/* A kernel's list of arguments under some key. Its texts are the kernel's. */
GPtrArray *program_words(const ProgramKernel *kernel, const char *key);

/* steps.c */
Build *program_build(const ProgramCase *c, const ProgramKernel *kernel, GError **error);

/* check.c */
bool program_check(ProgramCheck *check, GError **error);
bool program_read_sample(int report, ProgramSample *sample, GError **error);
void program_forget(void);
