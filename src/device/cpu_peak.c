#include "device/cpu_peak.h"

#include <math.h>

enum { STEPS = 1 << 19 };

static volatile double factor = 0.5, sink;

#define ISA_TEMPLATE "device/cpu_chains.h"
#include "device/each_isa.h"

double cpu_measure_peak(const Precision *precision, GError **error) {
    static double (*const chains[ISAS])(void) = ISA_TABLE(run_chains);
    double best = 0;
    for (int attempt = 0; attempt < 10; attempt++) {
        double operations = 0, start = seconds_now();
#pragma omp parallel reduction(+ : operations)
        operations += chains[isa_widest()]();
        best = fmax(best, operations / (seconds_now() - start));
    }
    return best * sizeof(double) * (double)precision->parts / (double)precision->bytes;
}
