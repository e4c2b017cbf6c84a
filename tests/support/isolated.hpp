#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

namespace anysm::test {

/// Runs `body` in a new process, with the assertions that it makes.
template <class Body>
void isolated(Body body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(
      {
        body();
        const testing::TestResult& result =
            *testing::UnitTest::GetInstance()->current_test_info()->result();
        for (int i = 0; i < result.total_part_count(); ++i)
          std::cerr << result.GetTestPartResult(i) << '\n';
        std::exit(result.Failed() ? 1 : 0);
      },
      testing::ExitedWithCode(0), "");
}

}  // namespace anysm::test
