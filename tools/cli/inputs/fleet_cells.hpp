#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/sm.hpp"

// What the cells of a fleet file mean. Problems are thrown as Error (bad_input), without a place.
namespace anysm::cli {

using Cells = std::vector<std::string>;

/// Which cell of a row holds what.
struct FleetColumns {
  size_t count = 0;
  std::optional<size_t> sm;
  std::optional<size_t> name;
  std::optional<size_t> driver;
};

/// Also takes a spreadsheet's "8,6" and "8.60".
std::optional<arch::Sm> sm_in_cell(std::string_view cell);
/// With points for decimal commas.
std::string with_points(std::string_view cell);
/// Whether it is written like 535.183.01 or 418,67, and so cannot be an SM.
bool looks_like_driver(std::string_view cell);
/// Empty, or one of nvidia-smi's ways to say that it does not know.
bool is_unknown_cell(std::string_view cell);

/// Nothing if the cells are not a header.
std::optional<FleetColumns> columns_of_header(const Cells& cells);
/// For a row with no header above it, by the look of its values. `before` are the columns of the
/// row above, which settle what this row alone leaves open.
FleetColumns columns_of_values(const Cells& cells, const FleetColumns& before);

}  // namespace anysm::cli
