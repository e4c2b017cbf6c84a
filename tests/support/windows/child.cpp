#include "support/child.hpp"

#include <cstdio>
#include <thread>

#include "base/os/file_calls.hpp"
#include "base/os/system.hpp"
#include "base/os/windows/spawn.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "support/scoped_env.hpp"

namespace anysm::test {
namespace {

thread_local const std::atomic<bool>* is_killed = nullptr;

// LD_LIBRARY_PATH stands for the folders in which only this program is to find DLLs.
std::wstring environment_block(const Environment& changes) {
  Environment all;
  for (const std::string& text : base::split(base::variables_starting(""), {"\0", 1})) {
    all[text.substr(0, text.find('=', 1))] = text.substr(text.find('=', 1) + 1);
  }
  for (const auto& [name, value] : changes) all[name] = value;
  std::vector<std::string> folders = base::split_paths(all["PATH"]);
  std::erase_if(folders, [](const std::string& path) { return path.ends_with("fake_driver"); });
  all["PATH"] = all["LD_LIBRARY_PATH"] + ';' + base::join(folders, ";");
  std::string block;
  for (const auto& [name, value] : all) {
    if (!value.empty()) block.append(name + '=' + value).push_back('\0');
  }
  return base::wide(block);
}

base::Descriptor inheritable(const std::string& path, base::Open purpose) {
  base::Descriptor file = base::open_file(path == "/dev/null" ? "NUL" : path, purpose);
  SetHandleInformation(base::handle_of(file), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  return file;
}

}  // namespace

struct Child::Thread {
  std::atomic<bool> killed = false;
  std::atomic<bool> ended = false;
  std::thread thread;
};

Child::Child(const std::function<int()>& body) : id_(0), thread_(std::make_shared<Thread>()) {
  thread_->thread = std::thread([this, body] {
    is_killed = &thread_->killed;
    try {
      status_ = body();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "a child threw: %s\n", error.what());
      status_ = 99;
    }
    thread_->ended = true;
  });
}

Child::~Child() {
  signal(0);
  wait();
}

void Child::signal(int /*number*/) const { thread_->killed = true; }

bool Child::running() { return !thread_->ended; }

int Child::wait() {
  if (thread_->thread.joinable()) thread_->thread.join();
  return status_;
}

int execute(const Program& program) {
  const base::Descriptor in = inheritable(program.in_file, base::Open::input);
  const base::Descriptor out = inheritable(program.out_file, base::Open::appending);
  const base::Descriptor err = inheritable(program.err_file, base::Open::appending);
  STARTUPINFOW start{sizeof start};
  start.dwFlags = STARTF_USESTDHANDLES;
  start.hStdInput = base::handle_of(in);
  start.hStdOutput = base::handle_of(out);
  start.hStdError = base::handle_of(err);
  PROCESS_INFORMATION started{};
  if (CreateProcessW(nullptr, base::command_line(program.arguments).data(), nullptr, nullptr, TRUE,
                     CREATE_UNICODE_ENVIRONMENT | DETACHED_PROCESS,
                     environment_block(program.environment).data(),
                     base::wide_path(program.folder).c_str(), &start, &started) == FALSE) {
    return 127;
  }
  CloseHandle(started.hThread);
  const base::Descriptor process = base::own_handle(started.hProcess);
  while (WaitForSingleObject(started.hProcess, 10) == WAIT_TIMEOUT) {
    if (is_killed != nullptr && *is_killed) TerminateProcess(started.hProcess, -9);
  }
  DWORD status = 0;
  GetExitCodeProcess(started.hProcess, &status);
  return static_cast<int>(status);
}

bool cap_address_space(size_t /*bytes*/) { return true; }

void set_variable(const std::string& name, const std::optional<std::string>& value) {
  SetEnvironmentVariableW(base::wide(name).c_str(), value ? base::wide(*value).c_str() : nullptr);
}

}  // namespace anysm::test
