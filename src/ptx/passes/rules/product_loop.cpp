// Products without tensor cores. In round j, a lane fetches word j of its two rows of A from its
// own four lanes, and word j of its two columns of B from lanes 8t+j and 8t+4+j.
//
// The rounds are a loop on purpose. Given them in a straight line, the assembler merges the
// repeated shuffles, keeps all their results alive, spills, and takes several times as long.
#include "ptx/passes/rules/narrow_floats.hpp"
#include "ptx/passes/rules/products.hpp"

namespace anysm::ptx::rules {
namespace {

class ProductRound {
 public:
  ProductRound(Rewrite& r, const ProductForm& form) : r_(r), form_(form) {}

  void add_step(const Product& product, size_t step) {
    for (size_t half = 0; half < form_.halves; ++half) {
      const size_t word = form_.halves * step + half;
      const Registers& a = fetch(product.a[word], kRow);
      const Registers guards =
          product.present.empty() ? Registers(a.size()) : guards_of(product.present[word]);
      for (size_t column = 0; column < 2; ++column) {
        const Registers& b = fetch(product.b[step], column);
        for (size_t at = 0; at < a.size(); ++at)
          r_.emit(form_.a_type == "b1"
                      ? "$2 %r_bits, $4, $5; popc.b32 %r_bits, %r_bits; add.s32 $3, $3, %r_bits;"
                      : "$1 $2 $3, $4, $5, $3;",
                  guards[at], multiply_add(), product.c[2 * half + column], a[at], b[at]);
      }
    }
  }

 private:
  static constexpr size_t kRow = 2;  // beside the columns 0 and 1

  std::string multiply_add() const {
    if (form_.a_type == "b1") return base::format("{}.b32", form_.operation);
    if (form_.c_type == "s32")
      return base::format("dp4a.{}32.{}32", form_.a_type[0], form_.b_type[0]);
    return base::format("fma{}.{}", form_.rounding.empty() ? ".rn" : form_.rounding, form_.c_type);
  }

  std::string shuffle(const std::string& word, size_t source) {
    std::string fetched = r_.fresh('r');
    r_.emit(source == kRow ? "shfl.sync.idx.b32 $1, $2, %r_round, 0x1c1f, -1;"
            : source == 0  ? "shfl.sync.idx.b32 $1, $2, %r_left, 31, -1;"
                           : "shfl.sync.idx.b32 $1, $2, %r_right, 31, -1;",
            fetched, word);
    return fetched;
  }

  // The factors in another lane's word, as the multiply-add takes them.
  const Registers& fetch(const std::string& word, size_t source) {
    const auto [place, is_new] = fetched_.try_emplace({word, source});
    if (is_new)
      place->second =
          form_.a_type == "f64" ? fetch_double(word, source) : unpack(shuffle(word, source));
    return place->second;
  }

  Registers fetch_double(const std::string& value, size_t source) {
    const std::string low = r_.fresh('r');
    const std::string high = r_.fresh('r');
    r_.emit("mov.b64 {$1, $2}, $3;", low, high, value);
    const std::string fetched_low = shuffle(low, source);
    const std::string fetched_high = shuffle(high, source);
    const std::string fetched = r_.fresh('d');
    r_.emit("mov.b64 $1, {$2, $3};", fetched, fetched_low, fetched_high);
    return {fetched};
  }

  Registers unpack(const std::string& word) {
    if (form_.a_type == "f16") {
      Registers halves = unpack_halves(r_, "f16x2", word);
      for (std::string& half : halves) half = widen_half(r_, "f16", half, false);
      return halves;
    }
    if (form_.a_type == "bf16") {
      const std::string low = r_.fresh('r');
      r_.emit("shl.b32 $1, $2, 16; and.b32 $2, $2, 0xffff0000;", low, word);
      return {low, word};
    }
    // The hardware ignores these bits, and Triton leaves them set.
    if (form_.a_type == "tf32") r_.emit("and.b32 $1, $1, 0xffffe000;", word);
    return {word};
  }

