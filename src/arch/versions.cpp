#include "arch/versions.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace anysm::arch {
namespace {

struct Release {
  Cuda cuda;
  Isa isa;
  int driver;
};

constexpr auto kReleases = std::to_array<Release>({
    {{8, 0}, {5, 0}, 367},  {{9, 0}, {6, 0}, 384},  {{9, 1}, {6, 1}, 387},  {{9, 2}, {6, 2}, 396},
    {{10, 0}, {6, 3}, 410}, {{10, 1}, {6, 4}, 418}, {{10, 2}, {6, 5}, 440}, {{11, 0}, {7, 0}, 450},
    {{11, 1}, {7, 1}, 455}, {{11, 2}, {7, 2}, 460}, {{11, 3}, {7, 3}, 465}, {{11, 4}, {7, 4}, 470},
    {{11, 5}, {7, 5}, 495}, {{11, 6}, {7, 6}, 510}, {{11, 7}, {7, 7}, 515}, {{11, 8}, {7, 8}, 520},
    {{12, 0}, {8, 0}, 525}, {{12, 1}, {8, 1}, 530}, {{12, 2}, {8, 2}, 535}, {{12, 3}, {8, 3}, 545},
    {{12, 4}, {8, 4}, 550}, {{12, 5}, {8, 5}, 555}, {{12, 6}, {8, 5}, 560}, {{12, 7}, {8, 6}, 565},
    {{12, 8}, {8, 7}, 570}, {{12, 9}, {8, 8}, 575}, {{13, 0}, {9, 0}, 580}, {{13, 1}, {9, 1}, 590},
    {{13, 2}, {9, 2}, 595}, {{13, 3}, {9, 3}, 610}, {{13, 4}, {9, 4}, 615},
});

struct Architecture {
  int number;
  Isa isa;
  int last_major;  // the last CUDA major that emits it; 0 while it is current
};

constexpr auto kArchitectures = std::to_array<Architecture>({
    {30, {3, 0}, 10},  {32, {4, 0}, 10}, {35, {3, 1}, 11}, {37, {4, 1}, 11}, {50, {4, 0}, 12},
    {52, {4, 1}, 12},  {53, {4, 2}, 12}, {60, {5, 0}, 12}, {61, {5, 0}, 12}, {62, {5, 0}, 12},
    {70, {6, 0}, 12},  {72, {6, 1}, 12}, {75, {6, 3}, 0},  {80, {7, 0}, 0},  {86, {7, 1}, 0},
    {87, {7, 4}, 0},   {88, {9, 0}, 0},  {89, {7, 8}, 0},  {90, {7, 8}, 0},  {100, {8, 6}, 0},
    {101, {8, 6}, 12}, {103, {8, 8}, 0}, {107, {9, 4}, 0}, {110, {9, 0}, 0}, {120, {8, 7}, 0},
    {121, {8, 8}, 0},
});

constexpr auto kKnownSms = [] {
  std::array<int, kArchitectures.size()> numbers{};
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = kArchitectures[i].number;
  return numbers;
}();

const Architecture* find_architecture(int number) {
  for (const Architecture& architecture : kArchitectures) {
    if (architecture.number == number) return &architecture;
  }
  return nullptr;
}

template <class Accepts>
const Release& last_release_that(Accepts accepts) {
  const auto found = std::find_if(kReleases.rbegin(), kReleases.rend(), accepts);
  return found == kReleases.rend() ? kReleases.front() : *found;
}

// The numbers of "12.2" or "535.183.01"; none if any part is not a small number.
std::vector<int> dotted_numbers(std::string_view text) {
  std::vector<int> numbers;
  for (const std::string& part : base::split(base::trim(text), ".")) {
    const auto number = base::parse_unsigned(part);
    if (!number || *number > 9999) return {};
    numbers.push_back(static_cast<int>(*number));
  }
  return numbers;
}

// A Jetson's driver comes with Jetson Linux, such as R36.4.3. Its nvidia-smi says 540.4.0 for that.
std::optional<Cuda> jetson_driver(const std::vector<int>& numbers) {
  if (numbers.size() < 2) return std::nullopt;
  const bool is_jetpack_6 = numbers[0] == 36 || numbers[0] == 540;
  if (is_jetpack_6) return numbers[1] >= 4 ? Cuda{12, 6} : Cuda{12, 2};
  if (numbers[0] == 32) return numbers[1] >= 4 ? Cuda{10, 2} : Cuda{10, 0};
  if (numbers[0] == 34 || numbers[0] == 35) return Cuda{11, 4};
  if (numbers[0] == 38) return Cuda{13, 0};
  return std::nullopt;
}

}  // namespace

