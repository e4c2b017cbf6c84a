#include "base/os/threads.hpp"

#include <process.h>

#include <memory>

#include "base/os/loader.hpp"
#include "base/os/windows/win32.hpp"

namespace anysm::base {
namespace {

unsigned __stdcall run_compiler_thread(void* argument) {
  const std::unique_ptr<std::function<void()>> work(static_cast<std::function<void()>*>(argument));
  (*work)();
  return 0;
}

}  // namespace

std::thread start_thread(std::function<void()> work) {
  keep_own_library();
  return std::thread(std::move(work));
}

bool start_compiler_thread(std::function<void()> work) {
  constexpr unsigned kStackSize = 256 << 20;  // address space only
  auto* argument = new std::function<void()>(std::move(work));
  const Descriptor thread = own_handle(
      reinterpret_cast<HANDLE>(_beginthreadex(nullptr, kStackSize, run_compiler_thread, argument,
                                              STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr)));
  if (!thread) delete argument;
  return static_cast<bool>(thread);
}

// Windows has no such signal.
SwallowedSigpipe::SwallowedSigpipe() = default;
SwallowedSigpipe::~SwallowedSigpipe() = default;

}  // namespace anysm::base
