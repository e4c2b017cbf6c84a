#include "film.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <fstream>
#include <stdexcept>

namespace {

constexpr size_t kPixels = size_t{kWidth} * kHeight;

void* libcuda = nullptr;

template <class... Parameters>
auto entry(const char* name) {
  return reinterpret_cast<int (*)(Parameters...)>(dlsym(libcuda, name));
}

void check(int result, const std::string& action) {
  if (result == 0) return;
  throw std::runtime_error("cannot " + action + ": CUDA error " + std::to_string(result));
}

}  // namespace

bool Film::start_gpu() {
  libcuda = dlopen("libcuda.so.1", RTLD_NOW);
  if (libcuda == nullptr || entry<unsigned>("cuInit")(0) != 0) return false;
  void* primary = nullptr;
  check(entry<void**, int>("cuDevicePrimaryCtxRetain")(&primary, 0), "open GPU 0");
  check(entry<void*>("cuCtxSetCurrent")(primary), "use GPU 0");
  return true;
}

Film::Film() {
  check(entry<Vec3**, size_t>("cuMemAlloc_v2")(&pixels_, kPixels * sizeof(Vec3)), "make the film");
  check(entry<Vec3*, unsigned char, size_t>("cuMemsetD8_v2")(pixels_, 0, kPixels * sizeof(Vec3)),
        "clear the film");
}

Film::~Film() { entry<Vec3*>("cuMemFree_v2")(pixels_); }

void Film::wait() const { check(entry<>("cuCtxSynchronize")(), "render"); }

Picture Film::download() const {
  Picture picture(kPixels);
  const auto copy = entry<Vec3*, Vec3*, size_t>("cuMemcpyDtoH_v2");
  check(copy(picture.data(), pixels_, kPixels * sizeof(Vec3)), "read the film");
  return picture;
}

void save_ppm(const Picture& picture, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  file << "P6\n" << kWidth << ' ' << kHeight << "\n255\n";
  for (const Vec3& pixel : picture) {
    for (const float value : {pixel.x, pixel.y, pixel.z}) {
      file.put(static_cast<char>(lroundf(255 * sqrtf(std::clamp(value, 0.0F, 1.0F)))));
    }
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}
