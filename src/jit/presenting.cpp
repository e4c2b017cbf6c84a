#include "jit/presenting.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/strings.hpp"
#include "jit/advice.hpp"
#include "jit/image_route.hpp"

namespace anysm::jit {
namespace {

bool is_of_torch_or_nvidia(std::string_view package) {
  const std::string top = base::to_lower(package.substr(0, package.find('.')));
  return top == "torch" || top == "nvidia" || top.starts_with("nvidia-") ||
         top.starts_with("nvidia_");
}

PresentSetting::Rule parse_rule(std::string_view text) {
  const size_t colon = text.find(':');
  const std::optional<arch::Sm> sm = arch::try_parse_sm(base::trim(text.substr(0, colon)));
  const std::string name(colon == std::string_view::npos ? "" : base::trim(text.substr(colon + 1)));
  if (!sm || name.empty()) {
    throw base::Error(
        ANYSM_ERROR_INVALID_ARGUMENT, base::format("cannot present '{}'", text),
        "give --present or ANYSM_PRESENT an SM and a name, as in sm_120:tinycudann, or else none");
  }
  if (always_sees_real_gpu(base::file_name(name)) || is_of_torch_or_nvidia(name)) {
    throw base::Error(
        ANYSM_ERROR_INVALID_ARGUMENT,
        base::format("it is unsafe to present {} to '{}': NVIDIA's and PyTorch's libraries would "
                     "launch kernels that are empty on the real GPU, with no error",
                     sm->name(), name),
        "name only the extension, package or program whose kernels were built for that SM");
  }
  return {sm->plain(), name};
}

// Whether the code that `gpu` gets from the image suits host code that is told `told`. PTX for an
// older SM suits the truth, since the driver would run that too.
bool suits(const cuda::Image& image, arch::Sm told, const arch::Target& gpu) {
  const bool is_truth = told == gpu.sm || told == gpu.feature_sm();
  if (told == gpu.sm && route_of(image, gpu) == Route::untouched) return true;
  return (is_truth && image.has_ptx_for({told, arch::Cuda{99, 0}})) ||
         image.as_on(told, gpu).has_value();
}

// The SMs that the images have PTX for, the nearest first.
std::vector<arch::Sm> ptx_sms(const std::vector<const cuda::Image*>& images, arch::Sm gpu) {
  std::vector<arch::Sm> sms;
  for (const cuda::Image* image : images) {
    for (const arch::Sm sm : image->sms(cuda::MemberKind::ptx)) {
      if (std::ranges::find(sms, sm) == sms.end()) sms.push_back(sm);
    }
  }
  std::ranges::sort(sms, {}, [&](arch::Sm sm) { return arch::remoteness(sm, gpu); });
  return sms;
}

}  // namespace

PresentSetting PresentSetting::parse(std::string_view text) {
  PresentSetting setting;
  for (const std::string& part : base::split(text, ";")) {
    if (base::to_lower(base::trim(part)) == "none") {
      setting.only_truth = true;
    } else if (!base::trim(part).empty()) {
      setting.rules.push_back(parse_rule(part));
    }
  }
  if (setting.only_truth && !setting.rules.empty()) {
    throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT, "cannot present both an SM and none",
                      "take one of them out of --present or ANYSM_PRESENT");
  }
  return setting;
}

std::optional<arch::Sm> PresentSetting::sm_for(
    const std::function<bool(const std::string&)>& matches) const {
  const auto rule = std::find_if(rules.rbegin(), rules.rend(),
                                 [&](const Rule& any) { return matches(any.name); });
  return rule != rules.rend() ? std::optional(rule->sm) : std::nullopt;
}

bool names_file(std::string_view name, std::string_view path) {
  const std::string file = base::file_name(path);
  const std::string wanted = base::file_name(name);
  return file == wanted || file.starts_with(wanted + '.');
}

bool always_sees_real_gpu(std::string_view file_name) {
  for (const std::string_view start :
       {"libtorch_", "libtorch.", "libc10", "libcudart", "libcuda.", "libnvrtc", "libnvJitLink"}) {
    if (file_name.starts_with(start)) return true;
  }
  return is_nvidia_library(file_name);
}

Presenter::Presenter(File file, bool only_truth, std::optional<arch::Sm> wanted)
    : file_(std::move(file)), only_truth_(only_truth), wanted_(wanted) {}

bool Presenter::asks() const {
  const std::lock_guard lock(mutex_);
  if (!asks_) asks_ = file_.asks();
  return *asks_;
}

const World& Presenter::world_on(const arch::Target& gpu) const {
  const std::string key = base::format("{} {} {}", gpu.sm.number, gpu.feature_sm().number,
                                       gpu.driver ? gpu.driver->text() : "");
  const std::lock_guard lock(mutex_);
  const auto known = worlds_.find(key);
  return known != worlds_.end() ? known->second : worlds_.emplace(key, decide(gpu)).first->second;
}

