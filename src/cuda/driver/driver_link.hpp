#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cuda/driver/driver.hpp"

namespace anysm::cuda {

/// The compile options that the driver's own compiler understands.
struct JitSettings {
  unsigned max_registers = 0;  // 0 for no limit
  bool line_info = false;
  bool debug_info = false;
  /// Any others of ptxas's, between spaces. The driver takes these only from the fatbin that holds
  /// the PTX.
  std::string ptxas_options{};
};

/// Settings as the two arrays that the driver takes, with room for its error log.
class JitOptions {
 public:
  /// None, for a cubin.
  JitOptions() = default;
  explicit JitOptions(const JitSettings& settings);
  JitOptions(const JitOptions&) = delete;
  JitOptions& operator=(const JitOptions&) = delete;

  unsigned count() const { return static_cast<unsigned>(names_.size()); }
  int* names() { return names_.data(); }
  void** values() { return values_.data(); }
  std::string_view log() const { return log_.data(); }

 private:
  void add(JitOption name, uintptr_t value);

  std::string log_;
  std::vector<int> names_;
  std::vector<void*> values_;
};

struct DriverLinkInput {
  JitInput kind;
  std::string name;
  std::string bytes;
};

/// Links with cuLink for the current context's GPU, and returns the cubin. Throws Error.
std::string link_with_driver(const Driver& driver, const std::vector<DriverLinkInput>& inputs,
                             const JitSettings& settings);

}  // namespace anysm::cuda
