#include "material.h"

__device__ Bounce ball_material(const Surface& surface, Random& random) {
  return {reflect(surface.incoming, surface.normal) + random.direction() * 0.15F,
          {0.95F, 0.7F, 0.3F}};
}
