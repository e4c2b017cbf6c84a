#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.hpp"
#include "spec/resolved_spec.hpp"
#include "spec/tuning.hpp"

// A package is a ResolvedSpec as a file or as embedded data, in the encoding of base/binary.hpp.
// Its head is enough to make a key, so a cache hit neither unpacks nor hashes the body.
//   package  = "anysm-p\n" number (version, 1) bytes (head) digest (of head) bytes (packed body)
//   head     = bytes (name) number (flags) number (has source) list(bytes (instantiation))
//              list(bytes (tag) digest)
//   body     = list(variant), as one zstd frame
//   variant  = bytes (name) sm (lowest) sm (highest) list(input)
//   input     = list(bytes (option)) list(form)
//   form     = number (kind) bytes (name) bytes (code) sm list(bytes (name) bytes (text))
//              list(bytes (expression) bytes (symbol))
//   sm       = number number (suffix)
//   flags    = 1 (no lowering) + 2 (assume safe) + 4 (LTO) + 8 (always link) + 16 (image)
// A package of an image has version 2, and is otherwise the same. Its PTX may be a fatbin.
// A package with source that was made anywhere but on Linux x86-64 has version 3, and its last
// ingredient is "platform NAME". So keys hold the platform too.
// A package with code that anysm compiled has version 4. Its body goes on, for each form in turn:
//   number (origin) list(bytes (kernel) bytes (type))
// If its source was left out, its last ingredient is "platform NAME" on every platform.
// A package with the results of tuning has version 5, and goes on after the body:
//   bytes (text of spec/tuning.hpp) digest (of that) list(list(bytes (define)) bytes (package))
// Each inner package is the module with those defines. An empty one stands for the outer.
namespace anysm::spec {

/// One input of a module's key.
struct Ingredient {
  std::string tag;  // "source blur.cu", "header common.h"
  base::Digest digest;
  bool operator==(const Ingredient&) const = default;
};

/// What can be known of a module without its code.
struct Summary {
  std::string name;
  BuildFlags flags;
  bool has_source = false;
  std::vector<std::string> instantiations;
  std::vector<Ingredient> ingredients;
  bool operator==(const Summary&) const = default;
};

/// The choices that a package ships.
struct Tuning {
  std::vector<Choice> choices;
  std::map<Defines, std::string_view> packages;  // as in the format
};

/// A module's summary, and its code, which is unpacked at first need. Thread-safe.
class Package {
 public:
  explicit Package(ResolvedSpec spec);
  /// Reads the head only. `bytes` must outlive the package, unless `owner` holds them. Throws
  /// Error (bad_input), naming `name`.
  Package(std::string_view bytes, std::string name, std::shared_ptr<const void> owner = {});
  /// The same code with other instantiations.
  Package(std::shared_ptr<const Package> original, std::vector<std::string> instantiations);

  const Summary& summary() const { return summary_; }
  /// Throws Error (bad_input) if the body is damaged or does not belong to the head.
  const ResolvedSpec& spec() const;
  /// If code that was compiled from its source is left out because it is for another platform, that
  /// platform's name.
  const std::string& compiled_for() const { return compiled_for_; }

  /// Whether spec() has yet to unpack it.
  bool is_packed() const;
  /// Throws Error (bad_input).
  Tuning tuning() const;
  /// What `outer` ships for these defines, which are sorted; or null.
  static std::shared_ptr<const Package> tuned(const std::shared_ptr<const Package>& outer,
                                              const Defines& defines);

 private:
  void keep_source_only();

  Summary summary_;
  std::string compiled_for_;
  std::string name_;
  std::string_view packed_body_;
  std::string_view tuning_;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<const Package> original_;
  mutable std::mutex unpacking_;
  mutable std::optional<ResolvedSpec> spec_;
};

/// Whether a kernel, named as normal_name gives it, is a template that the module does not list.
bool needs_instantiating(const Summary& module, const std::string& name);

bool is_package(std::string_view bytes);
/// The same spec always gives the same bytes.
std::string write_package(const ResolvedSpec& spec, const Tuning& tuning = {});

/// BuildFlags as a number, as packages and keys hold them.
unsigned flag_bits(const BuildFlags& flags);

}  // namespace anysm::spec
