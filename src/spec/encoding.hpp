#pragma once

#include "arch/sm.hpp"
#include "arch/versions.hpp"
#include "base/binary.hpp"
#include "spec/resolved_spec.hpp"

// Small values that several stored formats hold.
namespace anysm::spec {

inline void write_sm(base::BinaryWriter& out, arch::Sm sm) {
  out.number(static_cast<uint64_t>(sm.number));
  out.number(static_cast<unsigned char>(sm.suffix));
}

inline int read_small(base::BinaryReader& in) { return static_cast<int>(in.number_up_to(1 << 30)); }

inline arch::Sm read_sm(base::BinaryReader& in) {
  return {static_cast<int>(in.number_up_to(9999)), static_cast<char>(in.number_up_to('z'))};
}

inline void write_release(base::BinaryWriter& out, arch::Cuda release) {
  out.number(static_cast<uint64_t>(release.major));
  out.number(static_cast<uint64_t>(release.minor));
}

inline arch::Cuda read_release(base::BinaryReader& in) { return {read_small(in), read_small(in)}; }

template <class Enum>
Enum read_enum(base::BinaryReader& in, Enum last) {
  return static_cast<Enum>(in.number_up_to(static_cast<uint64_t>(last)));
}

inline void write_kernel_types(base::BinaryWriter& out, const std::vector<KernelType>& types) {
  out.list(types, [&](const KernelType& one) {
    out.bytes(one.kernel);
    out.bytes(one.type);
  });
}

inline std::vector<KernelType> read_kernel_types(base::BinaryReader& in) {
  return in.list([&] { return KernelType{in.string(), in.string()}; });
}

}  // namespace anysm::spec
