/* A template for each_isa.h. Runs enough independent chains of multiply-adds to fill the pipelines,
 * and returns how many operations that was. */
ISA_FUNCTION double ISA_NAME(run_chains)(void) {
    enum { CHAINS = ISA_REGISTERS == 32 ? 24 : 14, LANES = ISA_BYTES / sizeof(double) };
    typedef double Vector __attribute__((vector_size(ISA_BYTES)));
    Vector sums[CHAINS], a = factor + (Vector){0};
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = a * chain;
    for (int step = 0; step < STEPS; step++)
#pragma GCC unroll 24
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] = sums[chain] * a + a;
    for (int chain = 1; chain < CHAINS; chain++)
        sums[0] += sums[chain];
    for (int lane = 0; lane < LANES; lane++)
        sink = sums[0][lane];
    return 2.0 * STEPS * CHAINS * LANES;
}
