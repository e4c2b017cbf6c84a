#include "base/os/sha256.hpp"

#include "base/error.hpp"
#include "base/os/windows/win32.hpp"
// It needs windows.h first.
#include <bcrypt.h>

namespace anysm::base {
namespace {

std::string system_digest(ULONG flags, std::string_view key, std::string_view text) {
  const auto bytes = [](std::string_view view) {
    return reinterpret_cast<UCHAR*>(const_cast<char*>(view.data()));
  };
  std::string digest(kSha256Size, 0);
  BCRYPT_ALG_HANDLE algorithm = nullptr;
  NTSTATUS status =
      BCryptOpenAlgorithmProvider(&algorithm, BCRYPT_SHA256_ALGORITHM, nullptr, flags);
  if (status == 0) {
    status = BCryptHash(algorithm, bytes(key), key.size(), bytes(text), text.size(), bytes(digest),
                        digest.size());
    BCryptCloseAlgorithmProvider(algorithm, 0);
  }
  if (status != 0) throw Error(ANYSM_ERROR_IO, "Windows cannot compute SHA-256");
  return digest;
}

}  // namespace

std::string sha256(std::string_view text) { return system_digest(0, {}, text); }

std::string hmac_sha256(std::string_view key, std::string_view text) {
  return system_digest(BCRYPT_ALG_HANDLE_HMAC_FLAG, key, text);
}

}  // namespace anysm::base
