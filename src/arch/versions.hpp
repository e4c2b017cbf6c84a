#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "arch/sm.hpp"

// What NVIDIA's release notes say. An installed compiler is asked instead wherever it can be.
namespace anysm::arch {

template <class Tag>
struct Version {
  int major = 0;
  int minor = 0;

  std::string text() const { return std::to_string(major) + '.' + std::to_string(minor); }
  auto operator<=>(const Version&) const = default;
};

/// A PTX ISA version, as in `.version 8.5`.
using Isa = Version<struct IsaTag>;
/// A CUDA release. A driver is known by the newest release that it supports.
using Cuda = Version<struct CudaTag>;

/// The oldest driver that anysm works with: 418.
inline constexpr Cuda kOldestDriver{10, 1};

/// The last release whose ISA is known.
inline constexpr Cuda kNewestRelease{13, 5};

/// Takes "8.5". Throws Error (invalid_argument).
Isa parse_isa(std::string_view text);
/// Takes a driver's version ("535.183.01", "r535") or its CUDA release ("12.2").
std::optional<Cuda> try_parse_driver(std::string_view text);
/// The same, but throws Error (invalid_argument).
Cuda parse_driver(std::string_view text);

/// The newest ISA that a release's tools, and its driver, read. For a release newer than the table
/// this is the newest that is certain.
Isa isa_of(Cuda release);
/// The first release that reads this ISA.
Cuda first_release_with(Isa isa);
/// The first Linux driver branch of a release, such as 535 for 12.2.
int driver_branch(Cuda release);
/// "driver 535", or "a driver for CUDA 13.5" where the branch is not known.
std::string describe_driver(Cuda release);
/// Whether a driver loads cubins that `compiler` made.
bool driver_loads_cubin(Cuda driver, Cuda compiler);

/// The SMs that exist, without suffixes, in ascending order.
std::span<const int> known_sms();
/// The lowest ISA that can name this target; nothing for an SM that no table knows.
std::optional<Isa> lowest_isa(Sm sm);
/// The highest target that PTX of this ISA can name and that runs on `gpu`. It keeps the GPU's
/// suffix where it can.
Sm nearest_target(Sm gpu, Isa isa);
/// Whether this release's compilers emit machine code for the SM, under either of its names.
bool release_supports(Cuda release, Sm sm);
/// The last CUDA major whose compilers emit machine code for a GPU; nothing while it is current.
std::optional<int> last_major_with(Sm gpu);
/// The first and the last driver that work with a GPU. It has no last while it is current.
struct DriverRange {
  Cuda first;
  std::optional<Cuda> last{};

  bool contains(Cuda driver) const { return first <= driver && driver <= last.value_or(driver); }
};
DriverRange drivers_for(Sm gpu);
/// False for a number that no GPU has, or can be expected to get.
bool could_exist(Sm sm);
/// The SM as this release spells it: sm_101 before CUDA 13, sm_110 from then on.
Sm spelled_for(Cuda release, Sm sm);

}  // namespace anysm::arch
