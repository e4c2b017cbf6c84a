# The tests of a cross build; see tools/cross.sh. Each suite runs in one process, since starting
# the compilers is slow under an emulator.

# Takes GoogleTest's patterns for the tests to run, and for those to leave out.
function(anysm_cross_suite name)
  cmake_parse_arguments(arg "" "" "ONLY;WITHOUT" ${ARGN})
  list(JOIN arg_ONLY ":" only)
  list(JOIN arg_WITHOUT ":" without)
  add_test(NAME ${name} COMMAND ${name}_test "--gtest_filter=${only}-${without}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200
    ENVIRONMENT "WINEPATH=$<TARGET_FILE_DIR:anysm_fake_driver>")
endfunction()

foreach(suite arch cache)
  anysm_cross_suite(${suite})
endforeach()
anysm_cross_suite(base WITHOUT Process.IsNotSeenByTheHostsWait* Process.OutlivesTheThread*) # QEMU allows no keeper
# These start ptxas hundreds of times, or have large inputs.
anysm_cross_suite(ptx WITHOUT Requirements.Agree* Cutting.Random* Spelling.Changes*
  Safety.LibraryCode* Safety.TakesFunctionsWithVeryMany*)

# These read packages whose PTX has the data layout of x86-64 Linux.
set(stored_packages *.EmbeddedPtxGetsTheSchedulingOfTheGpu *.AnOldPackageThatLacksABranch*
  *.APackageOfVersionFour*)

if(WIN32)
  set(scripts same_cubin own_layout foreign_package c_consumer host_tool cpp_consumer exports
    any_language remote archive python rust)
  anysm_cross_suite(windows)
  anysm_cross_suite(compile WITHOUT ${stored_packages} */FromSource)
  anysm_cross_suite(cuda WITHOUT *.SupportsWhatItAssemblesFor/*)
  # These lay out a toolkit of Linux's, read its entries, or replace a file in one step.
  anysm_cross_suite(launch WITHOUT DebianToolkit.* *.PackageUsesSourceOnceThereIsAnNvrtc
    *.FallbackEndsWhenTheMissingHeaderIsInstalled WarmedByTheFirstRelease.ServesANode*
    WarmedByTheFirstRelease.OnlyWhat* WarmedByTheSecondRelease.* ToolkitHeaders.*
    *.WhatTheThirdReleaseWarmed* *.EveryCallMayMeetEveryOtherOnTwoGpus)
  # These need Linux's permissions, loader, compilers or limit on memory, or names that Windows
  # forbids.
  anysm_cross_suite(cli WITHOUT *.ABundleFilteredBySmBecomesASharedFolder *.NeverStartsTheDriver
    *.PtxOfEachCompiler* *.WhatIsTooLargeOrDeep* *.JsonResultsAreNotHeldInMemory
    *.ControlCharactersNeverReachTheTerminal *.PathsAndOptionsAreOnlyText
    *.NamesMayHaveAThousandCharacters *.ALinkToAnotherRelease*)
else()
  set(scripts same_cubin own_layout foreign_package c_consumer host_tool)
  # Each of these parses large headers or builds for many SMs, which takes up to a minute here; and
  # nvcc starts programs in a way that leaves QEMU.
  anysm_cross_suite(compile WITHOUT *StandardHeader* *.UsingWhatOnly* *.AProjectWithItsOwnStd*
    *.NamesThatNvcc* *.BuildsPtxAndSourceForEverySm *.SourceIsCompiledForTheLowest* Baseline.*
    *.UndefinedAndDuplicate* Code/Branch.* ${stored_packages})
  anysm_cross_suite(cuda WITHOUT */0 */2 Cuda/CubinLayouts.*) # one release of each tool
endif()

if(ANYSM_NATIVE_BUILD)
  foreach(name IN LISTS scripts)
    add_test(NAME cross.${name} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" ${name}
      "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}" "${ANYSM_NATIVE_BUILD}")
    set_tests_properties(cross.${name} PROPERTIES TIMEOUT 600)
  endforeach()
endif()
