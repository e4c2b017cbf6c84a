#include "fleet/built_file.hpp"

#include <algorithm>
#include <set>

#include "base/os/system.hpp"
#include "base/os/threads.hpp"
#include "base/strings.hpp"
#include "cuda/binary/device_queries.hpp"
#include "jit/advice.hpp"
#include "jit/image_route.hpp"
#include "jit/settings.hpp"

namespace anysm::fleet {
namespace {

constexpr size_t kImagesBetweenReleases = 32;

size_t families_of(const cuda::Image& image) {
  std::set<int> majors;
  for (const cuda::Image::Members* members : image.inputs()) {
    for (const cuda::FatbinMember& member : *members) majors.insert(member.sm.major());
  }
  return majors.size();
}

// A module with no kernels is a few kilobytes, so only small ones are unpacked to find out.
bool may_have_kernels(const cuda::Image& image) {
  constexpr size_t kLargestEmptyModule = 32 << 10;
  const auto is_large = [](const auto& member) { return member.size > kLargestEmptyModule; };
  return std::ranges::any_of(*image.inputs()[0], is_large) || jit::has_unreadable_code(image) ||
         image.has_kernels();
}

void add_sms(const std::vector<arch::Sm>& more, std::vector<arch::Sm>& all) {
  for (const arch::Sm sm : more) {
    if (std::ranges::find(all, sm) == all.end()) all.push_back(sm);
  }
  std::ranges::sort(all, {}, [](arch::Sm sm) { return std::pair(sm.number, sm.suffix); });
  // Beside sm_90, sm_90a says nothing more.
  all.erase(std::unique(all.begin(), all.end(),
                        [](arch::Sm a, arch::Sm b) { return a.number == b.number; }),
            all.end());
}

}  // namespace

void Coverage::count(const cuda::Image& image, bool is_served) {
  if (is_served) {
    ++served_;
    most_families_served_ = std::max(most_families_served_, families_of(image));
  } else {
    ++lacking_by_families_[families_of(image)];
  }
}

void Coverage::add(const Coverage& other) {
  served_ += other.served_;
  most_families_served_ = std::max(most_families_served_, other.most_families_served_);
  for (const auto& [families, count] : other.lacking_by_families_)
    lacking_by_families_[families] += count;
}

bool Coverage::is_built_for_gpu() const {
  size_t general = 0;
  for (const auto& [families, count] : lacking_by_families_) {
    if (families >= std::max<size_t>(most_families_served_, 2)) general += count;
  }
  return served_ > 0 && general <= 2 * served_;
}

BuiltFile::BuiltFile(Contents contents) : contents_(std::move(contents)) {
  for (const cuda::Image& image : images()) {
    has_kernels_.push_back(may_have_kernels(image));
    if (has_kernels_.size() % kImagesBetweenReleases == 0) release_pages();
  }
  release_pages();
}

bool BuiltFile::has_kernels() const { return std::ranges::count(has_kernels_, true) != 0; }

bool BuiltFile::is_nvidias() const { return jit::is_nvidia_library(contents_.name); }

void BuiltFile::release_pages() const {
  if (contents_.mappings.size() == 1) contents_.mappings[0]->release_pages();
}

BuiltFile::Known& BuiltFile::known_of(const arch::Target& target) const {
  const std::string key = base::format("{} {} {}", target.sm.name(), target.feature_sm().name(),
                                       target.driver ? target.driver->text() : "");
  const std::lock_guard lock(mutex_);
  return by_target_[key];
}

const FileOnGpu& BuiltFile::on(const arch::Target& target) const {
  Known& known = known_of(target);
  std::call_once(known.surveyed, [&] { known.survey = survey(target); });
  return known.survey;
}

FileOnGpu BuiltFile::survey(const arch::Target& target) const {
  // Telling a cubin's CUDA may take unpacking it, and the runtime's has been compared already.
  const bool driver_is_new_enough = contents_.runtime_major != 0 && target.driver &&
                                    contents_.runtime_major <= target.driver->major;
  const arch::Target for_cubins{target.sm, driver_is_new_enough ? std::nullopt : target.driver};
  FileOnGpu found;
  for (size_t index = 0; index < images().size(); ++index) {
    if (!has_kernels(index)) continue;
    const cuda::Image& image = images()[index];
    const std::vector<const cuda::FatbinMember*> cubins = image.cubins_for(for_cubins);
    const bool is_served = !cubins.empty() || image.has_ptx_for(target);
    found.coverage.count(image, is_served);
    if (!is_served) found.lacking.push_back(index);
    found.has_cubins |= !cubins.empty();
    found.needs_driver_jit |= is_served && cubins.empty();
    found.needs_unpacking |= !cubins.empty() && !is_nvidias() && target.driver &&
                             *target.driver < cubins[0]->lowest_driver();
  }
  // These have PTX for particular GPUs, and for compiling at run time.
  if (is_nvidias() && found.has_cubins) found.needs_driver_jit = false;
  release_pages();
  return found;
}

uint64_t BuiltFile::bytes_to_build(const arch::Target& target) const {
  uint64_t bytes = 0;
  for (const cuda::Image& image : images()) {
    if (!can_be_fitted() ||
        jit::route_of(image, {target.sm, {}, target.ceiling}) != jit::Route::build)
      continue;
    for (const cuda::Image::Members* members : image.inputs()) {
      const auto ptx =
          std::ranges::find(*members, cuda::MemberKind::ptx, &cuda::FatbinMember::kind);
      if (ptx != members->end()) bytes += ptx->size;
    }
  }
  return bytes;
}

base::Error BuiltFile::lack_of_code(const arch::Target& target) const {
  Known& known = known_of(target);
  std::call_once(known.explained, [&] { known.lack = explain_lack(target); });
  return *known.lack;
}

base::Error BuiltFile::explain_lack(const arch::Target& target) const {
  const FileOnGpu& survey = on(target);
  std::vector<arch::Sm> cubins;
  std::vector<arch::Sm> ptx;
  size_t without_ptx = 0;
  for (const size_t index : survey.lacking) {
    const cuda::Image& image = images()[index];
    const bool has_ptx = image.has(cuda::MemberKind::ptx);
    const bool is_special =
        jit::has_unreadable_code(image) || !image.cubins_for({target.sm}).empty();
    if (!has_ptx && is_special && !is_nvidias()) return jit::no_code_error(image, target);
    add_sms(image.sms(cuda::MemberKind::cubin), cubins);
    add_sms(image.sms(cuda::MemberKind::ptx), ptx);
    without_ptx += has_ptx ? 0 : 1;
  }
  const size_t lacking = survey.lacking.size();
  const std::string who =
      survey.coverage.served() == 0
          ? base::format("'{}' has", contents_.name)
          : base::format("in '{}', {} of {} modules {}", contents_.name, lacking,
                         lacking + survey.coverage.served(), lacking == 1 ? "has" : "have");
  const std::string of_ptx =
      ptx.empty() ? "no PTX"
      : without_ptx == 0 || is_nvidias()
          ? "PTX for " + jit::sm_list(ptx)
          : base::format("no PTX in {}", base::counted(without_ptx, "module"));
  arch::Cuda release;
  for (size_t at = 0; at < lacking && release.major == 0; ++at)
    release = images()[survey.lacking[at]].toolkit();
  release = std::max(release, arch::Cuda{contents_.runtime_major, 0});
  release_pages();
  return {ANYSM_ERROR_UNSUPPORTED,
          cubins.empty()
              ? base::format("{} {}", who, of_ptx)
              : base::format("{} machine code for {}, and {}", who, jit::sm_list(cubins), of_ptx),
          jit::advice_for_build(release, target, is_nvidias())};
}

cuda::Image BuiltFile::recovered_image(size_t index, const arch::Target& target) const {
  const cuda::Image& image = images().at(index);
  const bool recovers = can_be_fitted() && !jit::always_sees_real_gpu(contents_.name) &&
                        (target.ceiling || image.cubins_for(target).empty());
  return recovers ? image.with_recovered_ptx() : image;
}

const jit::Presenter* BuiltFile::presenter(const arch::Target& target) const {
  if (contents_.host_code.empty()) return nullptr;
  Known& known = known_of(target);
  std::call_once(known.presented, [&] {
    jit::Presenter::File file{.name = contents_.name, .images = images(), .asks = [this] {
                                return std::ranges::any_of(contents_.host_code,
                                                           cuda::may_ask_for_capability);
                              }};
    base::share_out(file.images.size(), base::usual_job_count(), [&](size_t index) {
      file.images[index] = recovered_image(index, target);
      if (index % kImagesBetweenReleases == 0) release_pages();
    });
    const jit::PresentSetting setting = jit::HookSettings::read().present;
    const auto names_it = [&](const std::string& name) {
      return jit::names_file(name, contents_.name);
    };
    known.presenter.emplace(std::move(file), setting.only_truth, setting.sm_for(names_it));
  });
  return &*known.presenter;
}

cuda::Image BuiltFile::image_for(size_t index, const arch::Target& target) const {
  const jit::Presenter* const of_host = presenter(target);
  return of_host != nullptr ? of_host->code_for(of_host->file().images.at(index), target)
                            : recovered_image(index, target);
}

}  // namespace anysm::fleet
