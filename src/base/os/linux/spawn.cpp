#include "base/os/linux/spawn.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "base/os/files.hpp"
#include "base/os/linux/blocked_signals.hpp"
#include "base/os/linux/keeper.hpp"
#include "base/os/system.hpp"
#include "base/per_process.hpp"
#include "base/strings.hpp"

// posix_spawn can neither hide a child from the host, nor tie its life to the host's, nor run a
// file in memory. This is the host's side of what does.
namespace anysm::base {
namespace {

constexpr long kCloseRange = 436;  // on every architecture; older headers lack the name
constexpr unsigned kEveryDescriptor = ~0U;
// A small compile spends a third of its time on the page faults of a heap that grows. So it grows
// in large steps, of huge pages, and keeps what it has.
constexpr const char* kHeapTunables =
    "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x1000000:glibc.malloc.mmap_threshold=0x2000000:"
    "glibc.malloc.trim_threshold=0x4000000";

// Before Linux 5.9 descriptors are closed one by one, so their range should be small.
unsigned last_descriptor_to_close() {
  if (syscall(kCloseRange, kEveryDescriptor, kEveryDescriptor, 0) == 0) return kEveryDescriptor;
  constexpr uint64_t kMargin = 1024;  // for those that other threads open meanwhile
  uint64_t highest = 0;
  for (const std::string& name : list_folder("/proc/self/fd")) {
    highest = std::max(highest, parse_unsigned(name).value_or(0));
  }
  return static_cast<unsigned>(highest + kMargin);
}

std::vector<char*> environment_for_child(std::string& tunables) {
  tunables = base::format("GLIBC_TUNABLES={}", kHeapTunables);
  if (const auto own = env("GLIBC_TUNABLES")) tunables += ':' + *own;  // the later ones win
  std::vector<char*> all{const_cast<char*>("LC_ALL=C"), tunables.data()};
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (!text.starts_with("LC_ALL=") && !text.starts_with("GLIBC_TUNABLES="))
      all.push_back(*variable);
  }
  all.push_back(nullptr);
  return all;
}

// Valgrind ends a program that makes such a process, where others only refuse it.
bool may_have_keepers() {
  return env("LD_PRELOAD").value_or("").find("vgpreload") == std::string::npos;
}

int stage_of(const Keeping& keeping) { return __atomic_load_n(&keeping.stage, __ATOMIC_ACQUIRE); }

// For a short while only, since a keeper that is killed announces nothing.
void await_stage_after(Keeping& keeping, int stage) {
  const timespec pause{0, 10'000'000};
  syscall(SYS_futex, &keeping.stage, FUTEX_WAIT_PRIVATE, stage, &pause);
}

// A keeper uses its memory and our code until it is reaped, so each is kept here until then.
struct Children {
  std::mutex mutex;
  std::vector<std::shared_ptr<Child>> all;
  bool is_closed = false;  // the host is exiting, and nothing would reap another
};
std::atomic<PerProcess<Children>*> children_ever = nullptr;

Children& children() {
  static PerProcess<Children>* const each = children_ever = new PerProcess<Children>;
  return each->get();
}

void await_end(Child& child, const Stopwatch& watch, double seconds) {
  while (!child.is_gone() && watch.seconds() < seconds)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
}

// What outlives the host goes to the system's first process, which in a container often never
// reaps. This runs after all exit handlers. A precompiled header that is being written takes a
// moment longer than its compile.
__attribute__((destructor)) void end_children() {
  constexpr double kPatienceSeconds = 5;
  if (children_ever == nullptr) return;
  note_exit();
  const std::lock_guard lock(children().mutex);
  children().is_closed = true;
  for (const auto& child : children().all) child->signal(SIGTERM);
  const Stopwatch watch;
  for (const auto& child : children().all) {
    await_end(*child, watch, kPatienceSeconds);
    child->kill_all();
  }
}

}  // namespace

Child::Child() : keeping_(new Keeping) {}  // with no braces, which would touch its stacks

Child::~Child() = default;

