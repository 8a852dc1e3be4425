#include "workloads/spmv/ours.h"
