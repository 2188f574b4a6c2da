// The load and store builder, for global and shared memory alike.
//
// Callers list scalar accesses. Those that provably follow each other from an aligned address become one
// instruction of up to 16 bytes. So a poor schedule or an odd view costs width, and never correctness.
#pragma once

#include "generator/builders/kernel_builder.hpp"

namespace heddle {

/// Memory that holds scalars of one type.
struct Buffer {
  ir::Value pointer;
  int unit_bytes = 4;
  ir::Type type = ir::Type::f32;  ///< Of a unit in a register.
  int alignment = kWidestAccess;  ///< Of the pointer, in bytes.
  ir::CacheHint hint = ir::CacheHint::normal;
  bool aliased = false;  ///< It is global memory that the kernel both reads and writes.
  ir::Value rank = {};   ///< If set, the shared memory is that of this block of the cluster.
};

struct Access {
  Index offset;  ///< In units.
  Condition live;
};

/// One value for each access, which means nothing where that is not live.
ir::Values load(KernelBuilder& kernel, const Buffer& buffer, const std::vector<Access>& accesses);
void store(KernelBuilder& kernel, const Buffer& buffer, const std::vector<Access>& accesses,
           const ir::Values& values);

/// To global memory, one unit at a time.
void add_atomically(KernelBuilder& kernel, const Buffer& buffer, const std::vector<Access>& accesses,
                    const ir::Values& values);

/// Whether the index is provably a multiple of `factor`.
bool is_multiple(const Index& index, int64_t factor);

}  // namespace heddle
