#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/sm.hpp"
#include "arch/versions.hpp"

// An indexed module of PTX, as other layers see it: its header, kernels and variables.
namespace anysm::ptx {

/// Braces may nest this deep.
inline constexpr int kMaxNesting = 1000;
/// The text may be this long.
inline constexpr size_t kMaxTextSize = size_t{2} << 30;

struct Parameter {
  std::string_view name;
  uint64_t size = 0;
  uint32_t alignment = 0;
  bool is_float = false;    // one .f32 or .f64
  bool is_integer = false;  // one of type .u or .s, which a pointer is too; .b may be anything
};

struct Kernel {
  std::string_view name;
  uint32_t line = 0;
  std::vector<Parameter> parameters;
};

/// A module-level `.global` or `.const` variable that the module defines.
struct Variable {
  std::string_view name;
  uint32_t line = 0;
  uint64_t size = 0;
  /// Whether a kernel or the host may write it. If not, it is a table or string that the compiler
  /// made, and any number of units may have a copy.
  bool is_state = false;
};

struct Index;

/// An indexed PTX file. It is immutable, so any thread may use it. Every view that it hands out
/// lives as long as the module, even across a move.
class Module {
 public:
  /// `text` has been through base::clean_text; `name` is for messages. Time and memory are linear
  /// in the text. Throws Error (bad_ptx, limit) with the file, line and cause.
  /// PTX that anysm compiled from source may have been written for any GPU, whatever its target.
  static Module parse(std::string text, std::string name, bool is_from_source = false);

  Module(Module&& other) noexcept;
  Module& operator=(Module&& other) noexcept;
  ~Module();

  const std::string& name() const;
  /// The text's size in bytes.
  size_t size() const;
  arch::Isa isa() const;
  arch::Sm target() const;

  /// The kernels that it defines, in order.
  const std::vector<Kernel>& kernels() const;
  /// An index into kernels().
  std::optional<size_t> find_kernel(std::string_view kernel) const;
  const std::vector<Variable>& variables() const;

  /// The strong, visible symbols that it defines: a link must not have one twice.
  std::vector<std::string_view> exports() const;
  /// The `.weak` and `.common` symbols that it defines, which may also meet another's import.
  std::vector<std::string_view> weak_exports() const;
  /// The external symbols that its code uses and that neither it nor the driver provides.
  std::vector<std::string_view> imports() const;
  /// Those of them that a kernel can reach.
  std::vector<std::string_view> imports_of_kernels() const;
  bool is_self_contained() const { return imports().empty(); }

  /// For this layer's own use.
  const Index& index() const { return *index_; }

 private:
  explicit Module(std::unique_ptr<const Index> index);
  std::unique_ptr<const Index> index_;
};

}  // namespace anysm::ptx
