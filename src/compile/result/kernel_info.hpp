#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arch/target.hpp"
#include "base/binary.hpp"
#include "base/error.hpp"

namespace anysm::compile {

struct KernelParameter {
  std::string name;     // where it has one of its own
  uint64_t offset = 0;  // from a cubin, which does not record `alignment`
  uint64_t size = 0;
  uint64_t alignment = 0;   // from PTX
  bool is_float = false;    // known to be a float or a double
  bool is_integer = false;  // known to be an integer or a pointer
};

struct KernelInfo {
  std::string symbol;
  std::string name;  // as name_of_symbol gives it; empty if that is the symbol
  std::vector<KernelParameter> parameters{};
  size_t group = 0;
  std::vector<std::string> rules{};
  std::optional<base::Error> refusal{};  // why it cannot run on this target

  /// `refusal`, or else what stands in the way although the code was built. A cubin serves several
  /// drivers, so the entry cannot record that.
  std::optional<base::Error> obstacle_on(const arch::Target& target) const;
  const std::string& display_name() const { return name.empty() ? symbol : name; }
};

/// A module's kernels. Decoding hundreds of them would be most of the time of a cache hit, so a
/// table that is most of its entry stays encoded, and gives out only the kernels that are asked for
/// until somebody wants them all. The const members are thread-safe.
class KernelTable {
 public:
  using Kernels = std::vector<KernelInfo>;
  using value_type = KernelInfo;
  using const_iterator = Kernels::const_iterator;

  KernelTable() = default;
  explicit KernelTable(Kernels kernels) : kernels_(std::move(kernels)) {}

  /// See jit/entry/built_format.hpp. `entry` is what `in` reads, or null. Throws Error (bad_input).
  static KernelTable read(base::BinaryReader& in, std::shared_ptr<const std::string> entry);
  void write(base::BinaryWriter& out) const;
  /// From the same entry.
  void read_parameter_kinds(base::BinaryReader& in);
  void write_parameter_kinds(base::BinaryWriter& out) const;

  size_t size() const;
  bool empty() const { return size() == 0; }
  /// Whether each kernel's group is below `count`.
  bool has_groups_below(size_t count) const;
  /// Those with this symbol or name. A kernel keeps the address that these two give it.
  std::vector<const KernelInfo*> named(std::string_view name) const;
  std::vector<const KernelInfo*> refused() const;

  const Kernels& all() const;
  const_iterator begin() const { return all().begin(); }
  const_iterator end() const { return all().end(); }
  const KernelInfo& operator[](size_t index) const { return all().at(index); }
  /// For a table that is being built.
  Kernels& edit();

 private:
  struct Encoded;

  Kernels kernels_;
  std::shared_ptr<Encoded> encoded_;  // in the place of `kernels_`
};

}  // namespace anysm::compile
