/* Two scans of keys that are not yet encoded. A template; see vectorized.h. */

/* Whether no key is below the one before it. */
FUNCTION bool NAME(ascends)(const Key *keys, int64_t count, Order order) {
    Vector falls = {0};
    int64_t i = 1;
    for (; i + LANES <= count; i += LANES)
        falls |= NAME(encode)(NAME(load)(keys + i), order) <
                 NAME(encode)(NAME(load)(keys + i - 1), order);
    bool fell = false;
    for (int lane = 0; lane < LANES; lane++)
        fell |= falls[lane] != 0;
    for (; i < count; i++)
        fell |= encode_key(keys[i], order) < encode_key(keys[i - 1], order);
    return !fell;
}

INLINED NAME(UnsignedVector) NAME(distance_within)(Vector keys, Bounds bounds) {
    const Vector least = NAME(all)(bounds.least), most = NAME(all)(bounds.most);
    const Vector within = NAME(lesser)(NAME(greater)(keys, least), most);
    return (NAME(UnsignedVector))within - (NAME(UnsignedVector))least;
}

/* `cells` has room for a whole number of vectors. */
FUNCTION void NAME(find_cells)(const Key *keys, int count, const Grid *given, Key *cells) {
    const Grid grid = *given;
    for (int i = 0; i < count; i += LANES) {
        const Key *from = keys + i;
        if (i + LANES > count)
            from = memcpy(cells + i, from, (count - i) * sizeof(Key));
        const Vector encoded = NAME(encode)(NAME(load)(from), grid.order);
        const NAME(UnsignedVector) distance =
            NAME(distance_within)(encoded, grid.lower) + NAME(distance_within)(encoded, grid.upper);
        NAME(store)(cells + i, (Vector)(distance >> grid.shift));
    }
}
