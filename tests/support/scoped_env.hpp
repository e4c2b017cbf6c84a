#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/os/system.hpp"

namespace anysm::test {

void set_variable(const std::string& name, const std::optional<std::string>& value);

/// Sets an environment variable, or unsets it, until the end of the scope.
class ScopedEnv {
 public:
  ScopedEnv(std::string name, const std::optional<std::string>& value)
      : name_(std::move(name)), old_(base::env(name_.c_str())) {
    set_variable(name_, value);
  }
  ~ScopedEnv() { set_variable(name_, old_); }
  ScopedEnv(const ScopedEnv&) = delete;
  ScopedEnv& operator=(const ScopedEnv&) = delete;

 private:
  std::string name_;
  std::optional<std::string> old_;
};

}  // namespace anysm::test
