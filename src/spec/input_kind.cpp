#include "spec/input_kind.hpp"

#include "base/error.hpp"
#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"
#include "cuda/binary/cubin.hpp"
#include "cuda/binary/fatbin.hpp"
#include "cuda/binary/image.hpp"
#include "spec/options.hpp"
#include "spec/package.hpp"

namespace anysm::spec {
namespace {

bool starts_as_ptx(std::string_view text) {
  while (true) {
    text = base::trim(text);
    if (!text.starts_with("//") && !text.starts_with("/*")) return text.starts_with(".version");
    const std::string_view close = text[1] == '/' ? "\n" : "*/";
    const size_t end = text.find(close, 2);
    if (end == std::string_view::npos) return false;
    text.remove_prefix(end + close.size());
  }
}

InputKind kind_by_extension(const std::string& name) {
  const std::string extension = base::extension(name);
  if (extension == ".ptx") return InputKind::ptx;
  for (const char* binary : {".cubin", ".fatbin", ".ltoir", ".anysm"}) {
    if (extension == binary) return InputKind::binary;
  }
  return InputKind::source;
}

[[noreturn]] void throw_wrong_input(const std::string& name, std::string_view cause) {
  throw base::Error(ANYSM_ERROR_BAD_INPUT, base::format("'{}' {}", name, cause),
                    "give CUDA source, PTX, a cubin, a fatbin, LTO-IR or a package, and check that "
                    "it was written completely");
}

}  // namespace

InputKind identify_input(InputKind claimed, const std::string& name, std::string& bytes) {
  if (bytes.empty()) throw_wrong_input(name, "is empty");
  const bool automatic = claimed == InputKind::automatic;
  if (is_package(bytes) || cuda::sniff(bytes) != cuda::BinaryKind::none) {
    if (automatic || claimed == InputKind::binary) return InputKind::binary;
    throw_wrong_input(name, "was given as text, but is compiled code");
  }
  if (bytes.starts_with("\177ELF"))
    throw_wrong_input(
        name,
        "is cut off, or is code for the host, which only `anysm inspect`, `check` and `warm` take");
  if (claimed == InputKind::binary) throw_wrong_input(name, "is not compiled GPU code");
  bytes = base::clean_text(std::move(bytes), name);
  if (base::trim(bytes).empty()) throw_wrong_input(name, "is empty");
  if (!automatic) return claimed;
  if (starts_as_ptx(bytes)) return InputKind::ptx;
  const InputKind kind = kind_by_extension(name);
  if (kind == InputKind::binary) throw_wrong_input(name, "is not compiled GPU code");
  return kind;
}

std::vector<InputForm> binary_forms(const std::string& name, std::string bytes) {
  const std::string short_name = base::file_name(name);
  const cuda::BinaryKind kind = cuda::sniff(bytes);
  if (kind == cuda::BinaryKind::ltoir) return {{FormKind::ltoir, short_name, std::move(bytes)}};
  const cuda::Image image = cuda::Image(name, bytes).with_recovered_ptx();
  if (kind != cuda::BinaryKind::fatbin) cuda::read_cubin(bytes, name);
  std::vector<InputForm> forms;
  bool has_ltoir = false;
  cuda::MemberReader reader(name);
  size_t size = 0;
  for (const cuda::FatbinMember& member : image.members()) {
    if ((size += std::min(member.size, base::kMaxFileSize + 1)) > base::kMaxFileSize) {
      throw base::Error(ANYSM_ERROR_LIMIT, base::format("'{}' unpacks to more than 2 GiB", name),
                        "build it for fewer SMs, or split it");
    }
    if (member.kind == cuda::MemberKind::cubin) {
      forms.push_back({FormKind::cubin, short_name, reader.extract(member), member.sm});
    } else if (member.kind == cuda::MemberKind::ptx) {
      forms.push_back(
          {FormKind::ptx, short_name, base::clean_text(reader.extract(member), name), member.sm});
    }
    has_ltoir |= member.kind == cuda::MemberKind::ltoir;
  }
  // Only the linker can take a fatbin's LTO-IR out of it.
  if (has_ltoir) forms.push_back({FormKind::ltoir, short_name, std::move(bytes)});
  if (forms.empty()) throw_wrong_input(name, "is a fatbin with no code in it");
  return forms;
}

std::vector<std::string> units_in(const std::string& name, std::string bytes) {
  std::vector<std::string> units;
  if (cuda::sniff(bytes) == cuda::BinaryKind::fatbin) {
    const std::vector<std::string_view> fatbins = cuda::find_fatbins(bytes, name);
    if (fatbins.size() > 1) return {fatbins.begin(), fatbins.end()};
  }
  units.push_back(std::move(bytes));
  return units;
}

std::string ptx_text(const InputForm& form) {
  if (cuda::sniff(form.bytes) != cuda::BinaryKind::fatbin) return form.bytes;
  for (const cuda::FatbinMember& member : cuda::read_fatbin(form.bytes, form.name)) {
    if (member.kind != cuda::MemberKind::ptx || member.sm != form.sm) continue;
    return base::clean_text(cuda::extract_member(member, form.name), form.name);
  }
  throw_wrong_input(form.name, "is a fatbin without the PTX that it should have");
}

std::vector<std::string> options_that_ptx_needs(const std::string& name, std::string_view bytes) {
  if (cuda::sniff(bytes) == cuda::BinaryKind::none) return {};
  const cuda::Image image = cuda::Image(name, bytes).with_recovered_ptx();
  for (const cuda::FatbinMember& member : image.members()) {
    if (member.kind != cuda::MemberKind::ptx) continue;
    std::vector<std::string> options = recorded_options(member.options);
    std::erase_if(options, [](const std::string& option) { return !changes_results(option); });
    return options;
  }
  return {};
}

}  // namespace anysm::spec
