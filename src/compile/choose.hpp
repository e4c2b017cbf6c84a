#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "compile/branches.hpp"
#include "compile/build_module.hpp"
#include "compile/link/link.hpp"
#include "compile/object.hpp"

namespace anysm::compile {

/// The tries to build one variant, pass by pass.
class VariantBuilder {
 public:
  VariantBuilder(const spec::ResolvedSpec& spec, size_t variant, BuildContext& context);

  /// Nothing if the variant is rejected in this pass, or a tool has failed on it.
  std::optional<BuildResult> run(Pass pass);
  /// Why the last run passed over a form, or the whole variant; the most telling first.
  const std::vector<base::Error>& rejections() const { return rejections_; }
  /// Whether the last run gave a result.
  bool has_built() const { return has_built_; }

 private:
  /// The first form of an input that this pass can use, from `first` on; `first` moves past it.
  const Object* next_object(size_t input, size_t& first, Pass pass);
  BuildResult build(const Branches& branches, Pass pass);
  void add_binary(const Object& object, bool may_split, Pass pass, BuildResult& result);
  void reject(const base::Error& error, bool telling);

  const spec::ResolvedSpec& spec_;
  size_t index_;
  const spec::Variant& variant_;
  BuildContext& context_;
  std::vector<std::vector<const spec::InputForm*>> forms_;  // of each input, in the order to try
  std::vector<std::deque<ObjectMaker>> makers_;             // likewise
  std::map<const spec::InputForm*, base::Error> failures_;  // these are not tried again
  std::vector<base::Error> rejections_;
  size_t telling_count_ = 0;
  bool has_built_ = false;
};

}  // namespace anysm::compile
