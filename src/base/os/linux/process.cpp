#include "base/os/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "base/os/linux/spawn.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"

// A fork of the host may hold a child's pipe or socket open, so their end is not enough to wait
// for: whenever they are quiet, the child itself is asked after.
namespace anysm::base {
namespace {

// Keeps our end in `ours`, and gives the child's.
Descriptor open_output(Descriptor& ours, const std::string& program) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw start_error(program, errno);
  ours = above_standard_streams(ends[0]);
  fcntl(ours.number(), F_SETFL, O_NONBLOCK);
  return above_standard_streams(ends[1]);
}

Descriptor program_in_memory(const std::string& name, std::string_view program) {
  constexpr unsigned kExecutable = 0x10;  // MFD_EXEC, which Linux refuses before 6.3
  int number = memfd_create(name.c_str(), MFD_CLOEXEC | kExecutable);
  if (number < 0 && errno == EINVAL) number = memfd_create(name.c_str(), MFD_CLOEXEC);
  Descriptor file = above_standard_streams(number);
  if (!file) throw start_error(name, errno);
  if (!file_size_allowed(program.size())) throw start_error(name, EFBIG);
  if (!file.write_all(program)) throw start_error(name, ENOMEM);
  return file;
}

// It has no name by the time that it runs. Nothing may have it open for writing then.
Descriptor program_on_disk(const std::string& name, std::string_view program,
                           const std::string& folder) {
  std::string path = join_path(folder, name + "-XXXXXX");
  const Descriptor writing(mkostemp(path.data(), O_CLOEXEC));
  if (!writing) throw start_error(name, errno);
  Descriptor file = above_standard_streams(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  unlink(path.c_str());
  if (!file || fchmod(writing.number(), 0700) != 0) throw start_error(name, errno);
  if (!file_size_allowed(program.size())) throw start_error(name, EFBIG);
  if (!writing.write_all(program)) throw start_error(name, errno);
  return file;
}

}  // namespace

Process::Process(const Command& command) {
  const std::string& path = command.arguments.front();
  if (!may_execute(path)) throw start_error(path, errno);
  const Descriptor output = open_output(output_, path);
  Spawn child{.arguments = command.arguments, .output = output.number()};
  for (const ScratchFile* file : command.files) {
    if (file->descriptor() >= 0) child.kept.push_back(file->descriptor());
  }
  child_ = Child::start(child);
}

Process::Process(const std::string& name, std::string_view program, Addresses addresses) {
  const Descriptor output = open_output(output_, name);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw start_error(name, errno);
  }
  channel_ = above_standard_streams(ends[0]);
  const Descriptor channel = above_standard_streams(ends[1]);
  Spawn child{.arguments = {name, std::to_string(channel.number())},
              .output = output.number(),
              .kept = {channel.number()},
              .death_signal = kParentThreadEnded,
              .fixed_addresses = addresses == Addresses::fixed_if_allowed};
  // A system may forbid running files in memory, or those of some folders.
  const auto start = [&](const Descriptor& file) {
    child.program = file.number();
    child_ = Child::start(child);
  };
  try {
    start(program_in_memory(name, program));
  } catch (const Error& refusal) {
    if (refusal.code() != ANYSM_ERROR_IO) throw;
    for (const std::string& folder :
         {env("TMPDIR").value_or("/tmp"), user_cache_folder(), env("XDG_RUNTIME_DIR").value_or(""),
          std::string("/var/tmp")}) {
      try {
        if (!is_absolute(folder)) continue;
        start(program_on_disk(name, program, folder));
        return;
      } catch (const Error& error) {
        if (error.code() != ANYSM_ERROR_IO) throw;
      }
    }
    throw;
  }
}

bool Process::wait(const Deadline& deadline, bool (*is_enough)(std::string_view)) {
  while (!deadline.has_come()) {
    pollfd output{output_.number(), POLLIN, 0};
    const bool is_quiet = poll(&output, 1, kChildCheckMs) <= 0;
    if (is_quiet ? !is_running() : !read_printed()) return reap(true);
    if (is_enough != nullptr && is_enough(printed_)) return true;
  }
  return false;
}

bool Process::is_running() { return !reap(false); }

std::optional<int> Process::end() {
  child_->signal(SIGKILL);
  reap(true);
  return child_->status();
}

// Whether the child has ended.
bool Process::reap(bool waits) { return child_->has_ended(waits); }

// Takes what is in the pipe. False at its end.
bool Process::read_printed() {
  std::array<char, 64 << 10> buffer;  // all that a pipe holds
  const ssize_t count = read(output_.number(), buffer.data(), buffer.size());
  if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
  if (printed_.size() < kMaxPrinted) printed_.append(buffer.data(), static_cast<size_t>(count));
  return true;
}

bool Process::await_channel(short events, const Deadline& deadline) {
  std::array<pollfd, 2> both{{{channel_.number(), events, 0}, {output_.number(), POLLIN, 0}}};
  while (!deadline.has_come()) {
    if (poll(both.data(), both.size(), kChildCheckMs) <= 0) {
      if (!is_running()) return false;
      continue;
    }
    if (both[0].revents != 0) return true;
    if (!read_printed()) both[1].fd = -1;
  }
  return false;
}

bool Process::send_bytes(std::string_view bytes, const Deadline& deadline) {
  while (!bytes.empty() && await_channel(POLLOUT, deadline)) {
    const ssize_t count =
        ::send(channel_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0 && errno != EAGAIN && errno != EINTR) break;
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
  return bytes.empty();
}

bool Process::receive_bytes(void* into, size_t size, const Deadline& deadline) {
  size_t done = 0;
  while (done < size && await_channel(POLLIN, deadline)) {
    const ssize_t count =
        recv(channel_.number(), static_cast<char*>(into) + done, size - done, MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) break;
    if (count > 0) done += static_cast<size_t>(count);
  }
  return done == size;
}

bool may_execute(const std::string& path) { return access(path.c_str(), X_OK) == 0; }

bool is_crash(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
         signal == SIGABRT || signal == SIGTRAP;
}

}  // namespace anysm::base
