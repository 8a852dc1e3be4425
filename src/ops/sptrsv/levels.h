/* A row's level is the length of the longest chain of rows that it depends on. Rows of one level
 * can be solved at once. For C and C++. */
#pragma once

#include <stdint.h>

/* Among the marks of the columns from `first` up to before `end`; -1 if there are none. */
static inline int32_t highest_mark(const int32_t *marks, const int32_t *first, const int32_t *end) {
    int32_t highest = -1;
    for (const int32_t *column = first; column < end; column++)
        highest = marks[*column] > highest ? marks[*column] : highest;
    return highest;
}

/* Returns how many levels there are. Each row ends with its diagonal. Every `window` rows start
 * with a new level, so a window of all the rows gives the true ones. */
static inline int32_t find_levels(int32_t rows, const int32_t *row_start, const int32_t *columns,
                                  int32_t window, int32_t *levels) {
    int32_t count = 0;
    for (int64_t first = 0; first < rows; first += window) {
        const int32_t least = count;
        for (int64_t row = first; row < rows && row < first + window; row++) {
            const int32_t level = 1 + highest_mark(levels, columns + row_start[row],
                                                   columns + row_start[row + 1] - 1);
            levels[row] = level > least ? level : least;
            count += levels[row] == count;
        }
    }
    return count;
}

/* Lists the numbers below `count` by their keys, and otherwise as `before` has them, or for NULL in
 * ascending order. `starts` has key_count + 2 zeros. It gets each key's first place, then `count`.
 */
static inline void sort_by_key(const int32_t *before, int32_t count, const int32_t *keys,
                               int32_t key_count, int32_t *starts, int32_t *sorted) {
    for (int32_t item = 0; item < count; item++)
        starts[keys[item] + 2]++;
    for (int32_t key = 0; key < key_count; key++)
        starts[key + 2] += starts[key + 1];
    for (int32_t i = 0; i < count; i++) {
        const int32_t item = before ? before[i] : i;
        sorted[starts[keys[item] + 1]++] = item;
    }
}
