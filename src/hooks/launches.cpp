// The hooks that launch a kernel, put one into a graph, or ask how many of its blocks fit. They
// pass each call on, with the kernel's twin if it needs more shared memory than the GPU has.
#include <cstddef>
#include <cstring>

#include "hooks/shared_memory.hpp"

namespace anysm::hooks {
namespace {

using Extent = std::array<unsigned, 3>;

uint64_t threads_in(const Extent& block) { return uint64_t{block[0]} * block[1] * block[2]; }

template <class Launch, class... Rest>
Result launch_with(Launch launch, Launched launched, Extent grid, Extent block, cuda::Stream stream,
                   Rest... rest) {
  if (const Result result = fit_shared_memory(launched, threads_in(block), stream)) return result;
  return launch(launched.function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                static_cast<unsigned>(launched.shared_bytes), stream, rest...);
}

template <class Launch>
Result launch_configured(Launch launch, const cuda::LaunchConfig* given, cuda::Function function,
                         void** arguments, void** extra) {
  if (given == nullptr) return launch(given, function, arguments, extra);
  cuda::LaunchConfig config = *given;
  Launched launched{function, config.shared_bytes};
  if (const Result result = fit_shared_memory(launched, threads_in(config.block), config.stream))
    return result;
  config.shared_bytes = static_cast<unsigned>(launched.shared_bytes);
  return launch(&config, launched.function, arguments, extra);
}

Result fit_node(KernelNode& node) {
  cuda::Function given =
      node.function != nullptr ? node.function : reinterpret_cast<cuda::Function>(node.kernel);
  Launched launched{given, node.shared_bytes};
  const Result result = fit_shared_memory(launched, threads_in(node.block), nullptr);
  node.shared_bytes = static_cast<unsigned>(launched.shared_bytes);
  if (launched.function != given) {
    node.function = launched.function;
    node.kernel = nullptr;
  }
  return result;
}

// `size` is that of the caller's version of the node. `first` are the arguments before it.
template <class Call, class... First>
Result with_kernel_node(Call call, const KernelNode* given, size_t size, First... first) {
  if (given == nullptr) return call(first..., given);
  KernelNode node{};
  std::memcpy(&node, given, size);
  if (const Result result = fit_node(node)) return result;
  return call(first..., &node);
}

template <class Call, class... First>
Result with_graph_node(Call call, GraphNode* given, First... first) {
  if (given == nullptr || given->type != GraphNode::kKernel) return call(first..., given);
  GraphNode node = *given;
  if (const Result result = fit_node(node.kernel)) return result;
  return call(first..., &node);
}

template <class Ask, class... Flags>
Result occupancy(Ask ask, int* blocks, Launched launched, int threads, Flags... flags) {
  const Launched given = launched;
  if (fit_shared_memory(launched, threads, nullptr) != cuda::kSuccess) launched = given;
  return ask(blocks, launched.function, threads, launched.shared_bytes, flags...);
}

constexpr size_t kFirstNodeSize = offsetof(KernelNode, kernel);
static_assert(sizeof(GraphNode) == 256);

}  // namespace

// Each launch has a second form, for the default stream of each thread.
#define ANYSM_LAUNCH_HOOKS(suffix)                                                                 \
  ANYSM_HOOK cuLaunchKernel##suffix(cuda::Function function, unsigned grid_x, unsigned grid_y,     \
                                    unsigned grid_z, unsigned block_x, unsigned block_y,           \
                                    unsigned block_z, unsigned shared_bytes, cuda::Stream stream,  \
                                    void** arguments, void** extra) {                              \
    return launch_with(real().cuLaunchKernel##suffix, {function, shared_bytes},                    \
                       {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, stream, arguments,   \
                       extra);                                                                     \
  }                                                                                                \
  ANYSM_HOOK cuLaunchCooperativeKernel##suffix(                                                    \
      cuda::Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,                  \
      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,                 \
      cuda::Stream stream, void** arguments) {                                                     \
    return launch_with(real().cuLaunchCooperativeKernel##suffix, {function, shared_bytes},         \
                       {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, stream, arguments);  \
  }                                                                                                \
  ANYSM_HOOK cuLaunchKernelEx##suffix(const cuda::LaunchConfig* config, cuda::Function function,   \
                                      void** arguments, void** extra) {                            \
    return launch_configured(real().cuLaunchKernelEx##suffix, config, function, arguments, extra); \
  }
ANYSM_LAUNCH_HOOKS()
ANYSM_LAUNCH_HOOKS(_ptsz)

#define ANYSM_KERNEL_NODE_HOOKS(suffix, size)                                                 \
  ANYSM_HOOK cuGraphAddKernelNode##suffix(void* added, void* graph, const void* dependencies, \
                                          size_t count, const KernelNode* node) {             \
    return with_kernel_node(real().cuGraphAddKernelNode##suffix, node, size, added, graph,    \
                            dependencies, count);                                             \
  }                                                                                           \
  ANYSM_HOOK cuGraphKernelNodeSetParams##suffix(void* changed, const KernelNode* node) {      \
    return with_kernel_node(real().cuGraphKernelNodeSetParams##suffix, node, size, changed);  \
  }                                                                                           \
  ANYSM_HOOK cuGraphExecKernelNodeSetParams##suffix(void* graph, void* changed,               \
                                                    const KernelNode* node) {                 \
    return with_kernel_node(real().cuGraphExecKernelNodeSetParams##suffix, node, size, graph, \
                            changed);                                                         \
  }
ANYSM_KERNEL_NODE_HOOKS(, kFirstNodeSize)
ANYSM_KERNEL_NODE_HOOKS(_v2, sizeof(KernelNode))

ANYSM_HOOK cuGraphAddNode(void* added, void* graph, const void* dependencies, size_t count,
                          GraphNode* node) {
  return with_graph_node(real().cuGraphAddNode, node, added, graph, dependencies, count);
}

ANYSM_HOOK cuGraphAddNode_v2(void* added, void* graph, const void* dependencies, const void* edges,
                             size_t count, GraphNode* node) {
  return with_graph_node(real().cuGraphAddNode_v2, node, added, graph, dependencies, edges, count);
}

ANYSM_HOOK cuGraphNodeSetParams(void* changed, GraphNode* node) {
  return with_graph_node(real().cuGraphNodeSetParams, node, changed);
}

ANYSM_HOOK cuGraphExecNodeSetParams(void* graph, void* changed, GraphNode* node) {
  return with_graph_node(real().cuGraphExecNodeSetParams, node, graph, changed);
}

ANYSM_HOOK cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, cuda::Function function,
                                                       int threads, size_t shared_bytes) {
  return occupancy(real().cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks,
                   {function, shared_bytes}, threads);
}

ANYSM_HOOK cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks,
                                                                cuda::Function function,
                                                                int threads, size_t shared_bytes,
                                                                unsigned flags) {
  return occupancy(real().cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, blocks,
                   {function, shared_bytes}, threads, flags);
}

}  // namespace anysm::hooks
