#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

// HTTP(S) through libcurl, which is opened at the first request. Certificates are always verified,
// and redirects never followed.
namespace anysm::base {

struct HttpRequest {
  std::string url;                       // http or https
  std::optional<std::string_view> body;  // PUT with one, GET without
  std::vector<std::string> headers;      // "Name: value"
  std::string ca_file;                   // instead of the system's authorities
  /// For the whole request. Each MiB that has moved adds a second.
  std::chrono::milliseconds timeout{};
  size_t max_response_size = 0;
  /// A body that starts otherwise, such as a web page, is cut off after its first 64 KiB.
  std::string_view expected_start;
  bool avoids_proxy = false;  // whatever the environment names
};

struct HttpResponse {
  long status = 0;
  std::string body;
  std::map<std::string, std::string> headers;  // by their names in lower case
  /// Set if no whole answer came: io or timeout. It holds no part of the request.
  std::optional<Error> failure;
  std::chrono::seconds retry_after{};  // as the server asks; zero if it does not
  bool was_cut_off = false;            // the failure is a connection that broke after it was made
};

/// Keeps connections open for further requests. Thread-safe.
class HttpClient {
 public:
  HttpClient() = default;
  ~HttpClient();
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;

 private:
  friend class HttpTransfers;

  std::mutex mutex_;
  std::vector<void*> idle_pools_;
};

/// Requests that one thread has under way together. Those that are left end with it.
class HttpTransfers {
 public:
  struct Finished {
    size_t id;
    HttpResponse response;
  };

  /// Throws Error (io) if there is no libcurl.
  explicit HttpTransfers(HttpClient& client);
  ~HttpTransfers();
  HttpTransfers(const HttpTransfers&) = delete;
  HttpTransfers& operator=(const HttpTransfers&) = delete;

  void start(size_t id, HttpRequest request);
  /// Lets them run for at most this long, and gives any that have finished.
  std::vector<Finished> run(std::chrono::milliseconds longest);

  struct Transfer;

 private:
  std::vector<Finished> take_finished();

  HttpClient& client_;
  void* pool_ = nullptr;
  std::vector<std::unique_ptr<Transfer>> running_;
};

}  // namespace anysm::base
