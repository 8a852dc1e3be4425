#include "base/resources.h"
#include "base/text.h"
#include "device/checksum.h"
#include "device/device.h"
#include "device/opencl/devices.h"

#include <math.h>
#include <omp.h>
#include <sys/mman.h>

#define TERM_OF_WORD G_STRINGIFY(CHECKSUM_TERM(ulong, words[first + i], (uint)i))

/* `contiguous` gives each thread a stretch of its own, as a CPU likes it. */
static const char probes[] =
    "__kernel void checksum(__global const uint *words, ulong first, ulong count,\n"
    "                       __global ulong *sums, int contiguous) {\n"
    "    const ulong thread = get_global_id(0), threads = get_global_size(0);\n"
    "    const ulong share = count / threads + 1;\n"
    "    const ulong start = contiguous ? thread * share : thread;\n"
    "    const ulong end = contiguous ? min(start + share, count) : count;\n"
    "    const ulong step = contiguous ? 1 : threads;\n"
    "    ulong sum = 0;\n"
    "    for (ulong i = start; i < end; i += step)\n"
    "        sum += " TERM_OF_WORD ";\n"
    "    sums[thread] = sum;\n"
    "}\n"
    "__kernel void read_zeros(__global uint4 *zeros) {\n"
    "    const size_t step = get_local_size(0);\n"
    "    __global uint4 *own = zeros + get_group_id(0) * step * 4 + get_local_id(0);\n"
    "    const uint4 any = own[0] | own[step] | own[2 * step] | own[3 * step];\n"
    "    if (any.x | any.y | any.z | any.w)\n"
    "        own->x = 0;\n"
    "}\n";

typedef struct {
    char *start;
    size_t bytes;
    cl_mem buffer;
} Range;

static GArray *ranges;
static json_t *description;
static cl_kernel checksum_kernel, read_kernel;
static cl_mem sums_buffer;
static size_t checksum_threads, allocated;
static cl_int on_cpu, pending; /* the first error since `finish` */
static void *ballast;

static void note(cl_int status) {
    if (pending == CL_SUCCESS)
        pending = status;
}

static Range *range_of(const void *address) {
    for (guint i = 0; i < ranges->len; i++) {
        Range *range = &g_array_index(ranges, Range, i);
        if ((uintptr_t)address - (uintptr_t)range->start <= range->bytes)
            return range;
    }
    return NULL;
}

static OpenclPlace locate(const void *address) {
    const Range *range = range_of(address);
    return range ? (OpenclPlace){range->buffer, (const char *)address - range->start}
                 : (OpenclPlace){0};
}

static cl_program build(const char *source, char **log) {
    cl_program program = clCreateProgramWithSource(opencl_shared.context, 1, &source, NULL, NULL);
    size_t length = 0;
    if (program && clBuildProgram(program, 1, &opencl_shared.device, "-w -cl-kernel-arg-info", NULL,
                                  NULL) == CL_SUCCESS)
        return program;
    clGetProgramBuildInfo(program, opencl_shared.device, CL_PROGRAM_BUILD_LOG, 0, NULL, &length);
    *log = g_malloc0(length + 1);
    clGetProgramBuildInfo(program, opencl_shared.device, CL_PROGRAM_BUILD_LOG, length, *log, NULL);
    clReleaseProgram(program);
    return NULL;
}

Opencl opencl_shared = {.locate = locate, .build = build};

static json_t *describe(GError **error) {
    g_autoptr(GPtrArray) devices = opencl_devices();
    json_t *descriptions = json_array();
    for (guint i = 0; i < devices->len; i++)
        json_array_append_new(descriptions, opencl_describe(devices->pdata[i]));
    if (!devices->len)
        error_set(error, ERROR_FAILED, "no OpenCL driver is installed");
    return descriptions;
}

static bool finish(GError **error) {
    cl_int lasting = clFinish(opencl_shared.queue), status = pending;
    pending = CL_SUCCESS;
    if (lasting != CL_SUCCESS)
        return fail_as(error, ERROR_FAULT, "the device faulted with OpenCL error %d", lasting);
    return status == CL_SUCCESS || fail(error, "an OpenCL call gave error %d", status);
}

