#pragma once

#include <string>
#include <vector>

#include "kernels/integrator.h"

using Picture = std::vector<Vec3>;

/// The picture on the GPU. It stands in for a renderer's own memory code, which anysm leaves alone,
/// and opens the driver at run time, so that the program needs no toolkit.
class Film {
 public:
  /// Whether there is a driver and a GPU. If so, GPU 0's primary context becomes current.
  static bool start_gpu();

  Film();
  Film(const Film&) = delete;
  Film& operator=(const Film&) = delete;
  ~Film();

  Vec3* pixels() const { return pixels_; }
  void wait() const;
  Picture download() const;

 private:
  Vec3* pixels_ = nullptr;
};

void save_ppm(const Picture& picture, const std::string& path);
