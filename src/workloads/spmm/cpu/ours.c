#include "workloads/spmm/ours.h"
