#include "cache/remote_address.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "cache/entry.hpp"
#include "cache/layout.hpp"
#include "cache/s3.hpp"

namespace anysm::cache {
namespace {

constexpr std::string_view kS3Scheme = "s3://";

[[noreturn]] void throw_bad_setting(const char* cause, const char* fix) {
  throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT, cause, fix);
}

bool is_http(std::string_view url) {
  return url.starts_with("http://") || url.starts_with("https://");
}

// A query stays at the end, where Azure's and others' access tokens go.
std::string url_with_path(std::string_view url, std::string_view path) {
  const size_t query = std::min(url.find('?'), url.size());
  std::string_view front = url.substr(0, query);
  while (front.ends_with('/')) front.remove_suffix(1);
  return base::format("{}/{}{}", front, path, url.substr(query));
}

void require_printable(const std::string& secret) {
  if (std::any_of(secret.begin(), secret.end(), [](char c) { return c < ' ' || c > '~'; })) {
    throw_bad_setting("its token or key has a character that HTTP cannot carry", "copy it again");
  }
}

// Servers differ in how they expect a path that needs escaping to be signed.
bool is_plain_s3_path(std::string_view path) {
  return !path.empty() && !path.starts_with('/') &&
         base::to_lower(path).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-/") ==
             std::string::npos;
}

std::string s3_url(const RemoteOptions& options) {
  const std::string_view path = std::string_view(options.url).substr(kS3Scheme.size());
  if (!is_plain_s3_path(path)) {
    throw_bad_setting("it is not s3://bucket/prefix", "use letters, digits and . _ - / only");
  }
  if (!is_http(options.s3_endpoint)) {
    throw_bad_setting("it has no endpoint", "set ANYSM_S3_ENDPOINT to the server's https:// URL");
  }
  if (options.s3_access_key.empty() != options.s3_secret_key.empty()) {
    throw_bad_setting("it has only half of a key",
                      "set both ANYSM_S3_ACCESS_KEY and ANYSM_S3_SECRET_KEY, or neither");
  }
  return url_with_path(options.s3_endpoint, path);
}

// Whether an http:// address is this machine's, in a spelling that nobody can read otherwise.
bool is_on_this_machine(std::string_view url) {
  std::string_view host = url.substr(url.find("//") + 2);
  host = host.substr(0, host.find_first_of("/?#\\"));
  host.remove_prefix(host.find('@') + 1);
  if (host.find('@') != std::string_view::npos) return false;
  if (host == "[::1]" || host.starts_with("[::1]:")) return true;
  const std::string name = base::to_lower(host.substr(0, host.find(':')));
  const std::vector<std::string> parts = base::split(name, ".");
  const auto is_byte = [](const std::string& part) {
    return base::parse_unsigned(part).value_or(256) < 256;
  };
  return name == "localhost" ||
         (name.starts_with("127.") && parts.size() == 4 && std::ranges::all_of(parts, is_byte));
}

// An address can hold a password, and a token in its query. S3's secret key is never sent.
void keep_secrets_from_the_network(const RemoteOptions& options, bool is_s3,
                                   base::HttpRequest& request) {
  const bool has_secret = !(is_s3 ? options.s3_session_token : options.token).empty() ||
                          public_url(request.url) != request.url;
  if (!has_secret || options.plain_token || !request.url.starts_with("http://")) return;
  request.avoids_proxy = is_on_this_machine(request.url);
  if (request.avoids_proxy) return;
  throw_bad_setting(
      "its token or password would cross the network in clear",
      "use https://, or set ANYSM_REMOTE_PLAIN_TOKEN=1 if you trust the network and its proxies");
}

std::string fix_for_status(long status, const RemoteOptions& options) {
  if (status / 100 == 3) return "name the address that it redirects to";
  if (status == 413) return "raise the server's limit on the size of a request";
  if (status == 429 || status == 503) {
    return "the server is busy; give it more capacity, or raise ANYSM_REMOTE_TIMEOUT";
  }
  if (status != 401 && status != 403) return "check the address, and the server's log";
  if (!options.url.starts_with(kS3Scheme)) return "check ANYSM_REMOTE_TOKEN";
  return "check the ANYSM_S3_ keys; they need GetObject and ListBucket, and PutObject to write";
}

}  // namespace

std::string public_url(std::string_view url) {
  const size_t scheme = url.find("://");
  const size_t host = scheme == std::string_view::npos ? 0 : scheme + 3;
  std::string_view rest = url.substr(host);
  const size_t query = rest.find_first_of("?#");
  // The last '@' of all, since people paste passwords without escaping them.
  if (const size_t at = rest.rfind('@'); at != std::string_view::npos) {
    return base::format("{}{}", url.substr(0, host),
                        at > query ? "..." : rest.substr(0, query).substr(at + 1));
  }
  return base::format("{}{}", url.substr(0, host), rest.substr(0, query));
}

base::HttpRequest request_for(const RemoteOptions& options, const std::string& hex,
                              std::optional<std::string_view> body) {
  const bool is_s3 = options.url.starts_with(kS3Scheme);
  if (!is_s3 && !is_http(options.url)) {
    throw_bad_setting("its scheme is unknown",
                      "start ANYSM_REMOTE with http://, https:// or s3://");
  }
  base::HttpRequest request{
      .url = url_with_path(is_s3 ? s3_url(options) : options.url, relative_path(Kind::entry, hex)),
      .body = body,
      .ca_file = options.ca_file,
      .max_response_size = kMaxEntrySize,
      .expected_start = kEntryMagic};
  keep_secrets_from_the_network(options, is_s3, request);
  if (body) request.headers.emplace_back("Content-Type: application/octet-stream");
  if (is_s3 && !options.s3_access_key.empty()) {
    require_printable(options.s3_access_key + options.s3_session_token + options.s3_region);
    sign_for_s3(request, options, std::time(nullptr));
  } else if (!is_s3 && !options.token.empty()) {
    require_printable(options.token);
    request.headers.push_back("Authorization: Bearer " + options.token);
  }
  return request;
}

std::optional<base::Error> trouble_in(const base::HttpResponse& response,
                                      const RemoteOptions& options, bool is_write) {
  if (const auto& failure = response.failure) {
    return base::Error(ANYSM_ERROR_IO, failure->cause(),
                       failure->code() == ANYSM_ERROR_TIMEOUT
                           ? "check the server, or raise ANYSM_REMOTE_TIMEOUT"
                           : "check the server and ANYSM_REMOTE; a private certificate "
                             "authority goes in ANYSM_REMOTE_CA_FILE");
  }
  if (options.url.starts_with(kS3Scheme)) {
    if (auto complaint = s3_complaint(response, options)) return complaint;
  }
  const long status = response.status;
  if (is_write ? status / 100 == 2 : status == 200 || status == 404) return std::nullopt;
  return base::Error(ANYSM_ERROR_IO, base::format("it answers with HTTP status {}", status),
                     fix_for_status(status, options));
}

}  // namespace anysm::cache
