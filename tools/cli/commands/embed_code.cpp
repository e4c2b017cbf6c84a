#include "cli/commands/embed_code.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace anysm::cli {
namespace {

constexpr const char* kGeneratedNotice = "/* Made by anysm embed. */\n";
constexpr std::string_view kIdentifierCharacters =
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";
// C++'s keywords, and the two macros that GCC defines in the user's own namespace.
constexpr std::string_view kReservedWords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int linux long mutable namespace new noexcept"
    " not not_eq nullptr operator or or_eq private protected public register reinterpret_cast"
    " requires return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename union unix unsigned using virtual"
    " void volatile wchar_t while xor xor_eq ";

std::string package_declaration(const std::string& identifier) {
  return base::format(
      "#include <anysm/anysm.h>\n\n#ifdef __cplusplus\nextern \"C\"\n#else\nextern\n#endif\n#ifdef "
      "__ELF__ /* two plugins may each have a module of this name "
      "*/\n__attribute__((visibility(\"hidden\")))\n#endif\nconst anysm_package kernels_{};\n",
      identifier);
}

std::string escape_for_make(const std::string& path) {
  std::string escaped;
  for (const char c : path) {
    if (c == '\n') {
      throw base::Error(ANYSM_ERROR_BAD_INPUT, base::format("a depfile cannot name '{}'", path),
                        "rename it, without the line end");
    }
    escaped += c == '$' ? "$" : c == ' ' || c == '#' || c == ':' ? "\\" : "";
    escaped += c;
  }
  return escaped;
}

}  // namespace

std::string embedded_identifier(const std::string& name) {
  std::string identifier = name;
  std::replace(identifier.begin(), identifier.end(), '-', '_');
  std::replace(identifier.begin(), identifier.end(), '.', '_');
  if (name.find_first_of("0123456789-.") == 0 || name.empty() ||
      identifier.find_first_not_of(kIdentifierCharacters) != std::string::npos) {
    throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                      base::format("the name '{}' cannot be made a C identifier", name),
                      "give a --name of letters, digits and '_' that starts with a letter");
  }
  const bool reserved = kReservedWords.find(' ' + identifier + ' ') != std::string_view::npos;
  return reserved ? identifier + '_' : identifier;
}

std::string embedded_header(const std::string& identifier) {
  const std::string guard = "ANYSM_EMBEDDED_" + identifier;
  return base::format(
      "{}#ifndef {}\n#define {}\n\n{}\n#ifdef __cplusplus\nnamespace kernels {{\nstatic constexpr "
      "const anysm_package& {} = kernels_{};\n}}\n#endif\n\n#endif\n",
      kGeneratedNotice, guard, guard, package_declaration(identifier), identifier, identifier);
}

std::string embedded_source(const std::string& identifier, std::string_view package) {
  const std::string array = base::format("anysm_bytes_of_{}", identifier);
  std::string text = base::format("{}{}\nstatic const unsigned char {}[] = {{", kGeneratedNotice,
                                  package_declaration(identifier), array);
  for (size_t at = 0; at < package.size(); ++at) {
    text += base::format("{}{},", at % 24 == 0 ? "\n" : "", package[at] & 0xff);
  }
  return base::format("{}\n}};\n\nconst anysm_package kernels_{} = {{{}, sizeof {}}};\n", text,
                      identifier, array, array);
}

std::string dependency_rule(const std::string& output, const std::vector<std::string>& inputs) {
  std::string rule = escape_for_make(output) + ':';
  for (const std::string& input : inputs) rule += " \\\n  " + escape_for_make(input);
  return rule + '\n';
}

}  // namespace anysm::cli
