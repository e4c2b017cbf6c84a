#include "cuda/binary/image.hpp"

#include <algorithm>
#include <cstring>

#include "arch/symbols.hpp"
#include "base/elf.hpp"
#include "base/error.hpp"
#include "cuda/binary/cubin.hpp"
#include "cuda/binary/line_info.hpp"

namespace anysm::cuda {
namespace {

Image::Members members_of(std::string_view code, std::string_view name) {
  const BinaryKind kind = sniff(code);
  if (kind == BinaryKind::fatbin) return read_fatbin(code, name);
  if (code.empty()) return {};
  FatbinMember lone{.payload = code, .unpacked_size = code.size(), .size = code.size()};
  if (kind == BinaryKind::cubin) {
    lone.kind = MemberKind::cubin;
    lone.sm = cubin_sm(code, name);
    lone.isa = {1, base::read_integer<uint8_t>(code, 8)};
  } else if (kind == BinaryKind::ltoir) {
    lone.kind = MemberKind::ltoir;
  } else if (code.find(".version") != std::string_view::npos) {
    lone.kind = MemberKind::ptx;
  }
  return {lone};
}

// None of these has a NUL in its first four bytes, so comparing stops at the end of a short text.
bool starts_with(const char* start, const char* magic) {
  return std::strncmp(start, magic, 4) == 0;
}

std::string_view bytes_at(const void* address) {
  const auto* start = static_cast<const char*>(address);
  if (starts_with(start, "\x50\xed\x55\xba")) return {start, fatbin_size({start, 16})};
  if (!starts_with(start, "\177ELF")) return start;
  // The tables of sections and of segments end a cubin.
  const std::string_view header(start, 64);
  const auto table_end = [&](size_t offset_at, size_t entry_size_at) {
    return base::read_integer<uint64_t>(header, offset_at) +
           uint64_t{base::read_integer<uint16_t>(header, entry_size_at)} *
               base::read_integer<uint16_t>(header, entry_size_at + 2);
  };
  return {start, std::max(table_end(32, 54), table_end(40, 58))};
}

// A device link (-rdc) adds libcudadevrt, whose code suits any SM.
bool is_device_runtime(const Image::Members& object, std::string_view name) {
  const auto cubin = std::ranges::find(object, MemberKind::cubin, &FatbinMember::kind);
  return cubin != object.end() &&
         std::ranges::any_of(read_cubin(extract_member(*cubin, name), name).kernels,
                             arch::belongs_to_device_runtime, &CubinKernel::name);
}

}  // namespace

Image::Image(std::string name, std::string_view code, const std::vector<std::string_view>& objects)
    : name_(std::move(name)), members_(members_of(code, name_)), code_(code) {
  for (const std::string_view object : objects) objects_.push_back(members_of(object, name_));
  std::erase_if(objects_, [](const Members& members) { return members.empty(); });
}

Image Image::in_memory(std::string name, const void* start) {
  if (!starts_with(static_cast<const char*>(start), "\xb1\x43\x62\x46")) {
    return {std::move(name), bytes_at(start)};
  }
  const auto& wrapper = *static_cast<const FatbinWrapper*>(start);
  std::vector<std::string_view> objects;
  if (wrapper.version == FatbinWrapper::kLinkedVersion && wrapper.objects != nullptr) {
    for (const void* const* object = wrapper.objects; *object != nullptr; ++object) {
      objects.push_back(bytes_at(*object));
    }
  }
  return {std::move(name), bytes_at(wrapper.fatbin), objects};
}

std::vector<const Image::Members*> Image::inputs() const {
  if (objects_.empty()) return {&members_};
  std::vector<const Members*> all;
  all.reserve(objects_.size());
  for (const Members& object : objects_) all.push_back(&object);
  return all;
}

bool Image::has(MemberKind kind) const { return !sms(kind).empty(); }

std::vector<const FatbinMember*> Image::cubins_for(const arch::Target& target) const {
  if (const FatbinMember* own = best_cubin(members_, target)) return {own};
  std::vector<const FatbinMember*> cubins;
  for (const Members& object : objects_) {
    cubins.push_back(best_cubin(object, target));
    if (cubins.back() == nullptr) return {};
  }
  return cubins;
}

const FatbinMember* Image::best_cubin(const Members& members, const arch::Target& target) const {
  const FatbinMember* best = nullptr;
  for (const FatbinMember& member : members) {
    if (member.kind != MemberKind::cubin || !arch::cubin_runs_on(member.sm, target.sm)) continue;
    if (best != nullptr && best->sm.number >= member.sm.number) continue;
    // The layout's version often proves that the driver is new enough, which saves unpacking.
    const int newest_major = member.isa.minor <= 7 ? 12 : member.isa.minor == 8 ? 13 : 99;
    const int driver = target.driver ? target.driver->major : newest_major;
    if (driver >= newest_major || driver >= toolkit(member).major) best = &member;
  }
  return best;
}

bool Image::has_ptx_for(const arch::Target& target) const {
  const auto is_readable = [&](const FatbinMember& member) {
    const arch::Cuda driver =
        target.driver.value_or(arch::drivers_for(target.sm).last.value_or(arch::Cuda{99, 0}));
    return member.kind == MemberKind::ptx && !member.is_recovered &&
           arch::ptx_runs_on(member.sm, target.sm) &&
           (driver.major == 99 || member.isa <= arch::isa_of(driver)) &&
           driver >= member.lowest_driver();
  };
  const std::vector<const Members*> all = inputs();
  return std::all_of(all.begin(), all.end(), [&](const Members* members) {
    return std::any_of(members->begin(), members->end(), is_readable) ||
           (!objects_.empty() && best_cubin(*members, target) != nullptr);
  });
}

std::optional<Image> Image::as_on(arch::Sm told, const arch::Target& gpu) const {
  const auto cut = [&](Members& members) {
    std::erase_if(members, [&](const FatbinMember& member) {
      return member.kind == MemberKind::ptx     ? !arch::ptx_runs_on(member.sm, told)
             : member.kind == MemberKind::cubin ? !arch::cubin_runs_on(member.sm, told)
                                                : true;
    });
    const auto best = std::ranges::max_element(members, {}, [](const FatbinMember& member) {
      return std::pair(member.kind == MemberKind::cubin, member.sm.number);
    });
    if (best == members.end()) return false;
    const int number = best->sm.number;
    std::erase_if(members, [&](const FatbinMember& member) { return member.sm.number != number; });
    return best_cubin(members, gpu) != nullptr ||
           std::ranges::count(members, MemberKind::ptx, &FatbinMember::kind) != 0;
  };
  Image image = *this;
  const bool has_whole = cut(image.members_);
  bool has_all_objects = !objects_.empty();
  for (Members& object : image.objects_) {
    if (!is_device_runtime(object, name_)) has_all_objects &= cut(object);
  }
  return has_whole || has_all_objects ? std::optional(std::move(image)) : std::nullopt;
}

Image Image::with_recovered_ptx() const {
  if (!objects_.empty() || has(MemberKind::ptx)) return *this;
  std::string entries;
  MemberReader reader(name_);
  for (const FatbinMember& member : members_) {
    if (member.kind != MemberKind::cubin) continue;
    std::optional<std::string> entry;
    try {
      entry = ptx_entry_in(reader.extract(member));
    } catch (const base::Error&) {
      break;  // whoever needs that cubin reports it
    }
    if (!entry) break;
    entries += *entry;
  }
  Image image = *this;
  if (entries.empty()) return image;
  image.recovered_ = std::make_shared<std::string>(write_fatbin(entries));
  for (FatbinMember member : read_fatbin(*image.recovered_, name_)) {
    member.is_recovered = true;
    image.members_.push_back(member);
  }
  return image;
}

std::optional<Image> Image::kept() const {
  if (!objects_.empty()) return std::nullopt;
  const auto code = std::make_shared<const std::string>(code_);
  Image image(name_, *code);
  image.own_code_ = code;
  return image;
}

bool Image::has_kernels() const {
  const auto has_any = [&](const Members* members) {
    const auto smallest = std::ranges::min_element(*members, {}, [](const FatbinMember& member) {
      return std::pair(member.kind > MemberKind::cubin, member.unpacked_size);
    });
    if (smallest == members->end()) return false;
    if (smallest->kind > MemberKind::cubin) return true;
    const std::string code = extract_member(*smallest, name_);
    return smallest->kind == MemberKind::ptx ? code.find(".entry") != std::string::npos
                                             : !read_cubin(code, name_).kernels.empty();
  };
  try {
    return std::ranges::any_of(inputs(), has_any);
  } catch (const base::Error&) {
    return true;
  }
}

std::vector<arch::Sm> Image::sms(MemberKind kind) const {
  std::vector<arch::Sm> found;
  std::vector<const Members*> all = inputs();
  all.push_back(&members_);
  for (const Members* members : all) {
    for (const FatbinMember& member : *members) {
      if (member.kind == kind && std::ranges::find(found, member.sm) == found.end())
        found.push_back(member.sm);
    }
  }
  std::ranges::sort(found, {}, [](arch::Sm sm) { return std::pair(sm.number, sm.suffix); });
  return found;
}

std::vector<std::string> Image::sm_names(MemberKind kind) const {
  std::vector<std::string> names;
  std::ranges::transform(sms(kind), std::back_inserter(names), &arch::Sm::name);
  return names;
}

arch::Cuda Image::toolkit() const {
  const Members& members = *inputs()[0];
  for (const MemberKind kind : {MemberKind::ptx, MemberKind::cubin}) {
    for (const FatbinMember& member : members) {
      if (member.kind == kind) return toolkit(member);
    }
  }
  return {};
}

arch::Cuda Image::toolkit(const FatbinMember& member) const {
  if (member.kind == MemberKind::ptx) return arch::first_release_with(member.isa);
  return read_cubin(extract_member(member, name_), name_).toolkit.value_or(arch::Cuda{});
}

}  // namespace anysm::cuda
