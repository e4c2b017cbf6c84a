#pragma once

#include <stdint.h>

constexpr int32_t kOffset = 2;
