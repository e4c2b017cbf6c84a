#pragma once

#include <string>
#include <string_view>
#include <vector>

// Reads CSV. Files joined from several sources may change their separator midway, so
// records are found first, and each is split on its own.
namespace anysm::cli {

inline constexpr std::string_view kCsvSeparators = "\t;|,";

struct CsvRecord {
  std::string text;
  size_t line = 0;
};

/// The records that hold more than separators and spaces. A quoted cell may span lines. Throws
/// Error (bad_input) for a quote that is not closed where its cell ends.
std::vector<CsvRecord> csv_records(std::string_view text, std::string_view file);
/// Trimmed and unquoted, without empty cells at the end.
std::vector<std::string> csv_cells(std::string_view record, char separator);

}  // namespace anysm::cli