static bool open_device(int index, GError **error) {
    g_autoptr(GPtrArray) devices = opencl_devices();
    g_autofree char *log = NULL;
    Opencl *cl = &opencl_shared;
    cl_device_type type = 0;
    if ((guint)index >= devices->len)
        return fail(error, "cannot use the device: it is no longer listed");
    cl->device = devices->pdata[index];
    cl->context = clCreateContext(NULL, 1, &cl->device, NULL, NULL, &pending);
    if (!cl->context)
        return fail(error, "cannot use the device: OpenCL error %d", pending);
    cl->queue = clCreateCommandQueue(cl->context, cl->device, 0, &pending);
    description = opencl_describe(cl->device);
    g_autofree char *identity = json_dumps(description, 0);
    cl->identity = intern(identity);
    cl->has_f64 = json_is_true(json_object_get(description, "f64"));
    OPENCL_INFO(cl->device, CL_DEVICE_MAX_COMPUTE_UNITS, cl->units);
    OPENCL_INFO(cl->device, CL_DEVICE_MAX_WORK_GROUP_SIZE, cl->largest_group);
    OPENCL_INFO(cl->device, CL_DEVICE_TYPE, type);
    on_cpu = (type & CL_DEVICE_TYPE_CPU) != 0;
    checksum_threads = (size_t)cl->units * (on_cpu ? 1 : 512);
    ranges = g_array_new(false, false, sizeof(Range));
    cl_program program = build(probes, &log);
    if (!program)
        return fail(error, "the device's compiler does not work: %s", log);
    checksum_kernel = clCreateKernel(program, "checksum", NULL);
    read_kernel = clCreateKernel(program, "read_zeros", NULL);
    sums_buffer = clCreateBuffer(cl->context, CL_MEM_READ_WRITE,
                                 checksum_threads * sizeof(cl_ulong), NULL, NULL);
    return finish(error);
}

/* Where the device is the CPU, our threads would spin beside its own. */
static void settle(int threads) {
    omp_set_num_threads(on_cpu ? 1 : usable_processors());
}

static double cache_bytes(void) {
    return member_number(description, "cache_bytes");
}

static size_t available(void) {
    return (size_t)fmax(0, member_number(description, "memory_bytes") - (double)allocated);
}

static void fill(void *to, int byte, size_t bytes) {
    OpenclPlace place = locate(to);
    const cl_uint pattern = byte * 0x01010101U;
    const size_t pattern_bytes = bytes % sizeof pattern ? 1 : sizeof pattern;
    if (bytes)
        note(clEnqueueFillBuffer(opencl_shared.queue, place.buffer, &pattern, pattern_bytes,
                                 place.offset, bytes, 0, NULL, NULL));
}

