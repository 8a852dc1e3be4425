#include "device/cores.h"

#include "base/digest.h"
#include "base/files.h"
#include "base/resources.h"
#include "base/text.h"
#include "device/claims.h"
#include "device/topology.h"

#include <dlfcn.h>
#include <fenv.h>
#include <hwloc/linux.h>
#include <omp.h>
#include <unistd.h>

static hwloc_topology_t topology;
static GPtrArray *processors;    /* in the order in which threads get them */
static hwloc_bitmap_t pinned_to; /* NULL where threads are not pinned */

static void discover(void) {
    if (topology)
        return;
    topology = topology_get()->tree;
    processors = g_ptr_array_copy(topology_get()->processors, NULL, NULL);
}

int cores_count(void) {
    discover();
    return MIN(topology_get()->fast_cores, usable_processors());
}

bool cores_are_mixed(int threads) {
    const Topology *all = topology_get();
    return all->fast_cores < all->cores && (threads > all->fast_cores || processors_unconfined());
}

/* Those that it had last come first, since its operands are in the memory near them. */
bool cores_reserve(int threads) {
    discover();
    if (processors_unconfined())
        return true;
    int count = MAX(threads, topology_get()->fast_cores);
    g_autofree unsigned *numbers = g_new(unsigned, count);
    g_autofree bool *taken = g_new(bool, count);
    for (int i = 0; i < count; i++)
        numbers[i] = ((hwloc_obj_t)processors->pdata[i])->os_index;
    if (!claims_take(numbers, count, threads, taken))
        return false;
    for (int i = 0, front = 0; i < count; i++)
        if (taken[i])
            g_ptr_array_insert(processors, front++, g_ptr_array_remove_index(processors, i));
    return true;
}

void cores_release(void) {
    claims_release();
}

double cores_foreign_seconds(void) {
    enum { USER = 1, NICE, SYSTEM };
    g_autofree char *text = NULL;
    if (!pinned_to || !g_file_get_contents("/proc/stat", &text, NULL, NULL))
        return 0;
    double ticks = 0;
    for (char *at = text; (at = strstr(at, "\ncpu"));) {
        bool is_own =
            hwloc_bitmap_isset(pinned_to, g_ascii_strtoull(at + strlen("\ncpu"), &at, 10));
        for (int field = USER; is_own && field <= SYSTEM; field++)
            ticks += g_ascii_strtod(at, &at);
    }
    return ticks / (double)sysconf(_SC_CLK_TCK) - cores_busy_seconds();
}

static double cache_bytes(hwloc_const_cpuset_t set) {
    double bytes = 0;
    for (hwloc_obj_type_t type = HWLOC_OBJ_L2CACHE; type <= HWLOC_OBJ_L4CACHE; type++)
        for (hwloc_obj_t cache = NULL; (cache = hwloc_get_next_obj_by_type(topology, type, cache));)
            if (hwloc_bitmap_intersects(cache->cpuset, set))
                bytes += (double)cache->attr->cache.size;
    return bytes > 0 ? bytes : 64 << 20; /* some virtual machines do not say */
}

/* Those of libraries with pools of their own are among them. */
static GPtrArray *other_threads(void) {
    GPtrArray *threads = list_folder("/proc/self/task", "*");
    g_autofree char *own = g_strdup_printf("/proc/self/task/%d", gettid());
    guint index;
    if (g_ptr_array_find_with_equal_func(threads, own, g_str_equal, &index))
        g_ptr_array_remove_index(threads, index);
    return threads;
}

static bool is_running(const char *thread) {
    g_autofree char *path = g_build_filename(thread, "stat", NULL);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) && strrchr(text, ')') &&
           starts_with(strrchr(text, ')'), ") R");
}

bool cores_quieten(void) {
    g_autoptr(GPtrArray) threads = other_threads();
    double deadline = seconds_awake() + 1;
    if ((int)threads->len < omp_get_max_threads())
        return true;
    FOR_EACH(const char, thread, threads)
        while (is_running(thread)) {
            if (seconds_awake() > deadline)
                return false;
            g_usleep(200);
        }
    /* This thread may have woken on a core that one of the team is pinned to. */
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD);
    if (!processors_unconfined())
        hwloc_set_cpubind(topology, ((hwloc_obj_t)processors->pdata[0])->cpuset,
                          HWLOC_CPUBIND_THREAD);
    hwloc_set_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(allowed);
    return true;
}

double cores_busy_seconds(void) {
    return seconds_on(CLOCK_PROCESS_CPUTIME_ID);
}

