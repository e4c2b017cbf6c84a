#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/system.hpp"

namespace anysm::cache {

struct RemoteOptions {
  std::string url;     // ANYSM_REMOTE: http(s)://host/prefix or s3://bucket/prefix; empty for none
  bool write = false;  // ANYSM_REMOTE_WRITE
  std::string token;   // ANYSM_REMOTE_TOKEN: a bearer token for HTTP(S)
  bool plain_token = false;                 // ANYSM_REMOTE_PLAIN_TOKEN: secrets may go over http://
  std::string ca_file;                      // ANYSM_REMOTE_CA_FILE
  std::chrono::milliseconds timeout{2000};  // ANYSM_REMOTE_TIMEOUT, in seconds
  std::string s3_endpoint;                  // ANYSM_S3_ENDPOINT
  std::string s3_region = "us-east-1";      // ANYSM_S3_REGION
  std::string s3_access_key;                // ANYSM_S3_ACCESS_KEY
  std::string s3_secret_key;                // ANYSM_S3_SECRET_KEY
  std::string s3_session_token;             // ANYSM_S3_SESSION_TOKEN
};

/// How hard to try with the remote store.
enum class Effort {
  quick,     // a program is waiting: the time limit holds for all requests and their repeats
  thorough,  // for `warm`: it holds for each request, and repeats go on ten times as long
};

/// As constructed, these describe a cache with no store at all.
struct Options {
  /// The writable folder (ANYSM_CACHE_DIR); empty or "none" for none. Somebody chose it, so it is
  /// trusted whoever can write to it.
  std::optional<std::string> folder;
  /// Used when `folder` is not set, and only if no other user can write to it.
  std::string default_folder;
  uint64_t max_size = uint64_t{4} << 30;  // ANYSM_CACHE_MAX_SIZE; 0 for no limit
  std::vector<std::string> read_only;     // ANYSM_CACHE_READ_ONLY
  RemoteOptions remote;
  /// How long the holder of a lock may show no sign of life before it is passed over.
  std::chrono::milliseconds lock_patience{10'000};
  /// Settings that were not understood and so left at their defaults. A Cache warns of each.
  std::vector<std::string> problems;

  using Lookup = std::function<std::optional<std::string>(const char* name)>;
  /// Reads each of the variables above. Does no I/O and never throws for a bad value.
  static Options from_environment(const Lookup& lookup = base::env);
  /// `folder` or else `default_folder`; empty for none.
  std::string writable_folder() const;
};

/// Takes 4096, 500M, 1.5G and 2GiB; units are powers of 1024.
std::optional<uint64_t> parse_size(std::string_view text);
/// "512 B", "1.5 MiB".
std::string format_size(uint64_t bytes);

}  // namespace anysm::cache
