#pragma once

#include <anysm/status.h>

#include <exception>
#include <memory>
#include <string>
#include <utility>

namespace anysm::base {

/// The one exception type inside the library. `cause` is in the user's terms and may have several
/// lines; `fix` is one line that says what to do.
class Error : public std::exception {
 public:
  [[gnu::cold]] Error(anysm_status code, std::string cause, std::string fix = {});
  // A move copies too, so that no error is ever left without its texts.
  Error(const Error&) = default;
  Error& operator=(const Error&) = default;

  anysm_status code() const { return code_; }
  const std::string& cause() const { return texts_->cause; }
  const std::string& fix() const { return texts_->fix; }
  /// The cause, then the fix on a line of its own.
  const char* what() const noexcept override { return texts_->message.c_str(); }

  /// The same error with a first line that says what was being done, and its cause indented.
  Error under(const std::string& heading) const;
  /// The error that under() was called on; or else this one.
  Error without_heading() const { return texts_->inner ? *texts_->inner : *this; }

 private:
  struct Texts {
    std::string cause;
    std::string fix;
    std::string message;
    std::shared_ptr<const Error> inner{};
  };

  anysm_status code_;
  std::shared_ptr<const Texts> texts_;  // apart, since each kernel has room for an error
};

/// The stable name of a code, such as "no_driver".
const char* status_name(anysm_status code);

}  // namespace anysm::base
