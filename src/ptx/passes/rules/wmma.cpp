// `wmma`. CUDA leaves the layout of its fragments open, but programs rely on it, so the
// replacements keep the one that the code was compiled for. The tables say what the real
// instructions load: on Hopper, and in the machine code that ptxas makes for Volta and Turing.
#include <algorithm>
#include <climits>

#include "ptx/index/characters.hpp"
#include "ptx/passes/rules/fragments.hpp"
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

struct FragmentRow {
  std::string_view shapes;
  std::string_view matrix;  // "a", "b" or "c"; on Volta also with the order in memory
  std::string_view types;
  std::string_view layout;
};

constexpr FragmentRow kAmpereFragments[] = {
    {"m16n16k16", "a", "f16", "c2 c4 r1 r2 r4 | c1 r8 c8 -"},
    {"m16n16k16", "b", "f16", "r2 r4 c1 c2 c4 | r1 r8 c8 -"},
    {"m16n16k16", "a", "bf16", "c2 c4 r1 r2 r4 | c1 r8 c8"},
    {"m16n16k16", "b", "bf16", "r2 r4 c1 c2 c4 | r1 r8 c8"},
    {"m16n16k16", "a", "s8 u8", "c4 c8 r1 r2 r4 | c1 c2 r8"},
    {"m16n16k16", "b", "s8 u8", "r4 r8 c1 c2 c4 | r1 r2 c8"},
    {"m16n16k16 m16n16k8", "c", "f16 f32 s32", "c2 c4 r1 r2 r4 | c1 r8 c8"},
    {"m32n8k16", "a", "f16 bf16", "c2 c4 r1 r2 r4 | c1 r8 c8 r16"},
    {"m32n8k16", "b", "f16", "r2 r4 c1 c2 c4 | r1 r8 - -"},
    {"m32n8k16", "b", "bf16", "r2 r4 c1 c2 c4 | r1 r8"},
    {"m32n8k16", "a", "s8 u8", "c4 c8 r1 r2 r4 | c1 c2 r8 r16"},
    {"m32n8k16", "b", "s8 u8", "r4 r8 c1 c2 c4 | r1 r2"},
    {"m32n8k16", "c", "f16 f32 s32", "c2 c4 r1 r2 r4 | c1 r8 r16"},
    {"m8n32k16", "a", "f16", "c2 c4 r1 r2 r4 | c1 c8 - -"},
    {"m8n32k16", "a", "bf16", "c2 c4 r1 r2 r4 | c1 c8"},
    {"m8n32k16", "b", "f16 bf16", "r2 r4 c1 c2 c4 | r1 c8 r8 c16"},
    {"m8n32k16", "a", "s8 u8", "c4 c8 r1 r2 r4 | c1 c2"},
    {"m8n32k16", "b", "s8 u8", "r4 r8 c1 c2 c4 | r1 r2 c8 c16"},
    {"m8n32k16", "c", "f16 f32 s32", "r2 r4 c1 c2 c4 | r1 c8 c16"},
    {"m16n16k8", "a", "tf32", "c1 c2 r1 r2 r4 | r8 c4"},
    {"m16n16k8", "b", "tf32", "r1 r2 c1 c2 c4 | r4 c8"},
    {"m8n8k4", "a", "f64", "c1 c2 r1 r2 r4 |"},
    {"m8n8k4", "b", "f64", "r1 r2 c1 c2 c4 |"},
    {"m8n8k4", "c", "f64", "c2 c4 r1 r2 r4 | c1"},
};

// The older GPUs, where they differ from the next.
constexpr FragmentRow kTuringFragments[] = {{"m8n32k16", "c", "s32", "c2 c4 r1 r2 r4 | c1 c8 c16"}};

