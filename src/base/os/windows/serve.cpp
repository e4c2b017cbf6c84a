#include "base/os/serve.hpp"

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <mutex>

#include "base/os/threads.hpp"
#include "base/os/windows/win32.hpp"

namespace anysm::base {
namespace {

constexpr int kFirstMessageSeconds = 60;
constexpr uint64_t kNever = UINT64_MAX;

std::mutex state_mutex;
std::string leftover_folder;
uint64_t idle_until_ms = kNever;

// No DLL is told: the compilers' would wait for a compile that is under way.
[[noreturn]] void end_at_once(int status) {
  TerminateProcess(GetCurrentProcess(), status);
  std::abort();
}

// The caller holds `state_mutex`, so no further job is taken.
[[noreturn]] void end_while_locked(int status) {
  std::error_code ignored;
  if (!leftover_folder.empty()) std::filesystem::remove_all(wide_path(leftover_folder), ignored);
  end_at_once(status);
}

void stay_idle_for(std::optional<int> seconds) {
  const std::lock_guard lock(state_mutex);
  idle_until_ms = seconds ? GetTickCount64() + uint64_t{1000} * *seconds : kNever;
}

bool send_message(const Descriptor& channel, std::string_view message) {
  const uint64_t size = message.size();
  return channel.write_all({reinterpret_cast<const char*>(&size), sizeof size}) &&
         channel.write_all(message);
}

// Returns when the host has hung up.
void answer_messages(const Descriptor& channel,
                     const std::function<Served(std::string_view)>& serve) {
  for (int idle_seconds = kFirstMessageSeconds;;) {
    stay_idle_for(idle_seconds);
    uint64_t size = 0;
    std::string message;
    if (!channel.read_up_to(message, sizeof size) || message.size() != sizeof size) return;
    stay_idle_for(std::nullopt);
    std::memcpy(&size, message.data(), sizeof size);
    if (!channel.read_up_to(message, size) || message.size() != size) return;
    if (!send_message(channel, {})) return;
    const Served served = serve(message);
    if (!send_message(channel, served.answer)) return;
    idle_seconds = served.idle_seconds;
  }
}

}  // namespace

void end_serving(int status) {
  const std::lock_guard lock(state_mutex);
  end_while_locked(status);
}

void serve_host(char** arguments, const std::function<Served(std::string_view)>& serve) {
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  SetUnhandledExceptionFilter([](EXCEPTION_POINTERS* crash) -> LONG {
    end_at_once(static_cast<int>(crash->ExceptionRecord->ExceptionCode));
  });
  const Descriptor host =
      own_handle(OpenProcess(SYNCHRONIZE, FALSE, std::strtoul(arguments[1], nullptr, 10)));
  const Descriptor channel(std::atoi(arguments[2]));
  const bool started = start_compiler_thread([&] {
    try {
      answer_messages(channel, serve);
    } catch (const std::bad_alloc&) {
      end_at_once(kExitOutOfMemory);
    }
    end_serving(0);
  });
  if (!started) end_at_once(kExitOutOfMemory);
  constexpr DWORD kCheckMs = 1000;
  while (true) {
    const bool host_has_ended = WaitForSingleObject(handle_of(host), kCheckMs) == WAIT_OBJECT_0;
    const std::lock_guard lock(state_mutex);
    if (host_has_ended || GetTickCount64() >= idle_until_ms) end_while_locked(0);
  }
}

void delete_at_end(const std::string& folder) {
  const std::lock_guard lock(state_mutex);
  leftover_folder = folder;
}

// Windows has no fixed addresses, so nothing asks for a copy of the process either.
uint64_t settle_addresses() { return 0; }

int start_copy(const std::string& /*lock*/, std::string_view /*label*/, const CopysWork& /*work*/) {
  return 0;
}

void kill_copy(int /*number*/) {}

}  // namespace anysm::base
