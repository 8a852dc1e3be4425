/* The file that `vqsort` loads, and whose contents are part of its rows' fingerprint. */
#pragma once

#define HIGHWAY_LIBRARY "libhwy_contrib.so.1"
