/* A product of one element. With SPINS, each call leaves a thread spinning for a while, as a pool's
 * idle threads do. Without, it fails unless that thread is asleep again in the timed rounds, for
 * each of which it is prepared anew. */
#include <ksweep/gemm.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

static int prepares;
static volatile char *state; /* in the environment, which both kernels see */

#ifdef SPINS
static sem_t called;

static void *spin(void *unused) {
    while (sem_wait(&called) == 0) {
        *state = 'S';
        for (double end = omp_get_wtime() + 0.02; omp_get_wtime() < end;)
            sem_trywait(&called);
        *state = 'Z';
    }
    return NULL;
}
#endif

void ksweep_prepare(ksweep_context *context, const ksweep_gemm *p) {
    setenv("SPINNER", "-", 0);
    state = getenv("SPINNER");
#ifdef SPINS
    pthread_t thread;
    if (!prepares && (sem_init(&called, 0, 0) || pthread_create(&thread, NULL, spin, NULL)))
        ksweep_fail(context, "no thread");
#endif
    prepares++;
}

void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
    *p->c = *p->a * *p->b;
#ifdef SPINS
    sem_post(&called);
#else
    if (prepares >= 3 && prepares < 10 && *state != 'Z')
        ksweep_fail(context, "the other pool is not asleep");
#endif
}
