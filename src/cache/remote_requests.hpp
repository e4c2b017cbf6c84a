#pragma once

#include <chrono>
#include <optional>
#include <random>
#include <vector>

#include "base/os/http.hpp"
#include "cache/options.hpp"

namespace anysm::cache {

/// The requests of one look-up or write. They are under way together, and each that meets a busy
/// server or a broken connection is repeated after a random, growing delay, and no sooner
/// than the server asks.
class RemoteRequests {
 public:
  RemoteRequests(base::HttpClient& client, std::vector<base::HttpRequest> requests,
                 std::chrono::milliseconds limit, Effort effort);

  /// Waits for the last word on one request. The others go on meanwhile.
  base::HttpResponse& wait_for(size_t index);
  /// Null if it has not come yet.
  base::HttpResponse* answer(size_t index);

 private:
  using Clock = std::chrono::steady_clock;
  struct Slot {
    base::HttpRequest request;
    std::optional<Clock::time_point> due;  // nothing while it is under way, and afterwards
    int repeats = 0;
    std::optional<base::HttpResponse> last{};
    bool is_final = false;
  };

  /// Gives the time until the next one is due.
  Clock::duration start_those_due();
  void settle(Slot& slot, base::HttpResponse response);

  base::HttpTransfers transfers_;
  std::chrono::milliseconds limit_;
  Effort effort_;
  Clock::time_point end_;
  std::vector<Slot> slots_;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace anysm::cache
