#define ON_GPU
#include "workloads/spmm/ours.h"
