#pragma once

#include <string>
#include <vector>

namespace anysm::cli {

enum class Need { optional, required };

/// What a command takes. `names` is like "--arch" or "-o,--output"; a short option also takes its
/// value attached, as in -DN=4. `value` names the value in --help. A variable that is not given
/// keeps what it holds. The frame adds --json and --help.
class Arguments {
 public:
  virtual ~Arguments() = default;

  /// Exactly one.
  virtual void positional(const char* name, std::string& into, const char* help) = 0;
  /// One or more; or any number, if optional.
  virtual void positionals(const char* name, std::vector<std::string>& into, const char* help,
                           Need need = Need::required) = 0;
  virtual void option(const char* names, const char* value, std::string& into, const char* help,
                      Need need = Need::optional) = 0;
  /// A whole number, 0 or more.
  virtual void option(const char* names, const char* value, unsigned& into, const char* help) = 0;
  /// May be given many times, with one value each time.
  virtual void repeated(const char* names, const char* value, std::vector<std::string>& into,
                        const char* help) = 0;
  virtual void flag(const char* names, bool& into, const char* help) = 0;

  /// A paragraph for --help, with its own line ends.
  virtual void describe(const char* text) = 0;
  /// A command line for the end of --help.
  virtual void example(const char* command_line) = 0;
};

}  // namespace anysm::cli
