#pragma once

#include "base/precision.h"

/* Operations a second of OpenMP's team, in multiply-adds on the widest vectors. */
double cpu_measure_peak(const Precision *precision, GError **error);
