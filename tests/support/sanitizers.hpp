#pragma once

#include <gtest/gtest.h>

#ifdef ANYSM_SANITIZED
#define SKIP_IF_SANITIZED(reason) GTEST_SKIP() << "not under a sanitizer: " reason
#else
#define SKIP_IF_SANITIZED(reason) static_cast<void>(0)
#endif
