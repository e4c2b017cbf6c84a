#include <algorithm>
#include <cstdio>
#include <cstring>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "cuda/binary/image.hpp"
#include "fake_driver/state.hpp"
#include "ptx/fit.hpp"

namespace anysm::fake {
namespace {

// Such a kernel gets no registers, by which a launch and a test know it.
bool is_trap(std::string_view text, const ptx::Kernel& kernel) {
  return text.ends_with(ptx::trap_kernel(kernel));
}

Image read_ptx_image(const char* text) {
  const ptx::Module module = ptx::Module::parse(text, "application ptx input");
  Image image{true, module.isa(), {module.target()}, !module.is_self_contained()};
  for (const ptx::Kernel& kernel : module.kernels()) {
    cuda::CubinKernel& described = image.contents.kernels.emplace_back();
    described.name = kernel.name;
    described.registers = is_trap(text, kernel) ? 0 : 32;
    for (const ptx::Parameter& parameter : kernel.parameters) {
      described.parameters.push_back({0, static_cast<uint32_t>(parameter.size)});
    }
  }
  for (const ptx::Variable& variable : module.variables()) {
    image.contents.variables.push_back({std::string(variable.name), variable.size});
  }
  return image;
}

}  // namespace

ErrorLog::ErrorLog(unsigned count, const int* options, void* const* values) {
  for (unsigned i = 0; i < count; ++i) {
    if (options[i] == cuda::kJitErrorLog) buffer = static_cast<char*>(values[i]);
    if (options[i] == cuda::kJitErrorLogSize) size = reinterpret_cast<uintptr_t>(values[i]);
  }
}

Result ErrorLog::write(Result result, const std::string& message) const {
  if (buffer != nullptr) std::snprintf(buffer, size, "%s", message.c_str());
  return result;
}

Result read_image(const void* data, const ErrorLog& log, Image& image) {
  bool is_ptx = false;
  try {
    const cuda::Image given = cuda::Image::in_memory("image", data);
    for (const cuda::FatbinMember& member : given.members()) {
      is_ptx = member.kind == cuda::MemberKind::ptx;
      if (member.is_in_group || (!is_ptx && member.kind != cuda::MemberKind::cubin)) continue;
      const std::string code = cuda::extract_member(member, "image");
      Image one = is_ptx ? read_ptx_image(code.c_str())
                         : Image{.contents = cuda::read_cubin(code, "image")};
      one.has_undefined |= !one.contents.undefined.empty();
      if (member.entry.empty()) {
        image = std::move(one);
        return cuda::kSuccess;
      }
      one.options = member.options;
      one.lowest_driver = member.lowest_driver();
      one.code = code;
      image.members.push_back(std::move(one));
    }
    image.is_fatbin = !given.members().empty() && !given.members()[0].entry.empty();
    return image.is_fatbin ? cuda::kSuccess : cuda::kInvalidImage;
  } catch (const base::Error& error) {
    return log.write(is_ptx ? cuda::kInvalidPtx : cuda::kInvalidImage, error.cause());
  }
}

const Image* choose_member(const Machine& machine, const Image& fatbin, int gpu) {
  const auto rank = [](const Image* image) {
    return std::pair(!image->is_ptx, image->contents.sm.number);
  };
  const Image* best = nullptr;
  for (const Image& member : fatbin.members) {
    if (check_image(machine, member, gpu, {}) != cuda::kSuccess) continue;
    if (best == nullptr || rank(&member) > rank(best)) best = &member;
  }
  return best;
}

Result check_image(const Machine& machine, const Image& image, int gpu, const ErrorLog& log) {
  const arch::Cuda driver{machine.driver / 1000, machine.driver % 1000 / 10};
  if (driver < image.lowest_driver) return cuda::kInvalidImage;
  const arch::Sm sm{machine.gpus[gpu].sm};
  const arch::Sm made_for = image.contents.sm;
  if (!image.is_ptx) {
    const arch::Cuda toolkit = image.contents.toolkit.value_or(driver);
    if (!arch::driver_loads_cubin(driver, toolkit)) return cuda::kInvalidImage;
    return arch::cubin_runs_on(made_for, sm) ? cuda::kSuccess : cuda::kNoImageForGpu;
  }
  FAKE_CHECK(machine.jit_error);
  if (image.isa > arch::isa_of(driver)) {
    constexpr arch::Cuda kFirstToSaySo{11, 1};
    return log.write(
        driver >= kFirstToSaySo ? cuda::kPtxTooNew : cuda::kInvalidPtx,
        base::format("ptxas fatal   : Unsupported .version {}; current version is '{}'",
                     image.isa.text(), arch::isa_of(driver).text()));
  }
  if (arch::lowest_isa(made_for).value_or(image.isa) > image.isa) {
    return log.write(cuda::kInvalidPtx,
                     base::format("ptxas error   : PTX .version {} does not support .target {}",
                                  image.isa.text(), made_for.name()));
  }
  if (arch::ptx_runs_on(made_for, sm)) return cuda::kSuccess;
  return log.write(
      cuda::kInvalidPtx,
      "ptxas fatal   : SM version specified by .target is higher than default SM version assumed");
}

}  // namespace anysm::fake
