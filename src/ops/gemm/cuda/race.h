/* Finds the fastest of several ways to do the same work, by timing them on the GPU.
 *
 * A first heat times one plain call of each, and drops the clear losers. The rest are recorded as
 * graphs, so that the host's speed plays no part, and take turns for a few rounds. */
#pragma once

#include <cuda_runtime_api.h>
#include <math.h>
#include <stdbool.h>

enum { RACE_MOST = 64 };

typedef struct {
    /* Puts one call of an entrant on the stream. False where it cannot run. */
    bool (*enqueue)(void *data, int entrant);
    void *data;
    int entrants; /* RACE_MOST at most, the most promising first */
    cudaStream_t stream;
} Race;

typedef struct {
    cudaEvent_t start, stop;
    cudaGraphExec_t graph;
    float milliseconds; /* a call; infinite once it is out */
} RaceLane;

static inline float race_elapsed(const RaceLane *lane) {
    float milliseconds = INFINITY;
    cudaEventSynchronize(lane->stop);
    cudaEventElapsedTime(&milliseconds, lane->start, lane->stop);
    return milliseconds;
}

static inline int race_leader(const Race *race, const RaceLane *lanes) {
    int leader = 0;
    for (int i = 1; i < race->entrants; i++)
        if (lanes[i].milliseconds < lanes[leader].milliseconds)
            leader = i;
    return leader;
}

/* Puts out all that take longer than `factor` times the leader, plus `slack`. Returns how many are
 * left. */
static inline int race_drop(const Race *race, RaceLane *lanes, float factor, float slack) {
    const float limit = lanes[race_leader(race, lanes)].milliseconds * factor + slack;
    int left = 0;
    for (int i = 0; i < race->entrants; i++) {
        if (lanes[i].milliseconds > limit)
            lanes[i].milliseconds = INFINITY;
        left += !isinf(lanes[i].milliseconds);
    }
    return left;
}

/* Each is called twice, since the first call may load its code. Where calls take seconds, only the
 * first few entrants get a turn. */
static inline void race_heat(const Race *race, RaceLane *lanes) {
    float milliseconds_left = 2000;
    for (int i = 0; i < race->entrants; i++) {
        lanes[i].milliseconds = INFINITY;
        if (milliseconds_left < 0 || !race->enqueue(race->data, i))
            continue;
        cudaEventRecord(lanes[i].start, race->stream);
        race->enqueue(race->data, i);
        cudaEventRecord(lanes[i].stop, race->stream);
        lanes[i].milliseconds = race_elapsed(&lanes[i]);
        milliseconds_left -= lanes[i].milliseconds;
    }
}

static inline void race_record(const Race *race, RaceLane *lane, int entrant, int calls) {
    cudaGraph_t graph = NULL;
    cudaStreamBeginCapture(race->stream, cudaStreamCaptureModeThreadLocal);
    for (int call = 0; call < calls; call++)
        race->enqueue(race->data, entrant);
    if (cudaStreamEndCapture(race->stream, &graph) != cudaSuccess)
        return;
    cudaGraphInstantiateWithFlags(&lane->graph, graph, 0);
    cudaGraphDestroy(graph);
}

/* An untimed replay goes first. It warms the caches, and hides the launch of the timed one. */
static inline void race_round(const Race *race, RaceLane *lanes, int calls, bool first) {
    for (int i = 0; i < race->entrants; i++) {
        RaceLane *lane = &lanes[i];
        if (isinf(lane->milliseconds))
            continue;
        if (first)
            race_record(race, lane, i, calls);
        if (!lane->graph)
            continue;
        cudaGraphLaunch(lane->graph, race->stream);
        cudaEventRecord(lane->start, race->stream);
        cudaGraphLaunch(lane->graph, race->stream);
        cudaEventRecord(lane->stop, race->stream);
        const float milliseconds = race_elapsed(lane) / (float)calls;
        lane->milliseconds = first ? milliseconds : fminf(lane->milliseconds, milliseconds);
    }
}

/* Returns the winner, or -1 if none can run. */
static inline int race_run(const Race *race) {
    const float graph_milliseconds = 0.1F, host_milliseconds = 0.05F, long_milliseconds = 50;
    const int most_calls = 10, rounds = 3;
    RaceLane lanes[RACE_MOST];
    if (race->entrants < 1)
        return -1;
    for (int i = 0; i < race->entrants; i++) {
        lanes[i].graph = NULL;
        cudaEventCreate(&lanes[i].start);
        cudaEventCreate(&lanes[i].stop);
    }

    race_heat(race, lanes);
    const float least = lanes[race_leader(race, lanes)].milliseconds;
    const int calls = (int)fminf(1 + graph_milliseconds / least, (float)most_calls);
    int left = race_drop(race, lanes, 1.3F, host_milliseconds);
    for (int round = 0; round < rounds && left > 1 && least < long_milliseconds; round++) {
        race_round(race, lanes, calls, round == 0);
        left = race_drop(race, lanes, 1.05F, 0);
    }

    for (int i = 0; i < race->entrants; i++) {
        cudaEventDestroy(lanes[i].start);
        cudaEventDestroy(lanes[i].stop);
        if (lanes[i].graph)
            cudaGraphExecDestroy(lanes[i].graph);
    }
    return left > 0 ? race_leader(race, lanes) : -1;
}
