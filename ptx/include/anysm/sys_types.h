#pragma once

// Stands for <sys/types.h> and <unistd.h>. A source that uses one of these names with no header,
// as nvcc lets it, is given that one line.
#include <stdint.h>

typedef unsigned char u_char;
typedef unsigned short u_short;
typedef unsigned int u_int;
typedef unsigned long u_long;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef unsigned char u_int8_t;
typedef unsigned short u_int16_t;
typedef unsigned int u_int32_t;
typedef unsigned long long u_int64_t;
typedef ptrdiff_t ssize_t;
