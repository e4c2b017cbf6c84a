#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/sm.hpp"
#include "arch/versions.hpp"

namespace anysm::cuda {

struct CubinParameter {
  uint32_t offset = 0;
  uint32_t size = 0;
  bool operator==(const CubinParameter&) const = default;
};

struct CubinKernel {
  std::string name;
  bool weak = false;  // a template or inline definition, which may be repeated
  std::vector<CubinParameter> parameters;
  uint32_t registers = 0;
  uint32_t stack_bytes = 0;   // local memory for each thread, spills included
  uint32_t shared_bytes = 0;  // static
  uint32_t max_threads = 0;   // from launch bounds or a required block size; 0 if it has none
  std::optional<uint32_t> only_exit{};  // its offset in the code, if it has just one
};

struct CubinFunction {
  std::string name;
  bool visible = false;  // to other units of a link
  bool weak = false;
};

struct CubinVariable {
  std::string name;
  uint64_t size = 0;
  bool visible = false;
  bool weak = false;
  /// False for the compiler's tables and strings and the tag objects of libcu++, CUB and Thrust:
  /// nothing is lost when those are loaded twice.
  bool is_user_state = false;
};

struct Cubin {
  arch::Sm sm;  // has the suffix 'a' where it applies; an 'f' is not always recorded
  std::optional<arch::Cuda> toolkit;
  bool relocatable = false;
  std::vector<CubinKernel> kernels;
  std::vector<CubinFunction> functions;  // defined here, and not kernels
  std::vector<CubinVariable> variables;  // __device__, __constant__ and __managed__
  std::vector<std::string> undefined;    // without what the driver provides, such as vprintf

  /// Whether a kernel exits before it can have written anything.
  bool has_empty_kernel() const;
  /// Null if there is none.
  const CubinKernel* find_kernel(std::string_view name) const;
};

/// Throws Error (bad_input), naming `name`, if the bytes are cut short, damaged or not a cubin.
Cubin read_cubin(std::string_view bytes, std::string_view name);
/// The same for its SM alone, which is quicker.
arch::Sm cubin_sm(std::string_view bytes, std::string_view name);

}  // namespace anysm::cuda