static void *allocate(size_t bytes, GError **error) {
    cl_ulong largest = 0;
    OPENCL_INFO(opencl_shared.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest);
    if (on_cpu && !memory_suffices(bytes, error))
        return NULL;
    Range range = {.bytes = bytes};
    if (bytes <= available())
        range.buffer = clCreateBuffer(opencl_shared.context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
    if (!range.buffer) {
        error_set(error, ERROR_MEMORY,
                  "needs %s more of the device's memory, and a buffer there may now have %s",
                  text_bytes((double)bytes).text,
                  text_bytes((double)MIN(available(), largest)).text);
        return NULL;
    }
    range.start =
        mmap(NULL, bytes + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range.start == MAP_FAILED) {
        clReleaseMemObject(range.buffer);
        error_set(error, ERROR_MEMORY, "needs %s more of address space",
                  text_bytes((double)bytes).text);
        return NULL;
    }
    allocated += bytes;
    g_array_append_val(ranges, range);
    return range.start;
}

static void release(void *memory) {
    Range *range = range_of(memory);
    clReleaseMemObject(range->buffer);
    munmap(range->start, range->bytes + 1);
    allocated -= range->bytes;
    g_array_remove_index_fast(ranges, (guint)(range - (Range *)ranges->data));
}

static void copy(void *to, const void *from, size_t bytes) {
    OpenclPlace target = locate(to), source = locate(from);
    cl_command_queue queue = opencl_shared.queue;
    if (!bytes)
        return;
    if (!source.buffer)
        note(clEnqueueWriteBuffer(queue, target.buffer, true, target.offset, bytes, from, 0, NULL,
                                  NULL));
    else if (!target.buffer)
        note(clEnqueueReadBuffer(queue, source.buffer, true, source.offset, bytes, to, 0, NULL,
                                 NULL));
    else
        note(clEnqueueCopyBuffer(queue, source.buffer, target.buffer, source.offset, target.offset,
                                 bytes, 0, NULL, NULL));
}

static uint64_t checksum_on_device(Span span) {
    OpenclPlace place = locate(span.start);
    g_autofree cl_ulong *sums = g_new0(cl_ulong, checksum_threads);
    uint64_t sum = 0;
    clSetKernelArg(checksum_kernel, 0, sizeof(cl_mem), (void *)&place.buffer);
    clSetKernelArg(checksum_kernel, 1, sizeof(cl_ulong), &(cl_ulong){place.offset / 4});
    clSetKernelArg(checksum_kernel, 2, sizeof(cl_ulong), &(cl_ulong){span.bytes / 4});
    clSetKernelArg(checksum_kernel, 3, sizeof(cl_mem), (void *)&sums_buffer);
    clSetKernelArg(checksum_kernel, 4, sizeof on_cpu, &on_cpu);
    note(clEnqueueNDRangeKernel(opencl_shared.queue, checksum_kernel, 1, NULL, &checksum_threads,
                                on_cpu ? &(size_t){1} : NULL, 0, NULL, NULL));
    note(clEnqueueReadBuffer(opencl_shared.queue, sums_buffer, true, 0,
                             checksum_threads * sizeof *sums, sums, 0, NULL, NULL));
    for (size_t i = 0; i < checksum_threads; i++)
        sum += sums[i];
    return sum;
}

/* A short span is quicker to fetch. */
static void checksum(const Span *spans, size_t count, uint64_t *sums) {
    static uint32_t words[1 << 14];
    for (size_t i = 0; i < count; i++) {
        if (spans[i].bytes > sizeof words) {
            sums[i] = checksum_on_device(spans[i]);
            continue;
        }
        copy(words, spans[i].start, spans[i].bytes);
        cpu_backend.checksum(&(Span){words, spans[i].bytes}, 1, &sums[i]);
    }
}

static size_t ballast_bytes(void) {
    return ((size_t)(3 * cache_bytes()) >> 20) << 20;
}

static void read_zeros(void *zeros, size_t bytes) {
    OpenclPlace place = locate(zeros);
    size_t group = opencl_shared.largest_group >= 256 ? 256 : 1;
    clSetKernelArg(read_kernel, 0, sizeof(cl_mem), (void *)&place.buffer);
    note(clEnqueueNDRangeKernel(opencl_shared.queue, read_kernel, 1, NULL, &(size_t){bytes / 64},
                                &group, 0, NULL, NULL));
}

static void evict(void) {
    if (!ballast && (ballast = allocate(ballast_bytes(), NULL)))
        fill(ballast, 0, ballast_bytes());
    read_zeros(ballast, ballast_bytes());
}

static double measure_bandwidth(bool writes, GError **error) {
    size_t bytes = MAX(3 * ballast_bytes(), 256 << 20);
    void *zeros = allocate(bytes, error);
    double least = INFINITY;
    if (!zeros)
        return NAN;
    fill(zeros, 0, bytes);
    for (int attempt = 0; attempt < 4 && finish(NULL); attempt++) {
        double start = seconds_now();
        for (int pass = 0; pass < 4; pass++)
            read_zeros(zeros, bytes);
        if (finish(NULL))
            least = fmin(least, (seconds_now() - start) / 4);
    }
    release(zeros);
    return isinf(least) ? NAN : (double)bytes / least;
}

static double measure_peak(const Precision *precision, GError **error) {
    return NAN;
}

const Backend *backend(void);
const Backend *backend(void) {
    static const Backend opencl = {
        .describe = describe,
        .open = open_device,
        .settle = settle,
        .cache_bytes = cache_bytes,
        .allocate = allocate,
        .release = release,
        .available = available,
        .copy = copy,
        .fill = fill,
        .checksum = checksum,
        .evict = evict,
        .finish = finish,
        .measure_bandwidth = measure_bandwidth,
        .measure_peak = measure_peak,
    };
    return &opencl;
}
