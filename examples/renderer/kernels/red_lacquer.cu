// Not built into the program: try `renderer kernels/red_lacquer.cu`.
#include "material.h"

__device__ Bounce ball_material(const Surface& surface, Random& random) {
  const float grazing = 1 + dot(surface.incoming, surface.normal);
  if (fabsf(random.next()) < 0.05F + grazing * grazing * grazing) {
    return {reflect(surface.incoming, surface.normal), {1, 1, 1}};
  }
  return {surface.normal + random.direction(), {0.7F, 0.05F, 0.05F}};
}
