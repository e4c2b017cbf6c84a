#include "cli/inputs/fleet.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"
#include "cli/inputs/csv.hpp"
#include "cli/inputs/fleet_cells.hpp"

namespace anysm::cli {
namespace {

constexpr const char* kQueryFix =
    "use nvidia-smi --query-gpu=name,compute_cap,driver_version --format=csv";

[[noreturn]] void throw_bad_row(const std::string& cause, const char* fix) {
  throw base::Error(ANYSM_ERROR_BAD_INPUT, cause, fix);
}

std::string quote_cell(std::string_view text) {
  return base::format("'{}{}", base::trim(text.substr(0, 80)), text.size() > 80 ? "...'" : "'");
}

struct FleetHeader {
  FleetColumns columns;
  char separator;
};

std::optional<FleetHeader> header_in(std::string_view record) {
  // Splitting at a separator that the record does not use gives one cell, which proves least.
  std::optional<FleetHeader> best;
  for (const char separator : kCsvSeparators) {
    const auto columns = columns_of_header(csv_cells(record, separator));
    if (columns && (!best || columns->count > best->columns.count)) best = {*columns, separator};
  }
  return best;
}

// The comma comes last, since it is a decimal comma wherever another separator is in use.
Cells cells_of_row(std::string_view record, const std::optional<FleetHeader>& header) {
  if (header) {
    Cells cells = csv_cells(record, header->separator);
    if (cells.size() > 1 || header->columns.count == 1) return cells;
  }
  Cells cells;
  for (const char separator : kCsvSeparators) {
    if (cells.size() < 2) cells = csv_cells(record, separator);
  }
  return cells;
}

// A host that printed one of these has GPUs, or should have, that the list does not show.
void refuse_smi_failure(std::string_view record) {
  for (const char* phrase : {"NVIDIA-SMI has failed", "Failed to initialize NVML",
                             "No devices were found", "Unable to determine the device handle",
                             "is not a valid field to query", "command not found"}) {
    if (record.find(phrase) == std::string_view::npos) continue;
    throw_bad_row("nvidia-smi failed on a host: " + quote_cell(record),
                  "write that host's row by hand, like: Tesla T4, 7.5, 470.256.02");
  }
}

// What ssh says of a connection that worked.
bool is_ssh_notice(std::string_view line) {
  return line.starts_with("Warning: Permanently added ") ||
         (line.starts_with("Connection to ") && line.ends_with(" closed."));
}

// A line that stands in place of a host's GPUs must not pass for a title or a host's name.
void refuse_error_message(std::string_view line) {
  const std::string text = base::to_lower(line);
  for (const char* phrase : {"ssh: ", "error: ", "connection ", " denied", " failed", "timed out",
                             "timeout", "not found", "no such ", "no route", "unreachable",
                             "could not", "cannot ", "killed", " fault"}) {
    if (text.find(phrase) == std::string::npos) continue;
    throw_bad_row("a host gave an error in place of its GPUs: " + quote_cell(line),
                  "ask that host again; or start the line with # to leave the host out");
  }
}

// Such as "node1", "Host: node1" and "==> node1 <==".
bool could_name_a_host(std::string_view line) {
  const std::vector<std::string> words = base::split(line, " \t=<>*#[]:");
  return std::count_if(words.begin(), words.end(), [](const std::string& word) {
           return word.find_first_not_of('-') != std::string::npos;
         }) <= 2;
}

bool holds_gpu_values(const Cells& cells) {
  return std::any_of(cells.begin(), cells.end(), [](const std::string& cell) {
    return sm_in_cell(cell) || (looks_like_driver(cell) && !base::parse_unsigned(cell)) ||
           cell == "[N/A]";
  });
}

bool starts_like_gpu_name(std::string_view text) {
  return text.starts_with("NVIDIA ") || text.starts_with("Tesla ") ||
         text.starts_with("GeForce ") || text.starts_with("Quadro ");
}

arch::Target target_in(const Cells& cells, const FleetColumns& columns) {
  const auto cell = [&](std::optional<size_t> column) {
    return column && *column < cells.size() ? cells[*column] : std::string();
  };
  if (cells.size() > columns.count) {
    throw_bad_row(
        base::format("the row has {} cells, and its header {}", cells.size(), columns.count),
        "quote cells that hold the separator, and write 8.6 with a point");
  }
  if (is_unknown_cell(cell(columns.sm))) {
    throw_bad_row("no compute capability in " + quote_cell(base::join(cells, ", ")),
                  "add it, like 8.6; or start the line with # if it is a comment");
  }
  const std::optional<arch::Sm> sm = sm_in_cell(cell(columns.sm));
  if (!sm) {
    throw_bad_row(quote_cell(cell(columns.sm)) + " is not a compute capability",
                  "write it like 8.6 or sm_86; in a spreadsheet, format the column as text");
  }
  if (!arch::could_exist(*sm)) {
    throw_bad_row(
        base::format("no GPU has the compute capability {}", quote_cell(cell(columns.sm))),
        kQueryFix);
  }
  arch::Target target{.sm = *sm, .gpu_name = cell(columns.name)};
  if (is_unknown_cell(cell(columns.driver))) return target;
  target.driver_name = with_points(cell(columns.driver));
  target.driver = arch::try_parse_driver(target.driver_name);
  if (!target.driver) {
    throw_bad_row(quote_cell(cell(columns.driver)) + " is not a driver version",
                  "write it like 535.183.01; in a spreadsheet, format the column as text");
  }
  return target;
}

// Ignoring the drivers would make every verdict too hopeful.
void refuse_unheaded_driver(const Cells& cells) {
  for (const std::string& cell : cells) {
    if (!looks_like_driver(cell) || std::count(cell.begin(), cell.end(), '.') != 2) continue;
    throw_bad_row(quote_cell(cell) + " looks like a driver version, but no column is headed so",
                  "head its column driver_version");
  }
}

class FleetReader {
 public:
  void read(const CsvRecord& record, std::string_view next_record) {
    refuse_smi_failure(record.text);
    if (const auto header = header_in(record.text)) {
      header_ = header;
      return;
    }
    const Cells cells = cells_of_row(record.text, header_);
    if (cells.empty() || is_remark(record.text, cells, next_record)) return;
    if (!header_) guess_columns(cells, record.line);
    if (header_ && !header_->columns.driver) refuse_unheaded_driver(cells);
    rows.push_back({target_in(cells, header_ ? header_->columns : guessed_), record.line});
  }

