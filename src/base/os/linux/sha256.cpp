#include "base/os/sha256.hpp"

#include <mbedtls/md.h>

namespace anysm::base {
namespace {

const unsigned char* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

std::string sha256(std::string_view text) {
  std::string digest(kSha256Size, 0);
  mbedtls_md(mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), unsigned_bytes(text), text.size(),
             reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

std::string hmac_sha256(std::string_view key, std::string_view text) {
  std::string digest(kSha256Size, 0);
  mbedtls_md_hmac(mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), unsigned_bytes(key), key.size(),
                  unsigned_bytes(text), text.size(),
                  reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

}  // namespace anysm::base
