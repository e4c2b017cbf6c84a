// The host's own zstd and xxHash. anysm must neither clash with them nor call them.
#include <cstdlib>

extern "C" {
void ZSTD_decompress() { std::abort(); }
void ZSTD_getFrameContentSize() { std::abort(); }
void ZSTD_isError() { std::abort(); }
void ZSTD_XXH64() { std::abort(); }
void XXH3_128bits() { std::abort(); }
}
