/* Compilers and translators: finding them, and reading what they print. */
#pragma once

#include "base/command.h"

/* A program on PATH or, where its name has a slash, relative to `folder`. NULL if it is missing. */
char *tool_find(const char *folder, const char *name);

/* The lines of its `--version` that have a version in them. */
char *tool_version(const char *path);

/* The line of a tool's output that says what went wrong, whatever warnings come before it. */
char *tool_first_error(const char *log);

/* As much of a log as is worth keeping, with that error in it. */
char *tool_shorten_log(const char *log, const char *first_error);

/* `log` may be NULL. */
bool tool_failed_to_link(const char *log);

/* Whether it failed for lack of disk space or memory, and not for a fault in what it was given. */
bool tool_lacked_room(const Command *command);

/* The place that an error names, as in "kernel.c:12:5: ". `file` is NULL where it names none. */
typedef struct {
    const char *file; /* interned */
    int line;
} SourcePlace;

SourcePlace tool_error_place(const char *error);
