// The other process of the tests in the folder above. Its first argument says what it does.
#include <cstdio>
#include <cstdlib>

#include "base/os/process.hpp"
#include "base/os/store_files.hpp"
#include "base/os/terminal.hpp"
#include "base/strings.hpp"
#include "cache/cache.hpp"
#include "support/child.hpp"

namespace anysm::test {
namespace {

[[noreturn]] void sleep_for_ever() {
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

// Leaves a mark in `folder` for each step. Whoever builds waits until `crowd` have missed.
int get_or_build(const std::string& folder, uint64_t crowd) {
  base::Log log(ANYSM_LOG_WARNING, [&](anysm_log_level, const std::string&) {
    base::add_to_tally(folder + "/warned", 1);
  });
  cache::Options options;
  options.folder = folder + "/cache";
  cache::Cache cache(options, log);
  const cache::Key key = cache::Key().add("n", "0");
  base::add_to_tally(folder + "/missed", cache.get(key) ? 0 : 1);
  const cache::Lock lock = cache.lock(key);
  if (cache.get(key)) return 0;
  base::add_to_tally(folder + "/built", 1);
  eventually([&] { return base::read_tally(folder + "/missed") == crowd; });
  return cache.put(key, {"k.cu", "sm_86", "NVRTC", {}, "code"}).local ? 0 : 1;
}

int act(const std::vector<std::string>& words) {
  if (words[0] == "build") return get_or_build(words[1], std::stoul(words[2]));
  if (words[0] == "crash") std::_Exit(static_cast<int>(0xc0000005));  // an access violation
  if (words[0] == "sleep") sleep_for_ever();
  if (words[0] == "beat") {
    while (base::add_to_tally(words[1], 1))
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (words[0] == "start-beating") base::run_process({{base::executable_path(), "beat", words[1]}});
  std::fputs(base::join(words, "|").c_str(), stdout);
  return 3;
}

}  // namespace
}  // namespace anysm::test

int main(int count, char** arguments) {
  return anysm::test::act(anysm::base::start_console_program(count, arguments));
}
