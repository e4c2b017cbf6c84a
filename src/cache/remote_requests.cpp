#include "cache/remote_requests.hpp"

#include <algorithm>

namespace anysm::cache {
namespace {

using std::chrono::milliseconds;

// A near server answers before the next request is due. It then needs one connection for all, and
// is asked nothing more after a hit.
constexpr milliseconds kBetweenStarts{2};
constexpr milliseconds kFirstDelay{20};
constexpr int kThoroughFactor = 10;

bool may_pass(const base::HttpResponse& response) {
  if (response.failure) return response.was_cut_off;
  const long status = response.status;
  return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

}  // namespace

RemoteRequests::RemoteRequests(base::HttpClient& client, std::vector<base::HttpRequest> requests,
                               milliseconds limit, Effort effort)
    : transfers_(client), limit_(limit), effort_(effort) {
  Clock::time_point due = Clock::now();
  end_ = due + limit * (effort == Effort::thorough ? kThoroughFactor : 1);
  for (base::HttpRequest& request : requests) {
    slots_.push_back({std::move(request), due});
    due += kBetweenStarts;
  }
}

base::HttpResponse& RemoteRequests::wait_for(size_t index) {
  Slot& wanted = slots_.at(index);
  if (wanted.due && wanted.repeats == 0) wanted.due = Clock::now();
  while (!wanted.is_final) {
    for (auto& finished : transfers_.run(std::chrono::ceil<milliseconds>(start_those_due()))) {
      settle(slots_[finished.id], std::move(finished.response));
    }
  }
  return *wanted.last;
}

base::HttpResponse* RemoteRequests::answer(size_t index) {
  Slot& slot = slots_.at(index);
  return slot.is_final ? &*slot.last : nullptr;
}

RemoteRequests::Clock::duration RemoteRequests::start_those_due() {
  const Clock::time_point now = Clock::now();
  Clock::duration until_next = limit_;
  for (size_t index = 0; index < slots_.size(); ++index) {
    Slot& slot = slots_[index];
    if (slot.due && *slot.due > now) {
      until_next = std::min(until_next, *slot.due - now);
    } else if (slot.due) {
      slot.due.reset();
      slot.request.timeout =
          effort_ == Effort::thorough ? limit_ : std::chrono::ceil<milliseconds>(end_ - now);
      transfers_.start(index, slot.request);
    }
  }
  return until_next;
}

void RemoteRequests::settle(Slot& slot, base::HttpResponse response) {
  if (may_pass(response)) {
    const milliseconds cap = (effort_ == Effort::thorough ? limit_ : limit_ / 8);
    const milliseconds longest = std::min(kFirstDelay * (1 << std::min(slot.repeats++, 16)), cap);
    const milliseconds delay =
        response.retry_after +
        milliseconds(std::uniform_int_distribution<int64_t>(0, longest.count())(random_));
    if (Clock::now() + delay < end_) slot.due = Clock::now() + delay;
  }
  // If the time runs out during a repeat, the answer before it says more.
  const bool ran_out = response.failure && response.failure->code() == ANYSM_ERROR_TIMEOUT;
  if (!ran_out || !slot.last) slot.last = std::move(response);
  slot.is_final = !slot.due;
}

}  // namespace anysm::cache
