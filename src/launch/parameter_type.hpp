#pragma once

#include <cstdint>
#include <string_view>

// What the spelling of a C++ type says about a kernel's parameter.
namespace anysm::launch {

/// The values are DLPack's.
enum NumberKind : uint8_t {
  kInt = 0,
  kUnsigned = 1,
  kFloat = 2,
  kOpaque = 3,  // any other type: void, an enum or a struct
  kBfloat = 4,
  kComplex = 5,
  kBool = 6,
  kFloat8E4m3 = 10,
  kFloat8E5m2 = 12,
};

/// `lanes` numbers, as in float4.
struct Element {
  uint8_t code = kOpaque;
  uint8_t bits = 0;
  uint8_t lanes = 1;
};

struct ParameterType {
  /// Takes the spelling of the demangler, GCC, Clang and MSVC. What it does not know is opaque.
  static ParameterType named(std::string_view type);

  Element element{};  // behind all pointers
  int pointers = 0;
  bool is_written = false;  // a pointer that is not to const
};

/// Whether such an element may be, or contain, a pointer.
bool may_hold_address(const Element& element);

/// False if the kernel would read the host's argument as something else than it is. A type that is
/// opaque, another sign, and another number of lanes behind a pointer, are no reason for that.
bool can_pass(const ParameterType& host, const ParameterType& kernel);

}  // namespace anysm::launch
