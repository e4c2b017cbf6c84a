#include "cli/inputs/fleet.hpp"

#include "base/os/files.hpp"
#include "base/strings.hpp"
#include "support/errors.hpp"
#include "support/paths.hpp"

namespace anysm::cli {
namespace {

std::string summary_of(const std::vector<FleetRow>& rows) {
  std::vector<std::string> parts;
  parts.reserve(rows.size());
  for (const FleetRow& row : rows) parts.push_back(row.target.describe());
  return base::join(parts, " + ");
}

TEST(Fleet, TheSample) {
  const auto rows = parse_fleet(base::read_file(test::case_path("fleet.csv")), "fleet.csv");
  ASSERT_EQ(rows.size(), 13U);
  EXPECT_EQ(rows[0].target.describe(), "Tesla K80 (sm_37, driver 418.67)");
  EXPECT_EQ(rows[0].target.driver, (arch::Cuda{10, 1}));
  EXPECT_EQ(rows[12].target.describe(), "NVIDIA GeForce RTX 5090 (sm_120, driver 575.57.08)");
  EXPECT_EQ(rows[12].line, 14U);
}

TEST(Fleet, EveryWayToSaveItGivesTheSameRows) {
  for (const char* text : {
           "T4, 7.5, 418.67\nH100, 9.0, 580.65.06",
           "418.67, T4, sm_75\n580.65.06, H100, 9\n",
           "\xef\xbb\xbfname,compute_cap,driver_version\r\nT4,7.5,418.67\r\n,,\r\n\r\nH100,9,580."
           "65.06",
           "sep=;\nOur GPUs, May 2025;;\n;;\nGPU;Compute Capability;Driver\nT4;7,5;418,67\n"
           "H100;9,00;580.65.06;;\n",
           "```csv\nT4;7,5;418,67\nH100;9;580.65.06\n```\n",
           "DRIVER VERSION\tmemory.total [MiB]\tSM\tModel\n418.67\t15360\tSM_75\tT4\n"
           "580.65.06\t81559\t90\tH100\n",
           "\"name\",\"note\",\"cc\",\"driver\"\n\"T4\",\"a, \"\"b\"\";\nc\",\"7,5\",\"418.67\"\n"
           "H100,19\" rack,=\"9.0\",'580.65.06\n",
           "==> one <==\nname, compute_cap, driver_version\nT4, 7.5, 418.67\n==> two <==\n"
           "\xef\xbb\xbf"
           "compute_cap;driver_version;name\n9,0;580.65.06;H100\n",
           "T4, 7.5, 418.67\nname, compute_cap, driver_version\n# moved, 8.0\nH100, 9.0, 580.65.06",
           "H 1\nWarning: Permanently added 'a' to the list of known hosts.\nname,cc,driver\n"
           "T4,7.5,418.67\nConnection to a closed.\n--- Host: b "
           "---\nname,cc,driver\nH100,9,580.65.06",
           "0, T4, 7.5, 418.67\n7, H100, 9.0, 580.65.06\n",
           "name,role,compute_cap,driver\nT4,compute,7.5\xc2\xa0,418.67\nH100,sm,9.0,580.65.06\n",
       }) {
    EXPECT_EQ(summary_of(parse_fleet(text, "f")),
              "T4 (sm_75, driver 418.67) + H100 (sm_90, driver 580.65.06)")
        << text;
  }
}

TEST(Fleet, NamesAndDriversMayBeMissingAndRepeatsStay) {
  EXPECT_EQ(summary_of(parse_fleet("compute_cap\n8.6\n8.6\n12\n", "f")), "sm_86 + sm_86 + sm_120");
  EXPECT_EQ(summary_of(parse_fleet("name,cc,driver\nA,8.6,[N/A]\nB,sm_90a", "f")),
            "A (sm_86) + B (sm_90a)");
}

TEST(Fleet, LinesAreCountedThroughQuotesAndGaps) {
  EXPECT_EQ(parse_fleet("name,cc\n\"two\nlines\",7.5\n\nB,8.0\n", "f").at(1).line, 5U);
}

TEST(Fleet, AnythingAmbiguousIsAnErrorWithItsLine) {
  const std::string start = "name, compute_cap, driver_version\nT4, 7.5, 418.67\n";
  const std::vector<std::pair<std::string, const char*>> cases{
      {start + "A10, 8,6, 535.54", "f:3: the row has 4 cells"},
      {start + "A10, 8,6", "f:3: '6' is not a driver version"},
      {start + "A10, 08-Jun, 535.54", "f:3: '08-Jun' is not a compute capability"},
      {start + "A10, 8.06, 535.54", "f:3: '8.06' is not"},
      {start + "A10, 535.54, 8.6", "f:3: '535.54' is not"},
      {start + "A10, 8.6, 53.518.301", "f:3: '53.518.301' is not a driver"},
      {start + "A10, [N/A], 535.54", "f:3: no compute capability"},
      {start + "Tesla K80\n" + start, "f:3: no compute capability"},
      {start + "\"A10, 8.6, 535.54\nT4, 7.5, 418.67", "f:3: a quote is not closed"},
      {"NVIDIA-SMI has failed because it couldn't communicate\n" + start, "f:1: nvidia-smi failed"},
      {"K80, 3.7.1, 418.67\n" + start, "f:1: no compute capability"},
      {"name, driver_version\nT4, 418.67", "f:1: the header has no compute_cap"},
      {"name, cc, CC\nT4, 7.5, 8.0", "f:1: two columns"},
      {"name, cc, Treiber\nT4, 7.5, 535.183.01", "f:2: '535.183.01' looks like a driver"},
      {"T4, 7,5, 418.67", "f:1: both '7' and '5'"},
      {"T4, 7.5, 12.2", "f:1: both '7.5' and '12.2'"},
      {"T4, 7.5, 53518301", "f:1: it is not clear"},
      {"0, T4, 7.5, 418.67\n6, T4, [N/A], 418.67", "f:2: no compute capability"},
      {"V100, 470.82.01, 8\nP100, 470.82.01, 8", "f:1: '8' could be a compute capability, a count"},
      {"A100, 40, 470.82.01", "f:1: no GPU has the compute capability '40'"},
      {start + "ssh: connect to host b port 22: Connection refused\n" + start, "f:3: a host gave"},
      {"Permission denied (publickey).\n" + start, "f:1: a host gave an error"},
      {start + "Segmentation fault\n" + start, "f:3: a host gave an error"},
      {start + "sudo: a password is required\n" + start, "f:3: no compute capability"},
      {start + "\"big\" A10, 8.6, 535.54\n\"T4\", 7.5, 418.67", "f:3: a quote is not closed"},
      {"name, compute_cap\n", "no GPU"},
      {"", "no GPU"},
      {"PK\x03\x04", "save it as CSV"}};
  for (const auto& item : cases) {
    EXPECT_TRUE(test::fails_with([&] { parse_fleet(item.first, "f"); }, ANYSM_ERROR_BAD_INPUT,
                                 {item.second, "fix:"}))
        << item.first;
  }
}

TEST(SmList, IsTakenAsPeopleHaveIt) {
  for (const char* list : {"70;75;86", "7.0 7.5 8.6+PTX", "70-real;75-real;86-real;86-virtual",
                           "compute_70, sm_75,SM86,", "[\"7\", \"7.5\", \"8.6\"]", "7,7.5,8.6"}) {
    EXPECT_EQ(summary_of(parse_sm_list(list)), "sm_70 + sm_75 + sm_86") << list;
  }
  EXPECT_EQ(summary_of(parse_sm_list("90 9.0a+PTX 100f-real")), "sm_90 + sm_90a + sm_100f");
}

TEST(SmList, TakesTheNamesOfPyTorchAndCMake) {
  EXPECT_EQ(summary_of(parse_sm_list("Ampere;8.6;hopper+PTX;Volta+Tegra")),
            "sm_80 + sm_86 + sm_90 + sm_72");
  EXPECT_EQ(summary_of(parse_sm_list("all", arch::Cuda{10, 2})),
            "sm_50 + sm_52 + sm_53 + sm_60 + sm_61 + sm_62 + sm_70 + sm_72 + sm_75");
  EXPECT_EQ(summary_of(parse_sm_list("all-major", arch::Cuda{13, 2})),
            "sm_75 + sm_80 + sm_90 + sm_100 + sm_110 + sm_120");
  EXPECT_EQ(parse_sm_list("all-major").front().target.sm.number, 50);
}

TEST(SmList, RefusesWhatItCannotBeSureOf) {
  for (const char* list :
       {"", " ;", "7,5;8,6", "8,6+PTX", "70-80", "610;860", "85", "Amperes", "86a", "+PTX"}) {
    EXPECT_TRUE(test::fails_with([&] { parse_sm_list(list); }, ANYSM_ERROR_INVALID_ARGUMENT))
        << list;
  }
}

}  // namespace
}  // namespace anysm::cli
