// The values of a pipeline, computed in bulk: in float64, in batches and on all cores.
//
// One element of a 3D convolution depends on a whole volume, which is more than the reference can get
// through. This asks each op's arguments for just the positions that it reads, down to the arrays. A
// transform instead computes the whole slab of any position that it is asked for, and keeps it, and a
// reduction keeps its longer tallies. Views and real functions are the reference's own, so this too shares no
// index code and no FFT with the generator.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "runtime/bulk/reduction.hpp"
#include "runtime/bulk/slab.hpp"
#include "runtime/reference/reference.hpp"
#include "runtime/reference/windows.hpp"

namespace heddle::bulk {

/// Any number of threads may use it at once.
class Values {
 public:
  /// The pipeline and the inputs must outlive it.
  Values(const spec::Pipeline& pipeline, const reference::Inputs& inputs);

  [[nodiscard]] Cells at(spec::ValueId value, const Positions& positions);

  /// What is known of one transform.
  struct Transformed {
    Transformed(const spec::Op& op, const Extents& from_shape, const Extents& to_shape, DType from)
        : before(reference::transformed_axes(op), from_shape),
          after(reference::transformed_axes(op), to_shape),
          compute(op, before.slab_shape(), from) {}

    Slabs before;
    Slabs after;
    SlabTransform compute;
    std::map<int64_t, std::pair<std::once_flag, Slab>> slabs;
  };

  [[nodiscard]] const Transformed& transformed(spec::ValueId value) const { return transforms_.at(value); }
  [[nodiscard]] const Slab& slab(spec::ValueId value, int64_t number);
  /// Computes the slabs of these places that are not known yet, on all cores.
  void prepare(spec::ValueId value, const std::vector<Slabs::Place>& places);
  [[nodiscard]] Reduction& reduction(spec::ValueId value) { return reductions_.at(value); }
  /// The elements of all slabs, and the terms of all reductions, that have been computed.
  [[nodiscard]] int64_t work() const { return work_; }

 private:
  Cells read(spec::ValueId array, const Positions& positions) const;
  Cells from_slabs(spec::ValueId value, const Positions& positions);
  Cells from_tallies(spec::ValueId value, const Positions& positions);
  Cells mapped(spec::ValueId value, const spec::Map& map, const Positions& positions);
  Cells computed(const spec::Op& op, const spec::Expression& expression, const Extents& shape,
                 const Positions& positions);
  Cells moved(spec::ValueId value, const Positions& positions);
  reference::Indices indices_for(const spec::Op& op);
  Cells taken(spec::ValueId value, const Positions& positions);
  Cells overlapped(spec::ValueId value, const spec::OverlapAdd& sum, const Positions& positions);
  Cells as_real(spec::ValueId argument, const Positions& positions);
  Cells as_complex(spec::ValueId argument, const Positions& positions);
  Cells cast(spec::ValueId argument, DType to, const Positions& positions);

  const spec::Pipeline& pipeline_;
  const reference::Inputs& inputs_;
  std::vector<Extents> shapes_;  ///< By value.
  std::map<spec::ValueId, Transformed> transforms_;
  std::map<spec::ValueId, Reduction> reductions_;
  std::mutex mutex_;  ///< Guards the maps of slabs, but not the slabs in them.
  std::atomic<int64_t> work_ = 0;
};

}  // namespace heddle::bulk
