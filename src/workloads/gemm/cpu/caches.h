#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Of the first core's data cache at level 1 or 2, as Linux reports it. Some virtual machines do not
 * say, and get a small one. */
static inline int64_t cache_bytes(int level) {
    char text[32] = "";
    FILE *file = fopen(level == 1 ? "/sys/devices/system/cpu/cpu0/cache/index0/size" : "/sys/devices/system/cpu/cpu0/cache/index2/size", "re");
    bool known = file && fgets(text, sizeof text, file) && strtol(text, NULL, 10) >= 16;
    if (file)
        fclose(file);
    return (known ? strtol(text, NULL, 10) : level == 1 ? 32 : 256) << 10;
}
