// What neither an assembler nor a new GPU can show: refusals, fences, and the shape of the text.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/os/files.hpp"
#include "base/strings.hpp"
#include "ptx/passes/rules/lower.hpp"
#include "support/one_instruction.hpp"
#include "support/paths.hpp"

namespace anysm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

struct LoweredText {
  std::string text;
  std::vector<std::string> rules;
};

std::optional<LoweredText> lower_for(int sm, std::string_view text, arch::Isa isa = {7, 8}) {
  OneInstruction one(text);
  const auto lowered =
      ptx::lower({&one.statement().instruction, 1}, one.statement(), {one.function, {sm}, isa});
  if (!lowered) return std::nullopt;
  std::vector<std::string> statements;
  for (const ptx::Statement& statement : lowered->statements)
    statements.emplace_back(statement.text);
  return LoweredText{base::join(statements, " "), lowered->rules.names()};
}

// Without the braces of its scopes.
std::string flat_text(int sm, std::string_view text) {
  const auto lowered = lower_for(sm, text);
  return lowered ? base::join(base::split(lowered->text, "{} "), " ") : "refused";
}

TEST(MemoryOrder, FencesBeforeAReleaseAndAfterAnAcquire) {
  EXPECT_EQ(flat_text(61, "ld.relaxed.gpu.b32 %r1, [%rd1]"), "ld.volatile.b32 %r1, [%rd1];");
  EXPECT_EQ(flat_text(61, "ld.acquire.cta.b32 %r1, [%rd1]"),
            "ld.volatile.b32 %r1, [%rd1]; membar.cta;");
  EXPECT_EQ(flat_text(61, "st.release.sys.global.b32 [%rd1], 1"),
            "membar.sys; st.volatile.global.b32 [%rd1], 1;");
  EXPECT_EQ(flat_text(61, "atom.acq_rel.sys.inc.u32 %r1, [%rd1], 1"),
            "membar.sys; atom.sys.inc.u32 %r1, [%rd1], 1; membar.sys;");
  EXPECT_EQ(flat_text(50, "red.release.cta.inc.u32 [%rd1], 1"),
            "membar.cta; red.inc.u32 [%rd1], 1;");
  EXPECT_EQ(flat_text(50, "atom.acquire.inc.u32 %r1, [%rd1], 1"),
            "atom.inc.u32 %r1, [%rd1], 1; membar.gl;");
}

TEST(MemoryOrder, MakesAnOrderedStoreToSharedMemoryAnAtomic) {
  const std::string shared = flat_text(61, "st.release.cta.shared.b32 [%r2], %r1");
  EXPECT_THAT(shared, testing::ContainsRegex("membar.cta;.*atom.shared.exch.b32"));
  EXPECT_THAT(shared, Not(HasSubstr("st.")));
  EXPECT_THAT(flat_text(61, "st.relaxed.gpu.b64 [%rd2], %rd1"),
              testing::ContainsRegex("isspacep.shared.*st.volatile.b64.*atom.shared.exch.b64"));
}

TEST(MemoryOrder, RefusesAnAtomicForTheHostWhereTheGpuHasNone) {
  EXPECT_EQ(flat_text(50, "atom.global.sys.add.u32 %r1, [%rd1], 1"), "refused");
  EXPECT_EQ(flat_text(50, "atom.relaxed.sys.add.u32 %r1, [%rd1], 1"),
            "atom.add.u32 %r1, [%rd1], 1;");
}

TEST(MemoryOrder, KeepsTheScopeOfAClusterWhereOnlyTheIsaIsTooOld) {
  EXPECT_EQ(flat_text(90, "mbarrier.arrive.release.cluster.b64 _, [%rd1]"),
            "fence.acq_rel.cluster; mbarrier.arrive.b64 _, [%rd1];");
  EXPECT_EQ(flat_text(90, "mbarrier.try_wait.parity.acquire.cluster.b64 p, [%rd1], 0"),
            "mbarrier.try_wait.parity.b64 p, [%rd1], 0; fence.acq_rel.cluster;");
  EXPECT_EQ(flat_text(90, "fence.mbarrier_init.release.cluster"), "fence.acq_rel.cluster;");
  EXPECT_EQ(lower_for(90, "mbarrier.arrive.relaxed.cluster.b64 _, [%rd1]", {8, 5}).value().text,
            "{ mbarrier.arrive.release.cluster.b64 _, [%rd1]; }");
}

TEST(MemoryOrder, NeverWeakensAFence) {
  EXPECT_EQ(flat_text(50, "fence.acq_rel.sys"), "membar.sys;");
  EXPECT_EQ(flat_text(50, "fence.sc.cluster"), "membar.gl;");
  EXPECT_EQ(flat_text(75, "fence.sc.cluster"), "fence.sc.gpu;");
  EXPECT_EQ(flat_text(75, "fence.release.sys"), "fence.acq_rel.sys;");
}

