#pragma once

#include <string>
#include <vector>

#include "lowering/forms/forms.hpp"
#include "lowering/forms/number_format.hpp"
#include "lowering/forms/tensor_forms.hpp"

// The exact results of products, computed from the layouts that the ISA describes.
namespace anysm::test {

struct ExactSum {
  long double value = 0;
  long double size = 0;  // of the finite terms
};

/// In the order of D. Each matrix is the registers of one lane after another. `metadata` is as a
/// form's kernel finds it in the memory.
std::vector<ExactSum> exact_product(const TensorForm& form, const char* a, const char* b,
                                    const char* c, const uint32_t* metadata);

/// Inputs for one form's kernel, and their exact results.
class TensorProblem {
 public:
  TensorProblem(const TensorForm& form, Values kind, size_t warps);

  /// The first result that is outside the manual's bound, or nothing.
  std::string fault_in(const KernelOutput& output) const;

  Workload work;

 private:
  uint32_t random_metadata();
  void fill(const std::string& type, char* data, int elements);
  bool is_right(long double result, const ExactSum& sum) const;

  const TensorForm& form_;
  Values kind_;
  NumberFormat d_;
  std::mt19937_64 random_{1};
  std::vector<ExactSum> sums_;
};

}  // namespace anysm::test
