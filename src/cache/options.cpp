#include "cache/options.hpp"

#include <charconv>
#include <cmath>

#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::cache {
namespace {

// Takes a number from the front of `text`.
std::optional<double> take_amount(std::string_view& text) {
  double value = 0;
  const auto result =
      std::from_chars(text.data(), text.data() + text.size(), value, std::chars_format::fixed);
  if (result.ec != std::errc() || !std::isfinite(value) || value < 0) return std::nullopt;
  text = base::trim(text.substr(static_cast<size_t>(result.ptr - text.data())));
  return value;
}

std::optional<std::chrono::milliseconds> parse_timeout(std::string_view text) {
  const std::optional<double> amount = take_amount(text);
  if (!amount || (!text.empty() && text != "s" && text != "ms")) return std::nullopt;
  const double milliseconds = text == "ms" ? *amount : *amount * 1000;
  if (milliseconds < 1 || milliseconds > 3'600'000) return std::nullopt;
  return std::chrono::milliseconds(std::llround(milliseconds));
}

std::optional<bool> parse_switch(std::string_view text) {
  const std::string word = base::to_lower(text);
  if (word == "1" || word == "true" || word == "yes" || word == "on") return true;
  if (word == "0" || word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::string xdg_cache_folder() {
  // The XDG specification says to ignore a relative path.
  const std::string xdg = base::env("XDG_CACHE_HOME").value_or("");
  if (base::is_absolute(xdg)) return xdg + "/anysm";
  const std::string usual = base::user_cache_folder();
  return usual.empty() ? "" : usual + "/anysm";
}

}  // namespace

Options Options::from_environment(const Lookup& lookup) {
  Options options;
  // Secrets that come from files often end with a line end.
  const auto text = [&](const char* name, std::string& into) {
    if (const auto value = lookup(name)) into = base::trim(*value);
  };
  const auto parsed = [&](const char* name, auto& into, auto parse, const char* expected) {
    const auto value = lookup(name);
    if (!value) return;
    if (const auto result = parse(base::trim(*value))) {
      into = *result;
    } else {
      options.problems.push_back(base::format("{}={} is ignored; use {}", name, *value, expected));
    }
  };
  if (auto folder = lookup("ANYSM_CACHE_DIR")) options.folder = base::expand_home(*folder);
  options.default_folder = xdg_cache_folder();
  options.read_only = base::split_paths(lookup("ANYSM_CACHE_READ_ONLY").value_or(""));
  for (std::string& folder : options.read_only) folder = base::expand_home(folder);
  parsed("ANYSM_CACHE_MAX_SIZE", options.max_size, parse_size, "a size like 500M or 2G");
  RemoteOptions& remote = options.remote;
  text("ANYSM_REMOTE", remote.url);
  parsed("ANYSM_REMOTE_WRITE", remote.write, parse_switch, "1 or 0");
  parsed("ANYSM_REMOTE_TIMEOUT", remote.timeout, parse_timeout, "seconds, like 2 or 0.5");
  text("ANYSM_REMOTE_TOKEN", remote.token);
  parsed("ANYSM_REMOTE_PLAIN_TOKEN", remote.plain_token, parse_switch, "1 or 0");
  text("ANYSM_REMOTE_CA_FILE", remote.ca_file);
  text("ANYSM_S3_ENDPOINT", remote.s3_endpoint);
  text("ANYSM_S3_REGION", remote.s3_region);
  text("ANYSM_S3_ACCESS_KEY", remote.s3_access_key);
  text("ANYSM_S3_SECRET_KEY", remote.s3_secret_key);
  text("ANYSM_S3_SESSION_TOKEN", remote.s3_session_token);
  return options;
}

std::string Options::writable_folder() const {
  return folder == "none" ? "" : folder.value_or(default_folder);
}

std::optional<uint64_t> parse_size(std::string_view text) {
  text = base::trim(text);
  const std::optional<double> amount = take_amount(text);
  const std::string lower = base::to_lower(text);
  std::string_view unit = lower;
  int shift = 0;
  if (const size_t at = std::string_view("kmgt").find(lower[0]); at != std::string_view::npos) {
    shift = 10 * static_cast<int>(at + 1);
    unit.remove_prefix(unit.substr(1).starts_with('i') ? 2 : 1);
  }
  if (!amount || (!unit.empty() && unit != "b")) return std::nullopt;
  const double bytes = std::ldexp(*amount, shift);
  if (bytes >= 0x1p62 || (shift == 0 && bytes != std::floor(bytes))) return std::nullopt;
  return static_cast<uint64_t>(std::ceil(bytes));
}

std::string format_size(uint64_t bytes) {
  if (bytes < 1024) return base::format("{} B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  std::string_view units = "KMGT";
  for (; amount >= 1024 && units.size() > 1; amount /= 1024) units.remove_prefix(1);
  return base::format("{:.1f} {}iB", amount, units.front());
}

}  // namespace anysm::cache
