// A path tracer for three balls on a floor, under a sky.
#pragma once

#include "material.h"

constexpr int kWidth = 1280;
constexpr int kHeight = 720;
constexpr int kSamples = 64;
constexpr int kBounces = 8;

enum class Shape { sky, floor, ball };

__device__ inline Shape intersect(Vec3 origin, Vec3 direction, Surface& surface) {
  Shape shape = direction.y < 0 && origin.y > 0 ? Shape::floor : Shape::sky;
  float nearest = shape == Shape::floor ? -origin.y / direction.y : 1e30F;
  Vec3 normal{0, 1, 0};
  for (int ball = -1; ball <= 1; ++ball) {
    const Vec3 offset = origin - Vec3{2.2F * ball, 1, 0};
    const float along = dot(offset, direction);
    const float square = along * along - dot(offset, offset) + 1;
    if (square <= 0) continue;
    const float distance = -along - sqrtf(square);
    if (distance <= 0 || distance >= nearest) continue;
    shape = Shape::ball;
    nearest = distance;
    normal = offset + direction * distance;
  }
  surface = {origin + direction * nearest, normal, direction};
  return shape;
}

__device__ inline Vec3 follow(Vec3 origin, Vec3 direction, Random& random) {
  Vec3 weight{1, 1, 1};
  for (int depth = 0; depth < kBounces; ++depth) {
    Surface surface;
    const Shape shape = intersect(origin, direction, surface);
    if (shape == Shape::sky)
      return weight * (Vec3{1, 1, 1} - Vec3{0.5F, 0.3F, 0} * fabsf(direction.y));
    const Bounce bounce =
        shape == Shape::floor ? floor_material(surface, random) : ball_material(surface, random);
    origin = surface.point + surface.normal * 1e-3F;
    direction = unit(bounce.direction);
    weight = weight * bounce.weight;
  }
  return {0, 0, 0};
}

__device__ inline Vec3 pixel_at(int x, int y) {
  Vec3 sum{0, 0, 0};
  for (int sample = 0; sample < kSamples; ++sample) {
    // A seed each, so that a path which rounds differently changes no other.
    Random random{static_cast<unsigned>((y * kWidth + x) * kSamples + sample) * 0x9e3779b1U};
    const float right = (x - 0.5F * kWidth + 0.5F * random.next()) / kHeight;
    const float up = (0.5F * kHeight - y + 0.5F * random.next()) / kHeight;
    sum = sum + follow({0.5F, 2.5F, 6}, unit({right - 0.1F, up - 0.35F, -1.2F}), random);
  }
  return sum * (1.0F / kSamples);
}
