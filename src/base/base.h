/* What every source file starts from: GLib, JSON values, and errors as values. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#define KSWEEP_VERSION "0.1.0"

/* Loops over a GPtrArray of `Type *`. `break` and `continue` work as usual. */
#define FOR_EACH(Type, item, array)                                            \
    for (Type **item##_at = (Type **)(array)->pdata, *(item);                  \
         (array)->len && item##_at < (Type **)(array)->pdata + (array)->len && \
         ((item) = *item##_at, true);                                          \
         item##_at++)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef enum {
    ERROR_FAILED,    /* it should have worked */
    ERROR_USAGE,     /* a wrong call or config */
    ERROR_SKIPPED,   /* it cannot be done here, and that is nobody's fault */
    ERROR_MEMORY,    /* skipped, unless memory can be freed */
    ERROR_TRANSIENT, /* skipped, for a cause that need not come again */
    ERROR_DISK,      /* failed for lack of room on a disk, so the next run tries again */
    ERROR_WRONG,     /* a kernel gave a wrong answer */
    ERROR_CRASHED,   /* a program did */
    ERROR_TIMEOUT,
    ERROR_WORKLOAD, /* the workload is at fault, and no kernel */
    ERROR_FAULT,    /* the device is lost, and the process with it */
} ErrorCode;

/* These set *error and return false, so that a caller can `return fail(...)`. */
#define fail_as(error, code, ...) (error_set(error, code, __VA_ARGS__), false)
#define fail(error, ...) fail_as(error, ERROR_FAILED, __VA_ARGS__)
#define fail_within(error, ...) (g_prefix_error(error, __VA_ARGS__), false)

void error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* False for the errors of libraries, which have codes of their own. */
bool error_is(const GError *error, ErrorCode code);

/* Where the layers below the commands send what the user should know but need not act on. The
 * command layer decides how it is shown. */
#define notice(...) g_log("ksweep", G_LOG_LEVEL_MESSAGE, __VA_ARGS__)

static inline bool same(const char *a, const char *b) {
    return g_strcmp0(a, b) == 0;
}

/* The one lasting copy of a text, so that equal texts are the same pointer. For one thread. GLib's
 * own takes memory that grows with the square of their number. */
const char *intern(const char *text);

/* Members of a JSON object. An absent one gives "", NaN or 0. */
const char *member_text(const json_t *object, const char *key);
double member_number(const json_t *object, const char *key);
int64_t member_integer(const json_t *object, const char *key);

/* The text at an index of a list, or NULL. A single value stands for a list of one. */
const char *text_at(const json_t *value, size_t index);

/* Sets a member, unless the value is empty or not finite. Invalid UTF-8 is replaced. */
void put_text(json_t *object, const char *key, const char *text);
void put_number(json_t *object, const char *key, double value);

/* Appends a value as one line, with reals to seven digits. */
void json_append_line(GString *text, const json_t *value);

/* 0 where there is no such clock. */
double seconds_on(clockid_t clock);

/* Monotonic seconds. */
double seconds_now(void);

/* The same, less the time for which this process was suspended. It must be asked every second or
 * more often, for as long as a deadline counts on it. */
double seconds_awake(void);
