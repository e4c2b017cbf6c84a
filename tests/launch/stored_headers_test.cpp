#include <fstream>

#include "base/os/store_files.hpp"
#include "cache/layout.hpp"
#include "cache/upkeep.hpp"
#include "launch/fixture.hpp"
#include "support/scoped_env.hpp"

// Precompiled headers that outlive the process. Each runtime has compiler processes of its own.
namespace anysm::test {
namespace {

namespace fs = std::filesystem;
using testing::IsEmpty;
using testing::SizeIs;

constexpr const char* kUsed = "its headers were precompiled";

// A toolkit whose "CUB" is one line, so that each compile is quick.
class StoredHeaders : public FakeGpu {
 protected:
  StoredHeaders() {
    write("kit/include/cuda_runtime_api.h", "#define CUDART_VERSION 13000\n");
    write("kit/include/cub/one.cuh", "#include <vector_types.h>\nconstexpr int kCub = 1;\n");
    write("kit/include/vector_types.h", "constexpr int kToolkit = 1;\n");
    write("kit/include/other/foreign.h", "constexpr int kForeign = 1;\n");
    write("before.h", "#pragma once\nconstexpr int kBefore = 1;\n");
    write("after.h", "#include \"before.h\"\nconstexpr int kAfter = 1;\n");
    settings_["ANYSM_TOOLKITS"] = copy_nvrtc("kit");
  }

  // Another kernel each time, so that no cubin is cached.
  Spec next_kernel() {
    ++kernels_;
    const std::string source = base::format(
        "// kernel {0}\n#include \"before.h\"\n#include <memory.h>\n#include <other/foreign.h>\n"
        "#include <cub/one.cuh>\n#include \"after.h\"\n"
        "__global__ void k{0}(int* p) {{ p[0] = kCub; p[1] = kToolkit; p[2] = kForeign; "
        "p[3] = kBefore; p[4] = kAfter; p[5] = kMemory; p[6] = __LINE__; }}\n",
        kernels_);
    return Spec()
        .file(write(base::format("k{}.cu", kernels_), source))
        .header("memory.h", "constexpr int kMemory = VALUE + " + in_memory_ + ";\n")
        .option("-DVALUE=" + defined_);
  }

  // Whether a stored header was used. The cubin must be that of a plain compile.
  bool uses_header(const Spec& spec) {
    const size_t before = count_notes(kUsed);
    const std::string cubin = runtime(settings_).compile(spec, {"90"}).code;
    const bool used = count_notes(kUsed) > before;
    SettingMap plain = settings_;
    plain["ANYSM_CACHE_DIR"] = "none";
    EXPECT_TRUE(cubin == runtime(plain).compile(spec, {"90"}).code);
    return used;
  }

  std::vector<cache::OwnFile> headers() const {
    const auto is_written = [&] {
      const std::vector<cache::OwnFile> files = cache::work_files(path("cache"));
      return std::none_of(files.begin(), files.end(),
                          [](const cache::OwnFile& file) { return base::is_locked(file.path); });
    };
    EXPECT_TRUE(eventually(is_written));
    return cache::header_files(path("cache"));
  }

  void store_header() {
    for (int tries = 0; tries < 3; ++tries) {
      if (uses_header(next_kernel())) return;
      headers();
    }
    ADD_FAILURE() << "no header was stored";
  }

