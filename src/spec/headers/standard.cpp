#include "spec/headers/standard.hpp"

#include <utility>

#include "base/strings.hpp"

namespace anysm::spec {
namespace {

// kStandardHeaders and kStandardHeadersDigest, from tools/cmake/StandardHeaders.cmake.
#include "standard_headers.inc"

constexpr std::pair<StandIn, std::string_view> kStandIns[] = {
    {StandIn::host_only,
     " any codecvt condition_variable deque exception filesystem format forward_list fstream future"
     " iomanip ios iosfwd iostream istream list locale map memory_resource mutex ostream print "
     "queue"
     " regex scoped_allocator set shared_mutex sstream stack stdexcept stop_token streambuf string"
     " strstream syncstream system_error thread typeindex typeinfo unordered_map unordered_set"
     " valarray vector "},
    {StandIn::borrowed,
     " atomic barrier bitset ccomplex charconv chrono compare concepts ctime execution expected"
     " latch mdspan memory numbers random ranges ratio semaphore source_location string_view"
     " version "},
    {StandIn::empty,
     " alloca.h cctype cerrno cfenv ciso646 clocale complex.h coroutine csetjmp csignal cstdalign"
     " cstdarg cstdbool ctgmath ctype.h cuchar cwchar cwctype errno.h fcntl.h fenv.h iso646.h"
     " locale.h malloc.h memory.h pthread.h setjmp.h signal.h stdalign.h stdarg.h strings.h"
     " sys/stat.h sys/time.h tgmath.h time.h uchar.h wchar.h wctype.h "},
    {StandIn::sys_types, " sys/types.h unistd.h "},
};

}  // namespace

std::span<const StandardHeader> standard_headers() { return kStandardHeaders; }

const StandardHeader* find_standard_header(std::string_view name) {
  for (const StandardHeader& header : kStandardHeaders) {
    if (header.name == name) return &header;
    if (header.name.starts_with("std/") && header.name.substr(4) == name) return &header;
  }
  return nullptr;
}

StandIn stand_in_kind(std::string_view name) {
  const std::string word = base::format(" {} ", name);
  for (const auto& [kind, names] : kStandIns) {
    if (names.find(word) != std::string_view::npos) return kind;
  }
  return StandIn::none;
}

std::vector<std::string> stand_in_names() {
  std::string all;
  for (const auto& row : kStandIns) all += row.second;
  return base::split(all, " ");
}

std::string_view standard_headers_digest() { return kStandardHeadersDigest; }

}  // namespace anysm::spec
