#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/passes/rules/products.hpp"

// A matrix spread over the registers of a warp, in any layout.
namespace anysm::ptx::rules {

/// An element's row and column in one number, so that places can be added and masked.
using Place = unsigned;
constexpr Place place_of(unsigned row, unsigned column) { return row << 8 | column; }
constexpr unsigned row_of(Place place) { return place >> 8; }
constexpr unsigned column_of(Place place) { return place & 0xff; }

/// What each bit of a lane's number, and of an element's number in that lane, adds to its place.
struct Layout {
  /// Reads "c2 c4 r1 r2 r4 | c1 r8 -", lowest bit first: 2 columns, 4 columns, 1 row and so on. A
  /// bit with "-" adds nothing, so it selects a copy.
  static Layout of(std::string_view text);

  Layout transposed() const;
  size_t element_count() const { return size_t{1} << elements.size(); }
  /// In lane 0.
  Place place(size_t element) const;

  std::vector<Place> lanes;
  std::vector<Place> elements;
};

/// Returns a register with the sum of the weights of those bits that are set in the lane's number.
std::string weigh_lane(Rewrite& r, const std::vector<unsigned>& weights);

class Fragment {
 public:
  Fragment(Rewrite& r, Layout layout, std::string_view type, Registers words);

  /// The registers of another layout, moved by `origin`. Elements that are in the right lane and
  /// word already cost nothing.
  Registers as(const Layout& wanted, Place origin = 0);
  /// A register whose low bits are the element at `origin` plus what `lanes` gives this lane.
  std::string element(const std::vector<Place>& lanes, Place origin);

 private:
  std::string choose(const std::vector<Place>& lanes, Place origin, size_t bit, size_t number,
                     bool whole_word);
  std::string word_from_lane(size_t word, const std::vector<Place>& lanes, Place origin);

  Rewrite& r_;
  Layout layout_;
  unsigned bits_;
  size_t in_word_;
  Registers words_;
  std::map<std::tuple<size_t, std::vector<unsigned>, unsigned>, std::string> shuffled_;
};

}  // namespace anysm::ptx::rules
