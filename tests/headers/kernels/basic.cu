// The standard headers that need nothing but NVRTC. The includes come from the test.
#define CHECK(...) static_assert(__VA_ARGS__, #__VA_ARGS__)
#define SAME(...) CHECK(std::is_same<__VA_ARGS__>::value)

struct Base {
  int x;
  __device__ constexpr int twice() const { return 2 * x; }
};
struct Derived : Base {
  double y;
};
struct Pinned {
  Pinned(const Pinned&) = delete;
  __device__ explicit Pinned(int) {}
  __device__ ~Pinned() {}
};
struct Plain {
  char c;
  int i;
};
enum class Small : unsigned char {};

CHECK(sizeof(std::int8_t) == 1 && sizeof(uint16_t) == 2 && sizeof(std::uint64_t) == 8);
CHECK(sizeof(uintptr_t) == sizeof(void*) && SIZE_MAX == size_t(-1) && UINT64_C(1) << 63 != 0);
CHECK(INT32_MIN + 1 == -2147483647 && UINT8_MAX == 255 && CHAR_BIT == 8 && UINT_MAX + 1 == 0);

#if __CUDACC_VER_MAJOR__ >= 12  // before, libcu++ puts its own in the place of ours
CHECK(offsetof(Plain, i) == 4);
#endif
CHECK(std::to_integer<int>(std::byte(3) << 2 | std::byte(1)) == 13);

CHECK(std::is_integral_v<const char16_t> && !std::is_integral_v<int&> &&
      !std::is_integral_v<float>);
CHECK(std::is_signed_v<float>&& std::is_unsigned_v<bool> && !std::is_signed_v<Base> &&
      !std::is_unsigned_v<Small>);
CHECK(std::is_pointer_v<int* const>&& std::is_function_v<int(int)>&& std::is_array_v<int[2]>);
CHECK(std::is_scalar_v<int Base::*> && !std::is_object_v<void> && std::is_enum_v<Small>);
CHECK(std::is_convertible_v<Derived*, Base*> && !std::is_convertible_v<int, Pinned> &&
      std::is_convertible_v<void, void>);
CHECK(std::is_constructible_v<Pinned, int> && !std::is_copy_constructible_v<Pinned> &&
      !std::is_trivially_destructible_v<Pinned>);
CHECK(std::is_nothrow_move_assignable_v<Base> && !std::is_assignable_v<int, int>);
CHECK(std::is_invocable_v<int (*)(int), char> && !std::is_invocable_v<int>);
CHECK(std::invoke(&Base::twice, Base{4}) == 8 && std::invoke(&Base::x, Base{4}) == 4);
CHECK(std::rank_v<int[2][3]> == 2 && std::extent_v<int[2][3], 1> == 3);
SAME(std::decay_t<const int (&)[3]>, const int*);
SAME(std::decay_t<const volatile int&&>, int);
SAME(std::make_unsigned_t<const long>, const unsigned long);
SAME(std::make_signed_t<uint16_t>, short);
SAME(std::common_type_t<char, const int&, float>, float);
SAME(std::underlying_type_t<Small>, unsigned char);
SAME(std::make_index_sequence<5>, std::index_sequence<0, 1, 2, 3, 4>);

template <class T>
using Limits = std::numeric_limits<T>;
CHECK(Limits<int>::max() == INT_MAX && Limits<int>::min() == INT_MIN && Limits<int>::digits10 == 9);
CHECK(Limits<uint64_t>::max() == UINT64_MAX && Limits<uint64_t>::digits10 == 19);
CHECK(Limits<int8_t>::lowest() == -128 && Limits<const uint8_t>::max() == 255 &&
      Limits<bool>::max());
CHECK(Limits<float>::max() == 3.4028234663852886e38 && Limits<float>::epsilon() * (1 << 23) == 1);
CHECK(Limits<float>::denorm_min() * 8388608.0 == FLT_MIN &&
      Limits<double>::epsilon() * (1LL << 52) == 1);
CHECK(Limits<double>::infinity() > DBL_MAX && !Limits<Base>::is_specialized);

SAME(decltype(std::sqrt(2.f)), float);
SAME(decltype(std::sqrt(2)), double);
SAME(decltype(std::pow(2.f, 2.0)), double);
SAME(decltype(std::fma(1.f, 2.f, 3.f)), float);
SAME(decltype(std::abs(-2.5f)), float);
SAME(decltype(std::abs(-2LL)), long long);
SAME(decltype(std::lround(2.f)), long);

__device__ constexpr std::array<int, 7> sorted() {
  std::array<int, 7> items{5, 3, 9, 1, 3, 7, 0};
  std::sort(items.begin(), items.end());
  return items;
}
__device__ constexpr bool algorithms_work() {
  auto items = sorted();
  const bool found = std::lower_bound(items.begin(), items.end(), 3) == &items[2] &&
                     std::upper_bound(items.begin(), items.end(), 3) == &items[4] &&
                     !std::binary_search(items.begin(), items.end(), 4);
  std::reverse(items.begin(), items.end());
  std::swap(items[0], items[0]);
  return found && items.at(0) == 9 && std::accumulate(items.begin(), items.end(), 0) == 28 &&
         std::count(std::begin(items), std::end(items), 3) == 2 &&
         *std::min_element(items.begin(), items.end()) == 0;
}
CHECK(sorted() == std::array<int, 7>{0, 1, 3, 3, 5, 7, 9} && algorithms_work());
CHECK(std::clamp(5, 1, 3) == 3 && std::max({1, 4, 2}) == 4 && std::min(2, 1) == 1);
CHECK(std::make_pair(1, 2) < std::make_pair(1, 3) && std::get<1>(std::make_pair(1, 'c')) == 'c');
CHECK(std::greater<>()(2, 1.5) && std::negate<int>()(2) == -2);

__global__ void basic(float* x, char* text) {
  using namespace std;
  assert(x != NULL);
  x[0] = std::isfinite(x[0]) && !std::isnan(x[1]) && std::isnormal(x[2]) ? INFINITY : NAN;
  x[1] = sqrt(x[1]) + std::atan2(x[2], 1) + pow(x[3], 2) + M_PI + std::hypot(x[0], x[1], x[2]);
  x[2] = min(x[0], x[1]) + Limits<float>::quiet_NaN() + Limits<float>::signaling_NaN() + HUGE_VAL;

  std::memmove(text, text + 1, std::strlen(text));
  std::printf("%" PRIu64 " %d", uint64_t(1), std::strcmp(text, "a"));
#if __cplusplus >= 201703L
  const auto [a, b] = std::pair(x[0], 1);
  auto [c, d] = std::array{x[0], x[1]};
  x[3] = a + b + c + d;
#endif
}
