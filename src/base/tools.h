/* Compilers and translators: finding them, and reading what they print. */
#pragma once

#include "base/base.h"

enum { LONGEST_LOG = 8000 };

#ifdef __x86_64__
#define THIS_PROCESSOR "-march=native"
#else
#define THIS_PROCESSOR "-mcpu=native"
#endif
#define NVCC_TARGET_FLAG "^--?(arch|gencode|gpu-architecture|generate-code)"

/* The line of a compiler's output that says what went wrong. */
char *tool_first_error(const char *log);

/* A program on PATH or, where its name has a slash, relative to `folder`. NULL if it is missing. */
char *tool_find(const char *folder, const char *name);

/* The lines of its `--version` that have a version in them. */
char *tool_version(const char *path);
