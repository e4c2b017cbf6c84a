#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>
#include <glm/gtc/type_ptr.hpp>

extern "C" __global__ void with_glm(float* x) {
  const glm::vec3 v = glm::normalize(glm::mat3(2.0f) * glm::make_vec3(x));
  x[0] = glm::dot(glm::quat(1, 0, 0, 0) * v, glm::vec3(5, 5, 5));
}
