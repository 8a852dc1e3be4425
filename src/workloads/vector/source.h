/* The one generator of a pass's source. Nothing that the user wrote reaches it but as a node:
 * operands are numbered, and literals printed anew. */
#pragma once

#include "base/precision.h"
#include "build/build.h"
#include "device/isa.h"
#include "workloads/vector/expression.h"

/* Elements a load, threads a block, and loads a thread. */
typedef struct {
    long width, block, work;
} Tuning;

/* source.c: what templates/ are written against. VALUE(ELEMENT) is the expression, where ELEMENT(k)
 * is the element of vector k. The dialect defines T, MATH and INFINITE first. */
void source_of_value(const ksweep_vector *p, const Precision *precision, const char *qualifiers,
                     GString *text);

/* Appends `format` for each number below `count`, with that number for each @. */
void source_for_each(GString *text, int count, const char *format);

/* source_gpu.c. The kernel `pass` takes the vectors, the output, the scalars, n and a skew. For a
 * reduction its output is a Partial for each block, and `finish` takes those, their count and the
 * real output. */
enum { PARTIAL_BYTES = 16 };
char *source_for_gpu(const ksweep_vector *p, const Precision *precision, Tuning tuning,
                     bool opencl);

/* The elements by which a pass's blocks start before the first, so that they start on cache lines.
 */
int64_t source_skew(const ksweep_vector *p, const Precision *precision);

/* source_cpu.c. The object has a CpuPass named "pass". */
typedef struct {
    double value;
    int64_t index;
} Partial;
typedef void CpuPass(void *const *vectors, void *out, const double *scalars, int64_t first,
                     int64_t end, int streaming, Partial *partial);

/* NULL for an instruction set of another family. */
Build *source_for_cpu(const ksweep_vector *p, const Precision *precision, Tuning tuning, Isa isa);
#define USUAL_CPU_TUNING ((Tuning){0, 64, 1})

static inline bool is_power_of_two(long number, long least, long most) {
    return number >= least && number <= most && !(number & (number - 1));
}

/* On a CPU the width is the compiler's choice by default, and a block has `block` times `work`
 * elements. */
static inline bool tuning_suits_cpu(Tuning tuning) {
    return is_power_of_two(tuning.width, 0, 64) && is_power_of_two(tuning.block, 16, 4096) &&
           is_power_of_two(tuning.work, 1, 16);
}
