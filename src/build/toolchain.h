/* The languages that kernels are written in, and how some sources become what a worker loads. */
#pragma once

#include "build/build.h"

/* What to compile for where the device is not known: any processor, or any GPU of the toolkit. */
#define ANY_TARGET "any"

#ifdef __x86_64__
#define THIS_PROCESSOR "-march=native"
#else
#define THIS_PROCESSOR "-mcpu=native"
#endif
#define ANY_GPU "-arch=all"
#define NVCC_TARGET_FLAG "^--?(arch|gencode|gpu-architecture|generate-code)"

#define PYTHON "python3"
#define PYTHON_LAYER "share/ksweep/python"

/* The compiler that built ksweep. */
extern const char usual_c_compiler[];

typedef struct {
    const char *language;
    const char *extensions; /* each between spaces */
    const char *device;     /* the kind that it runs on; NULL for Python, which runs on several */
    const char *compiler;
    const char *options;
    const char *for_this_device, *for_any_device; /* in the first, %s is the device's target */
    const char *unit; /* the extension of the file that defines the macros and includes a source */
    bool reads_headers;  /* ksweep's, which are C */
    const char *runtime; /* what it must be linked with, where another language's compiler links */
    const char *loader;  /* if it makes no shared object: the module that runs what it makes */
} Toolchain;

/* Ends at a NULL language. Among a kernel's sources, the earliest of these does the linking. */
extern const Toolchain toolchains[];

const Toolchain *toolchain_of(const char *source, GError **error);

bool source_is_python(const char *source);

/* The one that links these sources. Fails where they do not go together. */
const Toolchain *toolchain_linking(const GPtrArray *sources, GError **error);

/* What a user asks to have compiled. Paths are relative to `folder`. */
typedef struct {
    const char *folder;
    const GPtrArray *sources;
    const char *compiler;               /* NULL for the toolchain's own */
    const GPtrArray *flags, *libraries; /* these two may be NULL */
    const char *macros;                 /* lines that come first in every source */
    const char *header;       /* to include next, as "ksweep/kernel.h", where the language can */
    const char *declarations; /* that follow that header; may be NULL */
    const char *tuning; /* lines that follow, so that their macros change nothing in the header */
    bool guards_heap;   /* its calls of malloc and the like go to the worker's */
    bool sanitize;      /* with AddressSanitizer, or lines for compute-sanitizer */
} Sources;

Build *toolchain_build(const Sources *sources, const char *target, double timeout);
