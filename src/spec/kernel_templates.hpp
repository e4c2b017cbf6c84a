#pragma once

#include <string>
#include <vector>

#include "spec/resolved_spec.hpp"

// Reads the declarations of kernel templates from a module's source, and finds their arguments from
// the types of a call. The result is an ordinary name, such as "saxpy<float>". It needs no
// compiler, so a cache hit stays a cache hit.
namespace anysm::spec {

struct ArgumentType {
  std::string type;  // as in C++; empty if it tells nothing
  /// A number of Python's, which takes the type that the other arguments give it.
  bool is_weak = false;
};

class KernelTemplates {
 public:
  /// A template parameter, or the type of a function's parameter, as words_of_name gives it.
  using Words = std::vector<std::string>;
  struct Parameter {
    std::string name;
    Words fallback;  // its default
    bool is_pack = false;
  };
  struct Declaration {
    std::vector<Parameter> parameters;
    std::vector<Words> arguments;
  };

  /// Those that `name` may mean. It is as normal_name gives it, and may have the first arguments.
  KernelTemplates(const ResolvedSpec& spec, std::string name);

  /// Whether the name is a template's, and lacks arguments that have no default.
  bool is_incomplete() const;
  /// The name with those arguments. Throws Error (signature) if the call does not tell them.
  std::string complete(const std::vector<ArgumentType>& call) const;

 private:
  void read(std::string_view text, std::string_view function);
  std::string complete(const Declaration& declared, const std::vector<ArgumentType>& call) const;

  std::string name_;
  std::vector<Words> given_;
  std::vector<Declaration> declarations_;
  bool has_plain_namesake_ = false;
};

}  // namespace anysm::spec
