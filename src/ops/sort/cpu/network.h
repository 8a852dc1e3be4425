/* Sorts up to 16 vectors in registers. A template; see vectorized.h.
 *
 * The vectors are the rows of a table, whose words are counted down its columns. So most steps
 * compare whole rows, and need no shuffle. Batcher's network sorts each column, bitonic merges join
 * the columns two by two, and in the end the table is transposed. */

/* Numbers the lanes of two vectors, with the bit that tells the two apart exchanged for `bit`. */
INLINED Vector NAME(with_bit_exchanged)(Vector numbers, int bit) {
    const Vector differ = ((numbers & bit) != 0) ^ ((numbers & LANES) != 0);
    return bit ? numbers ^ (differ & (bit | LANES)) : numbers;
}

/* Two rows are "parted by a bit" when `a` has the lanes of both in whose number that bit is clear,
 * and `b` the others. This takes rows parted by `from`, and parts them by `to`. For either, 0 means
 * plain rows. The bits of `mirror` are then flipped in the numbers of b's lanes. */
INLINED void NAME(shuffle_rows)(Vector *a, Vector *b, int from, int to, int mirror) {
    const Vector first = NAME(lane_numbers)(), second = (first ^ mirror) + LANES;
    const Vector x = *a, y = *b;
    *a = NAME(pick)(x, y, NAME(with_bit_exchanged)(NAME(with_bit_exchanged)(first, to), from));
    *b = NAME(pick)(x, y, NAME(with_bit_exchanged)(NAME(with_bit_exchanged)(second, to), from));
}

/* The same. Only AVX-512 does it all in one instruction. */
INLINED void NAME(part_rows)(Vector *a, Vector *b, int from, int to, int mirror) {
    if (VECTOR_BYTES == 64) {
        NAME(shuffle_rows)(a, b, from, to, mirror);
        return;
    }
    NAME(shuffle_rows)(a, b, from, 0, 0);
    NAME(shuffle_rows)(a, b, 0, to, 0);
    NAME(shuffle_rows)(a, b, 0, 0, mirror);
}

/* The bits of a lane's number that stand for these bits of a column's. With few rows they are
 * rotated, so that transposing leaves every word in its place. */
INLINED int NAME(lane_bits)(int column_bits, int rows) {
    const int shifted = rows < LANES ? column_bits * rows : column_bits;
    return shifted % LANES | shifted / LANES;
}

/* Merges each two neighbouring sorted runs of 2^level columns. */
INLINED void NAME(merge_columns)(Vector *table, int rows, int level) {
    UNROLLED
    for (int row = 0; row < rows / 2; row++) {
        Vector *a = table + row, *b = table + rows - 1 - row;
        int parted = 0;
        UNROLLED
        for (int step = level; step >= 0; step--) {
            const int bit = NAME(lane_bits)(1 << step, rows);
            const int mirror = step == level ? NAME(lane_bits)((2 << level) - 1, rows) : 0;
            NAME(part_rows)(a, b, parted, bit, mirror);
            NAME(exchange)(a, b);
            parted = bit;
        }
        NAME(part_rows)(a, b, parted, 0, 0);
    }
    UNROLLED
    for (int step = __builtin_ctz(rows) - 1; step >= 0; step--) {
        UNROLLED
        for (int row = 0; row < rows; row++)
            if (!(row >> step & 1))
                NAME(exchange)(table + row, table + row + (1 << step));
    }
}

/* Reads and writes all of `rows` vectors, of which more than half, or else the first, have words.
 */
INLINED void NAME(sort_table)(const Word *from, Word *to, int count, Order order, int rows) {
    Vector table[MOST_ROWS];
    UNROLLED
    for (int row = 0; row < rows; row++) {
        table[row] = NAME(load)(from + row * LANES);
        const Vector beyond = NAME(lane_numbers)() + row * LANES >= count;
        if (row >= rows / 2 || rows == 2)
            table[row] = (table[row] & ~beyond) | (beyond & GREATEST_WORD);
    }
    const int exchanges = batcher_length(rows);
    UNROLLED
    for (int i = 0; i < exchanges; i++)
        NAME(exchange)(table + batcher_pairs[i] / 16, table + batcher_pairs[i] % 16);
    UNROLLED
    for (int level = 0; level < __builtin_ctz(LANES); level++)
        NAME(merge_columns)(table, rows, level);

    const int side = rows < LANES ? rows : LANES; /* of the squares that are transposed */
    UNROLLED
    for (int level = 0; level < __builtin_ctz(side); level++) {
        UNROLLED
        for (int row = 0; row < rows; row++)
            if (!(row >> level & 1))
                NAME(part_rows)(table + row, table + row + (1 << level), 0, 1 << level, 0);
    }
    UNROLLED
    for (int row = 0; row < rows; row++) {
        const int place = row % side * (rows / side) + row / side;
        NAME(store)(to + place * LANES, NAME(decode)(table[row], order));
    }
}

/* The words that sort_padded reads and writes. */
INLINED int NAME(padded_count)(int count) {
    return count <= 2 * LANES ? 2 * LANES : 2 << (31 - __builtin_clz(count - 1));
}

/* Sorts up to LEAF encoded words, and decodes them. */
FUNCTION __attribute__((noinline)) void NAME(sort_padded)(const Word *from, Word *to, int count,
                                                          Order order) {
    if (count > 8 * LANES)
        NAME(sort_table)(from, to, count, order, 16);
    else if (count > 4 * LANES)
        NAME(sort_table)(from, to, count, order, 8);
    else if (count > 2 * LANES)
        NAME(sort_table)(from, to, count, order, 4);
    else
        NAME(sort_table)(from, to, count, order, 2);
}
