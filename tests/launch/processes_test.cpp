#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "launch/fixture.hpp"
#include "support/scoped_env.hpp"

// The life of compiler processes, and what it means for their host.
namespace anysm::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr const char* kTemplate = "template <int> __global__ void t() {}";

int wait_for_child(int parent, const std::string& program) {
  int found = 0;
  EXPECT_TRUE(eventually([&] {
    found = child_named(parent, program);
    return found != 0;
  }));
  return found;
}

// A compiler process first tells which SMs it knows, which takes far less than this. Until its
// compile arrives it is idle, and an idle one stays with its runtime.
int wait_for_compile(int parent) {
  constexpr double kBusySeconds = 1;
  const int compiler = wait_for_child(parent, "anysm-compiler");
  EXPECT_TRUE(eventually([&] { return user_seconds(compiler) >= kBusySeconds; }));
  return compiler;
}

TEST_F(FakeGpu, CompilerProcessesStayForFurtherJobsAndAreBounded) {
  isolated([&] {
    {
      const Module module = runtime({{"ANYSM_JOBS", "2"}}).load_source(kTemplate);
      // Each thread that starts one ends before the next round.
      const auto look_up_four = [&](int first) {
        std::vector<std::jthread> threads;
        for (int n = first; n < first + 4; ++n) {
          threads.emplace_back([&, n] { module.kernel<>(base::format("t<{}>", n)); });
        }
      };
      look_up_four(0);
      const std::vector<int> first = children_of(getpid());
      look_up_four(4);
      EXPECT_THAT(first, SizeIs(2));
      EXPECT_EQ(children_of(getpid()), first);
    }
    EXPECT_THAT(children_of(getpid()), IsEmpty());
  });
}

TEST_F(FakeGpu, CompilerProcessHoldsNothingOfTheHostAndOneThatWasKilledIsReplaced) {
  isolated([&] {
    const base::Descriptor inheritable(open(write("secret", "").c_str(), O_RDONLY));
    const Module module = runtime().load_source(kTemplate);
    module.kernel<>("t<1>");
    const int child = children_of(getpid()).at(0);
    for (const auto& link :
         std::filesystem::directory_iterator(base::format("/proc/{}/fd", child))) {
      EXPECT_THAT(read_symlink(link).string(),
                  testing::MatchesRegex("/dev/null|pipe:.*|socket:.*|anon_inode:.signalfd."));
    }
    kill(child, SIGKILL);
    module.kernel<>("t<2>");
    EXPECT_THAT(warnings(), IsEmpty());
  });
}

TEST_F(FakeGpu, CompilesSurviveCtrlCAndForksThatExit) {
  isolated([&] {
    setpgid(0, 0);
    std::signal(SIGINT, [](int) {});
    const Module module =
        runtime().load_source("#include <cooperative_groups.h>\n" + std::string(kEmptyKernel));
    module.preload();
    while (!module.ready()) {
      kill(0, SIGINT);
      Child([] { return std::fflush(nullptr); }).wait();  // what exit does to open files
    }
    module.wait();
    EXPECT_EQ(module.kernel<>("k").report().cuda_arch, 900);
    EXPECT_THAT(warnings(), IsEmpty());
  });
}

TEST_F(FakeGpu, CompilersEndWithAHostThatIsKilled) {
  write("slow/bin/ptxas",
        "#!/bin/sh\n[ \"$1\" = --version ] && echo 'release 13.0, V13.0.1' || exec sleep 1000\n");
  std::filesystem::permissions(path("slow/bin/ptxas"), std::filesystem::perms::owner_all);
  isolated([&] {
    for (const bool from_source : {true, false}) {
      Child host([&] {
        const Runtime jit = from_source ? runtime() : runtime({{"ANYSM_TOOLKITS", path("slow")}});
        return jit.compile(from_source ? endless_source() : Spec().ptx(kEmptyPtx), {"90"})
            .cuda_arch;
      });
      const int compiler = wait_for_child(host.id(), from_source ? "anysm-compiler" : "sleep");
      host.signal(SIGKILL);
      EXPECT_TRUE(eventually([&] { return !is_alive(compiler); }));
    }
  });
}

TEST_F(FakeGpu, DestroyingAModuleOrExitingStopsItsCompile) {
  isolated([&] {
    static const Runtime jit = runtime();
    Module module = jit.load(endless_source());
    module.preload();
    const int compiler = wait_for_compile(getpid());
    module = {};
    EXPECT_FALSE(is_alive(compiler));

    static const Module until_exit = jit.load(endless_source());
    until_exit.preload();
    wait_for_compile(getpid());
  });
}

TEST_F(FakeGpu, TimeLimitHoldsBehindSomebodyElsesCompile) {
  const Module other = runtime().load(endless_source());
  other.preload();
  wait_for_child(getpid(), "anysm-compiler");
  EXPECT_TRUE(throws(
      [&] {
        route_of(runtime({{"ANYSM_COMPILE_TIMEOUT", "1"}}), endless_source());
      },
      ANYSM_ERROR_TIMEOUT, {"NVRTC 13.0", "1.00 s"}));
}

