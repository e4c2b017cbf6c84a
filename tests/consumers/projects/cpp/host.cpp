// A host with a spdlog of its own, which it shows to every library in the process.
#include <spdlog/spdlog.h>

#include <anysm/anysm.hpp>
#include <cstdio>

#include "answer.h"

extern "C" int run_plugin();

int main() try {
  spdlog::set_pattern("host %v");
  spdlog::info("spdlog {}", SPDLOG_VERSION);
  const anysm::Runtime jit;
  const anysm::Module module = jit.load(kernels::answer);
  const int status = run_plugin();
  spdlog::info("still logs its own way");
  return status;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
