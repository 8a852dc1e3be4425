#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Of the first core's data cache at level 1, 2 or 3, as Linux reports it. Some virtual machines do
 * not say, and get a small one. */
static inline int64_t cache_bytes(int level) {
    static const int64_t usual[] = {32, 256, 8192};
    char path[64], text[32] = "";
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/size",
             level == 1 ? 0 : level);
    FILE *file = fopen(path, "re");
    bool known = file && fgets(text, sizeof text, file) && strtol(text, NULL, 10) >= 16;
    if (file)
        fclose(file);
    return (known ? strtol(text, NULL, 10) : usual[level - 1]) << 10;
}
