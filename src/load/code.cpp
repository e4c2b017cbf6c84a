#include "load/code.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "cuda/binary/fatbin.hpp"
#include "jit/lookup.hpp"

namespace anysm::load {
namespace {

bool blames_the_code(cuda::Result result) {
  return result == cuda::kInvalidImage || result == cuda::kInvalidSource ||
         result == cuda::kNoImageForGpu || result == cuda::kPtxTooNew ||
         result == cuda::kNeedsNewerDriver || result == cuda::kJitLibraryMissing ||
         result == cuda::kJitDisabled;
}

bool is_for_driver(const std::shared_ptr<const jit::CachedBinary>& cached) {
  return cached->binary->kind == compile::Binary::Kind::ptx;
}

}  // namespace

Code::Code(std::vector<jit::Piece> pieces, std::string other_gpus)
    : pieces_(std::move(pieces)), other_gpus_(std::move(other_gpus)) {
  for (const auto& [build, groups] : pieces_) {
    const auto& cached = binaries_.emplace_back(build->find_or_build(groups));
    jit::warn_of_verdict(*build, *cached->binary);
    if (is_for_driver(cached) && !cached->trace.compiled()) ++build->runtime().counters.compiles;
  }
  pack();
}

// Only a fatbin can carry options for the driver's ptxas.
void Code::pack() {
  fatbin_.clear();
  if (binaries_.size() == 1 && other_gpus_.empty() &&
      binaries_[0]->binary->jit.ptxas_options.empty())
    return;
  std::string entries = other_gpus_;
  for (const auto& cached : binaries_) entries += cached->binary->fatbin_entry();
  fatbin_ = cuda::write_fatbin(entries);
}

cuda::Result Code::load_once(const DriverCall& call) {
  const auto ptx = std::ranges::find_if(binaries_, is_for_driver);
  cuda::JitOptions options =
      ptx != binaries_.end() ? cuda::JitOptions((*ptx)->binary->jit) : cuda::JitOptions();
  const cuda::Result result = call(bytes().c_str(), options);
  if (result != cuda::kSuccess) log_ = options.log();
  return result;
}

cuda::Result Code::load(const DriverCall& call) {
  const cuda::Result result = load_once(call);
  bool is_rebuilt = false;
  for (size_t at = 0; blames_the_code(result) && at < pieces_.size(); ++at) {
    if (binaries_[at]->trace.compiled()) continue;
    jit::CachedBuild& build = *pieces_[at].build;
    build.runtime().log.info(
        base::format("rebuilding a cache entry of '{}', for which the driver gave error {}",
                     build.name(), result));
    if (auto again = build.rebuild(*binaries_[at])) {
      binaries_[at] = std::move(again);
      is_rebuilt = true;
    }
  }
  if (!is_rebuilt) return result;
  pack();
  return load_once(call);
}

}  // namespace anysm::load
