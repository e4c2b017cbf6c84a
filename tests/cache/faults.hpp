#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace anysm::test {

/// Sees this thread's file calls while it lives, and can make them fail. Writes are cut into pieces
/// of 4 KiB meanwhile, so that a file can be left half written.
class Faults {
 public:
  /// Gives 0 to let the call be, an errno value to fail it, or minus such a value to make the call
  /// and report that error all the same.
  using Decide = std::function<int(std::string_view call)>;

  explicit Faults(Decide decide = {});
  /// Fails the first `times` calls of that name.
  Faults(std::string_view call, int error, int times = 1 << 30);
  ~Faults();
  Faults(const Faults&) = delete;
  Faults& operator=(const Faults&) = delete;

  int on_call(const char* call);
  std::vector<std::string> calls;

 private:
  Decide decide_;
};

}  // namespace anysm::test
