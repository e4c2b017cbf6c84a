#include "material.h"

__device__ Bounce floor_material(const Surface& surface, Random& random) {
  const bool dark = static_cast<int>(floorf(surface.point.x) + floorf(surface.point.z)) % 2 != 0;
  return {surface.normal + random.direction(),
          dark ? Vec3{0.15F, 0.2F, 0.3F} : Vec3{0.8F, 0.8F, 0.8F}};
}
