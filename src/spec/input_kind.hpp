#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "spec/resolved_spec.hpp"

namespace anysm::spec {

enum class InputKind { automatic, source, ptx, binary };

/// Decides what `automatic` stands for: by the bytes where they tell, or else by the extension.
/// Throws Error (bad_input) for a file that is empty or not of the kind that it claims to be.
/// Text comes back as base::clean_text gives it.
InputKind identify_input(InputKind claimed, const std::string& name, std::string& bytes);

/// The forms in a cubin, a fatbin or LTO-IR. Throws Error (bad_input).
std::vector<InputForm> binary_forms(const std::string& name, std::string bytes);
/// A file of several fatbins gives each; any other gives itself.
std::vector<std::string> units_in(const std::string& name, std::string bytes);
/// The text of a form of PTX. An image keeps its PTX in a fatbin, so that a hit unpacks nothing.
std::string ptx_text(const InputForm& form);

/// Of the options that nvcc recorded with a fatbin's PTX, those that change its results. None for
/// any other binary.
std::vector<std::string> options_that_ptx_needs(const std::string& name, std::string_view bytes);

}  // namespace anysm::spec
