#pragma once

#include <optional>
#include <string>

#include "base/os/system.hpp"
#include "cli/command.hpp"

namespace anysm::cli {

/// A bar on a terminal, which is wiped at the end. Silent with --json. Not thread-safe.
class Progress {
 public:
  /// What it prints where there is no terminal.
  enum class Lines { one_for_each_item, to_standard_error_when_slow };

  Progress(const Output& output, size_t total, Lines lines);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void add_work(size_t items) { total_ += items; }
  void advance(const std::string& finished);

 private:
  void draw(const std::string& label) const;

  const Output& output_;
  size_t total_;
  Lines lines_;
  size_t done_ = 0;
  double last_shown_ = 0;  // in seconds
  std::optional<unsigned> width_;
  base::Stopwatch watch_;
};

}  // namespace anysm::cli