constexpr FragmentRow kVoltaFragments[] = {
    {"m16n16k16", "a.row", "f16", "r1 r2 r8 - r4 | c1 c2 c4 c8"},
    {"m16n16k16", "a.col", "f16", "c1 c2 r8 - r4 | r1 r2 c4 c8"},
    {"m16n16k16", "b.row", "f16", "r1 r2 - c8 c4 | c1 c2 r4 r8"},
    {"m16n16k16", "b.col", "f16", "c1 c2 - c8 c4 | r1 r2 r4 r8"},
    {"m16n16k16", "c", "f16", "r1 r2 r8 c8 r4 | c1 c2 c4"},
    {"m16n16k16", "c", "f32", "r1 c2 r8 c8 r4 | c1 r2 c4"},
    {"m32n8k16", "a.row", "f16", "r1 r2 r8 r16 r4 | c1 c2 c4 c8"},
    {"m32n8k16", "a.col", "f16", "c1 c2 r8 r16 r4 | r1 r2 c4 c8"},
    {"m32n8k16", "b.row", "f16", "r1 r2 - - c4 | c1 c2 r4 r8"},
    {"m32n8k16", "b.col", "f16", "c1 c2 - - c4 | r1 r2 r4 r8"},
    {"m32n8k16", "c", "f16", "r1 r2 r8 r16 r4 | c1 c2 c4"},
    {"m32n8k16", "c", "f32", "r1 c2 r8 r16 r4 | c1 r2 c4"},
    {"m8n32k16", "a.row", "f16", "r1 r2 - - r4 | c1 c2 c4 c8"},
    {"m8n32k16", "a.col", "f16", "c1 c2 - - r4 | r1 r2 c4 c8"},
    {"m8n32k16", "b.row", "f16", "r1 r2 c8 c16 c4 | c1 c2 r4 r8"},
    {"m8n32k16", "b.col", "f16", "c1 c2 c8 c16 c4 | r1 r2 r4 r8"},
    {"m8n32k16", "c", "f16", "r1 r2 c8 c16 r4 | c1 c2 c4"},
    {"m8n32k16", "c", "f32", "r1 c2 c8 c16 r4 | c1 r2 c4"},
};

// Takes what all three instructions have. Returns the shape.
std::string_view take_wmma_shape(Rewrite& r) {
  r.take("aligned");  // implied before ISA 6.3
  if (!r.take("sync")) return {};
  return r.take_any({"m16n16k16", "m32n8k16", "m8n32k16", "m16n16k8", "m8n8k4"});
}

std::optional<Layout> fragment_layout(const Rewrite& r, std::string_view shape,
                                      std::string_view matrix, std::string_view order,
                                      std::string_view type) {
  const std::string ordered = base::format("{}.{}", matrix, order);
  using Table = std::pair<int, std::span<const FragmentRow>>;
  for (const auto& [next_sm, rows] : {Table{75, kVoltaFragments}, Table{80, kTuringFragments},
                                      Table{INT_MAX, kAmpereFragments}}) {
    for (const FragmentRow& row : rows) {
      if (r.fragment_sm() < next_sm && is_one_of(shape, row.shapes) && is_one_of(type, row.types) &&
          (row.matrix == matrix || row.matrix == ordered)) {
        return Layout::of(row.layout);
      }
    }
  }
  return std::nullopt;
}

// The number of rows and of columns.
Place extent_of(const Layout& layout) {
  Place last = layout.place(layout.element_count() - 1);
  for (const Place step : layout.lanes) last += step;
  return last + place_of(1, 1);
}

size_t elements_in_word(std::string_view type) { return std::max(32 / element_bits(type), 1); }

// A load or a store. Its layout is that of the matrix as it lies in memory, by rows.
class FragmentAccess {
 public:
  explicit FragmentAccess(Rewrite& r) : r_(r) {}

  bool begin(std::string_view matrix, size_t address_operand) {
    const std::string_view shape = take_wmma_shape(r_);
    const std::string_view order = r_.take_any({"row", "col"});
    type_ = r_.take_any({"f16", "bf16", "tf32", "f32", "f64", "s8", "u8", "s32"});
    const std::optional<Layout> layout = fragment_layout(r_, shape, matrix, order, type_);
    const size_t count = r_.operands().size();
    if (!layout || order.empty() || count < 2 || count > 3) return false;
    layout_ = order == "row" ? *layout : layout->transposed();
    const std::string space =
        r_.take("shared::cta") ? ".shared" : r_.take_option({"shared", "global"});
    const std::optional<Pointer> start = load_pointer(r_, r_.operands()[address_operand], space);
    if (!start) return false;
    r_.let("space", space);
    find_lane(*start, count == 3 ? std::string(r_.operands()[2])
                                 : std::to_string(column_of(extent_of(layout_))));
    return true;
  }

  bool load() {
    Registers words;
    std::map<Place, std::string> loaded;
    for (size_t first = 0; first < layout_.element_count(); first += in_word()) {
      const auto [place, is_new] = loaded.try_emplace(layout_.place(first));
      if (is_new) place->second = load_word(first);
      words.push_back(place->second);
    }
    return set_results(r_, r_.operands()[0], type_, words);
  }

