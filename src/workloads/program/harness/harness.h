/* What ksweep links into a whole program, so that one binary serves for checking and for timing.
 *
 * The environment says what a process is to do, and it answers on descriptor 3:
 *
 *   KSWEEP_DUMP     report each dumped array: "array NAME COUNT\n", then COUNT doubles
 *   KSWEEP_DISTURB  change the floating-point arrays before the kernel starts
 *   KSWEEP_IDLE     leave the kernel out; only the reference can
 *
 * Its last line is "time SECONDS TRANSFER ALLOCATION LAUNCHES\n". */
#ifndef KSWEEP_HARNESS_H
#define KSWEEP_HARNESS_H

#include <stdio.h>

enum { KSWEEP_REPORT = 3 };

/* clock.c. The first returns whether to run the kernel. */
int ksweep_start(void);
void ksweep_stop(void);

/* arrays.c. `size_text` and `arguments_text` are the source text of what follows them. */
void *ksweep_allocate(unsigned long long count, const char *size_text, int size);
void ksweep_forget(void *array);
void ksweep_disturb(void);
int ksweep_begin_dump(void);
void ksweep_end_dump(void);
int ksweep_print(const char *arguments_text, FILE *file, const char *format, ...);

#endif
