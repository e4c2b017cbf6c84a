#pragma once

#include <utility>
#include <variant>

#include "base/error.hpp"

// The search for code that runs meets many rejections, and goes on after them. They are values.
// What ends a build, such as a time-out or a wrong option, is thrown.
namespace anysm::compile {

/// A value, or the reason why this code cannot serve this target.
template <class Value>
class Attempt {
 public:
  Attempt(Value value) : held_(std::move(value)) {}    // NOLINT(google-explicit-constructor)
  Attempt(const base::Error& error) : held_(error) {}  // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return held_.index() == 0; }
  Value& operator*() { return std::get<0>(held_); }
  const Value& operator*() const { return std::get<0>(held_); }
  Value* operator->() { return &**this; }
  const Value* operator->() const { return &**this; }
  const base::Error& error() const { return std::get<1>(held_); }

  /// For a caller that has nothing else to try.
  Value or_throw() && {
    if (!*this) throw base::Error(error());
    return std::move(**this);
  }

 private:
  std::variant<Value, base::Error> held_;
};

}  // namespace anysm::compile
