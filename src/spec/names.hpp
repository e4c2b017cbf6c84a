#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace anysm::spec {

/// One spelling for a C++ name: "ns::f< unsigned  int,3 >" becomes "ns::f<unsigned int,3>".
std::string normal_name(std::string_view name);
/// What a programmer calls a symbol, in that spelling: no return type and no parameters.
std::string name_of_symbol(const std::string& symbol);
/// The types of the parameters in a demangled symbol or a function's type; none for a name of C.
std::vector<std::string> parameter_types(const std::string& declaration);

/// The symbol's whole declaration, for messages.
std::string demangle(const std::string& symbol);

}  // namespace anysm::spec
