#include "capi/result.hpp"

#include "capi/barrier.hpp"

namespace anysm::capi {
namespace {

template <class Item>
const Item& item_at(const std::vector<Item>& items, size_t index, const char* name) {
  if (index >= items.size()) throw_bad_argument(name, "is not below its count");
  return items[index];
}

const compile::BuiltModule& module_of(const anysm_result* result) {
  return required(result, "result")->contents.built;
}

}  // namespace
}  // namespace anysm::capi

using namespace anysm::capi;

anysm_result::anysm_result(anysm::fleet::Finding found, anysm::fleet::Contents held,
                           std::string bytes)
    : finding(std::move(found)), contents(std::move(held)), code(std::move(bytes)) {
  for (const auto& kernel : contents.built.kernels)
    parameter_types.push_back(contents.built.parameter_types(kernel));
}

void anysm_result_destroy(anysm_result* result) { delete result; }

anysm_status anysm_result_describe(const anysm_result* result, anysm_result_info* info) {
  return guarded([&] {
    const auto& built = module_of(result);
    const anysm::fleet::Finding& finding = result->finding;
    const auto& obstacle = finding.obstacle;
    write_struct(info,
                 {.verdict = finding.verdict_name(),
                  .reason = (obstacle ? obstacle->cause() : finding.reason).c_str(),
                  .fix = obstacle ? obstacle->fix().c_str() : "",
                  .variant = finding.variant.c_str(),
                  .compiler = finding.confirmed_by.c_str(),
                  .log = result->contents.log.c_str(),
                  .code = result->code.c_str(),
                  .code_size = result->code.size(),
                  .kernel_count = built.kernels.size(),
                  .variable_count = built.variables.size(),
                  .status = obstacle ? obstacle->code() : ANYSM_OK,
                  .cuda_arch = built.cuda_arch,
                  .cached = finding.cached ? 1 : 0,
                  .needs_driver_jit = finding.needs_driver ? 1 : 0},
                 "info");
  });
}

anysm_status anysm_result_kernel(const anysm_result* result, size_t kernel,
                                 anysm_kernel_info* info) {
  return guarded([&] {
    const auto& found = item_at(module_of(result).kernels, kernel, "kernel");
    write_struct(info,
                 {0, found.display_name().c_str(), found.symbol.c_str(),
                  found.refusal ? found.refusal->what() : "", found.parameters.size()},
                 "info");
  });
}

anysm_status anysm_result_parameter(const anysm_result* result, size_t kernel, size_t parameter,
                                    anysm_parameter_info* info) {
  return guarded([&] {
    const auto& owner = item_at(module_of(result).kernels, kernel, "kernel");
    const auto& found = item_at(owner.parameters, parameter, "parameter");
    write_struct(
        info,
        {0, found.name.c_str(), result->parameter_types[kernel][parameter].c_str(), found.size},
        "info");
  });
}

anysm_status anysm_result_variable(const anysm_result* result, size_t variable,
                                   anysm_variable_info* info) {
  return guarded([&] {
    const auto& found = item_at(module_of(result).variables, variable, "variable");
    write_struct(info, {0, found.name.c_str(), found.symbol.c_str(), found.size}, "info");
  });
}
