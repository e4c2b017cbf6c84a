#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/command.hpp"

namespace anysm::cli {

/// Long explanations under a table or a list. Each is printed once, however many rows share it.
class Notes {
 public:
  /// Gives the mark for the row, such as "[2]".
  std::string add(const std::string& text);
  /// It stops before a later note that would end past `most_lines`.
  void print(const Output& output, size_t most_lines = SIZE_MAX) const;
  /// Whether they would share a mark.
  static bool are_alike(const std::string& a, const std::string& b);

 private:
  std::vector<std::string> texts_;
  std::map<std::string, size_t> numbers_;
};

}  // namespace anysm::cli
