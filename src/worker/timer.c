#include "worker/timer.h"

#include <math.h>

/* A recording costs the host a few microseconds a call to make, each time that it is made. */
static const double RECORDED_SAMPLE = 200e-6, WALL_SAMPLE = 1e-3;
enum { MOST_RECORDED = 64, MOST_CALLS = 1 << 20 };

void timer_unbind(Timer *timer) {
    if (timer->recording)
        timer->backend->forget(g_steal_pointer(&timer->recording));
}

bool timer_bind(Timer *timer, GError **error) {
    timer_unbind(timer);
    if (!timer->recorded)
        return true;
    timer->recording =
        timer->backend->record(timer->call, timer->calls, &timer->host_excess, error);
    return timer->recording != NULL;
}

static bool sample_by_wall(const Timer *timer, double *seconds, GError **error) {
    restore_operands(timer->backend, timer->restore);
    if (timer->cold)
        timer->backend->evict();
    if (!timer->backend->finish(error))
        return false;
    double start = seconds_now();
    bool ran =
        timer->call.run(timer->call.data, timer->calls, error) && timer->backend->finish(error);
    *seconds = seconds_now() - start;
    return ran;
}

static bool sample(Timer *timer, bool warms, int count, double *seconds, GError **error) {
    const Replay replay = {timer->recording, timer->restore, timer->cold, warms, count};
    if (timer->recorded && !timer->backend->replay(&replay, seconds, error))
        return false;
    for (int i = 0; i < count; i++) {
        if (!timer->recorded && !sample_by_wall(timer, &seconds[i], error))
            return false;
        seconds[i] = fmax(seconds[i], 1e-9) / timer->calls;
    }
    return true;
}

/* Whether one call may follow another, with nothing to evict or to restore between them. */
static bool repeats_freely(const Timer *timer) {
    return !timer->cold && !timer->restore->count;
}

bool timer_sample(Timer *timer, int count, double *seconds, GError **error) {
    return sample(timer, repeats_freely(timer), count, seconds, error);
}

bool timer_sample_first(Timer *timer, double *seconds, GError **error) {
    return sample(timer, false, 1, seconds, error);
}

static int most_calls(const Timer *timer) {
    if (!repeats_freely(timer))
        return 1;
    return timer->recorded ? MOST_RECORDED : MOST_CALLS;
}

bool timer_calibrate(Timer *timer, double *seconds, GError **error) {
    double target = timer->recorded ? RECORDED_SAMPLE : WALL_SAMPLE;
    int most = most_calls(timer);
    for (;;) {
        /* The quicker of two, since one hiccup would leave every sample too short. */
        double again = INFINITY;
        if (!timer_sample(timer, 1, seconds, error) ||
            (*seconds < 0.1 && !timer_sample(timer, 1, &again, error)))
            return false;
        *seconds = fmin(*seconds, again);
        /* A power of two, so that kernels of like speed spread a sample's fixed cost alike. */
        int wanted = (int)fmin(most, exp2(round(log2(target / *seconds))));
        if (wanted <= timer->calls)
            return true;
        timer->calls = wanted;
        if (!timer_bind(timer, error))
            return false;
    }
}

double timer_resolution(const Timer *timer) {
    return (timer->recorded ? timer->backend->clock_tick() : 10e-9) / timer->calls;
}

typedef struct {
    const Backend *backend;
    double watts;
    int done; /* atomic */
} Meter;

/* The counter moves about ten times a second, so a reading counts only at the moment it changes. */
static double next_tick(const Backend *backend, double *when) {
    double before = backend->joules(), now = before, deadline = seconds_now() + 2;
    while (now == before && (*when = seconds_now()) < deadline)
        now = backend->joules();
    return now == before ? NAN : now;
}

/* On a thread of its own, because the device would idle through each slow reading. */
static void *read_meter(void *data) {
    Meter *meter = data;
    double start = 0, end = 0;
    g_usleep(G_USEC_PER_SEC / 4);
    double first = next_tick(meter->backend, &start);
    g_usleep(G_USEC_PER_SEC * 3 / 4);
    double last = next_tick(meter->backend, &end);
    meter->watts = (last - first) / (end - start);
    g_atomic_int_set(&meter->done, true);
    return NULL;
}

bool timer_watts(Timer *timer, double *watts, GError **error) {
    *watts = NAN;
    if (!timer->backend->joules || !repeats_freely(timer) || isnan(timer->backend->joules()))
        return true;
    Meter meter = {.backend = timer->backend, .watts = NAN};
    GThread *thread = g_thread_new("meter", read_meter, &meter);
    double seconds[MOST_REPLAYS];
    bool running = true;
    while (running && !g_atomic_int_get(&meter.done))
        running = timer_sample(timer, MOST_REPLAYS, seconds, error);
    g_thread_join(thread);
    *watts = meter.watts;
    return running;
}
