#include "support/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <stdexcept>

#include "base/os/files.hpp"
#include "base/strings.hpp"
#include "support/scoped_env.hpp"

namespace anysm::test {

Child::Child(const std::function<int()>& body) : id_(fork()) {
  if (id_ < 0) throw std::runtime_error("cannot fork");
  if (id_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    _exit(body());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "a child threw: %s\n", error.what());
    _exit(99);
  }
}

Child::~Child() {
  signal(SIGKILL);
  wait();
}

void Child::signal(int number) const {
  if (id_ > 0) kill(id_, number);
}

bool Child::reap(int flags) {
  int status = 0;
  if (id_ > 0 && waitpid(id_, &status, flags) == id_) {
    id_ = 0;
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }
  return id_ == 0;
}

bool Child::running() { return !reap(WNOHANG); }

int Child::wait() {
  while (!reap(0) && errno == EINTR) {
  }
  return status_;
}

int execute(const Program& program) {
  for (const auto& [name, value] : program.environment) {
    value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
  }
  const auto redirect = [](const std::string& path, int stream) {
    return dup2(open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600), stream) >= 0;
  };
  std::vector<std::string> arguments = program.arguments;
  std::vector<char*> pointers(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
  if (redirect(program.in_file, 0) && redirect(program.out_file, 1) &&
      redirect(program.err_file, 2) && chdir(program.folder.c_str()) == 0) {
    execv(pointers[0], pointers.data());
  }
  return 127;
}

bool cap_address_space(size_t bytes) {
  const rlimit cap{bytes, bytes};
  return setrlimit(RLIMIT_AS, &cap) == 0;
}

namespace {

// The fields of /proc/N/stat from the state on; none if the process is gone.
std::vector<std::string> status_of(int process) {
  std::string line;
  std::getline(std::ifstream(base::format("/proc/{}/stat", process)), line);
  return base::split(line.substr(line.rfind(')') + 1), " ");
}

}  // namespace

static std::string name_of(int process) {
  std::string name;
  std::getline(std::ifstream(base::format("/proc/{}/comm", process)), name);
  return name;
}

std::vector<int> children_of(int parent) {
  std::vector<int> children;
  for (const std::string& name : base::list_folder("/proc")) {
    const int process = static_cast<int>(base::parse_unsigned(name).value_or(0));
    const std::vector<std::string> status = status_of(process);
    if (status.size() > 1 && status[0] != "Z" && status[1] == std::to_string(parent)) {
      const std::vector<int> own =
          name_of(process) == "anysm-keeper" ? children_of(process) : std::vector{process};
      children.insert(children.end(), own.begin(), own.end());
    }
  }
  return children;
}

int child_named(int parent, const std::string& program) {
  for (const int child : children_of(parent)) {
    if (name_of(child) == program) return child;
  }
  return 0;
}

bool is_alive(int process) {
  const std::vector<std::string> status = status_of(process);
  return !status.empty() && status[0] != "Z";
}

double user_seconds(int process) {
  constexpr size_t kUserTicks = 11;
  const std::vector<std::string> status = status_of(process);
  if (status.size() <= kUserTicks) return 0;
  return std::stod(status[kUserTicks]) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

void set_variable(const std::string& name, const std::optional<std::string>& value) {
  value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
}

}  // namespace anysm::test
