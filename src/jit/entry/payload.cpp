#include "jit/entry/payload.hpp"

#include "jit/entry/built_format.hpp"

namespace anysm::jit {
namespace {

template <class Value>
constexpr bool kIsModule = std::is_same_v<Value, compile::BuiltModule>;

}  // namespace

base::Digest choice_of(const compile::BuiltModule& built) {
  base::BinaryWriter choice;
  choice.number(built.split.value().variant);
  choice.number(built.split.value().form);
  for (const compile::KernelInfo& kernel : built.kernels) {
    if (kernel.refusal) choice.bytes(kernel.symbol);
  }
  return base::hash(choice.take());
}

template <class Value>
std::string write_payload(const Payload<Value>& payload) {
  base::BinaryWriter out;
  out.number(1);
  payload.with.write(out);
  if constexpr (kIsModule<Value>) {
    write_built_module(out, payload.value);
  } else {
    write_binary(out, payload.value);
  }
  if (payload.with.format == 1) return out.take();
  out.number(BuiltWith::kFormat);
  payload.with.write_lacks(out);
  out.digest(payload.choice);
  out.bytes(payload.log);
  if constexpr (kIsModule<Value>) write_details(out, payload.value);
  if (payload.with.generation == 1) return out.take();
  out.number(payload.with.generation);
  if constexpr (kIsModule<Value>) write_warnings(out, payload.value);
  if (payload.with.generation == 2) return out.take();
  payload.with.write_toolkit_headers(out);
  write_extras(out, payload.value);
  return out.take();
}

template <class Value>
bool read_payload(std::string_view bytes, Payload<Value>& payload) {
  try {
    base::BinaryReader in(bytes);
    if (in.number() != 1) return false;
    payload.with = BuiltWith::read(in);
    if constexpr (kIsModule<Value>) {
      payload.value = read_built_module(in);
    } else {
      payload.value = read_binary(in);
    }
    if (in.rest().empty()) return true;
    if (in.number() != BuiltWith::kFormat) return false;
    payload.with.read_lacks(in);
    payload.choice = in.digest();
    payload.log = in.string();
    if constexpr (kIsModule<Value>) read_details(in, payload.value);
    if (in.rest().empty()) return true;
    payload.with.generation = in.number();
    if constexpr (kIsModule<Value>) read_warnings(in, payload.value);
    if (payload.with.generation == 2) return true;
    payload.with.read_toolkit_headers(in);
    read_extras(in, payload.value);
    return true;
  } catch (const base::Error&) {
    return false;
  }
}

template std::string write_payload(const Payload<compile::BuiltModule>&);
template std::string write_payload(const Payload<compile::Binary>&);
template bool read_payload(std::string_view, Payload<compile::BuiltModule>&);
template bool read_payload(std::string_view, Payload<compile::Binary>&);

}  // namespace anysm::jit
