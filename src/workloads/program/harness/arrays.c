/* A program's arrays: how they start, and what it dumps of them. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "harness.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *polybench_alloc_data(unsigned long long count, int size);

enum { MOST_ARRAYS = 256, LONGEST_NAME = 63 };

static struct {
    void *values;
    size_t count;
    int size;
} reals[MOST_ARRAYS];

static struct Dumped {
    const char *site; /* of the call that last added to it */
    char name[LONGEST_NAME + 1];
    double *values;
    size_t count, room;
} dumped[MOST_ARRAYS];
static int dumped_count, dumping;

static void give_up(const char *cause) {
    fprintf(stderr, "ksweep's harness: %s\n", cause);
    exit(1);
}

/* Zeroed, since some programs read what they never wrote, which would differ between builds. */
void *ksweep_allocate(unsigned long long count, const char *size_text, int size) {
    void *values = memset(polybench_alloc_data(count, size), 0, count * (size_t)size);
    int real = !strcmp(size_text, "sizeof(double)") || !strcmp(size_text, "sizeof(float)");
    for (int i = 0; real && i < MOST_ARRAYS; i++)
        if (!reals[i].values) {
            reals[i].values = values;
            reals[i].count = count;
            reals[i].size = size;
            break;
        }
    return values;
}

void ksweep_forget(void *array) {
    for (int i = 0; i < MOST_ARRAYS; i++)
        if (reals[i].values == array)
            reals[i].values = NULL;
}

/* Noise, which a stencil smooths in a few steps, on a wave, which takes it many. The factor is a
 * small whole number over a power of two, so every build gets the same bits. */
void ksweep_disturb(void) {
    for (int i = 0; i < MOST_ARRAYS; i++)
        for (size_t at = 0; reals[i].values && at < reals[i].count; at++) {
            int noise = (int)((at + 1) * (at + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 56);
            int wave = abs((int)(at * 1024 / reals[i].count) % 512 - 256);
            float factor = (float)(1024 + noise + wave) / 1024;
            if (reals[i].size == sizeof(float))
                ((float *)reals[i].values)[at] *= factor;
            else
                ((double *)reals[i].values)[at] *= factor;
        }
}

int ksweep_begin_dump(void) {
    return dumping = getenv("KSWEEP_DUMP") != NULL;
}

void ksweep_end_dump(void) {
    for (struct Dumped *array = dumped; array < dumped + dumped_count; array++) {
        const char *at = (const char *)array->values, *end = at + array->count * sizeof(double);
        dprintf(KSWEEP_REPORT, "array %s %zu\n", array->name, array->count);
        for (ssize_t written; at < end; at += written)
            if ((written = write(KSWEEP_REPORT, at, (size_t)(end - at))) < 0)
                give_up("there is no room for the dump");
        free(array->values);
    }
    dumping = dumped_count = 0;
}

/* Not every suite's dump names its arrays, but its source does: fprintf(stderr, FORMAT, A[i][j]).
 */
static struct Dumped *array_at(const char *site) {
    for (int i = 0; i < dumped_count; i++)
        if (dumped[i].site == site)
            return &dumped[i];
    const char *quote = strrchr(site, '"'), *bracket = strchr(quote ? quote : site, '[');
    const char *end = bracket ? bracket : site + strlen(site), *start;
    while (end > site && strchr(" )", end[-1]))
        end--;
    for (start = end; start > site && (isalnum((unsigned char)start[-1]) || start[-1] == '_');)
        start--;
    struct Dumped fresh = {site, "values", NULL, 0, 0}, *array = dumped;
    if (end > start)
        snprintf(fresh.name, sizeof fresh.name, "%.*s", (int)(end - start), start);
    while (array < dumped + dumped_count && strcmp(array->name, fresh.name) != 0)
        array++;
    if (array == dumped + MOST_ARRAYS)
        give_up("the program dumps too many arrays");
    if (array == dumped + dumped_count)
        dumped[dumped_count++] = fresh;
    array->site = site;
    return array;
}

static void keep(const char *site, double value) {
    struct Dumped *array = array_at(site);
    if (array->count == array->room) {
        array->room = 2 * array->room + 1024;
        double *larger = (double *)realloc(array->values, array->room * sizeof value);
        if (!larger)
            give_up("there is no memory for the dump");
        array->values = larger;
    }
    array->values[array->count++] = value;
}

/* Takes the numbers that a format would print, as they are. */
static void keep_printed(const char *site, const char *format, va_list *arguments) {
    for (const char *at = format; (at = strchr(at, '%')) && at[1]; at++) {
        for (at++; *at && strchr("0123456789.+-# *hlLzjt", *at); at++)
            if (*at == '*')
                (void)va_arg(*arguments, int);
        if (!*at)
            return;
        if (strchr("aAeEfFgG", *at))
            keep(site, at[-1] == 'L' ? (double)va_arg(*arguments, long double)
                                     : va_arg(*arguments, double));
        else if (strchr("sp", *at))
            (void)va_arg(*arguments, void *);
        else if (strchr("lzjt", at[-1]))
            keep(site, (double)va_arg(*arguments, long));
        else if (*at != '%')
            keep(site, va_arg(*arguments, int));
    }
}

int ksweep_print(const char *arguments_text, FILE *file, const char *format, ...) {
    va_list arguments;
    int length = 0;
    va_start(arguments, format);
    if (dumping)
        keep_printed(arguments_text, format, &arguments);
    else
        length = vfprintf(file, format, arguments);
    va_end(arguments);
    return length;
}
