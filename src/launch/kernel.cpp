#include "launch/kernel.hpp"

#include "base/strings.hpp"

namespace anysm::launch {

Kernel::Kernel(Module& module, std::string name, std::optional<Signature> signature)
    : module_(module), name_(std::move(name)), signature_(std::move(signature)) {}

void Kernel::check(const LoadedKernel& loaded) const {
  if (signature_) return check_signature(loaded.built(), loaded.info(), *signature_);
  const compile::KernelInfo* first = first_;
  if (first == nullptr || takes_same_arguments(*first, loaded.info())) return;
  throw base::Error(
      ANYSM_ERROR_SIGNATURE,
      base::format("'{}' now takes other parameters than when it was looked up", name_),
      "keep the parameters the same in every variant and edit, or load the module anew");
}

void Kernel::bind(uint64_t context_id, LoadedKernel& loaded) {
  if (first_ == nullptr) first_ = &loaded.info();
  Binding* binding = binding_of(context_id);
  if (binding == nullptr) binding = binding_of(kNoContext);
  if (binding == nullptr) {
    binding = &bindings_.emplace_front();
    binding->older = newest_;
    newest_ = binding;
  }
  binding->loaded = &loaded;
  binding->context_id = context_id;
}

void Kernel::unbind_all() {
  for (Binding& binding : bindings_) binding.loaded = nullptr;
}

void Kernel::forget(uint64_t context_id) {
  if (Binding* binding = binding_of(context_id)) {
    binding->loaded = nullptr;
    binding->context_id = kNoContext;
  }
}

Kernel::Binding* Kernel::binding_of(uint64_t context_id) {
  for (Binding& binding : bindings_) {
    if (binding.context_id == context_id) return &binding;
  }
  return nullptr;
}

}  // namespace anysm::launch
