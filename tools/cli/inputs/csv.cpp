#include "cli/inputs/csv.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace anysm::cli {
namespace {

// Reads one record, which may come in pieces. Blanks around a cell are not part of it.
class CsvParser {
 public:
  explicit CsvParser(char separator) : separator_(separator) {}

  void feed(std::string_view text) {
    for (const char c : text) take(c);
  }
  void finish() { end_cell(); }

  std::vector<std::string> cells;
  bool has_ended = false;
  bool has_stray_quote = false;  // it is kept as text

 private:
  enum class In { start, plain, quotes, after_quote };

  void take(char c) {
    const bool is_blank = c == ' ' || c == '\t';
    if (state_ != In::quotes && (c == separator_ || c == '\n')) {
      end_cell();
      has_ended |= c == '\n';
    } else if (state_ == In::start) {
      if (!is_blank) state_ = c == '"' ? In::quotes : In::plain;
      if (state_ == In::plain) cell_ += c;
    } else if (state_ == In::after_quote && c == '"' && cell_.size() == closed_at_ + 1) {
      state_ = In::quotes;  // the two are one
    } else {
      has_stray_quote |= state_ == In::plain ? c == '"' : state_ == In::after_quote && !is_blank;
      if (c == '"' && state_ != In::plain) {
        state_ = In::after_quote;
        closed_at_ = cell_.size();
      } else if (state_ == In::after_quote && !is_blank) {
        state_ = In::quotes;
      }
      cell_ += c;
    }
  }

  void end_cell() {
    if (state_ == In::after_quote) cell_.resize(closed_at_);
    if (state_ == In::plain) cell_.erase(cell_.find_last_not_of(" \t") + 1);
    cells.push_back(std::exchange(cell_, {}));
    state_ = In::start;
  }

  char separator_;
  In state_ = In::start;
  std::string cell_;
  size_t closed_at_ = 0;
};

// A no-break space, and a byte order mark, which joined files have in their middle, become spaces.
std::string with_plain_blanks(std::string_view line) {
  std::string text;
  while (!line.empty()) {
    const size_t blank = line.starts_with("\xc2\xa0")       ? 2
                         : line.starts_with("\xef\xbb\xbf") ? 3
                                                            : 0;
    text += blank > 0 ? ' ' : line.front();
    line.remove_prefix(std::max<size_t>(blank, 1));
  }
  return text;
}

std::string with_commas(std::string text) {
  const auto is_separator = [](char c) { return kCsvSeparators.find(c) != std::string_view::npos; };
  std::replace_if(text.begin(), text.end(), is_separator, ',');
  return text;
}

}  // namespace

std::vector<CsvRecord> csv_records(std::string_view text, std::string_view file) {
  std::vector<CsvRecord> records;
  for (size_t line = 1; !text.empty();) {
    CsvRecord record{"", line};
    CsvParser parser(',');
    for (; !parser.has_ended && !text.empty(); ++line) {
      const size_t end = std::min(text.find('\n'), text.size());
      const std::string part = with_plain_blanks(text.substr(0, end)) + '\n';
      text.remove_prefix(std::min(end + 1, text.size()));
      parser.feed(with_commas(part));
      record.text += part;
    }
    // A stray quote must not swallow the rows below it.
    const bool spans_lines = line > record.line + 1;
    if (!parser.has_ended || (spans_lines && parser.has_stray_quote)) {
      throw base::Error(ANYSM_ERROR_BAD_INPUT,
                        base::format("{}:{}: a quote is not closed", file, record.line),
                        "put the whole cell in quotes, or remove the quote");
    }
    record.text.pop_back();
    std::replace(record.text.begin(), record.text.end(), '\n', ' ');
    if (record.text.find_first_not_of("\t;|, \"") != std::string::npos) {
      records.push_back(std::move(record));
    }
  }
  return records;
}

std::vector<std::string> csv_cells(std::string_view record, char separator) {
  CsvParser parser(separator);
  parser.feed(record);
  parser.finish();
  for (std::string& cell : parser.cells) {
    // Spreadsheets mark text that looks like a number as ="7.5" or '7.5.
    const bool is_formula = cell.size() > 2 && cell.starts_with("=\"") && cell.ends_with('"');
    cell = std::string(base::trim(is_formula ? cell.substr(2, cell.size() - 3)
                                             : cell.substr(cell.starts_with('\'') ? 1 : 0)));
  }
  while (!parser.cells.empty() && parser.cells.back().empty()) parser.cells.pop_back();
  return std::move(parser.cells);
}

}  // namespace anysm::cli
