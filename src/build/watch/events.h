/* What a watched tool appends to the file that WATCH_LOG names. Each record is an event's letter,
 * then an absolute path or a variable's name, then a NUL. */
#pragma once

#define WATCH_LOG "KSWEEP_WATCH_LOG"
#define WATCH_FROZEN "KSWEEP_WATCH_FROZEN" /* the folder of frozen copies, if any */

typedef enum {
    EVENT_READ = 'r', /* or tried to */
    EVENT_LOOKED = 's',
    EVENT_LISTED = 'd',
    EVENT_WROTE = 'w',
    EVENT_RAN = 'x',
    EVENT_LOADED = 'l', /* a shared library of the tool's */
    EVENT_ASKED = 'e',  /* for a variable of the environment */
} Event;
