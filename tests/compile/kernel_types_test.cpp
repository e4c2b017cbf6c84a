// The types of kernels that have the linkage of C.
#include "base/strings.hpp"
#include "compile/fixture.hpp"

namespace anysm::compile {
namespace {

std::string types_in(const BuiltModule& built, const char* kernel) {
  return base::join(built.parameter_types(*built.find_kernel(kernel)), "; ");
}

TEST_F(Builder, CKernelsHaveTheirRealTypesAfterOneCompile) {
  const BuiltModule built = build(source(R"(
    typedef double real;
    struct Ray { float origin[3]; };
    extern "C" __global__ void __launch_bounds__(64) one(const real* __restrict__ x, Ray r) {}
    namespace a::b { extern "C" {
      __global__ void two(unsigned n, Ray** rays) {}
    } }
    __global__ void mangled(int) {}
    __global__ void mangled(float) {})"),
                                  {{86}});
  EXPECT_EQ(types_in(built, "one"), "double const*; Ray");
  EXPECT_EQ(types_in(built, "two"), "unsigned int; Ray**");
  EXPECT_EQ(compiles_, 1);
}

TEST_F(Builder, CKernelsBehindMacrosAndConditionsHaveTheirTypesToo) {
  const BuiltModule built = build(source(R"(
    #define FILL(T) extern "C" __global__ void fill_##T(T* x, T value) {}
    FILL(float) FILL(short)
    #if 0
    extern "C" __global__ void absent(int* x) {}
    #endif
    extern "C" __global__ void present(bool* x) {})"),
                                  {{86}});
  EXPECT_EQ(types_in(built, "fill_short"), "short*; short");
  EXPECT_EQ(types_in(built, "present"), "bool*");
}

TEST_F(Builder, AnErrorInACKernelShowsNothingOfTheQuestion) {
  try {
    build(source("extern \"C\" __global__ void k(oops x {}\nextern \"C\" __global__ void j(int) {"),
          {{86}});
    ADD_FAILURE() << "it was built";
  } catch (const base::Error& error) {
    EXPECT_THAT(error.what(), testing::AllOf(testing::HasSubstr("oops"),
                                             testing::Not(testing::HasSubstr("__anysm"))));
  }
}

}  // namespace
}  // namespace anysm::compile
