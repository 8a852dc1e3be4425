#include "workloads/gemm/ours.h"
