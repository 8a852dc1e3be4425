#include "workloads/sort/ours.h"
