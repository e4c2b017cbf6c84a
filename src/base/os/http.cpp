#include "base/os/http.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <ctime>
#include <thread>

#include "base/os/platform.hpp"
#include "base/os/shared_library.hpp"
#include "base/os/system.hpp"
#include "base/os/threads.hpp"
#include "base/strings.hpp"

namespace anysm::base {
namespace {

#define ANYSM_CURL_FUNCTIONS(X) \
  X(global_init)                \
  X(getdate)                    \
  X(easy_init)                  \
  X(multi_init)                 \
  X(multi_add_handle)           \
  X(multi_remove_handle)        \
  X(multi_wait)                 \
  X(multi_info_read)            \
  X(multi_cleanup)              \
  X(easy_setopt)                \
  X(multi_perform)              \
  X(easy_getinfo)               \
  X(easy_cleanup)               \
  X(easy_strerror)              \
  X(slist_append)               \
  X(slist_free_all)

struct Curl {
#define ANYSM_DECLARE(name) decltype(curl_##name)* name = nullptr;  // NOLINT(*-macro-parentheses)
  ANYSM_CURL_FUNCTIONS(ANYSM_DECLARE)
#undef ANYSM_DECLARE
};

Curl open_curl() {
  std::string why_not;
  using Names = std::vector<const char*>;
  const Names names = on_windows() ? Names{"libcurl.dll", "libcurl-x64.dll", "libcurl-4.dll"}
                                   : Names{"libcurl.so.4", "libcurl-gnutls.so.4"};
  for (const char* name : names) {
    const auto library = SharedLibrary::open(name, why_not);
    Curl table;
#define ANYSM_BIND(name) &&library->bind(table.name, "curl_" #name)
    if (library ANYSM_CURL_FUNCTIONS(ANYSM_BIND) &&
        table.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK) {
      return table;
    }
#undef ANYSM_BIND
  }
  throw Error(
      ANYSM_ERROR_IO, base::format("{} cannot be loaded", names[0]),
      on_windows() ? "put it beside the program, or its folder on PATH" : "install libcurl");
}

const Curl& curl() {
  static const Curl table = open_curl();
  return table;
}

using HeaderList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

HeaderList header_list(const std::vector<std::string>& headers) {
  HeaderList list(nullptr, curl().slist_free_all);
  for (const std::string& header : headers) {
    curl_slist* head = curl().slist_append(list.get(), header.c_str());
    if (head == nullptr) throw std::bad_alloc();
    if (!list) list.reset(head);
  }
  return list;
}

Error transfer_error(CURLcode code) {
  switch (code) {
    case CURLE_OPERATION_TIMEDOUT:
      return {ANYSM_ERROR_TIMEOUT, "it did not answer in time"};
    case CURLE_WRITE_ERROR:
    case CURLE_FILESIZE_EXCEEDED:
      return {ANYSM_ERROR_IO, "its answer is too large"};
    case CURLE_PEER_FAILED_VERIFICATION:
      return {ANYSM_ERROR_IO, "its certificate is not trusted, or is for another name"};
    default:
      return {ANYSM_ERROR_IO, curl().easy_strerror(code)};
  }
}

}  // namespace

struct HttpTransfers::Transfer {
  static size_t receive_body(char* bytes, size_t /*one*/, size_t count, void* context) noexcept {
    constexpr size_t kLongestOtherBody = 64 << 10;
    Transfer& self = *static_cast<Transfer*>(context);
    std::string& body = self.response.body;
    self.has_enough =
        body.size() >= kLongestOtherBody && !body.starts_with(self.request.expected_start);
    if (self.has_enough || body.size() + count > self.request.max_response_size) return 0;
    try {
      body.append(bytes, count);
      return count;
    } catch (const std::bad_alloc&) {
      return 0;
    }
  }

  static size_t receive_header(char* bytes, size_t /*one*/, size_t count, void* context) noexcept {
    constexpr size_t kMostHeaders = 200;
    auto& headers = static_cast<Transfer*>(context)->response.headers;
    const std::string_view line(bytes, count);
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos || headers.size() >= kMostHeaders) return count;
    try {
      headers[to_lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
      return count;
    } catch (const std::bad_alloc&) {
      return 0;
    }
  }

  static int note_progress(void* context, curl_off_t /*to_receive*/, curl_off_t received,
                           curl_off_t /*to_send*/, curl_off_t sent) noexcept {
    static_cast<Transfer*>(context)->bytes_moved = received + sent;
    return 0;
  }

  void configure() {
    const auto set = [&](CURLoption option, auto value) {
      if (curl().easy_setopt(handle.get(), option, value) == CURLE_OK) return;
      throw Error(ANYSM_ERROR_IO,
                  base::format("libcurl refuses its option {}", static_cast<int>(option)),
                  "install a newer libcurl");
    };
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_HTTPHEADER, header_lines.get());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_MAXFILESIZE_LARGE, static_cast<curl_off_t>(request.max_response_size));
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, &note_progress);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_WRITEFUNCTION, &receive_body);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_HEADERFUNCTION, &receive_header);
    set(CURLOPT_HEADERDATA, this);
