#include "capi/barrier.hpp"

namespace anysm::capi {
namespace {

launch::Kernel& kernel_of(anysm_kernel* handle) {
  return *reinterpret_cast<launch::Kernel*>(required(handle, "kernel"));
}

// Runs `action` on the kernel's code with its context current.
template <class Action>
void with_code(anysm_kernel* handle, Action action) {
  launch::Kernel& kernel = kernel_of(handle);
  const load::ActiveContext context = kernel.module().activate();
  action(kernel.module().code_of(kernel, context));
}

}  // namespace
}  // namespace anysm::capi

using namespace anysm::capi;
using anysm::launch::LoadedKernel;

anysm_status anysm_kernel_launch(anysm_kernel* kernel, const anysm_launch* launch,
                                 void** arguments) {
  return guarded([&] {
    const anysm_launch& checked = read_struct(launch, "launch");
    if (checked.flags >= 2 * ANYSM_LAUNCH_COOPERATIVE)
      throw_bad_argument("launch", "has a flag that this version lacks");
    anysm::launch::Kernel& wanted = kernel_of(kernel);
    anysm::launch::Module& module = wanted.module();
    const anysm::load::ActiveContext context = module.activate(checked.stream);
    LoadedKernel& code = module.code_of(wanted, context);
    if (!code.info().parameters.empty()) required(arguments, "arguments");
    module.launch(code, context, checked, arguments);
  });
}

anysm_status anysm_kernel_function(anysm_kernel* kernel, CUfunc_st** function) {
  return guarded([&] {
    required(function, "function");
    with_code(kernel, [&](LoadedKernel& code) { *function = code.function(); });
  });
}

anysm_status anysm_kernel_report(anysm_kernel* kernel, anysm_report* report) {
  return guarded([&] {
    with_code(kernel, [&](LoadedKernel& code) {
      write_struct(report, code.report(kernel_of(kernel).module().report_strings()), "report");
    });
  });
}