  SettingMap settings_;
  std::string in_memory_ = "1";
  std::string defined_ = "1";
  int kernels_ = 0;
};

TEST_F(StoredHeaders, ServeANewKernelInAnotherProcessAndFolder) {
  EXPECT_FALSE(uses_header(next_kernel()));
  ASSERT_THAT(headers(), SizeIs(1));
  EXPECT_EQ(headers()[0].info.permissions, 0600);
  const fs::path before = fs::current_path();
  fs::current_path(path("kit"));
  const ScopedEnv longer{"SOME_VARIABLE", std::string(20'000, 'x')};
  EXPECT_TRUE(uses_header(next_kernel()));
  fs::current_path(before);
  write("after.h", "constexpr int kAfter = 2;\n");
  EXPECT_TRUE(uses_header(next_kernel()));
  EXPECT_THAT(headers(), SizeIs(1));
  EXPECT_THAT(warnings(), IsEmpty());
}

TEST_F(StoredHeaders, AreNotUsedAfterAnEditToAnyKindOfHeader) {
  const auto edit = [&](const std::string& name) {
    std::string text = base::read_file(path(name));
    const fs::file_time_type time = fs::last_write_time(path(name));
    text[text.rfind('1')] = '2';
    std::ofstream(path(name)) << text;  // the same file, size and time
    fs::last_write_time(path(name), time);
  };
  for (const char* name : {"before.h", "kit/include/other/foreign.h", "kit/include/cub/one.cuh",
                           "kit/include/vector_types.h"}) {
    store_header();
    edit(name);
    EXPECT_FALSE(uses_header(next_kernel())) << name;
  }
  for (std::string* value : {&in_memory_, &defined_}) {
    store_header();
    *value = "2";
    EXPECT_FALSE(uses_header(next_kernel()));
  }
  EXPECT_THAT(warnings(), IsEmpty());
}

TEST_F(StoredHeaders, AreNotWrittenForEachValueOfADefine) {
  for (const char* value : {"1", "2", "3", "4"}) {
    defined_ = value;
    EXPECT_FALSE(uses_header(next_kernel()));
    EXPECT_THAT(headers(), SizeIs(1));
  }
  EXPECT_FALSE(uses_header(next_kernel()));
  EXPECT_THAT(headers(), SizeIs(2));
  EXPECT_TRUE(uses_header(next_kernel()));
}

TEST_F(StoredHeaders, AreReplacedWhenTheyAreDamaged) {
  store_header();
  fs::resize_file(headers().at(0).path, 1 << 20);
  EXPECT_FALSE(uses_header(next_kernel()));
  store_header();
  const cache::OwnFile file = headers().at(0);
  std::string bytes = base::read_file(file.path);
  bytes[bytes.size() / 2] ^= 1;
  std::ofstream(file.path) << bytes;
  EXPECT_FALSE(uses_header(next_kernel()));
  store_header();
  EXPECT_THAT(warnings(), IsEmpty());
}

TEST_F(StoredHeaders, KeepErrorsAndLinesOfTheSource) {
  store_header();
  const Spec wrong = next_kernel();
  const std::string file = base::format("k{}.cu", kernels_);
  write(file, base::read_file(path(file)) + "int x = ;\n");
  EXPECT_TRUE(throws([&] { runtime(settings_).compile(wrong, {"90"}); }, ANYSM_ERROR_COMPILE,
                     {file + "(8)"}));
  EXPECT_TRUE(uses_header(next_kernel()));
  EXPECT_FALSE(uses_header(next_kernel().option("-lineinfo")));
  headers();
  EXPECT_TRUE(uses_header(next_kernel().option("-lineinfo")));
}

TEST_F(StoredHeaders, ComeOnlyFromAFolderThatNobodyElseCanChange) {
  store_header();
  fs::permissions(path("cache"), fs::perms::others_write, fs::perm_options::add);
  EXPECT_FALSE(uses_header(next_kernel()));
  fs::permissions(path("cache"), fs::perms::others_write, fs::perm_options::remove);
  EXPECT_TRUE(uses_header(next_kernel()));
  settings_["ANYSM_CACHE_READ_ONLY"] = path("cache");
  settings_["ANYSM_CACHE_DIR"] = "none";
  EXPECT_FALSE(uses_header(next_kernel()));
}

TEST_F(StoredHeaders, AreNotWrittenByWarmOrUnderASmallCap) {
  runtime(settings_).warm(next_kernel(), {"90"});
  settings_["ANYSM_CACHE_MAX_SIZE"] = "500M";
  EXPECT_FALSE(uses_header(next_kernel()));
  EXPECT_THAT(headers(), IsEmpty());
}

TEST_F(StoredHeaders, CountAgainstTheCapAndGoFirst) {
  store_header();
  const cache::Stats with = cache::stats(path("cache"));
  EXPECT_GT(with.space, headers().at(0).info.size);
  cache::share(path("cache"));
  EXPECT_EQ(headers().at(0).info.permissions, 0600);
  settings_["ANYSM_CACHE_MAX_SIZE"] = "1M";
  uses_header(next_kernel());
  EXPECT_THAT(headers(), IsEmpty());
  EXPECT_EQ(cache::stats(path("cache")).entries, with.entries + 1);

  settings_.erase("ANYSM_CACHE_MAX_SIZE");
  store_header();
  cache::clear(path("cache"));
  EXPECT_THAT(headers(), IsEmpty());
}

TEST_F(StoredHeaders, GiveTheSameCubinForCub) {
  for (const int major : {12, 13}) {
    settings_["ANYSM_TOOLKITS"] = toolkit_root(major);
    const auto sum_of = [](int threads) {
      return Spec().source(
          base::format("#include <cub/block/block_reduce.cuh>\n__global__ void k(int* p) {{\n"
                       "  *p = cub::BlockReduce<int, {}>().Sum(p[threadIdx.x]); }}\n",
                       threads));
    };
    EXPECT_THAT(runtime(settings_).compile(sum_of(64), {"90"}).variables, IsEmpty());
    headers();
    EXPECT_TRUE(uses_header(sum_of(128))) << major;
  }
}

TEST_F(StoredHeaders, AreNotUsedUnderAnotherOnesName) {
  store_header();
  const std::string first = headers().at(0).path;
  defined_ = "2";
  store_header();
  ASSERT_THAT(headers(), SizeIs(2));
  for (const cache::OwnFile& file : headers()) {
    if (file.path != first) fs::copy_file(first, file.path, fs::copy_options::overwrite_existing);
  }
  EXPECT_FALSE(uses_header(next_kernel()));
}

TEST_F(StoredHeaders, DoNotKeepTheNameOfTheSourceThatWroteThem) {
  write("before.h",
        "#pragma once\nconstexpr int kBefore = 1;\n__device__ char name[] = __BASE_FILE__;\n");
  EXPECT_FALSE(uses_header(next_kernel()));
  ASSERT_THAT(headers(), SizeIs(1));
  EXPECT_FALSE(uses_header(next_kernel()));
}

}  // namespace
}  // namespace anysm::test
