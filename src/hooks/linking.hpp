#pragma once

#include <memory>

#include "cuda/binary/image.hpp"
#include "hooks/shipped_module.hpp"

namespace anysm::hooks {

/// Null unless the image is the cubin of a link in this process for which the hooks fitted PTX.
std::shared_ptr<ShippedModule> linked_module(const cuda::Image& image);

}  // namespace anysm::hooks
