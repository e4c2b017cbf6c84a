#include "base/error.hpp"

#include "base/printable.hpp"
#include "base/strings.hpp"

namespace anysm::base {

Error::Error(anysm_status code, std::string cause, std::string fix) : code_(code) {
  Texts texts{printable(std::move(cause)), printable(std::move(fix)), {}};
  texts.message = texts.fix.empty() ? texts.cause : texts.cause + "\n  fix: " + texts.fix;
  texts_ = std::make_shared<const Texts>(std::move(texts));
}

Error Error::under(const std::string& heading) const {
  Error headed(code_, heading + '\n' + indent(cause(), "  "), fix());
  Texts texts = *headed.texts_;
  texts.inner = std::make_shared<Error>(*this);
  headed.texts_ = std::make_shared<const Texts>(std::move(texts));
  return headed;
}

const char* status_name(anysm_status code) {
  switch (code) {
    case ANYSM_OK:
      return "ok";
    case ANYSM_ERROR_INVALID_ARGUMENT:
      return "invalid_argument";
    case ANYSM_ERROR_IO:
      return "io";
    case ANYSM_ERROR_BAD_INPUT:
      return "bad_input";
    case ANYSM_ERROR_LIMIT:
      return "limit";
    case ANYSM_ERROR_OUT_OF_MEMORY:
      return "out_of_memory";
    case ANYSM_ERROR_INTERNAL:
      return "internal";
    case ANYSM_ERROR_NO_DRIVER:
      return "no_driver";
    case ANYSM_ERROR_STUB_DRIVER:
      return "stub_driver";
    case ANYSM_ERROR_NO_GPU:
      return "no_gpu";
    case ANYSM_ERROR_DRIVER_MISMATCH:
      return "driver_mismatch";
    case ANYSM_ERROR_DRIVER_TOO_OLD:
      return "driver_too_old";
    case ANYSM_ERROR_NO_PTX_JIT:
      return "no_ptx_jit";
    case ANYSM_ERROR_DRIVER:
      return "driver";
    case ANYSM_ERROR_FORKED:
      return "forked";
    case ANYSM_ERROR_NO_COMPILER:
      return "no_compiler";
    case ANYSM_ERROR_COMPILER_TOO_OLD:
      return "compiler_too_old";
    case ANYSM_ERROR_COMPILER_TOO_NEW:
      return "compiler_too_new";
    case ANYSM_ERROR_COMPILE:
      return "compile";
    case ANYSM_ERROR_LINK:
      return "link";
    case ANYSM_ERROR_TIMEOUT:
      return "timeout";
    case ANYSM_ERROR_NOT_CACHED:
      return "not_cached";
    case ANYSM_ERROR_COMPILER_FAILED:
      return "compiler_failed";
    case ANYSM_ERROR_CANCELLED:
      return "cancelled";
    case ANYSM_ERROR_BAD_PTX:
      return "bad_ptx";
    case ANYSM_ERROR_OPTIX_PTX:
      return "optix_ptx";
    case ANYSM_ERROR_UNSUPPORTED:
      return "unsupported";
    case ANYSM_ERROR_UNSAFE_LOWERING:
      return "unsafe_lowering";
    case ANYSM_ERROR_NOT_FOUND:
      return "not_found";
    case ANYSM_ERROR_SIGNATURE:
      return "signature";
    case ANYSM_ERROR_LAUNCH:
      return "launch";
    case ANYSM_ERROR_SPLIT_STATE:
      return "split_state";
  }
  return "unknown";
}

}  // namespace anysm::base
