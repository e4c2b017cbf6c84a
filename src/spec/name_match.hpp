#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace anysm::spec {

enum class NameMatch {
  no,
  /// But for enumerators, of which a symbol records only the type and the value.
  if_enumerators_agree,
  yes,
};

/// Whether a template's name as a programmer writes it, `copy<uint32_t, 3>`, means the same as one
/// that name_of_symbol gave, `copy<unsigned int,3u>`.
NameMatch match_name(std::string_view written, std::string_view of_symbol);

/// The tokens of a name or a type. A qualified name, an integer type and a negative number are one
/// each, and integers and their types have one spelling.
std::vector<std::string> words_of_name(std::string_view name);

}  // namespace anysm::spec
