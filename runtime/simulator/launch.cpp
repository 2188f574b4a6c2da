#include "runtime/simulator/launch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "runtime/simulator/block.hpp"

namespace heddle::sim {
namespace {

using Cause = Fault::Cause;
using Random = std::mt19937_64;

void check_launch(const ir::Function& kernel, int64_t blocks, const std::vector<KernelArgument>& arguments,
                  bool sampled) {
  const auto matches = [](const ir::Parameter& parameter, const KernelArgument& argument) {
    return (parameter.type == ir::Type::pointer) == (argument.allocation != nullptr);
  };
  if (!std::equal(kernel.parameters.begin(), kernel.parameters.end(), arguments.begin(), arguments.end(),
                  matches)) {
    throw Fault(Cause::malformed, kernel.name + ": the arguments do not match the parameters");
  }
  if (blocks < 0 || blocks > (sampled ? INT32_MAX : Stamp::kMostBlocks) ||
      blocks % std::max(kernel.cluster_blocks, 1) != 0) {
    throw Fault(Cause::malformed, fmt::format("{}: cannot run {} blocks in clusters of {}", kernel.name,
                                              blocks, kernel.cluster_blocks));
  }
}

/// `wanted` of the clusters, one from each of as many equal parts of the grid, in random order.
std::vector<int64_t> pick_clusters(int64_t clusters, int64_t wanted, Random& random) {
  std::vector<int64_t> picked(wanted);
  for (int64_t k = 0; k < wanted; ++k) {
    const int64_t first = k * clusters / wanted;
    picked[k] = first + static_cast<int64_t>(random() % ((k + 1) * clusters / wanted - first));
  }
  std::shuffle(picked.begin(), picked.end(), random);
  return picked;
}

void run_cluster(const std::string& name, std::vector<Block>& blocks, Random& random) {
  std::vector<Block*> ready;
  do {
    unsigned completed = UINT32_MAX;
    for (const Block& block : blocks) completed = std::min(completed, block.timeline().arrivals);
    ready.clear();
    for (Block& block : blocks) {
      if (block.can_resume(completed)) ready.push_back(&block);
    }
    if (!ready.empty()) ready[random() % ready.size()]->resume(completed);
  } while (!ready.empty());

  for (const Block& block : blocks) {
    if (block.finished()) continue;
    throw Fault(Cause::deadlock,
                fmt::format("{}: block {} waits at a cluster barrier that another never reaches", name,
                            block.timeline().block));
  }
}

void check_lifetimes(const std::string& name, const std::vector<Block>& blocks, const AddressSpace& memory) {
  for (const Block& block : blocks) {
    const Timeline& timeline = block.timeline();
    if (timeline.waits >= memory.waits_owed(static_cast<int>(timeline.rank))) continue;
    throw Fault(
        Cause::remote_lifetime,
        fmt::format("{}: block {} may end while another accesses its shared memory", name, timeline.block));
  }
}

}  // namespace

Counters launch(const ir::Function& kernel, int64_t blocks, const std::vector<KernelArgument>& arguments,
                const LaunchOptions& options) {
  const bool sampled = options.sample_blocks > 0;
  check_launch(kernel, blocks, arguments, sampled);
  const Code code = decode(kernel, AddressSpace::tag_pointers(arguments));
  AddressSpace memory(kernel, arguments, code, !sampled);

  const int size = kernel.cluster_blocks;
  const int64_t clusters = blocks / size;
  const int64_t wanted = sampled ? std::min(clusters, (options.sample_blocks + size - 1) / size) : clusters;
  Counters counters{.blocks = wanted * size, .grid_blocks = blocks};
  std::vector<Block> cluster(size, Block(kernel, code, memory, counters));
  Random random(options.seed);
  std::vector<int64_t> picked = pick_clusters(clusters, wanted, random);
  if (std::ranges::count(kernel.body, ir::Op::signal, &ir::Instruction::op) > 0) std::ranges::sort(picked);
  for (const int64_t index : picked) {
    memory.clear_shared();
    for (int rank = 0; rank < size; ++rank) cluster[rank].start(index * size + rank);
    run_cluster(kernel.name, cluster, random);
    check_lifetimes(kernel.name, cluster, memory);
  }
  return counters;
}

}  // namespace heddle::sim
