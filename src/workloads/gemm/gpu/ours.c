#define ON_GPU
#include "workloads/gemm/ours.h"
