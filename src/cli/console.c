#include "cli/cli.h"
#include "report/sheet.h"

#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 20 };
static const double TERMINAL_EVERY = 0.1, LOG_FIRST = 2, LOG_EVERY = 30;

static bool terminal, bar_shown;
static double next_update;

static void clear_bar(void) {
    if (bar_shown)
        fputs("\r\033[K", stderr);
    bar_shown = false;
}

void say(const char *format, ...) {
    FORMATTED(raw, format);
    g_autoptr(GString) line = g_string_new(NULL);
    append_printable(line, raw);
    clear_bar();
    fflush(stdout);
    fprintf(stderr, "%s\n", line->str);
}

void print(const GString *text) {
    clear_bar();
    fwrite(text->str, 1, text->len, stdout);
}

static void on_notice(const char *domain, GLogLevelFlags level, const char *message, void *data) {
    say("ksweep: %s", message);
}

void console_start(void) {
    terminal = isatty(STDERR_FILENO) && !same(g_getenv("TERM"), "dumb");
    g_log_set_handler("ksweep", G_LOG_LEVEL_MESSAGE, on_notice, NULL);
}

static void draw_bar(const char *words, double share) {
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    g_autoptr(GString) line = g_string_new("[");
    for (int i = 0; i < BAR_WIDTH; i++)
        g_string_append_c(line, i + 1 <= share * BAR_WIDTH ? '#' : '-');
    append_printable(g_string_append(line, "] "), words);
    fprintf(stderr, "\r%.*s\033[K", window.ws_col ? window.ws_col - 1 : 79, line->str);
    bar_shown = true;
}

void console_progress(const char *stage, size_t done, size_t total, double left) {
    double now = seconds_now();
    if (!stage) {
        clear_bar();
        next_update = 0;
        return;
    }
    if (next_update == 0 && !terminal)
        next_update = now + LOG_FIRST;
    if (now < next_update)
        return;
    next_update = now + (terminal ? TERMINAL_EVERY : LOG_EVERY);
    g_autofree char *words = isnan(left)
                                 ? g_strdup_printf("%s: %zu of %zu", stage, done, total)
                                 : g_strdup_printf("%s: %zu of %zu runs, about %s left", stage,
                                                   done, total, text_duration(fmax(left, 1)).text);
    if (terminal)
        draw_bar(words, (double)done / (double)MAX(total, 1));
    else
        say("%s", words);
}