  Registers guards_of(const std::string& present) {
    const std::string word = shuffle(present, kRow);
    Registers guards;
    for (int bit = element_bits(form_.a_type) - 1; bit < 32; bit += element_bits(form_.a_type)) {
      const std::string guard = r_.fresh('p');
      r_.emit("and.b32 %r_bit, $2, $3; setp.ne.b32 $1, %r_bit, 0;", guard, word, 1U << bit);
      guards.push_back('@' + guard);
    }
    return guards;
  }

  Rewrite& r_;
  const ProductForm& form_;
  std::map<std::pair<std::string, size_t>, Registers> fetched_;
};

void emit_loop(Rewrite& r, const ProductForm& form, const std::vector<Product>& products) {
  r.let("round", r.fresh('L'));
  r.emit(R"(
    mov.u32 %r_lane, %laneid;
    and.b32 %r_columns, %r_lane, 3;
    shl.b32 %r_columns, %r_columns, 3;
    mov.b32 %r_round, 0;
  $round:
    .pragma "nounroll";
    add.s32 %r_left, %r_columns, %r_round;
    add.s32 %r_right, %r_left, 4;)");
  ProductRound round(r, form);
  for (size_t step = 0; step < form.steps; ++step) {
    for (const Product& product : products) round.add_step(product, step);
  }
  r.emit(R"(
    add.s32 %r_round, %r_round, 1;
    setp.ne.s32 %p_more, %r_round, 4;
    @%p_more bra.uni $round;)");
}

// The registers of some products, each once: all sums, and then the factors.
class ProductRegisters {
 public:
  explicit ProductRegisters(const std::vector<Product>& products) {
    for (const Product& product : products) add(product.c);
    sum_count_ = all_.size();
    for (const Product& product : products) {
      for (const Registers* factor : {&product.a, &product.b, &product.present}) add(*factor);
    }
  }

  std::span<const std::string> sums() const { return std::span(all_).first(sum_count_); }
  std::span<const std::string> factors() const { return std::span(all_).subspan(sum_count_); }
  /// The same for all products that share registers in the same way.
  const std::string& pattern() const { return pattern_; }

  std::vector<Product> renamed(std::vector<Product> products,
                               std::span<const std::string> names) const {
    for (Product& product : products) {
      for (Registers* registers : {&product.a, &product.b, &product.c, &product.present}) {
        for (std::string& one : *registers) one = names[places_.at(one)];
      }
    }
    return products;
  }

 private:
  void add(const Registers& registers) {
    for (const std::string& one : registers) {
      const auto [place, is_new] = places_.try_emplace(one, all_.size());
      if (is_new) all_.push_back(one);
      pattern_ += std::to_string(place->second) + ' ';
    }
    pattern_ += ';';
  }

  Registers all_;
  size_t sum_count_ = 0;
  std::map<std::string, size_t> places_;
  std::string pattern_;
};

}  // namespace

// The assembler's time grows faster than the number of loops in a function, so a kernel that is
// unrolled into hundreds of them calls one instead. With more sums than this, a call that has to
// move them would spill.
void multiply_in_loop(Rewrite& r, const ProductForm& form, const std::vector<Product>& products) {
  constexpr size_t kMostPassedBits = size_t{64} * 32;
  const int bits = element_bits(form.c_type);
  if (!r.is_repeated() || products.size() * products[0].c.size() * bits > kMostPassedBits)
    return emit_loop(r, form, products);
  const ProductRegisters registers(products);
  const std::string key =
      base::format("{} {} {}{}{} {} {}", form.a_type, form.b_type, form.c_type, form.rounding,
                   form.operation, form.halves, registers.pattern());
  r.call(key, bits, registers.sums(), registers.factors(),
         [&](Rewrite& body, std::span<const std::string> names) {
           emit_loop(body, form, registers.renamed(products, names));
         });
}

}  // namespace anysm::ptx::rules
