#pragma once

#include <string>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/arguments.hpp"
#include "ptx/module.hpp"

namespace anysm::cli {

/// The file that `inspect` and `lower` work on.
class PtxInput {
 public:
  void declare(Arguments& arguments) { arguments.positional("FILE", file_, "a PTX file"); }
  ptx::Module read() const {
    return ptx::Module::parse(base::clean_text(base::read_file(file_), file_), file_);
  }

 private:
  std::string file_;
};

}  // namespace anysm::cli