#if LIBCURL_VERSION_NUM >= 0x075700
    // Or a time-out waits for the name server. The thread that asks it then ends by itself.
    curl().easy_setopt(handle.get(), CURLOPT_QUICK_EXIT, 1L);
#endif
    if (request.avoids_proxy) set(CURLOPT_PROXY, "");
    if (!request.ca_file.empty()) {
      set(CURLOPT_CAINFO, request.ca_file.c_str());
      curl().easy_setopt(handle.get(), CURLOPT_CAPATH, nullptr);  // not every TLS library has one
    } else if (on_windows()) {
      set(CURLOPT_SSL_OPTIONS, static_cast<long>(CURLSSLOPT_NATIVE_CA));
    }
    if (request.body) {
      set(CURLOPT_CUSTOMREQUEST, "PUT");
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
      set(CURLOPT_POSTFIELDS, request.body->data());
    }
  }

  bool is_overdue() const {
    return stopwatch.seconds() > std::chrono::duration<double>(request.timeout).count() +
                                     static_cast<double>(bytes_moved) / (1 << 20);
  }

  HttpResponse finish(CURLcode code) {
    curl().easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &response.status);
    if (code != CURLE_OK && !has_enough) response.failure = transfer_error(code);
    response.was_cut_off = code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR ||
                           code == CURLE_SEND_ERROR || code == CURLE_PARTIAL_FILE ||
                           code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM;
    if (const auto asked = response.headers.find("retry-after"); asked != response.headers.end()) {
      constexpr uint64_t kLongestWait = 3600;
      const std::time_t left = curl().getdate(asked->second.c_str(), nullptr) - std::time(nullptr);
      const uint64_t seconds =
          parse_unsigned(asked->second).value_or(std::max<std::time_t>(left, 0));
      response.retry_after = std::chrono::seconds(std::min(seconds, kLongestWait));
    }
    return std::move(response);
  }

  size_t id;
  HttpRequest request;
  HeaderList header_lines = header_list(request.headers);
  std::unique_ptr<CURL, void (*)(CURL*)> handle{curl().easy_init(), curl().easy_cleanup};
  HttpResponse response{};
  Stopwatch stopwatch{};
  curl_off_t bytes_moved = 0;
  bool has_enough = false;
};

HttpClient::~HttpClient() {
  if (idle_pools_.empty()) return;
  const SwallowedSigpipe swallowed;
  for (void* pool : idle_pools_) curl().multi_cleanup(pool);
}

HttpTransfers::HttpTransfers(HttpClient& client) : client_(client) {
  const std::lock_guard lock(client.mutex_);
  if (client.idle_pools_.empty()) client.idle_pools_.push_back(curl().multi_init());
  pool_ = client.idle_pools_.back();
  client.idle_pools_.pop_back();
  if (pool_ == nullptr) throw std::bad_alloc();
}

HttpTransfers::~HttpTransfers() {
  const SwallowedSigpipe swallowed;
  for (const auto& transfer : running_) curl().multi_remove_handle(pool_, transfer->handle.get());
  running_.clear();
  const std::lock_guard lock(client_.mutex_);
  client_.idle_pools_.push_back(pool_);
}

void HttpTransfers::start(size_t id, HttpRequest request) {
  running_.reserve(running_.size() + 1);
  std::unique_ptr<Transfer> transfer(new Transfer{id, std::move(request)});
  if (!transfer->handle) throw std::bad_alloc();
  transfer->configure();
  if (curl().multi_add_handle(pool_, transfer->handle.get()) != CURLM_OK) throw std::bad_alloc();
  running_.push_back(std::move(transfer));
}

std::vector<HttpTransfers::Finished> HttpTransfers::run(std::chrono::milliseconds longest) {
  constexpr std::chrono::milliseconds kTimeOutPrecision{20};
  const SwallowedSigpipe swallowed;
  std::vector<Finished> finished = take_finished();
  if (!finished.empty()) return finished;
  int ready = 0;
  curl().multi_wait(pool_, nullptr, 0,
                    static_cast<int>(std::min(longest, kTimeOutPrecision).count()), &ready);
  // With no socket to watch, it has not waited at all.
  if (ready == 0) std::this_thread::sleep_for(std::chrono::microseconds(500));
  return take_finished();
}

std::vector<HttpTransfers::Finished> HttpTransfers::take_finished() {
  int count = 0;
  curl().multi_perform(pool_, &count);
  std::map<const CURL*, CURLcode> results;
  while (const CURLMsg* message = curl().multi_info_read(pool_, &count)) {
    results[message->easy_handle] = message->data.result;
  }
  std::vector<Finished> finished;
  finished.reserve(running_.size());
  for (std::unique_ptr<Transfer>& transfer : running_) {
    const auto result = results.find(transfer->handle.get());
    if (result == results.end() && !transfer->is_overdue()) continue;
    const CURLcode code = result == results.end() ? CURLE_OPERATION_TIMEDOUT : result->second;
    finished.push_back({transfer->id, transfer->finish(code)});
    curl().multi_remove_handle(pool_, transfer->handle.get());
    transfer->handle.reset();
  }
  std::erase_if(running_, [](const auto& transfer) { return !transfer->handle; });
  return finished;
}

}  // namespace anysm::base
