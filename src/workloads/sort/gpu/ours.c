#define ON_GPU
#include "workloads/sort/ours.h"
