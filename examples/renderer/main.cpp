// usage: renderer [BALL_MATERIAL.cu]
//        renderer --tune FILE
// Links materials into the integrator, renders with and without link-time optimisation, checks
// both pictures and writes picture.ppm. With --tune, adds this GPU's best block shape to FILE.
#include <algorithm>
#include <anysm/anysm.hpp>
#include <chrono>
#include <cstdio>

#include "brushed_gold.h"
#include "checker.h"
#include "film.hpp"
#include "integrator.h"

namespace {

constexpr int kNoGpu = 77;
constexpr int kFrames = 21;
// Rounding sends a few paths another way. A wrong material is off by far more.
constexpr double kTolerance = 1e-3;

anysm::Spec scene(const char* ball_file, uint32_t flags) {
  anysm::Spec spec("scene");
  spec.package(kernels::integrator).package(kernels::checker).flags(flags);
  if (ball_file != nullptr) {
    spec.file(ball_file);
  } else {
    spec.package(kernels::brushed_gold);
  }
  return spec;
}

anysm::Tuning block_shapes() {
  return anysm::Tuning()
      .define("BLOCK_X", {16, 4, 8, 32, 64})
      .define("BLOCK_Y", {8, 2, 4, 16})
      .where([](const anysm::Defines& shape) {
        const uint32_t threads = shape.number("BLOCK_X") * shape.number("BLOCK_Y");
        return threads >= 32 && threads <= 256;
      });
}

void launch(const anysm::Kernel<Vec3*>& render, const anysm::Defines& shape, const Film& film) {
  render.launch(
      anysm::cover(kWidth, kHeight).block({shape.number("BLOCK_X"), shape.number("BLOCK_Y")}),
      film.pixels());
}

void print_shape(const anysm::Tuned<Vec3*>& render) {
  std::printf("block %u x %u, %s\n", render.defines.number("BLOCK_X"),
              render.defines.number("BLOCK_Y"), render.origin.c_str());
}

void tune(const anysm::Runtime& jit, const char* file) {
  const Film film;
  print_shape(jit.tune<Vec3*>(
      scene(nullptr, 0), "render",
      block_shapes().output(&film.pixels()->x, size_t{3} * kWidth * kHeight).file(file).again(),
      [&](const auto& render, const auto& shape) { launch(render, shape, film); }));
}

template <class Work>
double milliseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  return taken.count();
}

Picture measure(const anysm::Runtime& jit, const char* ball_file, uint32_t flags) {
  anysm::Tuned<Vec3*> render;  // with no function to run, it measures nothing
  const double ready = milliseconds(
      [&] { render = jit.tune<Vec3*>(scene(ball_file, flags), "render", block_shapes()); });
  const Film film;
  std::vector<double> frames(kFrames);
  for (double& frame : frames) {
    frame = milliseconds([&] {
      launch(render.kernel, render.defines, film);
      film.wait();
    });
  }
  std::sort(frames.begin(), frames.end());
  const anysm::Report report = render.kernel.report();
  std::printf("%-9s  %-6s  %-14s  %-8s  %8.1f  %9d  %5d  %8.3f  ", flags != 0 ? "yes" : "no",
              report.input, report.compiler, report.origin, ready, report.registers,
              report.local_bytes, frames[kFrames / 2]);
  print_shape(render);
  return film.download();
}

// Compares every 251st pixel with `expected(index)`.
template <class Expected>
bool matches(const char* what, const Picture& picture, const Expected& expected) {
  double sum = 0;
  int count = 0;
  for (int at = 0; at < kWidth * kHeight; at += 251, ++count) {
    const Vec3 error = picture[at] - expected(at);
    sum += sqrtf(dot(error, error));
  }
  const bool ok = sum / count < kTolerance;
  std::printf("%s: mean difference %.1e, %s\n", what, sum / count, ok ? "ok" : "WRONG");
  return ok;
}

}  // namespace

int main(int argc, char** argv) try {
  if (!Film::start_gpu()) {
    std::puts("skipped: no GPU");
    return kNoGpu;
  }
  const char* ball_file = argc > 1 ? argv[1] : nullptr;
  const anysm::Runtime jit;
  if (argc == 3 && std::string_view(argv[1]) == "--tune") {
    tune(jit, argv[2]);
    return 0;
  }
  std::puts("LTO asked  got     linked by       origin    ready ms  registers  stack  frame ms");
  const Picture plain = measure(jit, ball_file, 0);
  const Picture optimized = measure(jit, ball_file, ANYSM_LINK_TIME_OPTIMIZATION);
  save_ppm(optimized, "picture.ppm");

  bool ok = matches("with LTO against without", optimized, [&](int at) { return plain[at]; });
  if (ball_file == nullptr) {
    const auto on_cpu = [](int at) { return pixel_at(at % kWidth, at / kWidth); };
    ok &= matches("against the CPU", optimized, on_cpu);
  }
  return ok ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
