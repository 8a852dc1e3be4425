/* The worker's loop, and what it keeps from one job to the next: the device, the input, the
 * operands and the ceilings. */
#include "base/digest.h"
#include "base/files.h"
#include "base/process.h"
#include "base/resources.h"
#include "base/text.h"
#include "device/cores.h"
#include "device/library.h"
#include "worker/program.h"
#include "worker/trial.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct {
    Board *board;
    const Backend *backend;
    json_t *ceilings; /* by what they depend on */

    Digest input_key, bench_key;
    const Workload *workload;
    void *input;
    GError *input_error;
    json_t *facts;
    Bench *bench;
} Worker;

static void drop_input(Worker *worker) {
    g_clear_pointer(&worker->bench, bench_free);
    if (worker->input)
        (worker->workload->unload ? worker->workload->unload
                                  : g_free)(g_steal_pointer(&worker->input));
    g_clear_error(&worker->input_error);
    json_object_clear(worker->facts);
}

static void enter(const Worker *worker, const char *step) {
    worker->board->run = -1;
    g_strlcpy(worker->board->step, step, sizeof worker->board->step);
}

static bool open_device(Worker *worker, const json_t *job, GError **error) {
    int index;
    const DeviceKind *kind = device_parse(member_text(job, "device"), &index, error);
    const Backend *backend = kind ? backend_load(kind, error) : NULL;
    enter(worker, "opening the device");
    worker->backend = backend && backend->open(index, error) ? backend : NULL;
    return worker->backend != NULL;
}

static bool load_input(Worker *worker, const json_t *job, const Request *request, json_t *reply,
                       GError **error) {
    Digest key =
        digest_format("%s %s %s %lu", member_text(job, "workload"), request->id,
                      member_text(request->axes, "size"), *request->path ? 0 : request->seed);
    if (!same(key.text, worker->input_key.text)) {
        enter(worker, "loading the input");
        drop_input(worker);
        worker->input_key = key;
        worker->workload = workload_find(member_text(job, "workload"), NULL);
        worker->backend->settle(0);
        double start = seconds_now();
        worker->input = worker->workload->load(request, worker->facts, &worker->input_error);
        put_number(reply, "load_s", seconds_now() - start);
    }
    if (worker->input_error)
        g_propagate_error(error, g_error_copy(worker->input_error));
    return worker->input != NULL;
}

/* Hot and cold cases share their operands. Thread counts do not, since pages go to the memory that
 * is nearest to the thread that touches them first. */
static bool set_up(Worker *worker, const json_t *job, const Request *request, int threads,
                   GError **error) {
    g_autoptr(json_t) axes = json_copy((json_t *)request->axes);
    json_object_del(axes, "cache");
    bool guards = json_is_true(json_object_get(json_object_get(job, "measure"), "guards"));
    Digest key = digest_format("%s %s %lu %d", digest_json(axes).text,
                               digest_json(request->options).text, request->seed, guards);
    if (!worker->bench || !same(key.text, worker->bench_key.text)) {
        enter(worker, "computing the reference");
        g_clear_pointer(&worker->bench, bench_free);
        worker->bench_key = key;
        worker->backend->settle(0);
        worker->bench =
            bench_new(worker->backend, worker->workload, worker->input, request, guards, error);
    }
    worker->backend->settle(threads);
    return worker->bench != NULL;
}

static double measured_bandwidth(Worker *worker, int threads, bool writes) {
    g_autofree char *key = g_strdup_printf("%d %d", threads, writes);
    if (!json_object_get(worker->ceilings, key))
        put_number(worker->ceilings, key, worker->backend->measure_bandwidth(writes, NULL));
    return member_number(worker->ceilings, key);
}

/* Where writes have a path of their own, a case can go no faster than its reads alone, nor than an
 * update in place. */
static double bandwidth_for(Worker *worker, int threads) {
    const Bench *bench = worker->bench;
    double updated = bench_bytes(bench, OPERAND_UPDATED),
           written = bench_bytes(bench, OPERAND_OUTPUT) + updated,
           read = bench_bytes(bench, OPERAND_FIXED) + bench_bytes(bench, OPERAND_INPUT) + updated,
           reading = measured_bandwidth(worker, threads, false);
    return !worker->backend->host_memory || 4 * written <= read || bench->problem.arithmetic
               ? reading
               : fmin(measured_bandwidth(worker, threads, true), reading * (read + written) / read);
}

/* One that cannot be measured, for lack of memory, is left out. A probe may meet a busy moment, so
 * a kernel that beats the peak has it measured again. */
static void put_ceilings(Worker *worker, const Precision *precision, int threads, json_t *reply) {
    const Bench *bench = worker->bench;
    if (!bench->guards)
        return;
    g_autofree char *peak = g_strdup_printf("%d %s", threads, precision->name);
    double fastest = NAN, known = member_number(worker->ceilings, peak);
    for (size_t i = 0; i < json_array_size(json_object_get(reply, "runs")); i++)
        fastest =
            fmin(fastest, member_number(json_array_get(json_object_get(reply, "runs"), i), "time"));
    enter(worker, "measuring the ceilings");
    worker->backend->settle(threads);
    if (isnan(known) || (bench->problem.arithmetic && bench->problem.flops / fastest > known))
        put_number(worker->ceilings, peak,
                   fmax(known, worker->backend->measure_peak(precision, NULL)));
    put_number(reply, "bandwidth", bandwidth_for(worker, threads));
    put_number(reply, "peak", member_number(worker->ceilings, peak));
}

