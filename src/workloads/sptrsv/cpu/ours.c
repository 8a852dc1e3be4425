#include "workloads/sptrsv/ours.h"
