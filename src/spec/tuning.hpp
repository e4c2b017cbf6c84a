#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "arch/sm.hpp"

// The choices that tuning has made, and their text, which people read and keep with their source:
//   # anysm tuning 1
//
//   [blur<float>]
//   gpu = NVIDIA H100 80GB HBM3
//   sm = sm_90
//   size = 1920x1080
//   code = 5d41402abc4b
//   define BLOCK = 128
//   default BLOCK = 64
// A cache entry and a package hold the same text.
namespace anysm::spec {

struct Summary;

/// Each is NAME=VALUE.
using Defines = std::vector<std::string>;
std::string_view macro_of(std::string_view define);

struct Choice {
  std::string kernel;
  std::string gpu{};
  arch::Sm sm{};
  std::string size{};               // the author's label for the problem
  std::vector<std::string> code{};  // as code_of gives it
  Defines defines{};
  Defines defaults{};  // whose outputs the others had to match
};

/// Each distinct choice and default among them.
std::set<Defines> all_defines(const std::vector<Choice>& choices);
/// A short digest of each source with its headers, sorted.
std::vector<std::string> code_of(const Summary& module);

/// Throws Error (bad_input), with `name` and the line.
std::vector<Choice> read_choices(std::string text, std::string_view name);
/// In one order, whatever that of `choices`.
std::string write_choices(std::vector<Choice> choices);
/// Throws Error (invalid_argument) unless the text could be written on a line and read again.
void require_one_line(std::string_view text, std::string_view what);

}  // namespace anysm::spec
