// The standard headers that stand on libcu++. The includes come from the test.
static_assert(std::tuple_size<std::tuple<int, float>>::value == 2, "");
static_assert(std::is_same<std::tuple_element_t<1, std::tuple<int, float>>, float>::value, "");

__global__ void borrowed(float* x) {
  const std::tuple<int, float> both = std::make_tuple(1, x[0]);
  const std::complex<float> z = std::exp(std::pow(std::complex<float>(x[0], x[1]), 2.f));
  x[0] = std::get<1>(both) + std::get<0>(std::make_pair(1, 2)) + std::abs(z) + std::abs(x[1]) +
         std::conj(z).imag() + std::sqrt(x[2]);
#if __CUDACC_VER_MAJOR__ >= 12
  const auto [count, value] = both;
  const std::optional<float> maybe = std::span<float>(x, 2).back();
  const std::variant<int, float> either = value;
  x[1] = count + *maybe + std::get<float>(either) + std::popcount(std::bit_cast<unsigned>(x[2]));
#endif
}