/* As pthread_getcpuclockid makes it, which takes no thread id. */
static clockid_t clock_of_thread(pid_t thread) {
    const unsigned per_thread = 6;
    return (clockid_t)(~(unsigned)thread << 3 | per_thread);
}

double cores_stray_seconds(void) {
    g_autoptr(GPtrArray) threads = other_threads();
    hwloc_bitmap_t bound = hwloc_bitmap_alloc();
    double seconds = 0;
    FOR_EACH(const char, path, threads) {
        pid_t thread = (pid_t)g_ascii_strtoll(strrchr(path, '/') + 1, NULL, 10);
        if (pinned_to && hwloc_linux_get_tid_cpubind(topology, thread, bound) == 0 &&
            !hwloc_bitmap_intersects(bound, pinned_to))
            seconds += seconds_on(clock_of_thread(thread));
    }
    hwloc_bitmap_free(bound);
    return seconds;
}

int64_t cores_cache_bytes(int level) {
    /* Some virtual machines do not say. */
    static const int64_t usual[] = {32 << 10, 1 << 20, 16 << 20};
    static const hwloc_obj_type_t types[] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE,
                                             HWLOC_OBJ_L3CACHE};
    discover();
    int index = CLAMP(level, 1, 3) - 1;
    hwloc_obj_t cache = hwloc_get_obj_by_type(topology, types[index], 0);
    return cache && cache->attr->cache.size ? (int64_t)cache->attr->cache.size : usual[index];
}

/* LLVM's idle threads would spin for 200 ms, and cores_quieten wait that long before every turn.
 * GCC's spin for a few. */
static void shorten_spinning(void) {
    void (*set_milliseconds)(int);
    *(void **)&set_milliseconds = dlsym(RTLD_DEFAULT, "kmp_set_blocktime");
    if (set_milliseconds)
        set_milliseconds(3);
}

double cores_pin(int threads) {
    discover();
    hwloc_bitmap_t all = hwloc_bitmap_alloc();
    for (int i = 0; i < threads; i++)
        hwloc_bitmap_or(all, all, ((hwloc_obj_t)processors->pdata[i])->cpuset);
    bool pinned = !processors_unconfined(); /* or the node's jobs would all take its first cores */
    /* A library's threads were bound for other cores. */
    if (pinned && !(pinned_to && hwloc_bitmap_isequal(pinned_to, all)))
        hwloc_set_cpubind(topology, all, HWLOC_CPUBIND_PROCESS);
    if (!pinned_to)
        shorten_spinning();
    omp_set_dynamic(false);
    omp_set_num_threads(threads);
#pragma omp parallel
    {
        hwloc_obj_t unit = processors->pdata[omp_get_thread_num()];
        if (pinned)
            hwloc_set_cpubind(topology, unit->cpuset, HWLOC_CPUBIND_THREAD);
        fesetenv(FE_DFL_ENV); /* a kernel may have left flush-to-zero on */
    }
    if (pinned)
        hwloc_set_cpubind(topology, all, HWLOC_CPUBIND_THREAD);
    double bytes = cache_bytes(all);
    hwloc_bitmap_free(pinned_to);
    pinned_to = pinned ? hwloc_bitmap_dup(all) : NULL;
    hwloc_bitmap_free(all);
    return bytes;
}

/* The line of /proc/cpuinfo that lists the instruction sets. */
static char *feature_list(void) {
    g_autofree char *text = NULL;
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GRegex) line =
        g_regex_new("^(?:flags|Features)\\s*: (.*)$", G_REGEX_MULTILINE, 0, NULL);
    bool found = g_file_get_contents("/proc/cpuinfo", &text, NULL, NULL) &&
                 g_regex_match(line, text, 0, &match);
    return found ? g_match_info_fetch(match, 1) : g_strdup("");
}

json_t *cores_describe(void) {
    discover();
    hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
    const char *model = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
    g_autofree char *name = g_strstrip(g_strdup(model ? model : "CPU"));
    g_autofree char *features = feature_list();
    g_autofree char *target =
        g_strdup_printf("native-%.12s", digest_format("%s %s", name, features).text);
    json_t *description = json_object();
    put_text(description, "name", name);
    put_text(description, "target", target);
    put_number(description, "cores", cores_count());
    put_number(description, "processors", usable_processors());
    put_number(description, "cache_bytes", cache_bytes(hwloc_get_root_obj(topology)->cpuset));
    put_number(description, "memory_bytes", (double)hwloc_get_root_obj(topology)->total_memory);
    put_text(description, "features", features);
    return description;
}
