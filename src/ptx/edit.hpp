#pragma once

#include <cstdint>
#include <string>

namespace anysm::ptx {

/// A change to a function's text, on one line. Edits at one place apply in their order.
struct Edit {
  enum Place : uint8_t {
    body_start,  // after the opening brace
    before,
    instead,
    after,
    body_end,  // before the closing brace
  };
  Place place = instead;
  size_t statement = 0;
  std::string text{};
};

}  // namespace anysm::ptx
