#include "base/os/serve.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "base/os/linux/spawn.hpp"
#include "base/os/threads.hpp"

namespace anysm::base {
namespace {

constexpr int kFirstMessageSeconds = 60;

std::mutex leftover_mutex;
std::array<char, 4096> leftover_folder;
uintptr_t stack_end;
int channel_number;
int last_copy;  // it is reaped only by the next one's start, so its number stays its own

bool has_fixed_addresses() { return (personality(kAskPersonality) & ADDR_NO_RANDOMIZE) != 0; }

// Tells the two crashes that have a cure from the rest, which end the process as they would have.
void on_crash(int signal, siginfo_t* details, void* /*context*/) {
  constexpr uintptr_t kLargestFrame = 1 << 20;
  const auto address = reinterpret_cast<uintptr_t>(details->si_addr);
  if (signal == SIGSEGV && address + kLargestFrame - stack_end < 2 * kLargestFrame) {
    _exit(kExitOutOfStack);
  }
  if (errno == ENOMEM) _exit(kExitOutOfMemory);
  raise(signal);
}

void explain_crashes_of_this_thread() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* lowest = nullptr;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    stack_end = reinterpret_cast<uintptr_t>(lowest);
  }
  static std::array<char, 64 << 10> spare_stack;
  const stack_t spare{spare_stack.data(), 0, spare_stack.size()};
  sigaltstack(&spare, nullptr);
  struct sigaction action {};
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT}) sigaction(signal, &action, nullptr);
}

void receive_exactly(int channel, void* into, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = recv(channel, static_cast<char*>(into) + done, size - done, 0);
    if (count == 0 || (count < 0 && errno != EINTR)) end_serving(0);
    if (count > 0) done += static_cast<size_t>(count);
  }
}

void send_message(const Descriptor& channel, std::string_view message) {
  const uint64_t size = message.size();
  if (!channel.write_all({reinterpret_cast<const char*>(&size), sizeof size}) ||
      !channel.write_all(message)) {
    end_serving(0);
  }
}

[[noreturn]] void answer_messages(const Descriptor& channel,
                                  const std::function<Served(std::string_view)>& serve) {
  for (int idle_seconds = kFirstMessageSeconds;;) {
    pollfd waiting{channel.number(), POLLIN, 0};
    if (poll(&waiting, 1, idle_seconds * 1000) == 0) end_serving(0);
    uint64_t size = 0;
    receive_exactly(channel.number(), &size, sizeof size);
    std::string message(size, '\0');
    receive_exactly(channel.number(), message.data(), size);
    send_message(channel, {});
    errno = 0;
    const Served served = serve(message);
    send_message(channel, served.answer);
    idle_seconds = served.idle_seconds;
  }
}

sigset_t signals_of_host() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, kParentThreadEnded);
  sigaddset(&signals, SIGTERM);  // from a host that exits
  return signals;
}

void wait_for_end_of_host(pid_t parent, int channel) {
  const sigset_t wanted = signals_of_host();
  std::array<pollfd, 2> watched{
      {{channel, POLLRDHUP, 0}, {signalfd(-1, &wanted, SFD_NONBLOCK), POLLIN, 0}}};
  constexpr int kCheckMs = 1000;  // where the system has no such signal
  while (getppid() == parent && watched[0].revents == 0) {
    poll(watched.data(), watched.size(), kCheckMs);
    signalfd_siginfo taken{};
    while (read(watched[1].fd, &taken, sizeof taken) > 0) {
      if (taken.ssi_signo == SIGTERM) return;
    }
  }
}

}  // namespace

// No exit handler runs: the compilers' would wait for a compile that is under way.
void end_serving(int status) {
  leftover_mutex.lock();
  std::error_code ignored;
  if (leftover_folder[0] != 0) std::filesystem::remove_all(leftover_folder.data(), ignored);
  _exit(status);
}

void serve_host(char** arguments, const std::function<Served(std::string_view)>& serve) {
  const pid_t parent = getppid();
  const sigset_t watched = signals_of_host();
  pthread_sigmask(SIG_BLOCK, &watched, nullptr);
  prctl(PR_SET_NAME, arguments[0]);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  // A second thread's own arena grows a page at a time, and reserves address space.
  mallopt(M_ARENA_MAX, 1);
  // Until settle_addresses(), since a mapping for a large first message would move the library.
  if (has_fixed_addresses()) mallopt(M_MMAP_MAX, 0);
  channel_number = std::atoi(arguments[1]);
  const Descriptor channel(channel_number);
  const bool started = start_compiler_thread([&] {
    explain_crashes_of_this_thread();
    try {
      answer_messages(channel, serve);
    } catch (const std::bad_alloc&) {
      _exit(kExitOutOfMemory);
    }
  });
  if (!started) _exit(kExitOutOfMemory);
  wait_for_end_of_host(parent, channel.number());
  end_serving(0);
}

void delete_at_end(const std::string& folder) {
  const std::lock_guard lock(leftover_mutex);
  if (folder.size() >= leftover_folder.size()) return;
  leftover_folder[folder.copy(leftover_folder.data(), folder.size())] = 0;
}

// Mappings are placed from the top down. One page is left as a fence, with room above it for all
// the small ones, so a large one goes just below it.
uint64_t settle_addresses() {
  constexpr size_t kRoom = size_t{900} << 20;
  constexpr int kUsualMostMappings = 65536;
  if (!has_fixed_addresses()) return 0;
  mallopt(M_MMAP_MAX, kUsualMostMappings);
  rlimit space{};
  if (getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur != RLIM_INFINITY) return 0;
  void* const fence = mmap(nullptr, kRoom, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (fence == MAP_FAILED) return 0;
  const auto page = static_cast<size_t>(getpagesize());
  munmap(static_cast<char*>(fence) + page, kRoom - page);
  return reinterpret_cast<uintptr_t>(fence);
}

int start_copy(const std::string& lock, std::string_view label, const CopysWork& work) {
  constexpr int kLowPriority = 5;  // any lower, and a busy machine would never let it finish
  constexpr unsigned kLongestSeconds = 120;
  const Descriptor held(open(lock.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!held || flock(held.number(), LOCK_EX | LOCK_NB) != 0 || ftruncate(held.number(), 0) != 0 ||
      !held.write_all(label)) {
    return 0;
  }
  if (last_copy > 0) waitpid(last_copy, nullptr, WNOHANG);
  last_copy = fork();
  if (last_copy > 0) setpgid(last_copy, last_copy);  // the host kills this process's whole group
  if (last_copy != 0) return std::max(last_copy, 0);

  close(channel_number);
  const int nothing = open("/dev/null", O_WRONLY);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, stream);
  prctl(PR_SET_NAME, "anysm-headers");
  setpriority(PRIO_PROCESS, 0, kLowPriority);
  umask(0077);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  alarm(kLongestSeconds);
  work([&] {
    struct stat status {};
    return fstat(held.number(), &status) == 0 && status.st_nlink > 0;
  });
  _exit(0);
}

void kill_copy(int number) {
  kill(number, SIGKILL);
  waitpid(number, nullptr, 0);
}

}  // namespace anysm::base
