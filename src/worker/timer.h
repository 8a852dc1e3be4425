/* Takes samples of one kernel: by replaying a recording on the device's clock, or by the host's
 * clock around calls and a wait for the whole device. Neither can miss work that a kernel has
 * started. */
#pragma once

#include "device/device.h"

typedef struct {
    const Backend *backend;
    Call call;
    bool cold, recorded;
    const Restore *restore; /* before each sample, which then has one call */
    int calls;              /* in a sample */
    void *recording;
    double host_excess; /* seconds a call that the last recording took beyond what its launches
                           explain */
} Timer;

/* Readies a timer for a kernel that has just been prepared, or for another number of calls. */
bool timer_bind(Timer *timer, GError **error);
void timer_unbind(Timer *timer);

/* Seconds per call, `count` times in a row, which is at most MOST_REPLAYS. */
bool timer_sample(Timer *timer, int count, double *seconds, GError **error);

/* The same once, with no untimed call before it. */
bool timer_sample_first(Timer *timer, double *seconds, GError **error);

/* Raises `calls` until a hot sample is long enough to time well. */
bool timer_calibrate(Timer *timer, double *seconds, GError **error);

/* The least difference in seconds per call that a sample can show. */
double timer_resolution(const Timer *timer);

/* The device's power while it repeats the kernel for about a second. NaN where it cannot say. */
bool timer_watts(Timer *timer, double *watts, GError **error);
