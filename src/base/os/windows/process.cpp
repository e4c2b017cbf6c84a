#include "base/os/process.hpp"

#include <algorithm>
#include <csignal>

#include "base/os/serve.hpp"
#include "base/os/store_files.hpp"
#include "base/os/windows/spawn.hpp"
#include "base/strings.hpp"

namespace anysm::base {
namespace {

constexpr DWORD kPipeSize = 1 << 20;
constexpr int kKilled = 9;

// Keeps our end in `ours`, and gives the child's.
Descriptor open_output(Descriptor& ours, const std::string& program) {
  HANDLE reading = nullptr;
  HANDLE writing = nullptr;
  if (CreatePipe(&reading, &writing, nullptr, kPipeSize) == FALSE) throw start_error(program);
  ours = own_handle(reading);
  return own_handle(writing);
}

// Only a named pipe can be waited for with a limit. It has room for one client, which is ours.
Descriptor open_channel(Descriptor& ours, const std::string& program) {
  const std::wstring name = wide(R"(\\.\pipe\anysm-)" + unique_name());
  ours = own_handle(CreateNamedPipeW(
      name.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
      PIPE_REJECT_REMOTE_CLIENTS, 1, kPipeSize, kPipeSize, 0, nullptr));
  if (!ours) throw start_error(program);
  Descriptor theirs = own_handle(CreateFileW(name.c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr,
                                             OPEN_EXISTING, 0, nullptr));
  if (!theirs) throw start_error(program);
  return theirs;
}

// A crash in it opens no dialog.
Descriptor new_job(DWORD flags) {
  Descriptor job = own_handle(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION | flags;
  SetInformationJobObject(handle_of(job), JobObjectExtendedLimitInformation, &limits,
                          sizeof limits);
  return job;
}

int status_of(DWORD exit_code) {
  if (exit_code == STATUS_STACK_OVERFLOW) return kExitOutOfStack;
  if (exit_code == STATUS_NO_MEMORY) return kExitOutOfMemory;
  if (exit_code == static_cast<DWORD>(-kKilled)) return -kKilled;
  if (exit_code == STATUS_ACCESS_VIOLATION) return -SIGSEGV;
  const bool is_exception = exit_code >= 0x80000000 && exit_code < 0xf0000000;
  return is_exception ? -SIGABRT : static_cast<uint8_t>(exit_code);  // ptxas exits with -1
}

// `call` reads or writes from an offset on. `goes_on` is asked whenever the channel is quiet.
template <class Call, class GoesOn>
bool move_bytes(HANDLE channel, size_t size, DWORD quiet_ms, Call call, GoesOn goes_on) {
  const Descriptor event = own_handle(CreateEventW(nullptr, TRUE, FALSE, nullptr));
  for (size_t done = 0; done < size;) {
    OVERLAPPED pending{};
    pending.hEvent = handle_of(event);
    const auto count = static_cast<DWORD>(std::min<size_t>(size - done, kPipeSize));
    if (call(done, count, &pending) == FALSE && GetLastError() != ERROR_IO_PENDING) return false;
    while (WaitForSingleObject(pending.hEvent, quiet_ms) == WAIT_TIMEOUT) {
      if (!goes_on()) CancelIoEx(channel, &pending);
    }
    DWORD moved = 0;
    if (GetOverlappedResult(channel, &pending, &moved, TRUE) == FALSE) return false;
    done += moved;
  }
  return true;
}

}  // namespace

Process::Process(const Command& command) : job_(new_job(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)) {
  const Descriptor output = open_output(output_, command.arguments.front());
  id_ = HandleToLong(spawn({command.arguments, handle_of(output), nullptr, handle_of(job_)}));
}

// This child watches the host itself, since it has a folder to delete before it ends.
Process::Process(const std::string& name, std::string_view program, Addresses /*addresses*/)
    : job_(new_job(0)) {
  const ProgramFile file(name, program);
  const Descriptor output = open_output(output_, name);
  const Descriptor channel = open_channel(channel_, name);
  id_ = HandleToLong(
      spawn({{file.path(), std::to_string(process_id()), std::to_string(channel.number())},
             handle_of(output),
             handle_of(channel),
             handle_of(job_)}));
}

bool Process::wait(const Deadline& deadline, bool (*is_enough)(std::string_view)) {
  while (!deadline.has_come()) {
    read_printed();
    if (is_enough != nullptr && is_enough(printed_)) return true;
    if (id_ == 0 || WaitForSingleObject(LongToHandle(id_), kChildCheckMs) != WAIT_TIMEOUT) {
      return reap(true);
    }
  }
  return false;
}

bool Process::is_running() { return !reap(false); }

std::optional<int> Process::end() {
  if (is_running()) {
    TerminateJobObject(handle_of(job_), -kKilled);
    TerminateProcess(LongToHandle(id_), -kKilled);
    reap(true);
  }
  return status_;
}

// Whether the child has ended.
bool Process::reap(bool waits) {
  if (id_ == 0) return true;
  if (WaitForSingleObject(LongToHandle(id_), waits ? INFINITE : 0) == WAIT_TIMEOUT) return false;
  const Descriptor process(std::exchange(id_, 0));
  DWORD code = 0;
  if (GetExitCodeProcess(handle_of(process), &code) != FALSE) status_ = status_of(code);
  return true;
}

// Takes what is in the pipe, without the carriage returns. False at its end.
bool Process::read_printed() {
  DWORD size = 0;
  std::string text;
  if (PeekNamedPipe(handle_of(output_), nullptr, 0, nullptr, &size, nullptr) == FALSE ||
      !output_.read_up_to(text, size)) {
    return false;
  }
  std::erase(text, '\r');
  if (printed_.size() < kMaxPrinted) printed_ += text;
  return true;
}

// Whether the channel is still worth waiting for.
bool Process::await_channel(short /*events*/, const Deadline& deadline) {
  read_printed();
  return is_running() && !deadline.has_come();
}

bool Process::send_bytes(std::string_view bytes, const Deadline& deadline) {
  const auto write = [&](size_t offset, DWORD count, OVERLAPPED* pending) {
    return WriteFile(handle_of(channel_), bytes.data() + offset, count, nullptr, pending);
  };
  return move_bytes(handle_of(channel_), bytes.size(), kChildCheckMs, write,
                    [&] { return await_channel(0, deadline); });
}

bool Process::receive_bytes(void* into, size_t size, const Deadline& deadline) {
  const auto read = [&](size_t offset, DWORD count, OVERLAPPED* pending) {
    return ReadFile(handle_of(channel_), static_cast<char*>(into) + offset, count, nullptr,
                    pending);
  };
  return move_bytes(handle_of(channel_), size, kChildCheckMs, read,
                    [&] { return await_channel(0, deadline); });
}

void become_program(std::vector<std::string> arguments,
                    const std::map<std::string, std::string>& /*variables*/) {
  throw Error(ANYSM_ERROR_UNSUPPORTED,
              base::format("cannot run '{}': on Windows a process cannot become another program",
                           arguments[0]));
}

bool may_execute(const std::string& path) { return is_file(path); }

bool is_crash(int signal) { return signal == SIGSEGV || signal == SIGABRT; }

}  // namespace anysm::base
