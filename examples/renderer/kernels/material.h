// What a material sees, and what it must define. It compiles for the CPU too.
#pragma once

#ifndef __CUDACC__
#include <math.h>
#define __device__
#endif

struct Vec3 {
  float x, y, z;
};

__device__ inline Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ inline Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ inline Vec3 operator*(Vec3 a, Vec3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
__device__ inline Vec3 operator*(Vec3 a, float s) { return {a.x * s, a.y * s, a.z * s}; }
__device__ inline float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ inline Vec3 unit(Vec3 a) { return a * (1 / sqrtf(dot(a, a) + 1e-20F)); }
__device__ inline Vec3 reflect(Vec3 in, Vec3 normal) { return in - normal * (2 * dot(in, normal)); }

struct Random {
  unsigned state;

  /// From -1 to 1.
  __device__ float next() {
    state = state * 1664525U + 1013904223U;
    const unsigned mixed = (state ^ (state >> 15)) * 0x2c1b3c6dU;
    return static_cast<float>(mixed >> 8) / 8388608.0F - 1;
  }

  __device__ Vec3 direction() {
    for (;;) {
      const Vec3 point{next(), next(), next()};
      if (dot(point, point) <= 1) return unit(point);
    }
  }
};

struct Surface {
  Vec3 point, normal, incoming;
};

struct Bounce {
  Vec3 direction, weight;
};

// The integrator calls these and does not define them.
__device__ Bounce floor_material(const Surface& surface, Random& random);
__device__ Bounce ball_material(const Surface& surface, Random& random);
