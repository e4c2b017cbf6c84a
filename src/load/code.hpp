#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cuda/driver/driver_link.hpp"
#include "jit/pieces.hpp"

// The one loader, for the library and for the hooks. They differ only in the driver's call that
// they end in, since the hooks must use the one that the program made.
namespace anysm::load {

/// What the driver gets in one call: a piece for each SM that is to run it.
class Code {
 public:
  using DriverCall = std::function<cuda::Result(const char* code, cuda::JitOptions& options)>;

  /// Finds or builds the pieces. `other_gpus` are fatbin entries for further SMs. Throws Error.
  explicit Code(std::vector<jit::Piece> pieces, std::string other_gpus = {});

  /// If the driver refuses code that came from a cache, this builds it anew, and tries once more.
  /// Throws Error if that build fails.
  cuda::Result load(const DriverCall& call);
  /// What the driver's compiler said, if load() has failed.
  const std::string& log() const { return log_; }

  /// A cubin, PTX or a fatbin.
  const std::string& bytes() const {
    return fatbin_.empty() ? binaries_[0]->binary->code : fatbin_;
  }
  /// One for each piece.
  const std::vector<std::shared_ptr<const jit::CachedBinary>>& binaries() const {
    return binaries_;
  }

 private:
  void pack();
  cuda::Result load_once(const DriverCall& call);

  std::vector<jit::Piece> pieces_;
  std::string other_gpus_;
  std::vector<std::shared_ptr<const jit::CachedBinary>> binaries_;
  std::string fatbin_;  // unless one binary will do as it is
  std::string log_;
};

}  // namespace anysm::load
