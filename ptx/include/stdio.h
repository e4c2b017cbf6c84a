#pragma once

// NVRTC has printf built in, and a GPU has nothing else of this header.
#include <stddef.h>