TEST(MemoryOrder, StaysOnTheSwapOfALoop) {
  const std::string_view add = "atom.release.sys.add.noftz.bf16x2 %r1, [%rd1], %r2";
  EXPECT_THAT(flat_text(80, add), HasSubstr("atom.release.sys.cas.b32"));
  EXPECT_THAT(flat_text(61, add), testing::StartsWith("membar.sys;"));
  EXPECT_THAT(flat_text(61, add), HasSubstr("atom.sys.cas.b32"));
}

TEST(Refusal, CoversWhatHasNoFaithfulForm) {
  for (const std::string_view text : {
           "wmma.load.a.sync.aligned.row.m8n8k32.s4 {%r1}, [%rd3]",
           "wgmma.fence.sync.aligned",
           "cp.async.bulk.prefetch.tensor.1d.L2.global [%rd1, {%r1}]",
           "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%rd1], [%r1], 16",
           "ld.relaxed.cluster.shared::cluster.b32 %r1, [%r2]",
           "atom.shared::cluster.add.f64 %rd1, [%r2], %rd1",
           "red.async.relaxed.cluster.global.add.u32 [%rd1], 1",
           "ld.mmio.relaxed.sys.global.b32 %r1, [%rd1]",
           "atom.exch.b128 %q1, [%rd1], %q2",
           "fence.proxy.alias",
           "barrier.cluster.arrive",
           "cvta.param.u64 %rd1, %rd2",  // outside a kernel
           "ldmatrix.sync.aligned.m16n16.x1.trans.b8 {%r1, %r2}, [%rd1]",
           "fma.rn.oob.f16x2 %r1, %r1, %r1, %r1",
           "fma.rz.bf16 %h1, %h1, %h1, %h1",
           "cvt.rs.f16x2.f32 %r1, %r2, %r3, %r4",
       }) {
    EXPECT_EQ(flat_text(50, text), "refused") << text;
  }
}

TEST(Refusal, CoversUnknownModifiersAndMalformedOperands) {
  for (const std::string_view text : {
           "match.any.sync.future.b32 %r1, %r2, -1",
           "redux.sync.mul.u32 %r1, %r2, -1",
           "match.any.sync.b32 %r1, %r2",
           "match.any.sync.b32 %r1, , -1",
           "elect.sync %r1, -1",
           "atom.add.f64 %rd1, [nowhere], %rd1",
           "atom.add.f64",
           "atom.v4.f32.add {%r1, %r2}, [%rd1], {%r1, %r2}",
           "ldmatrix.sync.aligned.m8n8.x4.b16 {%r1}, [%rd1]",
           "cp.async.ca.shared.global [%r1], [%rd1], 12",
           "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r1}, {%r1, %r2}, {%r1}, {%r1, %r2}",
           "mma.sync.aligned.m16n8k8.row.col.f16.bf16.f16.f16 {%r1,%r2},{%r1,%r2},{%r1},{%r1,%r2}",
           "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r1, %r2}",
           "wmma.mma.sync.aligned.row.col.m16n16k16.f16.f16 {%r1}, {%r1}, {%r1}, {%r1}",
           "add.f16x2",
           "setp.lt.f16 %p1",
       }) {
    EXPECT_EQ(flat_text(50, text), "refused") << text;
  }
}

TEST(Text, KeepsTheGuardOfALoneInstruction) {
  EXPECT_EQ(flat_text(61, "@!%p1 ld.global.L2::128B.b32 %r1, [%rd1]"),
            "@!%p1 ld.global.b32 %r1, [%rd1];");
}

TEST(Text, LeavesTheUsersNamesAlone) {
  const std::string text = flat_text(61, "match.any.sync.b32 %low0_r_mask, $mask, %r_same");
  EXPECT_THAT(text, HasSubstr("mov.b32 %low0_r_mask, "));
  EXPECT_THAT(text, HasSubstr(", $mask;"));
  EXPECT_THAT(text, HasSubstr(", %r_same;"));
  EXPECT_THAT(text.substr(0, text.find("mov")), Not(HasSubstr("%low0_")));
}

TEST(Rules, AreNamedOnceEach) {
  EXPECT_THAT(lower_for(50, "atom.shared::cta.add.noftz.f16x2 %r1, [%r2], %r3").value().rules,
              ElementsAre("atom.add", "half arithmetic", "packed pair", "spelling"));
}

TEST(Rules, AreAllInTheManual) {
  const std::string manual = base::read_file(source_path("docs/lowering.md"));
  for (const std::string_view rule : ptx::rule_names()) {
    EXPECT_NE(manual.find(base::format("\n| {} |", rule)), std::string::npos) << rule;
  }
}

}  // namespace
}  // namespace anysm::test
