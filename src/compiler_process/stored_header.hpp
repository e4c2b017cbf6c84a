#pragma once

#include "compiler_process/job.hpp"

// Precompiled headers in the user's cache. Such a file is NVRTC's memory as it was after the start
// of a source, followed by a seal: the digest of that memory and of the headers on disk, in hex.
// NVRTC checks neither. Only the compiler process has this code.
namespace anysm::compiler_process {

/// Loads the job's library, which must be the process's first, and readies it for stored headers.
/// Gives the addresses that they hold; 0 if this process can have none.
uint64_t prepare_for_stored_headers(const Job& job);

/// Does a job that has a stored header. The seal is checked while NVRTC works, since that takes a
/// fifth as long as the compile, and the process ends without an answer if it is wrong.
Reply run_with_stored_header(const Job& job);

}  // namespace anysm::compiler_process
