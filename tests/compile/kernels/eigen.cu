#include <Eigen/Core>

extern "C" __global__ void with_eigen(float* x) {
  const Eigen::Vector3f v = (2 * Eigen::Matrix3f::Identity() * Eigen::Vector3f(x)).normalized();
  x[0] = v.dot(Eigen::Vector3f::Constant(5));
}
