#define ON_GPU
#include "workloads/spmv/ours.h"
