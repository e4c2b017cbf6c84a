#include "probe.hpp"

#include <algorithm>
#include <iostream>
#include <limits>

namespace anysm::bench {

void wait_for_turn() {
  std::cout << "ready" << std::endl;
  std::string line;
  if (!std::getline(std::cin, line)) throw std::runtime_error("the benchmark has ended");
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values.at(values.size() / 2);
}

Laps::Laps() {
  ends_.reserve(16);
  watch_ = {};
}

Figures Laps::figures() const {
  Figures figures;
  double& total = figures["total"];
  for (const auto& [stage, end] : ends_) {
    figures[stage] = end - total;
    total = end;
  }
  return figures;
}

}  // namespace anysm::bench

int main(int count, char** words) try {
  using namespace anysm::bench;
  const std::map<std::string, Figures (*)(const Arguments&)> probes = {
      {"first-by-hand", first_by_hand},
      {"first-by-driver", first_by_driver},
      {"first-by-nvrtc", first_by_nvrtc},
      {"first-by-anysm", first_by_anysm},
      {"all-by-anysm", all_by_anysm},
      {"traces-by-driver", traces_by_driver},
      {"traces-by-anysm", traces_by_anysm},
      {"many-by-nvrtc", many_by_nvrtc},
      {"many-by-anysm", many_by_anysm},
      {"launches", launches},
      {"running-by-hand", running_by_hand},
      {"running-by-anysm", running_by_anysm},
      {"index-ptx", index_ptx},
      {"fill-cache", fill_cache},
      {"hit-cache", hit_cache},
  };
  if (count < 2 || !probes.contains(words[1])) throw std::runtime_error("run tools/bench.sh");
  const Figures figures = probes.at(words[1])({words + 2, words + count});
  std::cout.precision(12);
  const char* separator = "{";
  for (const auto& [name, value] : figures) {
    std::cout << separator << '"' << name << "\": " << value;
    separator = ", ";
  }
  std::cout << '}' << std::endl;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  return 0;
} catch (const std::exception& error) {
  std::cerr << "anysm_bench: " << error.what() << '\n';
  return 1;
}
