/* As much of Criterion as the library's tests use, for systems that lack it. One process runs all
 * tests, or with an argument those whose names contain it. */
#pragma once

#include <stdbool.h>

void standin_add(const char *name, void (*test)(void));
bool standin_check(bool holds, const char *file, int line, const char *condition);
__attribute__((noreturn)) void standin_leave(bool skipped);
void standin_say(const char *format, ...);

#define Test(suite, name, ...)                                       \
    static void test_##name(void);                                   \
    __attribute__((constructor)) static void register_##name(void) { \
        standin_add(#name, test_##name);                             \
    }                                                                \
    static void test_##name(void)

#define cr_expect(condition, ...)                                      \
    do {                                                               \
        if (!standin_check(condition, __FILE__, __LINE__, #condition)) \
            standin_say("" __VA_ARGS__);                               \
    } while (0)

#define cr_assert(condition, ...)                                        \
    do {                                                                 \
        if (!standin_check(condition, __FILE__, __LINE__, #condition)) { \
            standin_say("" __VA_ARGS__);                                 \
            standin_leave(false);                                        \
        }                                                                \
    } while (0)

#define cr_skip_test(...) (standin_say(__VA_ARGS__), standin_leave(true))