Isa parse_isa(std::string_view text) {
  const std::vector<int> numbers = dotted_numbers(text);
  if (numbers.size() == 2) return {numbers[0], numbers[1]};
  throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                    base::format("'{}' is not a PTX ISA version", text),
                    "write it like 6.4 or 8.5");
}

std::optional<Cuda> try_parse_driver(std::string_view text) {
  text = base::trim(text);
  if (text.starts_with('r') || text.starts_with('R')) text.remove_prefix(1);
  const std::vector<int> numbers = dotted_numbers(text);
  if (numbers.empty() || numbers.size() > 3) return std::nullopt;
  if (const auto jetson = jetson_driver(numbers)) return jetson;
  const int first = numbers[0];
  if (first >= 8 && first < 30) return Cuda{first, numbers.size() > 1 ? numbers[1] : 0};
  if (first < 300 || first > 1999) return std::nullopt;
  return last_release_that([&](const Release& release) { return release.driver <= first; }).cuda;
}

Cuda parse_driver(std::string_view text) {
  if (const auto driver = try_parse_driver(text)) return *driver;
  throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                    base::format("'{}' is not a driver version", text),
                    "write it as nvidia-smi does (535.183.01), or as its CUDA release (12.2)");
}

Isa isa_of(Cuda release) {
  if (release >= kNewestRelease) return {9, 5};  // it has no row, since its driver is not known
  return last_release_that([&](const Release& row) { return row.cuda <= release; }).isa;
}

Cuda first_release_with(Isa isa) {
  for (const Release& release : kReleases) {
    if (release.isa >= isa) return release.cuda;
  }
  return {isa.major + 4, isa.minor};  // the pattern of CUDA 11, 12 and 13
}

int driver_branch(Cuda release) {
  return last_release_that([&](const Release& row) { return row.cuda <= release; }).driver;
}

std::string describe_driver(Cuda release) {
  return release > kReleases.back().cuda ? "a driver for CUDA " + release.text()
                                         : base::format("driver {}", driver_branch(release));
}

bool driver_loads_cubin(Cuda driver, Cuda compiler) {
  // Compatibility within a major began with CUDA 11.
  return compiler.major < 11 ? compiler <= driver : compiler.major <= driver.major;
}

std::span<const int> known_sms() { return kKnownSms; }

std::optional<Isa> lowest_isa(Sm sm) {
  const Architecture* architecture = find_architecture(sm.number);
  if (architecture == nullptr) return std::nullopt;
  if (sm.suffix == 'a') return std::max(architecture->isa, Isa{8, 0});
  if (sm.suffix == 'f') return std::max(architecture->isa, Isa{8, 8});
  return architecture->isa;
}

Sm nearest_target(Sm gpu, Isa isa) {
  const auto fits = [&](Sm sm) { return lowest_isa(sm).value_or(Isa{99, 0}) <= isa; };
  const Sm own = spelled_for(first_release_with(isa), gpu);
  if (fits(own)) return own;
  if (fits(own.plain())) return own.plain();
  for (auto number = kKnownSms.rbegin(); number != kKnownSms.rend(); ++number) {
    const Sm candidate{*number};
    if (*number != 101 && ptx_runs_on(candidate, gpu) && fits(candidate)) return candidate;
  }
  return gpu.plain();
}

bool release_supports(Cuda release, Sm sm) {
  const Sm spelled = spelled_for(release, sm);
  const Architecture* architecture = find_architecture(spelled.number);
  return architecture != nullptr && lowest_isa(spelled) <= isa_of(release) &&
         (architecture->last_major == 0 || release.major <= architecture->last_major);
}

std::optional<int> last_major_with(Sm gpu) {
  const Architecture* architecture = find_architecture(canonical_number(gpu));
  if (architecture == nullptr || architecture->last_major == 0) return std::nullopt;
  return architecture->last_major;
}

DriverRange drivers_for(Sm gpu) {
  if (gpu.number < 30) return {{8, 0}, Cuda{9, 1}};
  // The table has every GPU that the drivers up to CUDA 13.2's know.
  Cuda first =
      first_release_with(lowest_isa(spelled_for({12, 9}, gpu.plain())).value_or(Isa{9, 3}));
  if (first == Cuda{12, 7}) first = {12, 8};  // no driver for Blackwell was released before 570
  if (gpu.number < 50) return {first, Cuda{11, 4}};
  if (gpu.number < 75) return {first, Cuda{13, 0}};
  return {first};
}

bool could_exist(Sm sm) {
  return find_architecture(sm.number) != nullptr || sm.number == 20 || sm.number == 21 ||
         (sm.number >= 100 && sm.number < 300);
}

Sm spelled_for(Cuda release, Sm sm) {
  if (canonical_number(sm) == 110) sm.number = release.major >= 13 ? 110 : 101;
  return sm;
}

}  // namespace anysm::arch
