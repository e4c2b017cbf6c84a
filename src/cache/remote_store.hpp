#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cache/options.hpp"
#include "cache/remote_requests.hpp"

namespace anysm::cache {

/// Keeps a store that is in trouble from being asked: for five time limits at first, and about
/// twice as long each time that it is then still in trouble. Thread-safe.
class Pause {
 public:
  bool is_on() const;
  void begin(std::chrono::milliseconds limit);
  /// Makes it last at least as long as the server asks.
  void heed(const base::HttpResponse& response);
  void note_success();

 private:
  mutable std::mutex mutex_;
  std::chrono::steady_clock::time_point end_{};
  std::chrono::steady_clock::time_point asked_end_{};
  int in_a_row_ = 0;
};

/// Entries on an HTTP(S) or S3 server, under the same names as in a folder. Thread-safe. The call
/// that meets trouble throws Error, and the store then does nothing for a while; a refused write
/// stops only the writing.
class RemoteStore {
 public:
  /// Asks for several entries at once, and gives those that are there in the order of their keys.
  class Lookup {
   public:
    struct Answer {
      size_t index;
      std::string bytes;
    };

    Lookup(RemoteStore& store, std::vector<std::string> hexes, Effort effort)
        : store_(store), hexes_(std::move(hexes)), effort_(effort) {}

    std::optional<Answer> next();
    /// Says that the last answer was not the entry that was asked for.
    void reject_answer() { ++wrong_answers_; }

   private:
    void start();
    void finish();

    RemoteStore& store_;
    std::vector<std::string> hexes_;
    Effort effort_;
    std::optional<RemoteRequests> requests_;
    size_t next_ = 0;
    size_t wrong_answers_ = 0;
    std::optional<base::Error> trouble_;
  };

  explicit RemoteStore(RemoteOptions options) : options_(std::move(options)) {}

  /// Whether it was stored. With Effort::thorough it is read back, since a sign-in page or a proxy
  /// can answer a write with success.
  bool put(const std::string& hex, std::string_view bytes, Effort effort);

 private:
  bool is_on() const { return !options_.url.empty() && !pause_.is_on(); }
  base::HttpResponse send(const std::string& hex, std::optional<std::string_view> body,
                          Effort effort);
  [[noreturn]] void pause(const base::Error& trouble);
  [[noreturn]] void refuse_write(const base::Error& trouble) const;

  RemoteOptions options_;
  base::HttpClient client_;
  Pause pause_;
  Pause write_pause_;
  std::atomic<size_t> wrong_answers_ = 0;  // since it last sent an entry or a miss
};

}  // namespace anysm::cache