  bool store() {
    const Registers words =
        OperandCopies(r_).of(r_.operands()[1], type_, layout_.element_count() / in_word());
    for (size_t at = 0; at < words.size() * in_word(); at += is_contiguous() ? in_word() : 1) {
      const std::string& word = words[at / in_word()];
      if (is_contiguous()) {
        r_.emit("st$space.b$1 $2, $3;", std::max(bits(), 32), address_of(at), word);
      } else {
        r_.emit("shr.u32 %r_element, $3, $4; st$space.b$1 $2, %r_element;", bits(), address_of(at),
                word, at % in_word() * bits());
      }
    }
    return !words.empty();
  }

 private:
  int bits() const { return element_bits(type_); }
  size_t in_word() const { return elements_in_word(type_); }
  bool is_contiguous() const { return in_word() == 1 || layout_.elements[0] == place_of(0, 1); }

  void find_lane(const Pointer& start, const std::string& stride) {
    std::vector<unsigned> rows;
    std::vector<unsigned> columns;
    for (const Place step : layout_.lanes) {
      rows.push_back(row_of(step));
      columns.push_back(column_of(step));
    }
    start_ = start;
    r_.emit("mov.b32 %r_stride, $1; mul.lo.u32 %r_index, $2, %r_stride;", stride,
            weigh_lane(r_, rows));
    r_.emit("add.u32 %r_index, %r_index, $1;", weigh_lane(r_, columns));
    r_.emit("mad.$1.u32 $2, %r_index, $3, $2;", widening(), start.name, bits() / 8);
  }

  const char* widening() const { return start_.bits == 64 ? "wide" : "lo"; }

  std::string address_of(size_t element) {
    const Place place = layout_.place(element);
    const auto [row, is_new] = rows_.try_emplace(row_of(place));
    if (is_new) {
      row->second = r_.fresh(start_.bits == 64 ? 'd' : 'r');
      r_.emit("mad.$1.u32 $2, %r_stride, $3, $4;", widening(), row->second,
              row_of(place) * bits() / 8, start_.name);
    }
    return base::format("[{}+{}]", row->second, column_of(place) * bits() / 8);
  }

  std::string load_word(size_t first) {
    std::string word = r_.fresh(bits() == 64 ? 'd' : 'r');
    if (is_contiguous()) {
      r_.emit("ld$space.b$1 $2, $3;", std::max(bits(), 32), word, address_of(first));
      return word;
    }
    r_.emit("ld$space.u$1 $2, $3;", bits(), word, address_of(first));
    for (size_t at = 1; at < in_word(); ++at) {
      r_.emit("ld$space.u$1 %r_element, $3; bfi.b32 $2, %r_element, $2, $4, $1;", bits(), word,
              address_of(first + at), at * bits());
    }
    return word;
  }

  Rewrite& r_;
  std::string_view type_;
  Layout layout_;
  Pointer start_;
  std::map<unsigned, std::string> rows_;
};

// Cuts a wmma.mma into products. One with 8 rows is transposed, unless `mma` has that shape and
// layout.
class Tiling {
 public:
  Tiling(ProductForm form, Layout a, Layout b, Layout c, Layout d)
      : form_(std::move(form)),
        a_(std::move(a)),
        b_(std::move(b)),
        c_(std::move(c)),
        d_(std::move(d)),
        is_transposed_(row_of(extent_of(c_)) == 8 &&
                       (element_bits(form_.a_type) == 16 || row_of(c_.lanes[0]) != 0)) {
    if (is_transposed_) {
      a_ = std::exchange(b_, a_.transposed()).transposed();
      c_ = c_.transposed();
      d_ = d_.transposed();
    }
    extent_ = extent_of(c_);
    form_.halves = row_of(extent_) == 8 ? 1 : 2;
    form_.steps = column_of(extent_of(a_)) / (4 * elements_in_word(form_.a_type));
  }

  const ProductForm& form() const { return form_; }

