#pragma once

// NVRTC has malloc, free, abs, labs and llabs built in.
#include <stddef.h>

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
