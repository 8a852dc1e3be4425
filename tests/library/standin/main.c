#include "criterion/criterion.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_TESTS = 64 };

static struct {
    const char *name;
    void (*run)(void);
} tests[MOST_TESTS];
static int test_count, failed_checks;
static bool was_skipped;
static jmp_buf way_out;

void standin_add(const char *name, void (*test)(void)) {
    if (!standin_check(test_count < MOST_TESTS, __FILE__, __LINE__, "there is room for a test"))
        return;
    tests[test_count].name = name;
    tests[test_count++].run = test;
}

bool standin_check(bool holds, const char *file, int line, const char *condition) {
    if (!holds) {
        printf("%s:%d: %s\n", file, line, condition);
        failed_checks++;
    }
    return holds;
}

void standin_say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    puts("");
}

void standin_leave(bool skipped) {
    was_skipped = skipped;
    longjmp(way_out, 1);
}

static const char *outcome_of(void (*test)(void)) {
    const int before = failed_checks;
    was_skipped = false;
    if (setjmp(way_out) == 0)
        test();
    if (failed_checks > before)
        return "FAILED";
    return was_skipped ? "skipped" : "passed";
}

int main(int argc, char **argv) {
    int tried = 0;
    for (int i = 0; i < test_count; i++)
        if (argc < 2 || strstr(tests[i].name, argv[1])) {
            printf("%s: %s\n", tests[i].name, outcome_of(tests[i].run));
            fflush(stdout);
            tried++;
        }
    return failed_checks || !tried;
}
