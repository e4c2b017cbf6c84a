#include "base/os/http.hpp"
#include "base/os/sha256.hpp"

// Takes the place of http.cpp and sha256.cpp when ANYSM_HTTP is off. A remote store then gives one
// warning, like a store that cannot be reached.
namespace anysm::base {
namespace {

Error no_http() {
  return {ANYSM_ERROR_IO, "this anysm was built without HTTP",
          "build it with -DANYSM_HTTP=ON, or unset ANYSM_REMOTE"};
}

}  // namespace

struct HttpTransfers::Transfer {};

HttpClient::~HttpClient() = default;
HttpTransfers::HttpTransfers(HttpClient& client) : client_(client) { throw no_http(); }
HttpTransfers::~HttpTransfers() = default;
void HttpTransfers::start(size_t /*id*/, HttpRequest /*request*/) { throw no_http(); }
std::vector<HttpTransfers::Finished> HttpTransfers::run(std::chrono::milliseconds /*longest*/) {
  throw no_http();
}

std::string sha256(std::string_view /*text*/) { throw no_http(); }
std::string hmac_sha256(std::string_view /*key*/, std::string_view /*text*/) { throw no_http(); }

}  // namespace anysm::base
