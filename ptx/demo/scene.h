// A small path tracer, for the GPU and for the CPU that checks it. It uses only operations that
// IEEE 754 defines exactly, so that with contraction off every machine draws the same picture.
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define DEMO_FUNCTION __device__ inline
#else
#define DEMO_FUNCTION inline
#endif

namespace scene {

struct Vec {
  float x, y, z;
};

DEMO_FUNCTION Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
DEMO_FUNCTION Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
DEMO_FUNCTION Vec operator*(Vec a, Vec b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
DEMO_FUNCTION Vec operator*(Vec a, float s) { return {a.x * s, a.y * s, a.z * s}; }
DEMO_FUNCTION float dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
DEMO_FUNCTION Vec unit(Vec a) { return a * (1 / std::sqrt(dot(a, a))); }

struct Random {
  uint32_t state;
};

// In [-1, 1).
DEMO_FUNCTION float draw(Random& random) {
  random.state = random.state * 747796405U + 2891336453U;
  const uint32_t mixed = (random.state ^ (random.state >> 15)) * 2246822519U;
  return static_cast<float>(mixed >> 8) / 8388608.0F - 1;
}

DEMO_FUNCTION Vec draw_direction(Random& random) {
  while (true) {
    const Vec point{draw(random), draw(random), draw(random)};
    if (dot(point, point) <= 1 && dot(point, point) > 1e-4F) return unit(point);
  }
}

struct Sphere {
  Vec centre;
  float radius;
  Vec colour;
  float gloss;  // 0 is matt, 1 a mirror
  float glow;
};

constexpr int kSphereCount = 5;

DEMO_FUNCTION Sphere sphere(int index) {
  switch (index) {
    case 0:
      return {{0, -100, 0}, 100, {0.6F, 0.6F, 0.6F}, 0, 0};
    case 1:
      return {{-2.1F, 0.98F, 0}, 1, {0.85F, 0.2F, 0.15F}, 0, 0};
    case 2:
      return {{0, 1, -0.6F}, 1, {0.9F, 0.9F, 0.9F}, 1, 0};
    case 3:
      return {{2.1F, 0.98F, 0}, 1, {0.45F, 0.75F, 0.1F}, 0.7F, 0};
    default:
      return {{-0.6F, 0.3F, 1.4F}, 0.3F, {1, 0.7F, 0.35F}, 0, 6};
  }
}

// The nearest sphere along a ray, or -1.
DEMO_FUNCTION int intersect(Vec origin, Vec direction, float& distance) {
  int nearest = -1;
  distance = 1e9F;
  for (int i = 0; i < kSphereCount; ++i) {
    const Sphere ball = sphere(i);
    const Vec to_centre = ball.centre - origin;
    const float along = dot(to_centre, direction);
    const float inside = along * along - dot(to_centre, to_centre) + ball.radius * ball.radius;
    if (inside < 0) continue;
    const float entry = along - std::sqrt(inside);
    if (entry < 1e-3F || entry > distance) continue;
    distance = entry;
    nearest = i;
  }
  return nearest;
}

template <int Bounces>
DEMO_FUNCTION Vec follow(Vec origin, Vec direction, Random& random) {
  Vec filter{1, 1, 1};
  for (int bounce = 0; bounce <= Bounces; ++bounce) {
    float distance = 0;
    const int hit = intersect(origin, direction, distance);
    if (hit < 0)
      return filter * (Vec{1.5F, 1.5F, 1.7F} - Vec{1.3F, 1, 0.3F} * std::fabs(direction.y));
    const Sphere ball = sphere(hit);
    filter = filter * ball.colour;
    if (ball.glow > 0) return filter * ball.glow;
    origin = origin + direction * distance;
    const Vec normal = unit(origin - ball.centre);
    const Vec mirrored = direction - normal * (2 * dot(direction, normal));
    const Vec scattered = normal + draw_direction(random) * 0.999F;
    direction = unit(mirrored * ball.gloss + scattered * (1 - ball.gloss));
  }
  return {0, 0, 0};
}

template <int Samples, int Bounces>
DEMO_FUNCTION Vec pixel(uint32_t x, uint32_t y, uint32_t width, uint32_t height) {
  Random random{(y * width + x) * 2654435761U};
  const float step = 0.7F / static_cast<float>(height);
  Vec sum{0, 0, 0};
  for (int sample = 0; sample < Samples; ++sample) {
    const float right = static_cast<float>(x) - static_cast<float>(width) / 2 + draw(random) / 2;
    const float down = static_cast<float>(y) - static_cast<float>(height) / 2 + draw(random) / 2;
    sum = sum +
          follow<Bounces>({0, 1.7F, 6.5F}, unit({right * step, -0.12F - down * step, -1}), random);
  }
  return sum * (1.0F / Samples);
}

}  // namespace scene
