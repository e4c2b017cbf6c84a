#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace anysm::spec {

/// Both views are followed by a NUL.
struct StandardHeader {
  std::string_view name;
  std::string_view text;
};

/// The files of ptx/include, which NVRTC is given in memory, sorted by name. The C++ ones are
/// named as "std/limits" is, and a snapshot includes them so: under the plain name they would take
/// the place of the neighbour that an older libcu++ means by #include "limits".
std::span<const StandardHeader> standard_headers();
/// By the name that a user writes; null if there is none.
const StandardHeader* find_standard_header(std::string_view name);

/// Headers of the standard and of POSIX that have no file of their own. A snapshot leaves their
/// names as they are, because its text is in the key and the first release did not know them.
enum class StandIn {
  none,
  host_only,  // it can be included, and has nothing for a GPU
  borrowed,   // it has what libcu++'s header of that name has
  empty,
  sys_types,
};
StandIn stand_in_kind(std::string_view name);
std::vector<std::string> stand_in_names();

/// Stands for all the files. Made when the library is built.
std::string_view standard_headers_digest();

}  // namespace anysm::spec
