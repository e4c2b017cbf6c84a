#include "launch/parameter_type.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "spec/name_match.hpp"

namespace anysm::launch {
namespace {

struct NamedElement {
  std::string_view name;
  Element element;
};

// The demangler's names. Those without a space are also the stems of vectors, as in uchar4.
constexpr NamedElement kElements[] = {
    {"float", {kFloat, 32}},
    {"double", {kFloat, 64}},
    {"bool", {kBool, 8}},
    {"char", {kInt, 8}},
    {"signed char", {kInt, 8}},
    {"unsigned char", {kUnsigned, 8}},
    {"uchar", {kUnsigned, 8}},
    {"short", {kInt, 16}},
    {"unsigned short", {kUnsigned, 16}},
    {"ushort", {kUnsigned, 16}},
    {"int", {kInt, 32}},
    {"unsigned int", {kUnsigned, 32}},
    {"uint", {kUnsigned, 32}},
    {"long", {kInt, 8 * sizeof(long)}},
    {"unsigned long", {kUnsigned, 8 * sizeof(long)}},
    {"ulong", {kUnsigned, 8 * sizeof(long)}},
    {"long long", {kInt, 64}},
    {"longlong", {kInt, 64}},
    {"unsigned long long", {kUnsigned, 64}},
    {"ulonglong", {kUnsigned, 64}},
    {"__half", {kFloat, 16}},
    {"c10::Half", {kFloat, 16}},
    {"cutlass::half_t", {kFloat, 16}},
    {"__nv_bfloat16", {kBfloat, 16}},
    {"c10::BFloat16", {kBfloat, 16}},
    {"cutlass::bfloat16_t", {kBfloat, 16}},
    {"__nv_fp8_e4m3", {kFloat8E4m3, 8}},
    {"__nv_fp8_e5m2", {kFloat8E5m2, 8}},
    {"__int64", {kInt, 64}},
    {"dim3", {kUnsigned, 32, 3}},
};

Element element_named(std::string_view name) {
  for (const auto& [known, element] : kElements) {
    if (name == known) return element;
    if (name.size() == known.size() + 1 && name.starts_with(known) && name.back() >= '1' &&
        name.back() <= '4') {
      return {element.code, element.bits, static_cast<uint8_t>(name.back() - '0')};
    }
  }
  if (std::count(name.begin(), name.end(), '<') == 1) {
    if (name.ends_with("::complex<float>")) return {kComplex, 64};
    if (name.ends_with("::complex<double>")) return {kComplex, 128};
  }
  return {};
}

bool is_integer(const Element& element) {
  return element.code == kInt || element.code == kUnsigned || element.code == kBool;
}

bool is_address(const Element& element) {
  return is_integer(element) && element.bits == 64 && element.lanes == 1;
}

Element as_reals(Element element) {
  if (element.code != kComplex) return element;
  return {kFloat, static_cast<uint8_t>(element.bits / 2), 2};
}

bool hold_same_numbers(Element a, Element b) {
  if (a.code == kOpaque || b.code == kOpaque) return true;
  a = as_reals(a);
  b = as_reals(b);
  if (is_integer(a) && is_integer(b))
    return a.bits == b.bits || a.bits * a.lanes == b.bits * b.lanes;
  // A host has no type of its own for the small floats, and keeps their bits in integers.
  if (is_integer(a) || is_integer(b)) {
    const Element& real = is_integer(a) ? b : a;
    return real.bits <= 16 && (a.bits == b.bits || a.bits * a.lanes == b.bits * b.lanes);
  }
  return a.code == b.code && a.bits == b.bits;
}

}  // namespace

ParameterType ParameterType::named(std::string_view type) {
  ParameterType found;
  std::string element;
  bool is_const = false;  // what has been read so far is
  int depth = 0;
  for (const std::string& word : spec::words_of_name(type)) {
    depth += word == "<" ? 1 : word == ">" ? -1 : 0;
    if (depth == 0 && (word == "*" || word == "&")) {
      ++found.pointers;
      found.is_written = !std::exchange(is_const, false);
    } else if (depth == 0 && word == "const") {
      is_const = true;
    } else if (word != "volatile" && word != "struct" && word != "class" && word != "__ptr64" &&
               word.find("restrict") > 2) {
      element += word;
    }
  }
  found.element = element_named(element);
  return found;
}

bool may_hold_address(const Element& element) {
  return element.code == kOpaque || is_address(element);
}

bool can_pass(const ParameterType& host, const ParameterType& kernel) {
  if (host.pointers == kernel.pointers) return hold_same_numbers(host.element, kernel.element);
  // A CUdeviceptr is an address, and a pointer to void may lead to anything.
  const Element& nearer = (host.pointers < kernel.pointers ? host : kernel).element;
  return may_hold_address(nearer);
}

}  // namespace anysm::launch
