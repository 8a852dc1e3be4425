#include "base/resources.h"

#include "base/text.h"

#include <math.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, CHECKED_FROM = 16 << 20 };

/* The number after `label` in a file of /proc or /sys; NaN if there is none, as for "max". */
static double number_in(const char *folder, const char *name, const char *label) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    const char *at = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    if (!at)
        return NAN;
    char *end;
    double value = g_ascii_strtod(at + strlen(label), &end);
    return end == at + strlen(label) || value < 0 ? NAN : value;
}

/* Each reads version 2's files and version 1's; fmin takes whichever is there. */
static double processor_quota(const char *group) {
    return fmin(number_in(group, "cpu.max", "") / number_in(group, "cpu.max", " "),
                number_in(group, "cpu.cfs_quota_us", "") /
                    number_in(group, "cpu.cfs_period_us", ""));
}

static double memory_left(const char *group) {
    return fmin(number_in(group, "memory.max", "") - number_in(group, "memory.stat", "anon "),
                number_in(group, "memory.limit_in_bytes", "") -
                    number_in(group, "memory.stat", "total_rss "));
}

/* The tightest limit among this process's cgroups and their ancestors. */
static double cgroup_limit(double (*limit_of)(const char *group)) {
    g_autofree char *text = NULL;
    double limit = INFINITY;
    if (!g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL))
        return limit;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) != 3)
            continue;
        for (char *slash = fields[2] + strlen(fields[2]); slash; slash = strrchr(fields[2], '/')) {
            *slash = '\0';
            g_autofree char *group = g_build_filename("/sys/fs/cgroup", fields[1], fields[2], NULL);
            limit = fmin(limit, limit_of(group));
        }
    }
    return limit;
}

bool timing_is_rough(void) {
    return g_getenv("KSWEEP_ROUGH_TIMING");
}

static int processors;
static bool unconfined;

/* Remembered, because pinning narrows the mask later. */
int usable_processors(void) {
    if (processors)
        return processors;
    cpu_set_t mask[8];
    sched_getaffinity(0, sizeof mask, mask);
    const double in_mask = CPU_COUNT_S(sizeof mask, mask);
    const char *given = g_getenv("SLURM_CPUS_ON_NODE");
    const double of_job = given ? g_ascii_strtod(given, NULL) : 0;
    const bool has_a_share = of_job >= 1 && of_job < in_mask;
    const double allowed = has_a_share ? of_job : in_mask;
    unconfined = has_a_share || timing_is_rough();
    processors = (int)fmax(1, fmin(allowed, cgroup_limit(processor_quota)));
    return processors;
}

bool processors_unconfined(void) {
    usable_processors();
    return unconfined;
}

size_t available_memory(void) {
    struct rlimit space;
    getrlimit(RLIMIT_AS, &space);
    const double on_machine = 1024 * number_in("/proc", "meminfo", "MemAvailable:");
    const double mapped = 1024 * number_in("/proc/self", "status", "VmSize:");
    const double bytes = fmin(on_machine, (double)space.rlim_cur - mapped);
    return (size_t)fmax(0, fmin(bytes, cgroup_limit(memory_left)));
}

static bool lack_memory(size_t bytes, GError **error) {
    return fail_as(error, ERROR_MEMORY, "needs %s more of host memory, and %s is free",
                   text_bytes((double)bytes).text, text_bytes((double)available_memory()).text);
}

bool memory_suffices(size_t bytes, GError **error) {
    return bytes < CHECKED_FROM || bytes <= available_memory() || lack_memory(bytes, error);
}

/* The page before a block says what was mapped for it. */
typedef struct {
    char *start;
    size_t mapped, bytes;
} Mapping;

void *pages_allocate(size_t bytes, GError **error) {
    size_t page = getpagesize(), alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : page;
    size_t mapped = bytes + 2 * alignment;
    if (!memory_suffices(bytes, error))
        return NULL;
    char *start = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        lack_memory(bytes, error);
        return NULL;
    }
    char *pages = start + alignment - (uintptr_t)start % alignment;
    if (alignment == HUGE_PAGE)
        madvise(pages, bytes, MADV_HUGEPAGE);
    ((Mapping *)pages)[-1] = (Mapping){start, mapped, bytes};
    return pages;
}

void pages_free(void *pages) {
    if (pages)
        munmap(((Mapping *)pages)[-1].start, ((Mapping *)pages)[-1].mapped);
}

void pages_protect(void *pages, bool read_only) {
    mprotect(pages, ((Mapping *)pages)[-1].bytes, PROT_READ | (read_only ? 0 : PROT_WRITE));
}
