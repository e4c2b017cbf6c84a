#include "arch/sm.hpp"

#include "base/error.hpp"
#include "base/strings.hpp"

namespace anysm::arch {
namespace {

// Binary compatibility is not promised for these, most of which are Tegra parts.
bool needs_exact_cubin(int number) {
  return number == 32 || number == 53 || number == 62 || number == 72 || number == 87 ||
         number == 88 || number == 110;
}

bool is_later_in_family(int code, int gpu) { return code / 10 == gpu / 10 && code <= gpu; }

}  // namespace

std::string Sm::name() const {
  const std::string plain = "sm_" + std::to_string(number);
  return suffix != 0 ? plain + suffix : plain;
}

std::optional<Sm> try_parse_sm(std::string_view text) {
  const std::string lower = base::to_lower(base::trim(text));
  std::string_view rest = lower;
  bool prefixed = false;
  for (const std::string_view prefix : {"sm_", "sm", "compute_"}) {
    if (prefixed || !rest.starts_with(prefix)) continue;
    rest.remove_prefix(prefix.size());
    prefixed = true;
  }
  Sm sm;
  if (rest.ends_with('a') || rest.ends_with('f')) {
    sm.suffix = rest.back();
    rest.remove_suffix(1);
  }
  const size_t dot = rest.find('.');
  const bool dotted = dot != std::string_view::npos;
  std::optional<uint64_t> number = base::parse_unsigned(rest.substr(0, dot));
  if (!number || *number > 999) return std::nullopt;
  if (dotted) {
    const auto minor = base::parse_unsigned(rest.substr(dot + 1));
    if (!minor || *minor > 9) return std::nullopt;
    *number = *number * 10 + *minor;
  } else if (!prefixed && *number < 20) {
    *number *= 10;  // a spreadsheet's "9" or "12"
  }
  if (*number < 10 || *number > 999) return std::nullopt;
  sm.number = static_cast<int>(*number);
  if ((sm.suffix == 'a' && sm.number < 90) || (sm.suffix == 'f' && sm.number < 100)) {
    return std::nullopt;
  }
  return sm;
}

Sm parse_sm(std::string_view text) {
  if (const auto sm = try_parse_sm(text)) return *sm;
  throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT, base::format("'{}' is not an SM", text),
                    "write it like sm_86, 8.6, sm_90a ('a' starts at sm_90) or sm_100f ('f' starts "
                    "at sm_100)");
}

int canonical_number(Sm sm) { return sm.number == 101 ? 110 : sm.number; }

bool ptx_runs_on(Sm ptx_target, Sm gpu) {
  const int code = canonical_number(ptx_target);
  const int device = canonical_number(gpu);
  if (ptx_target.suffix == 'a') return code == device;
  if (ptx_target.suffix == 'f') return is_later_in_family(code, device);
  return code <= device;
}

bool cubin_runs_on(Sm cubin, Sm gpu) {
  const int code = canonical_number(cubin);
  const int device = canonical_number(gpu);
  if (code == device) return true;
  if (cubin.suffix == 'a' || needs_exact_cubin(code) || needs_exact_cubin(device)) return false;
  return is_later_in_family(code, device);
}

std::tuple<bool, bool, int, bool> remoteness(Sm code, Sm gpu) {
  const int distance = canonical_number(code) - canonical_number(gpu);
  const bool runs = ptx_runs_on(code, gpu);
  return {!runs, !runs && distance < 0, std::abs(distance), code.suffix == 0};
}

SharedMemory shared_memory_of(Sm gpu) {
  const auto in_kb = [](int block, int all) { return SharedMemory{block << 10, all << 10}; };
  const int sm = gpu.number;
  if (sm == 37) return in_kb(48, 112);
  if (sm < 50) return in_kb(48, 48);
  if (sm < 70) return in_kb(48, sm == 52 || sm == 61 ? 96 : 64);
  if (sm < 75) return in_kb(96, 96);
  if (sm == 75) return in_kb(64, 64);
  if (sm == 80 || sm == 87) return in_kb(163, 164);
  return sm >= 90 && sm < 120 ? in_kb(227, 228) : in_kb(99, 100);
}

bool SmRange::contains(Sm gpu) const {
  return ptx_runs_on(lowest, gpu) &&
         (highest.number == 0 || canonical_number(gpu) <= canonical_number(highest));
}

std::string SmRange::describe() const {
  if (lowest.suffix != 0 || (lowest.number != 0 && lowest == highest)) return lowest.name();
  if (highest.number == 0) return lowest.number == 0 ? "every SM" : lowest.name() + " and newer";
  if (lowest.number == 0) return highest.name() + " and older";
  return base::format("{} to {}", lowest.name(), highest.name());
}

SmRange parse_sm_range(std::string_view text) {
  text = base::trim(text);
  const size_t mark = text.find_first_of("-+");
  if (mark == std::string_view::npos) {
    const Sm only = parse_sm(text);
    return {only, only.suffix == 'f' ? Sm{} : only};
  }
  const auto end = [](std::string_view side) { return side.empty() ? Sm{} : parse_sm(side); };
  const SmRange range{end(text.substr(0, mark)), end(text.substr(mark + 1))};
  if (range.highest.number != 0 &&
      canonical_number(range.highest) < canonical_number(range.lowest)) {
    throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT, base::format("the range '{}' is empty", text),
                      "put the lower SM first, as in 50-61");
  }
  return range;
}

}  // namespace anysm::arch
