#pragma once

// NVRTC has size_t, ptrdiff_t and NULL built in.

// libcu++'s is not a constant expression.
#undef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