  bool add_products(Rewrite& r, OperandCopies& copies, const Instruction& one,
                    std::vector<Product>& products) const {
    const auto fragment = [&](size_t operand, const Layout& layout, std::string_view type) {
      Registers words =
          copies.of(one.operands[operand], type, layout.element_count() / elements_in_word(type));
      return words.empty() ? std::nullopt : std::optional(Fragment(r, layout, type, words));
    };
    if (one.operands.size() != 4) return false;
    auto a = fragment(is_transposed_ ? 2 : 1, a_, form_.a_type);
    auto b = fragment(is_transposed_ ? 1 : 2, b_, form_.b_type);
    auto c = fragment(3, c_, form_.c_type);
    if (!a || !b || !c) return false;
    for (unsigned column = 0; column < column_of(extent_); column += 8) {
      for (unsigned row = 0; row < row_of(extent_); row += 8 * form_.halves) {
        products.push_back(
            {a->as(factor_layout(form_.halves), place_of(row, 0)),
             b->as(factor_layout(1).transposed(), place_of(0, column)),
             c->as(sum_layout(place_of(8 * form_.halves, 8)), place_of(row, column))});
      }
    }
    return true;
  }

  // `results` are those of one instruction's products, in their order.
  Registers gather(Rewrite& r, std::span<const Registers> results) const {
    Registers words;
    for (const Registers& tile : results) words.insert(words.end(), tile.begin(), tile.end());
    return Fragment(r, sum_layout(extent_), form_.d_type, words).as(d_);
  }

 private:
  Layout factor_layout(size_t halves) const {
    const auto word = static_cast<unsigned>(elements_in_word(form_.a_type));
    Layout layout{{word, 2 * word, place_of(1, 0), place_of(2, 0), place_of(4, 0)}, {}};
    for (unsigned k = 1; k < word; k *= 2) layout.elements.push_back(k);
    if (halves == 2) layout.elements.push_back(place_of(8, 0));
    if (form_.steps == 2) layout.elements.push_back(4 * word);
    return layout;
  }

  static Layout sum_layout(Place extent) {
    Layout layout = Layout::of("c2 c4 r1 r2 r4 | c1");
    for (unsigned rows = 8; rows < row_of(extent); rows *= 2)
      layout.elements.push_back(place_of(rows, 0));
    for (unsigned columns = 8; columns < column_of(extent); columns *= 2)
      layout.elements.push_back(columns);
    return layout;
  }

  ProductForm form_;
  Layout a_;
  Layout b_;
  Layout c_;
  Layout d_;
  bool is_transposed_;
  Place extent_ = 0;
};

}  // namespace

bool lower_wmma_access(Rewrite& r) {
  const std::string_view direction = r.take_any({"load", "store"});
  const bool loads = direction == "load";
  const std::string_view matrix = loads ? r.take_any({"a", "b", "c"}) : r.take("d") ? "c" : "";
  FragmentAccess access(r);
  if (direction.empty() || matrix.empty() || !access.begin(matrix, loads ? 1 : 0)) return false;
  hold_warp_together(r);
  const bool is_sound = loads ? access.load() : access.store();
  hold_warp_together(r);
  return is_sound;
}

bool lower_wmma_product(Rewrite& r) {
  ProductForm form;
  const std::string_view shape = take_wmma_shape(r);
  const std::string_view a_order = r.take_any({"row", "col"});
  const std::string_view b_order = r.take_any({"row", "col"});
  if (!r.take("mma") || b_order.empty() || !take_product_types(r, form) ||
      element_bits(form.a_type) < 8)
    return false;
  const auto a = fragment_layout(r, shape, "a", a_order, form.a_type);
  const auto b = fragment_layout(r, shape, "b", b_order, form.b_type);
  const auto c = fragment_layout(r, shape, "c", "", form.c_type);
  const auto d = fragment_layout(r, shape, "c", "", form.d_type);
  if (!a || !b || !c || !d) return false;

  const Tiling tiling(form, *a, *b, *c, *d);
  OperandCopies copies(r);
  std::vector<Product> products;
  for (const Instruction& one : r.run()) {
    if (!tiling.add_products(r, copies, one, products)) return false;
  }
  const std::vector<Registers> results = multiply(r, tiling.form(), std::move(products));
  const size_t tiles = results.size() / r.run().size();
  for (size_t at = 0; at < r.run().size(); ++at) {
    const Registers words = tiling.gather(r, std::span(results).subspan(at * tiles, tiles));
    if (!set_results(r, r.run()[at].operands[0], form.d_type, words)) return false;
  }
  return true;
}

}  // namespace anysm::ptx::rules
