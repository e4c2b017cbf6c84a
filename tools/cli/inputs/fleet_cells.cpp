#include "cli/inputs/fleet_cells.hpp"

#include <algorithm>

#include "arch/versions.hpp"
#include "base/error.hpp"
#include "base/strings.hpp"

namespace anysm::cli {
namespace {

// Headings without case, punctuation or a unit, the surest first.
constexpr std::string_view kSmHeadings =
    "computecap computecapability cudacomputecapability gpucomputecap gpucomputecapability "
    "cudacapability smversion cc sm cudaarch capability arch architecture compute";
constexpr std::string_view kNameHeadings =
    "gpuname name gpumodel productname devicename model product gpu device card";
constexpr std::string_view kDriverHeadings =
    "driverversion nvidiadriverversion gpudriverversion driverver nvidiadriver gpudriver driver";

constexpr const char* kAddHeader =
    "put a header above it, such as: name, compute_cap, driver_version";

std::string plain_heading(std::string_view cell) {
  std::string heading = base::to_lower(cell.substr(0, cell.find_first_of("[(")));
  std::erase_if(heading, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return heading;
}

std::optional<size_t> column_headed(const Cells& headings, std::string_view choices) {
  for (const std::string& choice : base::split(choices, " ")) {
    const auto found = std::find(headings.begin(), headings.end(), choice);
    if (found == headings.end()) continue;
    if (choices != kNameHeadings && std::count(found, headings.end(), choice) > 1) {
      throw base::Error(ANYSM_ERROR_BAD_INPUT, base::format("two columns are headed '{}'", choice),
                        "remove one of them");
    }
    return static_cast<size_t>(found - headings.begin());
  }
  return std::nullopt;
}

template <class Fits>
std::optional<size_t> column_where(const Cells& cells, Fits fits, std::optional<size_t> before,
                                   const char* what) {
  if (before && fits(cells[*before])) return before;
  const auto first = std::find_if(cells.begin(), cells.end(), fits);
  if (first == cells.end()) return std::nullopt;
  if (const auto second = std::find_if(first + 1, cells.end(), fits); second != cells.end()) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT,
                      base::format("both '{}' and '{}' could be the {}", *first, *second, what),
                      kAddHeader);
  }
  return static_cast<size_t>(first - cells.begin());
}

bool is_numeric_cell(const std::string& cell) {
  return cell.find_first_not_of("0123456789.,") == std::string::npos;
}

}  // namespace

std::string with_points(std::string_view cell) {
  std::string text(cell);
  std::replace(text.begin(), text.end(), ',', '.');
  return text;
}

std::optional<arch::Sm> sm_in_cell(std::string_view cell) {
  std::string text = with_points(cell);
  if (const size_t point = text.find('.'); point != std::string::npos) {
    while (text.size() > point + 2 && text.ends_with('0')) text.pop_back();
    if (text.size() > point + 2 && text[point + 1] == '0' && text.back() <= '9')
      return std::nullopt;
  }
  const std::optional<arch::Sm> sm = arch::try_parse_sm(text);
  return sm && sm->number >= 20 && sm->number < 300 ? sm : std::nullopt;
}

bool looks_like_driver(std::string_view cell) {
  const std::string text = with_points(cell);
  return arch::try_parse_driver(text) && std::min(text.find('.'), text.size()) >= 3;
}

bool is_unknown_cell(std::string_view cell) {
  const std::string text = base::to_lower(cell);
  return text.empty() || text == "[n/a]" || text == "n/a" || text == "[not supported]" ||
         text == "unknown" || text == "-";
}

std::optional<FleetColumns> columns_of_header(const Cells& cells) {
  Cells headings;
  for (const std::string& cell : cells) {
    if (sm_in_cell(cell) || looks_like_driver(cell)) return std::nullopt;
    headings.push_back(plain_heading(cell));
  }
  const FleetColumns columns{cells.size(), column_headed(headings, kSmHeadings),
                             column_headed(headings, kNameHeadings),
                             column_headed(headings, kDriverHeadings)};
  if (columns.sm) return columns;
  if (!columns.name || !columns.driver) return std::nullopt;
  throw base::Error(ANYSM_ERROR_BAD_INPUT, "the header has no compute_cap column",
                    "use nvidia-smi --query-gpu=name,compute_cap,driver_version --format=csv");
}

FleetColumns columns_of_values(const Cells& cells, const FleetColumns& before) {
  const FleetColumns hint = before.count == cells.size() ? before : FleetColumns();
  FleetColumns columns{cells.size()};
  columns.sm = column_where(cells, sm_in_cell, hint.sm, "compute capability");
  // A whole number in a new place is more likely an index or a count.
  if (hint.sm && columns.sm && columns.sm != hint.sm && base::parse_unsigned(cells[*columns.sm])) {
    return hint;
  }
  columns.driver = column_where(cells, looks_like_driver, hint.driver, "driver's version");
  for (size_t i = 0; i < cells.size(); ++i) {
    if (i == columns.sm || i == columns.driver || is_unknown_cell(cells[i])) continue;
    if (!is_numeric_cell(cells[i])) {
      if (!columns.name) columns.name = i;
    } else if (columns.sm && !columns.driver && cells[i].size() > 2) {
      throw base::Error(ANYSM_ERROR_BAD_INPUT,
                        base::format("it is not clear what '{}' is", cells[i]), kAddHeader);
    }
  }
  return columns;
}

}  // namespace anysm::cli
