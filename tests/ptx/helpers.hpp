#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "ptx/fit.hpp"

namespace anysm::test {

/// `rest` after a header of three lines, named "k.ptx".
ptx::Module module_of(const std::string& rest, const std::string& target = "sm_90",
                      const std::string& isa = "8.8");
/// A kernel on one line, with the registers p, h, r and d.
std::string kernel_of(const std::string& name, const std::string& body,
                      const std::string& directives = "");
/// A file in the checkout, compiled to PTX by the real NVRTC of this major version.
std::string ptx_of_source(const std::string& path, int major, int sm,
                          const std::vector<std::string>& options = {});

ptx::Goal goal_of(const std::string& sm, const std::string& isa = "8.8");
ptx::Fitted fit_whole(const ptx::Module& module, const ptx::Goal& goal);

/// What the real ptxas of this major version prints; `ok` says whether it made a cubin.
std::string run_ptxas(int major, const std::string& text, const std::string& arch, bool& ok);
/// By the oldest real ptxas that takes the header, for the target in the header.
testing::AssertionResult assembles(const ptx::Fitted& fitted);
/// Whether the outcome is a refusal with this code and with each phrase in its message.
testing::AssertionResult is_refused(const ptx::Outcome& outcome, anysm_status code,
                                    std::initializer_list<std::string> phrases);

}  // namespace anysm::test
