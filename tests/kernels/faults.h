/* The ways in which faulty.c and faulty.cu can misbehave. A test picks one by tuning FAULT. */
#pragma once

enum {
    NONE,
    ONE_WRONG, /* one element is off by a thousandth of its size */
    ONE_NAN,
    UNWRITTEN_ROW,
    ACCUMULATES,  /* y += A x */
    DROPS_A_TERM, /* of the longest row */
    LOW_PRECISION,
    ONLY_ONCE, /* does nothing after its first call */
    REMEMBERS, /* repeats its first answer */
    TIRES,     /* goes wrong after many calls */
    CHANGES_X,
    CHANGES_A_LATE, /* while it is being timed */
    CHANGES_PROBLEM,
    PAST_OUTPUT,
    PAST_OWN,
    CRASHES,
    CRASHES_LATE,
    CRASHES_IN_PREPARE,
    EXITS,
    ASSERTS,
    HANGS,
    GREEDY, /* asks ksweep for more memory than there is */
    SKIPS,
    FLUSHES_TO_ZERO, /* and leaves it so */
    KILLED,          /* as by the kernel, when memory runs out */

    /* On a GPU */
    OWN_STREAM,
    HALF_ON_OWN_STREAM,
    DEFAULT_STREAM,
    SYNCHRONISES,
    FORKS_AND_JOINS,
    BAD_LAUNCH,
    WRITES_HOST_COPY,
};

#ifndef FAULT
#define FAULT NONE
#endif
