#define ON_GPU
#include "workloads/sptrsv/ours.h"
