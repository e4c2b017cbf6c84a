#include "cuda/tools/ascii_names.hpp"

#include "base/strings.hpp"

namespace anysm::cuda {
namespace {

void replace_each(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

}  // namespace

// Each directive that leads to a header of the job has already been given that header's exact name.
void AsciiNames::apply_to(compiler_process::Job& job) {
  for (compiler_process::File& file : job.files) {
    std::string ascii;
    for (const unsigned char byte : file.name) {
      ascii +=
          byte < 0x80 ? std::string(1, static_cast<char>(byte)) : base::format("%{:02X}", byte);
    }
    if (ascii != file.name) real_and_ascii_.emplace_back(std::exchange(file.name, ascii), ascii);
  }
  for (const auto& [real, ascii] : real_and_ascii_) {
    const std::string before = base::format("include \"{}\"", real);
    const std::string after = base::format("include \"{}\"", ascii);
    for (compiler_process::File& file : job.files) replace_each(file.bytes, before, after);
    for (std::string& option : job.options) {
      if (option.find("include") != std::string::npos) replace_each(option, real, ascii);
    }
  }
}

void AsciiNames::restore_in(std::string& log) const {
  for (const auto& [real, ascii] : real_and_ascii_) replace_each(log, ascii, real);
}

}  // namespace anysm::cuda