std::shared_ptr<Child> Child::start(const Spawn& spawn) {
  const std::string& name = spawn.arguments.front();
  const std::string path =
      spawn.program < 0 ? name : base::format("/proc/self/fd/{}", spawn.program);
  std::vector<char*> arguments(spawn.arguments.size() + 1);
  for (size_t at = 0; at < spawn.arguments.size(); ++at)
    arguments[at] = const_cast<char*>(spawn.arguments[at].c_str());
  std::string tunables;
  const std::vector<char*> environment = environment_for_child(tunables);
  std::vector<int> spared = spawn.kept;
  if (spawn.program >= 0) spared.push_back(spawn.program);
  std::ranges::sort(spared);

  auto child = std::make_shared<Child>();
  Keeping& keeping = *child->keeping_;
  keeping.path = path.c_str();
  keeping.arguments = arguments.data();
  keeping.environment = environment.data();
  keeping.program = spawn.program;
  keeping.output = spawn.output;
  keeping.spared = spared.data();
  keeping.spared_count = spared.size();
  keeping.last_descriptor = last_descriptor_to_close();
  keeping.death_signal = spawn.death_signal;
  keeping.fixed_addresses = spawn.fixed_addresses;
  keeping.parent = getpid();

  const BlockedSignals blocked;
  {
    const std::lock_guard lock(children().mutex);
    if (children().is_closed) throw Error(ANYSM_ERROR_CANCELLED, "the process is exiting");
    std::erase_if(children().all, [](const auto& other) { return other->is_gone(); });
    children().all.reserve(children().all.size() + 1);
    int id = may_have_keepers() ? start_keeper(keeping) : -EINVAL;
    child->has_keeper_ = id > 0;
    if (id < 0 && !is_shortage(-id)) id = start_without_keeper(keeping);
    if (id < 0) throw start_error(name, -id);
    if (!child->has_keeper_) setpgid(id, id);  // an emulator does not wait for the child to do so
    child->id_ = id;
    children().all.push_back(child);
  }
  while (child->has_keeper_ && stage_of(keeping) == Keeping::starting && !child->is_gone())
    await_stage_after(keeping, Keeping::starting);
  const int failure = __atomic_load_n(&keeping.failure, __ATOMIC_ACQUIRE);
  if (failure == 0) return child;
  child->has_ended(true);
  throw start_error(name, failure);
}

// Whether our own child is gone. In a fork of the host, it never was that process's.
bool Child::reap(bool waits) {
  if (forks_ != fork_count()) return true;
  const std::lock_guard lock(mutex_);
  if (id_ == 0) return true;
  int status = 0;
  pid_t found = 0;
  do {
    found = waitpid(id_, &status, __WALL | (waits ? 0 : WNOHANG));
  } while (found < 0 && errno == EINTR);
  if (found == 0) return false;
  if (found > 0) own_status_ = status;
  id_ = 0;
  return true;
}

bool Child::is_gone() { return reap(false); }

bool Child::has_ended(bool waits) {
  while (stage_of(*keeping_) != Keeping::ended) {
    if (is_gone()) return true;
    if (!waits) return false;
    has_keeper_ ? await_stage_after(*keeping_, Keeping::running)
                : std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  if (keeping_->lingers == 0) reap(true);
  return true;
}

void Child::signal(int number) {
  if (is_gone()) return;
  const std::lock_guard lock(mutex_);
  if (id_ == 0) return;
  __atomic_store_n(&keeping_->wanted_signal, number, __ATOMIC_RELEASE);
  has_keeper_ ? kill(id_, SIGHUP) : kill(-id_, number);
}

void Child::kill_all() {
  if (is_gone()) return;
  // A keeper reaps its children, and then ends by itself.
  const std::string list = [&] {
    const std::lock_guard lock(mutex_);
    return base::format("/proc/{0}/task/{0}/children", id_);
  }();
  if (has_keeper_ && is_file(list)) {
    for (const std::string& number : split(read_range(list, 0, 4096), " "))
      if (const auto id = parse_unsigned(number)) kill(static_cast<pid_t>(*id), SIGKILL);
    await_end(*this, Stopwatch(), 1);
  }
  {
    const std::lock_guard lock(mutex_);
    if (id_ != 0) kill(id_, SIGKILL);
  }
  reap(true);
}

std::optional<int> Child::status() {
  if (forks_ != fork_count()) return std::nullopt;
  const std::lock_guard lock(mutex_);
  const std::optional<int> status =
      stage_of(*keeping_) == Keeping::ended ? keeping_->status : own_status_;
  if (!status) return std::nullopt;
  return WIFEXITED(*status) ? WEXITSTATUS(*status) : -WTERMSIG(*status);
}

Error start_error(const std::string& program, int cause) {
  const std::string text = base::format("cannot run '{}': {}", program, error_text(cause));
  if (is_shortage(cause)) return shortage_error(text);
  return {ANYSM_ERROR_IO, text,
          "check that it is a program for this machine, and that it may be run"};
}

Descriptor above_standard_streams(int number) {
  Descriptor descriptor(number);
  if (!descriptor || number > STDERR_FILENO) return descriptor;
  return Descriptor(fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

}  // namespace anysm::base
