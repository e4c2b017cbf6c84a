#pragma once

#include <string>
#include <vector>

#include "arch/sm.hpp"
#include "spec/headers/snapshot.hpp"

// A module, complete in itself: building it reads no file of the user's.
namespace anysm::spec {

/// In the order in which an input's forms are tried.
enum class FormKind { cubin, source, ltoir, ptx };
const char* form_name(FormKind kind);

/// The symbol that a template instantiation got.
struct Instance {
  std::string expression;
  std::string symbol;
};

/// The type of an `extern "C"` kernel, whose own symbol does not tell it.
struct KernelType {
  std::string kernel;
  std::string type;  // as in C++: "void (float*, int)"
};

/// Who made a form that is not source, which decides for which GPUs it stands for the source.
enum class Origin {
  given,  // by the user
  /// anysm compiled it for its `sm`. Newer GPUs may take branches of the source that no form has.
  one_branch,
  /// anysm compiled it for its `sm`, and the source gives the same code up to the next such form.
  every_branch,
};

/// One way in which an input's code is shipped.
struct InputForm {
  FormKind kind = FormKind::ptx;
  std::string name;
  std::string bytes;                       // PTX may still be packed: see ptx_text()
  arch::Sm sm{};                           // what it was compiled for; zero if the bytes must tell
  std::vector<Header> headers{};           // of source
  std::vector<Instance> instances{};       // of a form that was made from source
  std::vector<KernelType> kernel_types{};  // likewise
  Origin origin = Origin::given;

  bool is_generated_ptx() const { return kind == FormKind::ptx && origin != Origin::given; }
};

/// One translation unit. Its forms are the same code, so any of them will do.
struct Input {
  std::vector<InputForm> forms;
  std::vector<std::string> options;  // NVRTC's, defines included

  /// Null if it has none.
  const InputForm* source() const;
  /// Of the PTX that anysm made from its source, the one that stands for it on this GPU: the
  /// nearest that runs there, or else the first. Null if there is none.
  const InputForm* generated_ptx_for(arch::Sm gpu) const;
};

/// Parts that are linked together.
struct Variant {
  std::string name;
  arch::SmRange range;
  std::vector<Input> inputs;
};

struct BuildFlags {
  bool lower = true;
  bool assume_safe = false;
  bool lto = false;
  /// Several inputs become one cubin even if none needs another.
  bool always_link = false;
  /// It is a module of an unchanged program, whose host code needs its variables even if none of
  /// its kernels can run.
  bool is_image = false;

  bool operator==(const BuildFlags&) const = default;
};

struct ResolvedSpec {
  std::string name;
  std::vector<Variant> variants;            // best first
  std::vector<std::string> instantiations;  // as normal_name gives them, sorted
  BuildFlags flags;
};

/// Of `instantiations`, those that this input of the variant is to provide.
std::vector<std::string> instantiations_for(const Variant& variant, const Input& input,
                                            const std::vector<std::string>& instantiations);

}  // namespace anysm::spec
