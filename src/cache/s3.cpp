#include "cache/s3.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/os/sha256.hpp"
#include "base/strings.hpp"

namespace anysm::cache {
namespace {

std::string in_hex(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += base::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

std::string timestamp(std::time_t now) {
  const std::chrono::sys_seconds moment{std::chrono::seconds(now)};
  const auto day = std::chrono::floor<std::chrono::days>(moment);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss time(moment - day);
  return base::format("{:04}{:02}{:02}T{:02}{:02}{:02}Z", static_cast<int>(date.year()),
                      static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                      time.hours().count(), time.minutes().count(), time.seconds().count());
}

// The text of an element that holds one short word; empty otherwise.
std::string word_in(std::string_view xml, std::string_view element) {
  constexpr size_t kLongestWord = 64;
  const std::string tag = base::format("<{}>", element);
  const size_t start = xml.find(tag);
  if (start == std::string_view::npos) return "";
  const std::string_view rest = xml.substr(start + tag.size(), kLongestWord);
  return std::string(rest.substr(0, rest.find('<') == std::string_view::npos ? 0 : rest.find('<')));
}

}  // namespace

void sign_for_s3(base::HttpRequest& request, const RemoteOptions& options, std::time_t now) {
  const std::string_view address =
      std::string_view(request.url).substr(request.url.find("://") + 3);
  const size_t query = std::min(address.find('?'), address.size());
  const std::string_view authority = address.substr(0, address.find('/'));
  const std::string time = timestamp(now);
  constexpr const char* kPayload = "UNSIGNED-PAYLOAD";

  std::map<std::string, std::string> headers{
      {"host", std::string(authority.substr(authority.rfind('@') + 1))},
      {"x-amz-content-sha256", kPayload},
      {"x-amz-date", time}};
  if (!options.s3_session_token.empty()) headers["x-amz-security-token"] = options.s3_session_token;
  for (const std::string& line : std::exchange(request.headers, {}))
    headers[base::to_lower(line.substr(0, line.find(':')))] =
        base::trim(std::string_view(line).substr(line.find(':') + 1));
  std::vector<std::string> names;
  std::string lines;
  for (const auto& [name, value] : headers) {
    names.push_back(name);
    lines += base::format("{}:{}\n", name, base::trim(value));
    request.headers.push_back(base::format("{}: {}", name, value));
  }
  std::vector<std::string> parameters = base::split(address.substr(query), "?&");
  std::sort(parameters.begin(), parameters.end());
  const std::string canonical =
      base::join({request.body ? "PUT" : "GET",
                  std::string(address.substr(authority.size(), query - authority.size())),
                  base::join(parameters, "&"), lines, base::join(names, ";"), kPayload},
                 "\n");

  const std::vector<std::string> scope{time.substr(0, 8), options.s3_region, "s3", "aws4_request"};
  std::string key = "AWS4" + options.s3_secret_key;
  for (const std::string& part : scope) key = base::hmac_sha256(key, part);
  const std::string signature =
      in_hex(base::hmac_sha256(key, base::join({"AWS4-HMAC-SHA256", time, base::join(scope, "/"),
                                                in_hex(base::sha256(canonical))},
                                               "\n")));
  request.headers.push_back(base::format(
      "Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
      options.s3_access_key, base::join(scope, "/"), base::join(names, ";"), signature));
}

std::optional<base::Error> s3_complaint(const base::HttpResponse& response,
                                        const RemoteOptions& options) {
  const auto complaint = [](std::string cause, std::string fix) {
    return base::Error(ANYSM_ERROR_IO, std::move(cause), std::move(fix));
  };
  if (response.status < 300) return std::nullopt;
  const std::string code = word_in(response.body, "Code");
  if (code == "NoSuchBucket") {
    return complaint("the bucket does not exist", "create it, or correct ANYSM_REMOTE");
  }
  if (response.status == 404 || response.status >= 500) return std::nullopt;
  const auto header = response.headers.find("x-amz-bucket-region");
  const std::string region =
      header != response.headers.end() ? header->second : word_in(response.body, "Region");
  if (!region.empty() && region != options.s3_region) {
    return complaint(
        base::format("the bucket is in the region {}, not {}", region, options.s3_region),
        base::format("set ANYSM_S3_REGION={}, and ANYSM_S3_ENDPOINT to that region's", region));
  }
  if (code == "AuthorizationHeaderMalformed" || code == "InvalidRegion") {
    return complaint(base::format("it refuses a signature for the region {}", options.s3_region),
                     "set ANYSM_S3_REGION to the bucket's region");
  }
  if (code == "PermanentRedirect") {
    return complaint("the bucket is at another endpoint",
                     "set ANYSM_S3_ENDPOINT to that of the bucket's region");
  }
  if (code == "RequestTimeTooSkewed") {
    return complaint("its clock and this machine's differ too much", "set this machine's clock");
  }
  if (code == "ExpiredToken") {
    return complaint("the session token has expired", "renew the ANYSM_S3_ keys and token");
  }
  return std::nullopt;
}

}  // namespace anysm::cache
