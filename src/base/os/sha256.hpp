#pragma once

#include <string>
#include <string_view>

// For signing requests. Each gives 32 bytes.
namespace anysm::base {

inline constexpr size_t kSha256Size = 32;

std::string sha256(std::string_view text);
std::string hmac_sha256(std::string_view key, std::string_view text);

}  // namespace anysm::base
