#include "base/os/file_lock.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <tuple>

#include "base/os/file_calls.hpp"
#include "base/os/store_files.hpp"
#include "base/os/system.hpp"
#include "base/os/threads.hpp"

namespace anysm::base {
namespace {

using std::chrono::milliseconds;

constexpr int kBeatsInPatience = 10;
constexpr milliseconds kLongestLockPause{50};

bool is_still_at(const Descriptor& file, const std::string& path) {
  const std::optional<FileInfo> opened = info_of(file);
  const std::optional<FileInfo> named = opened ? link_info(path) : std::nullopt;
  return named && opened->inode == named->inode;
}

bool unlink_if_still_at(const Descriptor& file, const std::string& path) {
  return is_still_at(file, path) && delete_file(path);
}

struct LockAttempt {
  enum { taken, held, changed, impossible } outcome;
  Descriptor file = Descriptor();
};

// Opening anew each time also makes NFS fetch the file's time anew.
LockAttempt attempt_lock(const std::string& path) {
  Descriptor file = open_file(path, Open::new_lock);
  const bool created = static_cast<bool>(file);
  if (!created) {
    if (errno != EEXIST) return {LockAttempt::impossible};
    file = open_file(path, Open::old_lock);
    const bool gone = errno == ENOENT || is_stale(errno);
    if (!file) return {gone ? LockAttempt::changed : LockAttempt::impossible};
  }
  if (!try_lock(file)) {
    const bool ours =
        created && errno != EWOULDBLOCK;  // with no locks here, making it is taking it
    return {ours ? LockAttempt::taken : LockAttempt::held, std::move(file)};
  }
  if (!is_still_at(file, path)) return {LockAttempt::changed};
  return {LockAttempt::taken, std::move(file)};
}

// Only compared with earlier ones, never with our clock, which may differ from a file server's.
using SignOfLife = std::pair<uint64_t, int64_t>;

SignOfLife sign_of_life(const Descriptor& file) {
  const FileInfo info = info_of(file).value_or(FileInfo{});
  return {info.inode, info.modified_ns};
}

}  // namespace

class FileLock::Heartbeat {
 public:
  Heartbeat(const Descriptor& file, milliseconds beat) {
    thread_ = start_thread([this, &file, beat] {
      std::unique_lock lock(mutex_);
      while (!wake_.wait_for(lock, beat, [this] { return done_; })) touch(file);
    });
  }
  ~Heartbeat() {
    {
      const std::lock_guard lock(mutex_);
      done_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

 private:
  std::mutex mutex_;
  std::condition_variable wake_;
  bool done_ = false;
  std::thread thread_;
};

std::unique_ptr<FileLock> FileLock::acquire(const std::string& path, milliseconds patience,
                                            const std::function<bool()>& give_up) {
  SignOfLife last_sign;
  // Our own pauses are added up, so that time in which we were suspended as well does not count.
  milliseconds silence{0};
  for (milliseconds pause{1};; pause = std::min(pause * 2, kLongestLockPause)) {
    LockAttempt attempt = attempt_lock(path);
    if (attempt.outcome == LockAttempt::impossible) return nullptr;
    if (attempt.outcome == LockAttempt::taken) {
      const milliseconds beat = std::max(patience / kBeatsInPatience, milliseconds(1));
      return std::unique_ptr<FileLock>(new FileLock(path, std::move(attempt.file), beat));
    }
    if (const SignOfLife sign = sign_of_life(attempt.file); sign != last_sign) {
      last_sign = sign;
      silence = {};
    } else if (silence > 2 * patience) {
      return nullptr;  // the file cannot be deleted either
    } else if (silence > patience) {
      unlink_if_still_at(attempt.file, path);
    }
    if (give_up && give_up()) return nullptr;
    std::this_thread::sleep_for(pause);
    silence += pause;
  }
}

bool FileLock::remove_if_abandoned(const std::string& path) {
  const Descriptor file = open_file(path, Open::old_lock);
  return file && try_lock(file) && unlink_if_still_at(file, path);
}

FileLock::FileLock(std::string path, Descriptor file, milliseconds beat)
    : path_(std::move(path)), file_(std::move(file)), owner_(process_id()) {
  touch(file_);  // it may be a dead holder's file
  try {
    heartbeat_ = std::make_unique<Heartbeat>(file_, beat);
  } catch (const std::system_error&) {
    heartbeat_ = nullptr;  // with no thread to be had, others wait only as for a stopped holder
  }
}

FileLock::~FileLock() {
  if (owner_ != process_id()) {
    std::ignore = heartbeat_.release();  // its thread exists only in the parent
    return;
  }
  heartbeat_.reset();
  unlink_if_still_at(file_, path_);
  unlock(file_);  // closing is not enough while a forked child has it open
}

}  // namespace anysm::base
