#include "cache/remote_store.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "cache/remote_address.hpp"

namespace anysm::cache {

bool Pause::is_on() const {
  const std::lock_guard lock(mutex_);
  return std::chrono::steady_clock::now() < std::max(end_, asked_end_);
}

void Pause::begin(std::chrono::milliseconds limit) {
  constexpr int kLimitsInFirstPause = 5;
  constexpr int kMostDoublings = 5;
  const std::lock_guard lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (now < end_) return;  // several threads have met the same trouble
  const auto length = limit * kLimitsInFirstPause * (1 << std::min(in_a_row_++, kMostDoublings));
  // Up to a quarter more, so that a fleet does not come back all at once.
  end_ = now + length + length * (std::random_device()() % 256) / 1024;
}

void Pause::heed(const base::HttpResponse& response) {
  const std::lock_guard lock(mutex_);
  asked_end_ = std::max(asked_end_, std::chrono::steady_clock::now() + response.retry_after);
}

void Pause::note_success() {
  const std::lock_guard lock(mutex_);
  in_a_row_ = 0;
}

std::optional<RemoteStore::Lookup::Answer> RemoteStore::Lookup::next() {
  if (!requests_ && !store_.is_on()) return std::nullopt;
  if (!requests_) start();
  while (next_ < hexes_.size()) {
    const size_t index = next_++;
    // After trouble nothing more is waited for, but an entry that has arrived is still good.
    base::HttpResponse* response =
        trouble_ ? requests_->answer(index) : &requests_->wait_for(index);
    if (response == nullptr) continue;
    if (auto trouble = trouble_in(*response, store_.options_, false)) {
      store_.pause_.heed(*response);
      if (!trouble_) trouble_ = std::move(trouble);
    } else if (response->status == 200) {
      return Answer{index, std::move(response->body)};
    }
  }
  finish();
  return std::nullopt;
}

void RemoteStore::Lookup::start() {
  try {
    std::vector<base::HttpRequest> requests;
    requests.reserve(hexes_.size());
    for (const std::string& hex : hexes_) requests.push_back(request_for(store_.options_, hex));
    requests_.emplace(store_.client_, std::move(requests), store_.options_.timeout, effort_);
  } catch (const base::Error& error) {
    store_.pause(error);
  }
}

void RemoteStore::Lookup::finish() {
  constexpr size_t kMostWrongAnswers = 2;
  if (trouble_) store_.pause(*trouble_);
  if (wrong_answers_ < hexes_.size()) {
    store_.wrong_answers_ = 0;
    store_.pause_.note_success();
  } else if ((store_.wrong_answers_ += wrong_answers_) > kMostWrongAnswers) {
    store_.pause({ANYSM_ERROR_IO, "it answers every request with something that is no entry",
                  "check ANYSM_REMOTE, and whether a proxy or a sign-in page is in the way"});
  }
}

bool RemoteStore::put(const std::string& hex, std::string_view bytes, Effort effort) {
  constexpr int kTries = 3;  // another builder may replace the entry before it is read back
  if (!options_.write || !is_on() || write_pause_.is_on()) return false;
  for (int tries = 0; tries < kTries; ++tries) {
    const base::HttpResponse response = send(hex, bytes, effort);
    if (const auto trouble = trouble_in(response, options_, true)) {
      if (response.status != 413) write_pause_.begin(options_.timeout);  // a smaller one may fit
      refuse_write(*trouble);
    }
    if (effort == Effort::thorough) {
      const base::HttpResponse held = send(hex, std::nullopt, effort);
      if (const auto trouble = trouble_in(held, options_, false)) pause(*trouble);
      if (held.body != bytes) continue;
    }
    write_pause_.note_success();
    return true;
  }
  write_pause_.begin(options_.timeout);
  refuse_write({ANYSM_ERROR_IO, "it reports success, but does not give the entry back",
                "check ANYSM_REMOTE, and whether a proxy or a sign-in page is in the way"});
}

base::HttpResponse RemoteStore::send(const std::string& hex, std::optional<std::string_view> body,
                                     Effort effort) {
  base::HttpResponse response;
  try {
    RemoteRequests requests(client_, {request_for(options_, hex, body)}, options_.timeout, effort);
    response = std::move(requests.wait_for(0));
  } catch (const base::Error& error) {
    pause(error);
  }
  if (response.status >= 400) (body ? write_pause_ : pause_).heed(response);
  if (response.failure) pause(*trouble_in(response, options_, body.has_value()));
  return response;
}

void RemoteStore::pause(const base::Error& trouble) {
  pause_.begin(options_.timeout);
  throw base::Error(ANYSM_ERROR_IO,
                    base::format("going on without the remote store {}: {}",
                                 public_url(options_.url), trouble.cause()),
                    trouble.fix());
}

void RemoteStore::refuse_write(const base::Error& trouble) const {
  throw base::Error(ANYSM_ERROR_IO,
                    base::format("the remote store {} refuses a write: {}",
                                 public_url(options_.url), trouble.cause()),
                    trouble.fix());
}

}  // namespace anysm::cache
