#include "base/compress.hpp"

#include <zstd.h>

#include <memory>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace anysm::base {

std::string compress(std::string_view bytes, int level) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) {
    throw Error(ANYSM_ERROR_INTERNAL, base::format("cannot compress: {}", ZSTD_getErrorName(size)));
  }
  frame.resize(size);
  return frame;
}

std::string decompress(std::string_view frame, size_t limit) {
  const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  // zstd cannot pack more than this, so a larger claim is damage and gets no memory.
  constexpr size_t kHighestRatio = 1 << 15;
  if (size >= ZSTD_CONTENTSIZE_ERROR || size / kHighestRatio > frame.size()) {
    throw Error(ANYSM_ERROR_BAD_INPUT, "the compressed data is cut off or damaged");
  }
  if (size > limit) {
    throw Error(ANYSM_ERROR_LIMIT, base::format("the data unpacks to more than {} bytes", limit));
  }
  std::string bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()) != size) {
    throw Error(ANYSM_ERROR_BAD_INPUT, "the compressed data is cut off or damaged");
  }
  return bytes;
}

void decompress_stream(std::string_view frames, const std::function<void(std::string_view)>& take) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  std::string piece(1 << 20, '\0');
  ZSTD_inBuffer input{frames.data(), frames.size(), 0};
  for (size_t wanted = 1; wanted != 0 || input.pos < input.size;) {
    ZSTD_outBuffer output{piece.data(), piece.size(), 0};
    wanted = ZSTD_decompressStream(context.get(), &output, &input);
    if (ZSTD_isError(wanted) != 0 || (wanted != 0 && output.pos == 0 && input.pos == input.size))
      throw Error(ANYSM_ERROR_BAD_INPUT, "the compressed data is cut off or damaged");
    take({piece.data(), output.pos});
  }
}

}  // namespace anysm::base
