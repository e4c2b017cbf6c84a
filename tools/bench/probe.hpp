#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/os/system.hpp"

// A probe is one measurement in one fresh process. It gets ready, prints "ready", waits for a line,
// measures, prints its figures as JSON, and ends when its input does. So many can make their
// contexts at once, and still be timed one by one while the others sleep.
namespace anysm::bench {

using Arguments = std::vector<std::string>;
using Figures = std::map<std::string, double>;

void wait_for_turn();
double median(std::vector<double> values);

/// The times of stages that follow one another. It allocates nothing while it runs.
class Laps {
 public:
  Laps();
  void end(const char* stage) { ends_.emplace_back(stage, watch_.seconds()); }
  /// Each stage, and "total".
  Figures figures() const;

 private:
  std::vector<std::pair<const char*, double>> ends_;
  base::Stopwatch watch_;
};

// From nothing to the end of the first kernel. NAMES is a file with all the kernels of a module.
Figures first_by_hand(const Arguments& arguments);    // CUBIN KERNEL
Figures first_by_driver(const Arguments& arguments);  // PTX KERNEL [NAMES]
Figures first_by_nvrtc(const Arguments& arguments);   // LIBRARY SOURCE KERNEL OPTION...
Figures first_by_anysm(const Arguments& arguments);   // PACKAGE|SOURCE KERNEL...
Figures all_by_anysm(const Arguments& arguments);     // PACKAGE KERNEL NAMES

// Of 16 modules: each after the first, one by one; and all at once.
Figures traces_by_driver(const Arguments& arguments);  // PTX KERNEL
Figures traces_by_anysm(const Arguments& arguments);   // PTX KERNEL
Figures many_by_nvrtc(const Arguments& arguments);     // LIBRARY SOURCE KERNEL OPTION...
Figures many_by_anysm(const Arguments& arguments);     // SOURCE KERNEL

// With everything loaded.
Figures launches(const Arguments& arguments);          // PACKAGE KERNEL
Figures running_by_hand(const Arguments& arguments);   // CUBIN KERNEL...
Figures running_by_anysm(const Arguments& arguments);  // PACKAGE KERNEL...

// Without a GPU.
Figures index_ptx(const Arguments& arguments);   // PTX
Figures fill_cache(const Arguments& arguments);  // FOLDER COUNT PAYLOAD
Figures hit_cache(const Arguments& arguments);   // FOLDER ENTRY

}  // namespace anysm::bench