static void put_flags(const Bench *bench, unsigned disturbances, json_t *reply) {
    double cache = bench->backend->cache_bytes(),
           bytes = fmax(bench->problem.bytes, bench->problem.footprint);
    const struct {
        const char *name;
        bool set;
    } flags[] = {
        {"throttled", disturbances & DEVICE_THROTTLED},
        {"shared-gpu", disturbances & DEVICE_SHARED},
        {"fits-in-cache", bytes <= cache},
        /* The last writes of a call need not reach memory before its time is taken. */
        {"cached-writes",
         bytes > cache && !bench->problem.arithmetic &&
             fmin(bench_bytes(bench, OPERAND_OUTPUT) + bench_bytes(bench, OPERAND_UPDATED), cache) >
                 0.1 * bytes},
        {"denormals", bench->problem.denormals},
    };
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        if (flags[i].set)
            g_string_append_printf(text, "%s%s", text->len ? " " : "", flags[i].name);
    put_text(reply, "flags", text->str);
}

static bool do_job(Worker *worker, const json_t *job, json_t *reply, GError **error) {
    const json_t *axes = json_object_get(job, "axes");
    Request request = {.id = member_text(axes, "input"),
                       .path = member_text(job, "path"),
                       .size = g_ascii_strtoll(member_text(axes, "size"), NULL, 10),
                       .seed = member_integer(job, "seed"),
                       .precision = precision_find(member_text(axes, "precision"), NULL),
                       .axes = axes,
                       .options = json_object_get(job, "options")};
    int threads = (int)member_integer(job, "threads");
    if (threads > usable_processors())
        return fail_as(error, ERROR_SKIPPED, "it needs %d threads, and this process may use %s",
                       threads, text_count(usable_processors(), "processor").text);
    if (workload_find(member_text(job, "workload"), NULL)->whole_programs) {
        enter(worker, "running programs");
        programs_measure(job, reply);
        return true;
    }
    if ((!worker->backend && !open_device(worker, job, error)) ||
        !load_input(worker, job, &request, reply, error))
        return false;
    json_object_set(reply, "facts", worker->facts);
    if (!set_up(worker, job, &request, threads, error))
        return false;
    put_ceilings(worker, request.precision, threads, reply);
    put_number(reply, "flops", worker->bench->problem.flops);
    put_number(reply, "bytes", worker->bench->problem.bytes);
    if (worker->bench->problem.arithmetic)
        json_object_set_new(reply, "arithmetic", json_true());
    put_flags(worker->bench, measure_job(worker->bench, job, threads, worker->board, reply), reply);
    if (!json_object_get(reply, "fault"))
        put_ceilings(worker, request.precision, threads, reply);
    return true;
}

static json_t *answer(Worker *worker, const json_t *message) {
    g_autoptr(GError) error = NULL;
    json_t *reply = json_object();
    if (json_object_get(message, "describe")) {
        const Backend *backend = backend_load(
            find_named(device_kinds, "device", member_text(message, "describe"), NULL), &error);
        json_t *devices = backend ? backend->describe(&error) : NULL;
        json_object_set_new(reply, "devices", devices ? devices : json_array());
        put_text(reply, "problem", error ? error->message : NULL);
    } else if (json_object_get(message, "identify")) {
        put_text(reply, "identity", library_identity(member_text(message, "identify")).text);
    } else if (!do_job(worker, message, reply, &error)) {
        json_t *results = json_array();
        while (json_array_size(results) < json_array_size(json_object_get(message, "runs")))
            json_array_append_new(results, result_of_error(error));
        json_object_set_new(reply, "runs", results);
    }
    return reply;
}

/* A kernel's crash should leave no core file, and its greed should cost only this process. */
static void become_expendable(void) {
    ignore_stop_signals();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    write_all(score, "1000", 4);
    close(score);
    setvbuf(stdout, NULL, _IOLBF, 0);
    fcntl(WORKER_SOCKET, F_SETFD, FD_CLOEXEC);
}

int worker_main(void) {
    Board *board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, WORKER_BOARD, 0);
    FILE *socket = board == MAP_FAILED ? NULL : fdopen(WORKER_SOCKET, "r");
    if (!socket)
        return 2;
    become_expendable();
    cores_count(); /* before anything narrows the affinity mask */
    Worker worker = {board, .ceilings = json_object(), .facts = json_object()};
    for (json_t *message; (message = json_loadf(socket, JSON_DISABLE_EOF_CHECK, NULL));
         json_decref(message)) {
        g_autoptr(json_t) reply = answer(&worker, message);
        g_autoptr(GString) line = g_string_new(NULL);
        json_append_line(line, reply);
        if (!write_all(WORKER_SOCKET, line->str, line->len) || json_object_get(reply, "fault"))
            _exit(1);
    }
    drop_input(&worker);
    programs_forget();
    json_decref(worker.ceilings);
    json_decref(worker.facts);
    fclose(socket);
    return 0;
}
