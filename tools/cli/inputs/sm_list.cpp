#include <algorithm>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "cli/inputs/fleet.hpp"
#include "cuda/driver/driver_devices.hpp"

namespace anysm::cli {
namespace {

constexpr std::string_view kSmListSeparators = ",; \t\r\n\"'[]";

// "8,6" is 8.6 in half of the world, and sm_80 and sm_60 by the rules of a list.
void refuse_decimal_comma(std::string_view list) {
  for (const std::string& word : base::split(list, kSmListSeparators.substr(1))) {
    const std::vector<std::string> parts = base::split(word, ",");
    for (size_t i = 1; i < parts.size(); ++i) {
      const bool one_digit = std::min(parts[i].find_first_of("+-af"), parts[i].size()) == 1;
      if (base::parse_unsigned(parts[i - 1]).value_or(99) >= 20 || !one_digit) continue;
      throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                        base::format("'{},{}' could be one SM or two", parts[i - 1], parts[i]),
                        "write each with a point, like 8.6 or 8.0,9.0");
    }
  }
}

// PyTorch and CMake say with these whether to keep PTX or machine code; anysm decides that itself.
std::string_view without_code_kind(std::string_view item) {
  for (const std::string_view kind : {"+ptx", "-real", "-virtual"}) {
    if (base::to_lower(item).ends_with(kind)) return item.substr(0, item.size() - kind.size());
  }
  return item;
}

// As in TORCH_CUDA_ARCH_LIST.
constexpr std::pair<std::string_view, std::string_view> kNamedSms[] = {
    {"kepler", "35"},
    {"kepler+tesla", "37"},
    {"maxwell", "50 52"},
    {"maxwell+tegra", "53"},
    {"pascal", "60 61"},
    {"volta", "70"},
    {"volta+tegra", "72"},
    {"turing", "75"},
    {"ampere", "80 86"},
    {"ampere+tegra", "87"},
    {"ada", "89"},
    {"hopper", "90"},
    {"blackwell", "100 103 120 121"},
    {"blackwell+tegra", "110"}};

// From sm_50 on, as with nvcc's -arch=all. Its -arch=all-major also keeps the oldest.
std::vector<arch::Target> all_sms(bool only_majors, std::optional<arch::Cuda> driver) {
  std::vector<arch::Target> targets;
  for (const int number : arch::known_sms()) {
    const arch::Sm sm{number};
    if (number < 50 || number != arch::canonical_number(sm)) continue;
    if (driver && !arch::drivers_for(sm).contains(*driver)) continue;
    if (!only_majors || number % 10 == 0 || targets.empty()) targets.push_back({sm});
  }
  return targets;
}

std::vector<arch::Target> targets_named(std::string_view item, std::optional<arch::Cuda> driver) {
  const std::string name = base::to_lower(item);
  if (name == "native") return cuda::list_gpus(cuda::Driver::get());
  if (name == "all" || name == "all-major") return all_sms(name != "all", driver);
  for (const auto& [known, sms] : kNamedSms) {
    if (name != known) continue;
    std::vector<arch::Target> targets;
    for (const std::string& sm : base::split(sms, " ")) targets.push_back({arch::parse_sm(sm)});
    return targets;
  }
  const arch::Sm sm = arch::parse_sm(item);
  if (arch::could_exist(sm)) return {{sm}};
  const bool is_macro_value = sm.number % 10 == 0 && arch::could_exist({sm.number / 10});
  throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT, base::format("no GPU has the SM '{}'", item),
                    is_macro_value
                        ? base::format("write {}, not the value of __CUDA_ARCH__", sm.number / 10)
                        : "ask nvidia-smi --query-gpu=compute_cap --format=csv");
}

}  // namespace

std::vector<FleetRow> parse_sm_list(std::string_view list, std::optional<arch::Cuda> driver) {
  refuse_decimal_comma(list);
  std::vector<FleetRow> rows;
  for (const std::string& item : base::split(list, kSmListSeparators)) {
    for (const arch::Target& target : targets_named(without_code_kind(item), driver)) {
      const auto same = [&](const FleetRow& row) { return row.target.sm == target.sm; };
      if (std::none_of(rows.begin(), rows.end(), same)) rows.push_back({target});
    }
  }
  if (rows.empty()) {
    throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT, "the list of SMs is empty",
                      "write it like '70;75;80' or '7.5 8.6'");
  }
  return rows;
}

}  // namespace anysm::cli
