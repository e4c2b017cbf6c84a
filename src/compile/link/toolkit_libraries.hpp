#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compile/build_context.hpp"
#include "compile/result/built_module.hpp"

// The two libraries that nvcc links device code with unasked: the device runtime, for launches from
// a kernel, and libdevice, for the mathematics that other compilers leave as calls.
namespace anysm::compile {

bool is_of_device_runtime(std::string_view symbol);
bool is_of_libdevice(std::string_view symbol);

/// libcudadevrt of the linker's toolkit. Throws Error (link) if that has none.
cuda::LinkInput device_runtime(const cuda::Tool& nvjitlink);
/// Takes the device runtime's own kernels and variables out of a linked module's tables.
void hide_device_runtime(BuiltModule& built);

/// PTX that defines these functions of libdevice, from the copy inside NVRTC. Throws Error.
std::string libdevice_ptx(const std::vector<std::string>& functions, BuildContext& context);

}  // namespace anysm::compile