World Presenter::decide(const arch::Target& gpu) const {
  if (always_sees_real_gpu(file_.name)) return {gpu.sm, "it is NVIDIA's or PyTorch's"};
  if (!file_.can_be_told) return {gpu.sm, "its calls of the CUDA runtime cannot be redirected"};
  if (only_truth_) return truth_on(gpu);
  const std::optional<base::Error> obstacle = wanted_ ? obstacle_to(*wanted_, gpu) : std::nullopt;
  if (wanted_ && !obstacle) {
    const bool is_truth = *wanted_ == gpu.sm || *wanted_ == gpu.feature_sm();
    return {*wanted_, "--present names it", !is_truth, gpu.ceiling};
  }
  World world = by_modules(gpu);
  world.refused_rule = obstacle;
  return world;
}

// The GPU of ANYSM_MAX_ARCH, wherever that is safe.
World Presenter::truth_on(const arch::Target& gpu) const {
  if (!gpu.ceiling) return {gpu.sm, "that is the GPU"};
  // Such a library may compile cubins for the GPU that it is told, or answer for another library.
  if (file_.images.empty() && !file_.is_program) return {gpu.sm, "it has no kernels of its own"};
  const auto needs_real_gpu = [&](const cuda::Image& image) {
    return route_of(image, gpu) == Route::untouched && !suits(image, *gpu.ceiling, gpu) &&
           image.has_kernels();
  };
  if (std::ranges::any_of(file_.images, needs_real_gpu)) {
    return {gpu.sm, "some of its kernels are machine code for the real GPU, with no PTX", false,
            gpu.ceiling};
  }
  return {*gpu.ceiling, "ANYSM_MAX_ARCH says so", false, gpu.ceiling};
}

World Presenter::by_modules(const arch::Target& gpu) const {
  World truth = truth_on(gpu);
  const auto is_too_new = [&](const cuda::Image& image) {
    return route_of(image, gpu) == Route::build && !suits(image, truth.sm, gpu);
  };
  if (std::ranges::none_of(file_.images, is_too_new)) return truth;

  std::vector<const cuda::Image*> too_new;
  for (const cuda::Image& image : file_.images) {
    if (is_too_new(image)) {
      too_new.push_back(&image);
    } else if (image.has_kernels()) {
      truth.reason = route_of(image, gpu) == Route::no_code
                         ? "some of its modules have no PTX"
                         : "some of its modules have code for this GPU";
      return truth;
    }
  }
  for (const arch::Sm sm : ptx_sms(too_new, truth.sm)) {
    const auto fits = [&](const cuda::Image* image) {
      return suits(*image, sm.plain(), gpu) || !image->has_kernels();
    };
    if (std::ranges::all_of(too_new, fits))
      return {sm.plain(), "its kernels are built from PTX for that SM", true, gpu.ceiling};
  }
  truth.reason = "its modules have PTX for different SMs";
  return truth;
}

std::optional<base::Error> Presenter::obstacle_to(arch::Sm wanted, const arch::Target& gpu) const {
  for (const cuda::Image& image : file_.images) {
    if (route_of(image, gpu) == Route::no_code || suits(image, wanted, gpu) || !image.has_kernels())
      continue;
    return base::Error(
        ANYSM_ERROR_INVALID_ARGUMENT,
        base::format("it is unsafe to present {} to '{}': the kernels that it would run here were "
                     "compiled for another SM",
                     wanted.name(), file_.name),
        base::format("leave it out of --present, or build it with PTX for {}", wanted.name()));
  }
  return std::nullopt;
}

cuda::Image Presenter::code_for(const cuda::Image& image, const arch::Target& gpu) const {
  const arch::Sm told = world_on(gpu).sm;
  if (told == gpu.feature_sm()) return image;
  std::optional<cuda::Image> cut = image.as_on(told, gpu);
  // Cutting changes the keys of the cache, so an image stays whole where that makes no difference.
  if (!cut || chosen_code(*cut, gpu) == chosen_code(image, gpu)) return image;
  return std::move(*cut);
}

std::optional<base::Error> Presenter::disagreement(const cuda::Image& image, int cuda_arch,
                                                   const arch::Target& gpu) const {
  const World& world = world_on(gpu);
  const arch::Sm compiled_for{cuda_arch / 10};
  const bool agrees = arch::ptx_runs_on(compiled_for, world.sm) && suits(image, world.sm, gpu);
  if (agrees || !asks()) return std::nullopt;
  const bool is_unforeseen = file_.images.empty();
  return base::Error(
      ANYSM_ERROR_UNSUPPORTED,
      base::format("it was compiled for {}, but the host code of '{}' may choose its launches by "
                   "the compute capability, and is told {}{}",
                   compiled_for.name(), file_.name, world.sm.name(),
                   is_unforeseen ? "" : " because " + world.reason),
      base::format("{}; or, if its launches do not depend on the compute capability, run it with "
                   "--present none",
                   is_unforeseen ? base::format("run it with --present {}:{}", compiled_for.name(),
                                                file_.name)
                                 : build_advice({gpu.feature_sm()})));
}

}  // namespace anysm::jit
