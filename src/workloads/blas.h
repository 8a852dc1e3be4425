/* Loads the case's CBLAS for a kernel, gives it the case's threads, and says what it is. */
#pragma once

#include "device/isa.h"

#include <dlfcn.h>
#include <ksweep/kernel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef KSWEEP_F32
#define BLAS_NAME(name) "cblas_s" name
#else
#define BLAS_NAME(name) "cblas_d" name
#endif

/* Sets a function pointer, and is true if the library has the function. */
#define BLAS_FIND(library, pointer, name) ((*(void **)&(pointer) = dlsym(library, name)) != NULL)

static inline bool blas_mentions(const char *text, const char *const *words) {
    while (*words && !strcasestr(text, *words))
        words++;
    return *words != NULL;
}

/* By the names that OpenBLAS, BLIS, MKL and LIBXSMM give their cores. */
static inline bool blas_core_is_old(const char *core) {
    static const char *const with_avx512[] = {"SkylakeX", "Cooperlake", "SapphireRapids",
                                              "skx",      "knl",        "zen4",
                                              "zen5",     "AVX-512",    "AVX10",
                                              "clx",      "cpx",        "spr",
                                              "gnr",      "dmr",        NULL};
    static const char *const with_fma[] = {"Haswell", "zen", "Excavator", "AVX2",
                                           "hsw",     "adl", "srf",       NULL};
    static const char *const generic[] = {"generic", "ARMV8)", NULL};
    if (isa_present(ISA_AVX512))
        return !blas_mentions(core, with_avx512);
    if (isa_present(ISA_FMA))
        return !blas_mentions(core, with_fma) && !blas_mentions(core, with_avx512);
    return blas_mentions(core, generic);
}

static inline bool blas_processor_is_amd(void) {
#ifdef __x86_64__
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

static inline void blas_describe(ksweep_context *context, const char *version, const char *core) {
    ksweep_note(context, "%s; core: %s", version, core);
    if (blas_core_is_old(core))
        ksweep_flag(context, "old-core");
}

static inline bool blas_set_up_openblas(ksweep_context *context, void *library) {
    void (*set_threads)(int);
    int (*threads)(void);
    const char *(*version)(void), *(*core)(void);
    if (!BLAS_FIND(library, set_threads, "openblas_set_num_threads") ||
        !BLAS_FIND(library, threads, "openblas_get_num_threads") ||
        !BLAS_FIND(library, version, "openblas_get_config") ||
        !BLAS_FIND(library, core, "openblas_get_corename"))
        return false;
    set_threads(context->threads);
    if (threads() != context->threads)
        ksweep_skip(context, "this OpenBLAS was built for %d threads at most", threads());
    if (strstr(version(), "USE64BITINT"))
        ksweep_skip(context,
                    "this OpenBLAS takes 64-bit integers, which is not CBLAS's usual interface");
    blas_describe(context, version(), core());
    return true;
}

static inline bool blas_set_up_blis(ksweep_context *context, void *library) {
    void (*set_threads)(int64_t);
    int (*architecture)(void);
    int64_t (*threading)(void);
    const char *(*version)(void), *(*name)(int);
    char text[64];
    if (!BLAS_FIND(library, set_threads, "bli_thread_set_num_threads") ||
        !BLAS_FIND(library, version, "bli_info_get_version_str") ||
        !BLAS_FIND(library, architecture, "bli_arch_query_id") ||
        !BLAS_FIND(library, name, "bli_arch_string"))
        return false;
    if (context->threads > 1 && BLAS_FIND(library, threading, "bli_info_get_enable_threading") &&
        !(int)threading())
        ksweep_skip(context, "this BLIS was built without threads");
    set_threads(context->threads);
    snprintf(text, sizeof text, "BLIS %s", version());
    blas_describe(context, text, name(architecture()));
    return true;
}

static inline bool blas_set_up_mkl(ksweep_context *context, void *library) {
    struct {
        int numbers[4];
        const char *status, *build, *processor, *platform;
    } about;
    void (*set_threads)(int), (*get_version)(void *);
    char text[64];
    if (!BLAS_FIND(library, set_threads, "MKL_Set_Num_Threads") ||
        !BLAS_FIND(library, get_version, "MKL_Get_Version"))
        return false;
    set_threads(context->threads);
    get_version(&about);
    snprintf(text, sizeof text, "MKL %d.%d", about.numbers[0], about.numbers[2]);
    blas_describe(context, text, about.processor);
    /* MKL picks its code by the maker's name, whatever instructions the processor has. */
    if (blas_processor_is_amd())
        ksweep_flag(context, "mkl-on-amd");
    return true;
}

/* The library stays loaded. */
static inline void *blas_open(ksweep_context *context) {
    setenv("OPENBLAS_NUM_THREADS", "1",
           true); /* until it is told, so that it starts no spare ones */
    setenv("MKL_THREADING_LAYER", "GNU", false); /* which is our pinned team */
    /* Idle threads spin this long, some milliseconds, and the next kernel waits for that. */
    setenv("OPENBLAS_THREAD_TIMEOUT", "24", false);
    setenv("KMP_BLOCKTIME", "10", false);
    void *library = dlopen(context->library, RTLD_NOW | RTLD_NODELETE);
    if (!library)
        ksweep_skip(context, "%s; install it, or name its file in `libraries`", dlerror());
    if (!blas_set_up_openblas(context, library) && !blas_set_up_blis(context, library) &&
        !blas_set_up_mkl(context, library))
        ksweep_note(context,
                    "a CBLAS of unknown make, whose threads are set only if they are OpenMP's");
    return library;
}
