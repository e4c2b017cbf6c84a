#include <gtest/gtest.h>

#include "jit/built_with.hpp"
#include "spec/headers/standard.hpp"

namespace anysm::test {
namespace {

// No key holds the standard headers, so that warmed caches outlive a change to them.
TEST(Generation, GoesWithTheStandardHeaders) {
  EXPECT_EQ(std::to_string(jit::kGeneration) + ' ' + std::string(spec::standard_headers_digest()),
            "2 ea6b72c8e6ed9257a71d87a03def4a21bf5abe0e0957ae08fff356f6e3af8da1")
      << "ptx/include has changed. If that changes the code of a source that compiled before, "
         "raise kGeneration and retire its entries in jit/usability.cpp. Then update this test";
}

}  // namespace
}  // namespace anysm::test
