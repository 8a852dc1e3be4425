/* Threads that start and join a job in a fraction of the time that OpenMP takes.
 *
 * OpenMP's barriers make all threads update one cache line in turn, and GNU's also enter the
 * kernel. Here the caller writes one line, which all members read, and each answers in a line of
 * its own. Members spin for a moment after a job, and then sleep. They share their cores with
 * OpenMP's threads, which spin too, so a team suits only a caller that is not using those
 * meanwhile. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>

enum { APART_BYTES = 128 }; /* some processors fetch lines in pairs */
enum { LOOKS_BEFORE_YIELD = 1024, LOOKS_BEFORE_SLEEP = 8192 };

typedef void TeamJob(const void *input, void *state, int index);
typedef struct Team Team;

typedef struct {
    _Alignas(APART_BYTES) unsigned finished; /* the last round that it has; atomic */
    Team *team;
    pthread_t thread;
    bool started;
} Member;

struct Team {
    _Atomic unsigned round;
    TeamJob *job; /* NULL ends the members */
    const void *input;
    void *state;
    int size;

    _Alignas(APART_BYTES) _Atomic int sleepers;
    pthread_mutex_t lock;
    pthread_cond_t alarm;
    Member members[]; /* the first is the caller */
};

/* Between two looks. It takes some tens of nanoseconds. */
static inline void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}

/* A member counts itself before its last look, and the caller counts the sleepers after it has
 * begun a round. So one of the two sees the other. */
static inline void await_round(Team *team, unsigned round) {
    for (int look = 0; look < LOOKS_BEFORE_SLEEP; look++) {
        if (team->round == round)
            return;
        relax();
    }
    pthread_mutex_lock(&team->lock);
    team->sleepers++;
    while (team->round != round)
        pthread_cond_wait(&team->alarm, &team->lock);
    team->sleepers--;
    pthread_mutex_unlock(&team->lock);
}

static inline unsigned begin_round(Team *team, TeamJob *job, const void *input, void *state) {
    team->job = job;
    team->input = input;
    team->state = state;
    const unsigned round = ++team->round;
    if (team->sleepers > 0) {
        pthread_mutex_lock(&team->lock);
        pthread_cond_broadcast(&team->alarm);
        pthread_mutex_unlock(&team->lock);
    }
    return round;
}

static inline void *serve_team(void *own) {
    Member *member = own;
    Team *team = member->team;
    for (unsigned round = 1;; round++) {
        await_round(team, round);
        if (!team->job)
            return NULL;
        team->job(team->input, team->state, (int)(member - team->members));
        __atomic_store_n(&member->finished, round, __ATOMIC_RELEASE);
    }
}

/* It reads all answers without a branch, so that their cache misses overlap. */
static inline bool all_have_finished(Team *team, unsigned round) {
    unsigned differences = 0;
    for (int i = 1; i < team->size; i++)
        differences |= round ^ __atomic_load_n(&team->members[i].finished, __ATOMIC_ACQUIRE);
    if (differences)
        relax();
    return !differences;
}

/* Calls `job` with each index below the team's size. One caller at a time. */
static inline void team_run(Team *team, TeamJob *job, const void *input, void *state) {
    const unsigned round = begin_round(team, job, input, state);
    job(input, state, 0);
    for (unsigned looks = 1; !all_have_finished(team, round); looks++)
        if (looks % LOOKS_BEFORE_YIELD == 0)
            sched_yield();
}

static inline void team_end(Team *team) {
    begin_round(team, NULL, NULL, NULL);
    for (int i = 1; i < team->size; i++)
        if (team->members[i].started)
            pthread_join(team->members[i].thread, NULL);
    pthread_cond_destroy(&team->alarm);
    pthread_mutex_destroy(&team->lock);
}

static inline size_t team_bytes(int size) {
    return sizeof(Team) + size * sizeof(Member);
}

/* `team` is the caller's memory, aligned to APART_BYTES. Each member is started by OpenMP's thread
 * of its index, and so is pinned as that is. Returns NULL where there are no threads for it. */
static inline Team *team_start(Team *team, int size) {
    *team =
        (Team){.size = size, .lock = PTHREAD_MUTEX_INITIALIZER, .alarm = PTHREAD_COND_INITIALIZER};
    bool complete = true;
#pragma omp parallel for schedule(static, 1) num_threads(size) reduction(&& : complete)
    for (int i = 0; i < size; i++) {
        Member *member = &team->members[i];
        *member = (Member){.team = team};
        if (i > 0) {
            member->started = pthread_create(&member->thread, NULL, serve_team, member) == 0;
            complete = complete && member->started;
        }
    }
    if (complete)
        return team;
    team_end(team);
    return NULL;
}