  /// A cell that was taken for an SM, and could as well be a count.
  const CsvRecord* doubt() const {
    for (const auto& [column, cell] : doubts_) {
      if (!sure_columns_.contains(column)) return &cell;
    }
    return nullptr;
  }

  std::vector<FleetRow> rows;

 private:
  // A comment or a Markdown fence; a title above the table; or a host's name above that host's
  // header.
  bool is_remark(std::string_view line, const Cells& cells, std::string_view next_record) const {
    if (cells[0] == "#" || cells[0].starts_with("# ") || cells[0].starts_with("```")) return true;
    if (is_ssh_notice(base::trim(line))) return true;
    if (holds_gpu_values(cells)) return false;
    if (cells[0].starts_with('#')) return true;
    refuse_error_message(line);
    if (!header_ && rows.empty()) return true;
    return cells.size() == 1 && !starts_like_gpu_name(cells[0]) && could_name_a_host(cells[0]) &&
           (header_in(next_record) || is_ssh_notice(base::trim(next_record)));
  }

  // A spreadsheet writes 9.0 as 9, and nvidia-smi a count or an index in the same way. So such a
  // number is an SM only if its column also has one that can be nothing else.
  void guess_columns(const Cells& cells, size_t line) {
    guessed_ = columns_of_values(cells, guessed_);
    if (!guessed_.sm) return;
    const std::string& cell = cells[*guessed_.sm];
    const std::pair column(guessed_.count, *guessed_.sm);
    if (base::parse_unsigned(cell).value_or(99) >= 20) {
      sure_columns_.insert(column);
    } else {
      doubts_.try_emplace(column, CsvRecord{cell, line});
    }
  }

  std::optional<FleetHeader> header_;
  FleetColumns guessed_;
  // By the number of cells in a row, and the place among them.
  std::set<std::pair<size_t, size_t>> sure_columns_;
  std::map<std::pair<size_t, size_t>, CsvRecord> doubts_;
};

}  // namespace

std::vector<FleetRow> parse_fleet(std::string bytes, std::string_view file) {
  if (bytes.size() > kLargestFleet) {
    throw base::Error(ANYSM_ERROR_LIMIT, base::format("'{}' is over the limit of 64 MiB", file),
                      "check that it is the right file, or remove repeated rows");
  }
  if (bytes.starts_with("PK\x03\x04")) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT, base::format("'{}' is a workbook or an archive", file),
                      "save it as CSV");
  }
  const std::string text = base::clean_text(std::move(bytes), file);
  const std::vector<CsvRecord> records = csv_records(text, file);
  FleetReader reader;
  for (size_t i = 0; i < records.size(); ++i) {
    try {
      reader.read(records[i], i + 1 < records.size() ? std::string_view(records[i + 1].text) : "");
    } catch (const base::Error& error) {
      throw base::Error(error.code(),
                        base::format("{}:{}: {}", file, records[i].line, error.cause()),
                        error.fix());
    }
  }
  if (const CsvRecord* doubt = reader.doubt()) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT,
                      base::format("{}:{}: '{}' could be a compute capability, a count or an index",
                                   file, doubt->line, doubt->text),
                      kQueryFix);
  }
  if (reader.rows.empty()) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT,
                      base::format("'{}' lists no GPU with a compute capability", file), kQueryFix);
  }
  return std::move(reader.rows);
}

}  // namespace anysm::cli
