#include "runtime/bulk/slab.hpp"

#include <numeric>

#include "runtime/bulk/pieces.hpp"
#include "runtime/reference/cursor.hpp"
#include "runtime/reference/views.hpp"

namespace heddle::bulk {
namespace {

using reference::Pass;

/// Where each of some consecutive lines starts, in a slab of this extent along the pass's axis.
Positions starts_of(const Pass& pass, int64_t extent, int64_t first, int64_t count) {
  Positions starts;
  for (int64_t line = first; line < first + count; ++line)
    starts.push_back(line / pass.inner * extent * pass.inner + line % pass.inner);
  return starts;
}

Lines read_lines(const Pass& pass, const Slab& slab, const Positions& starts) {
  const auto count = std::ssize(starts);
  Lines lines{count, std::vector<double>(pass.length * count), std::vector<double>(pass.length * count)};
  for (int64_t k = 0; k < pass.used; ++k) {
    const bool is_end = k == 0 || 2 * k == pass.length;
    const Cell factor = pass.cosine ? Cell(pass.cosine->inward[k]) : 1;
    for (int64_t l = 0; l < count; ++l) {
      Cell cell = slab[starts[l] + k * pass.inner];
      if (pass.cosine) cell *= factor;
      lines.re[k * count + l] = cell.real();
      if (pass.to_real && is_end) continue;
      lines.im[k * count + l] = cell.imag();
      if (!pass.to_real) continue;
      lines.re[(pass.length - k) * count + l] = cell.real();
      lines.im[(pass.length - k) * count + l] = -cell.imag();
    }
  }
  return lines;
}

void write_cosine_sums(const Pass& pass, const Lines& lines, const Positions& starts, Slab& slab) {
  for (int64_t k = 0; k < pass.extent_after; ++k) {
    const Cell factor(pass.cosine->outward[k] * pass.scale);
    for (int64_t l = 0; l < lines.count; ++l) {
      const auto bin = [&](int64_t i) {
        return Cell(lines.re[i * lines.count + l], lines.im[i * lines.count + l]);
      };
      slab.set(starts[l] + k * pass.inner,
               factor * bin(k) + std::conj(factor) * bin(pass.cosine->mirror_of(k)));
    }
  }
}

void write_lines(const Pass& pass, const Lines& lines, const Positions& starts, Slab& slab) {
  if (pass.cosine) return write_cosine_sums(pass, lines, starts, slab);
  const auto scale = static_cast<double>(pass.scale);
  for (int64_t k = 0; k < pass.extent_after; ++k) {
    const bool is_real = pass.real_ends && (k == 0 || 2 * k == pass.length);
    for (int64_t l = 0; l < lines.count; ++l) {
      const int64_t i = k * lines.count + l;
      slab.set(starts[l] + k * pass.inner, {lines.re[i] * scale, is_real ? 0 : lines.im[i] * scale});
    }
  }
}

}  // namespace

Slabs::Slabs(const std::vector<int>& axes, const Extents& shape)
    : shape_(shape), within_(shape.size(), 1), between_(shape) {
  for (const int axis : axes) std::swap(within_[axis], between_[axis]);
}

std::vector<Slabs::Place> Slabs::places_of(const Positions& positions) const {
  reference::Cursor cursor(shape_);
  std::vector<Place> places;
  places.reserve(positions.size());
  for (const int64_t position : positions) {
    const Extents& at = cursor(position);
    places.push_back({reference::broadcast_source(between_, at), reference::broadcast_source(within_, at)});
  }
  return places;
}

Positions Slabs::positions_of(int64_t slab, Positions offsets) const {
  const int64_t origin = reference::ravel(reference::Cursor(between_)(slab), shape_);
  reference::Cursor cursor(within_);
  for (int64_t& offset : offsets) offset = origin + reference::ravel(cursor(offset), shape_);
  return offsets;
}

SlabTransform::SlabTransform(const spec::Op& op, const Extents& slab_shape, DType from)
    : shape_(slab_shape), takes_complex_(is_complex(from)), passes_(reference::passes_of(op, slab_shape)) {
  for (const Pass& pass : passes_) ffts_.emplace_back(pass.length);
}

Slab SlabTransform::operator()(const Source& source) const {
  Slab slab(reference::count_of(shape_), takes_complex_);
  in_pieces(slab.count(), kBatch, slab.count(), [&](int64_t first, int64_t count) {
    Positions offsets(count);
    std::iota(offsets.begin(), offsets.end(), first);
    const Cells cells = source(std::move(offsets));
    for (int64_t i = 0; i < count; ++i) slab.set(first + i, cells[i]);
  });
  Extents shape = shape_;
  for (size_t k = 0; k < passes_.size(); ++k) {
    const Pass& pass = passes_[k];
    shape[pass.axis] = 1;
    const int64_t line_count = reference::count_of(shape);
    shape[pass.axis] = pass.extent_after;
    const bool gives_complex = !pass.to_real && !pass.stays_real;
    const bool is_in_place = slab.is_complex() == gives_complex && pass.extent_after == pass.extent_before;
    Slab fresh = is_in_place ? Slab() : Slab(reference::count_of(shape), gives_complex);
    const int64_t together = std::clamp<int64_t>(8 * kBatch / pass.length, 1, 16);
    in_pieces(line_count, together, line_count * pass.length, [&](int64_t first, int64_t count) {
      Lines lines = read_lines(pass, slab, starts_of(pass, pass.extent_before, first, count));
      ffts_[k].transform(lines, pass.inverse);
      write_lines(pass, lines, starts_of(pass, pass.extent_after, first, count), is_in_place ? slab : fresh);
    });
    if (!is_in_place) slab = std::move(fresh);
  }
  return slab;
}

}  // namespace heddle::bulk
