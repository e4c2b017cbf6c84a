#include "cache/sealed.hpp"

#include "base/error.hpp"
#include "base/strings.hpp"

namespace anysm::cache {
namespace {

constexpr size_t kChecksumSize = 32;

}  // namespace

std::string seal(Format format, std::string_view body) {
  base::BinaryWriter version;
  version.number(format.version);
  std::string bytes = base::format("{}{}", format.magic, version.take());
  bytes.reserve(bytes.size() + body.size() + kChecksumSize);
  bytes += body;
  bytes += base::hash(bytes).hex();
  return bytes;
}

std::string_view unseal(Format format, std::string_view bytes) {
  if (!bytes.starts_with(format.magic)) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT,
                      bytes.empty() ? "it is empty" : "it is damaged or another kind of file");
  }
  const std::string_view covered = bytes.substr(0, bytes.size() - kChecksumSize);
  if (bytes.size() <= format.magic.size() + kChecksumSize ||
      base::hash(covered).hex() != bytes.substr(covered.size())) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT, "it is cut off or damaged");
  }
  base::BinaryReader reader(covered.substr(format.magic.size()));
  if (const uint64_t version = reader.number(); version != format.version) {
    throw base::Error(
        ANYSM_ERROR_UNSUPPORTED,
        base::format("it has format version {}, and this anysm reads {}", version, format.version));
  }
  return reader.rest();
}

}  // namespace anysm::cache
