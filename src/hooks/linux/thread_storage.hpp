#pragma once

#include <link.h>

// With an auditor, the loader sizes each thread's static TLS before it has seen the program's
// libraries. One that needs more than the little that is spare, as jemalloc does, then keeps the
// program from starting.
namespace anysm::hooks {

/// For each file that the loader maps as a program starts. Once they have more thread-local storage
/// than there is room for, it starts the program again with as much as they would get with no
/// auditor.
void make_room_for_thread_storage(const link_map& file);

}  // namespace anysm::hooks