TEST_F(FakeGpu, TimeLimitStopsTheCheckOfThreadScheduling) {
  std::string ptx =
      ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k() {\n"
      ".reg .b32 %r;\n.reg .pred %p;\nmov.u32 %r, %tid.x;\n";
  // Each loop is checked with all that are inside it.
  constexpr int kDepth = 20'000;
  for (int i = 0; i < kDepth; ++i) ptx += base::format("L{}: ld.volatile.u32 %r, [0];\n", i);
  for (int i = kDepth - 1; i >= 0; --i)
    ptx += base::format("setp.eq.u32 %p, %r, 7; @%p bra L{};\n", i);
  const Runtime jit = runtime({{"ANYSM_COMPILE_TIMEOUT", "1"}});
  EXPECT_TRUE(throws([&] { jit.lower(Spec().ptx(ptx + "ret;\n}\n"), {"61"}); }, ANYSM_ERROR_TIMEOUT,
                     {"thread scheduling", "--assume-safe"}));
}

TEST_F(FakeGpu, ForkedChildCompilesWithProcessesOfItsOwn) {
  isolated([&] {
    const Runtime jit = runtime({{"ANYSM_CACHE_DIR", "none"}});
    const std::string cubin = jit.compile(Spec().source(kEmptyKernel), {"86"}).code;
    const std::vector<int> before = children_of(getpid());
    Child child([&] {
      const bool same = jit.compile(Spec().source(kEmptyKernel), {"86"}).code == cubin;
      return same && children_of(getpid()).size() == 1 ? 0 : 1;
    });
    EXPECT_EQ(child.wait(), 0);
    EXPECT_EQ(children_of(getpid()), before);
  });
}

void forbid_calls(std::initializer_list<unsigned> calls) {
  std::vector<sock_filter> filter{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const unsigned call : calls) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM));
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

void forbid_new_programs() { forbid_calls({SYS_execve, SYS_execveat, SYS_memfd_create}); }

TEST_F(FakeGpu, CompilerProcessRunsFromDiskWhereItMayNotFromMemory) {
  isolated([&] {
    base::make_folders(path("temporary"));
    const ScopedEnv temporary("TMPDIR", path("temporary"));
    forbid_calls({SYS_memfd_create});
    const Runtime jit = runtime();
    jit.compile(Spec().source(kEmptyKernel), {"90"});
    EXPECT_NE(child_named(getpid(), "anysm-compiler"), 0);
    EXPECT_THAT(base::list_folder(path("temporary")), IsEmpty());
    EXPECT_THAT(warnings(), IsEmpty());
  });
}

TEST_F(FakeGpu, HostThatMayNotStartProgramsCompilesInItself) {
  isolated([&] {
    const Spec linked =
        Spec()
            .source("__device__ void f(); extern \"C\" __global__ void k() { f(); }")
            .source("__device__ void f() {}", "f.cu");
    const std::string expected =
        runtime({{"ANYSM_CACHE_DIR", "none"}}).compile(linked, {"90"}).code;
    forbid_new_programs();
    EXPECT_TRUE(runtime().compile(linked, {"90"}).code == expected);
    EXPECT_THAT(base::read_file("/proc/self/maps"), HasSubstr("libnvrtc"));
    EXPECT_THAT(warnings(), testing::ElementsAre(HasSubstr("NVRTC and nvJitLink run inside it")));
    EXPECT_EQ(route_of(runtime(), linked), "cache source.cu native linked");
    EXPECT_TRUE(throws([&] { route_of(runtime(), Spec().source("oops")); }, ANYSM_ERROR_COMPILE));
  });
}

TEST_F(FakeGpu, WhatACompilerDiedOfIsNeverTriedInTheHost) {
  isolated([&] {
    const Runtime jit = runtime({{"ANYSM_COMPILE_TIMEOUT", "1"}});
    EXPECT_TRUE(throws([&] { route_of(jit, endless_source()); }, ANYSM_ERROR_TIMEOUT));
    forbid_new_programs();
    EXPECT_TRUE(
        throws([&] { route_of(jit, endless_source()); }, ANYSM_ERROR_NO_COMPILER, {"NVRTC"}));
    EXPECT_THAT(base::read_file("/proc/self/maps"), Not(HasSubstr("libnvrtc")));
  });
}

TEST_F(FakeGpu, WorkersTakeNoSignals) {
  isolated([&] {
    const Module module = runtime().load_source(kTemplate);
    const std::vector<std::string> before = base::list_folder("/proc/self/task");
    module.preload({"t<1>"});
    module.wait();
    int workers = 0;
    for (const std::string& thread : base::list_folder("/proc/self/task")) {
      if (std::count(before.begin(), before.end(), thread) != 0) continue;
      const std::string status = base::read_file("/proc/self/task/" + thread + "/status");
      const uint64_t blocked = std::stoull(status.substr(status.find("SigBlk:") + 7), nullptr, 16);
      for (const int number : {SIGINT, SIGTERM, SIGCHLD, SIGALRM}) {
        EXPECT_NE(blocked & (uint64_t{1} << (number - 1)), 0) << number;
      }
      ++workers;
    }
    EXPECT_GE(workers, 1);
  });
}

}  // namespace
}  // namespace anysm::test
