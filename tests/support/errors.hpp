#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <initializer_list>
#include <string>

#include "base/error.hpp"

namespace anysm::test {

/// Whether `action` throws an `Exception` with this code and with each phrase in its message.
template <class Exception = base::Error, class Action>
testing::AssertionResult fails_with(Action action, anysm_status code,
                                    std::initializer_list<std::string> phrases = {}) {
  try {
    action();
  } catch (const Exception& error) {
    const std::string message = error.what();
    if (error.code() != code) {
      return testing::AssertionFailure() << base::status_name(error.code()) << ": " << message;
    }
    for (const std::string& phrase : phrases) {
      if (message.find(phrase) != std::string::npos) continue;
      return testing::AssertionFailure() << "no '" << phrase << "' in: " << message;
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "it did not fail";
}

}  // namespace anysm::test
