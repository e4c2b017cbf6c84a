#include "ptx/passes/rules/fragments.hpp"

#include <algorithm>
#include <bit>

namespace anysm::ptx::rules {

Layout Layout::of(std::string_view text) {
  Layout layout;
  std::vector<Place>* part = &layout.lanes;
  for (const std::string& word : base::split(text, " ")) {
    const auto step = static_cast<unsigned>(base::parse_unsigned(word.substr(1)).value_or(0));
    if (word == "|") {
      part = &layout.elements;
    } else {
      part->push_back(word[0] == 'r' ? place_of(step, 0) : place_of(0, step));
    }
  }
  return layout;
}

Layout Layout::transposed() const {
  Layout other = *this;
  for (std::vector<Place>* part : {&other.lanes, &other.elements}) {
    for (Place& step : *part) step = place_of(column_of(step), row_of(step));
  }
  return other;
}

Place Layout::place(size_t element) const {
  Place sum = 0;
  for (size_t bit = 0; bit < elements.size(); ++bit) sum += (element >> bit & 1) * elements[bit];
  return sum;
}

std::string weigh_lane(Rewrite& r, const std::vector<unsigned>& weights) {
  std::string sum = r.fresh('r');
  r.emit("mov.u32 %r_lane, %laneid; mov.b32 $1, 0;", sum);
  for (size_t first = 0, end = 1; first < weights.size(); first = end++) {
    while (end < weights.size() && weights[end] == 2 * weights[end - 1]) ++end;
    if (weights[first] == 0) continue;
    r.emit("bfe.u32 %r_field, %r_lane, $2, $3; mad.lo.u32 $1, %r_field, $4, $1;", sum, first,
           end - first, weights[first]);
  }
  return sum;
}

Fragment::Fragment(Rewrite& r, Layout layout, std::string_view type, Registers words)
    : r_(r),
      layout_(std::move(layout)),
      bits_(element_bits(type)),
      in_word_(std::max(32 / bits_, 1U)),
      words_(std::move(words)) {}

Registers Fragment::as(const Layout& wanted, Place origin) {
  const bool has_same_words =
      std::equal(wanted.elements.begin(), wanted.elements.begin() + std::countr_zero(in_word_),
                 layout_.elements.begin());
  Registers words;
  for (size_t first = 0; first < wanted.element_count(); first += in_word_) {
    if (has_same_words) {
      words.push_back(choose(wanted.lanes, origin + wanted.place(first), 0, 0, true));
      continue;
    }
    words.push_back(r_.fresh('r'));
    r_.emit("mov.b32 $1, 0;", words.back());
    for (size_t at = 0; at < in_word_; ++at) {
      r_.emit("bfi.b32 $1, $2, $1, $3, $4;", words.back(),
              element(wanted.lanes, origin + wanted.place(first + at)), at * bits_, bits_);
    }
  }
  return words;
}

std::string Fragment::element(const std::vector<Place>& lanes, Place origin) {
  return choose(lanes, origin, 0, 0, in_word_ == 1);
}

// Finds the element's number from this bit up. Where a bit depends on the lane that asks, both
// candidates are fetched.
std::string Fragment::choose(const std::vector<Place>& lanes, Place origin, size_t bit,
                             size_t number, bool whole_word) {
  if (bit == layout_.elements.size()) {
    std::string word = word_from_lane(number / in_word_, lanes, origin);
    if (whole_word || number % in_word_ == 0) return word;
    std::string shifted = r_.fresh('r');
    r_.emit("shr.u32 $1, $2, $3;", shifted, word, number % in_word_ * bits_);
    return shifted;
  }
  const Place step = layout_.elements[bit];
  const auto with = [&](bool is_set) {
    return choose(lanes, origin, bit + 1, number | size_t{is_set} << bit, whole_word);
  };
  const auto lane_bit = std::find(lanes.begin(), lanes.end(), step);
  if (step == 0 || lane_bit == lanes.end()) return with((origin & step) != 0);
  const std::string if_clear = with(false);
  const std::string if_set = with(true);
  std::string chosen = r_.fresh('r');
  r_.emit(R"(
    mov.u32 %r_lane, %laneid;
    and.b32 %r_field, %r_lane, $4;
    setp.ne.b32 %p_set, %r_field, 0;
    selp.b32 $1, $2, $3, %p_set;)",
          chosen, if_set, if_clear, 1 << (lane_bit - lanes.begin()));
  return chosen;
}

std::string Fragment::word_from_lane(size_t word, const std::vector<Place>& lanes, Place origin) {
  if (lanes == layout_.lanes) return words_[word];
  std::vector<unsigned> weights(lanes.size());
  unsigned fixed = 0;
  for (size_t bit = 0; bit < layout_.lanes.size(); ++bit) {
    const Place step = layout_.lanes[bit];
    if ((origin & step) != 0) fixed |= 1U << bit;
    const auto own = std::find(lanes.begin(), lanes.end(), step);
    if (step != 0 && own != lanes.end()) weights[own - lanes.begin()] = 1U << bit;
  }
  const auto [place, is_new] = shuffled_.try_emplace({word, weights, fixed});
  if (is_new) {
    place->second = r_.fresh('r');
    r_.emit("or.b32 $3, $3, $4; shfl.sync.idx.b32 $1, $2, $3, 31, -1;", place->second, words_[word],
            weigh_lane(r_, weights), fixed);
  }
  return place->second;
}

}  // namespace anysm::ptx::rules
