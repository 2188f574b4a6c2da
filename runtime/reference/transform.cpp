// Transforms, one axis at a time and in numpy's order. Each pass computes just the lines that are asked for.
//
// The radius of a transformed line is statistical, since the worst case would grow with the length until it
// hid real faults: the uncertainties of a line's elements add in squares, and rounding adds a multiple of its
// peak.
#include "runtime/reference/transform.hpp"

#include <algorithm>

#include "runtime/reference/fft.hpp"

namespace heddle::reference {
namespace {

std::vector<Complex> cosine_sums(const CosineFactors& factors, const std::vector<Complex>& bins) {
  std::vector<Complex> sums;
  for (int64_t k = 0; k < std::ssize(factors.outward); ++k)
    sums.push_back(factors.outward[k] * bins[k] + std::conj(factors.outward[k]) * bins[factors.mirror_of(k)]);
  return sums;
}

Real scale_for(spec::Norm norm, bool inverse, int64_t period) {
  if (norm == spec::Norm::ortho) return 1 / std::sqrt(static_cast<Real>(period));
  return inverse == (norm == spec::Norm::backward) ? 1 / static_cast<Real>(period) : 1;
}

/// Appends the transform of the `pass.used` elements at `source`.
void transform_line(const Pass& pass, const Fft& fft, const Estimate* source, const Precision& precision,
                    std::vector<Estimate>& results) {
  std::vector<Complex> line(pass.length);
  Real squares = 0;
  Real widest = 0;
  for (int64_t k = 0; k < pass.used; ++k) {
    line[k] = pass.cosine ? source[k].value * pass.cosine->inward[k] : source[k].value;
    if (pass.to_real && 2 * k % pass.length == 0) {
      line[k].imag(0);
    } else if (pass.to_real) {
      line[pass.length - k] = std::conj(line[k]);
    }
    const Real radius = Real{source[k].radius} * pass.gain;
    squares += radius * radius;
    widest = std::max(widest, radius);
  }
  // Arithmetic on NaNs is very slow in long double, and what becomes of such a line is left open.
  if (!std::all_of(line.begin(), line.end(), is_finite)) {
    results.insert(results.end(), pass.extent_after, Estimate::around(NAN, HUGE_VALL));
    return;
  }
  fft.transform(line, pass.inverse);
  if (pass.cosine) line = cosine_sums(*pass.cosine, line);

  Real peak = 0;
  for (const Complex& value : line) peak = std::max(peak, magnitude(value));
  const bool may_overflow = peak * static_cast<Real>(pass.length) > precision.largest();
  const Real spread = may_overflow ? HUGE_VALL : (std::sqrt(squares) + kCoherentErrors * widest) * pass.scale;
  for (int64_t k = 0; k < pass.extent_after; ++k) {
    const bool real_end = pass.real_ends && 2 * k % pass.length == 0;
    const Complex value =
        (pass.to_real || pass.stays_real || real_end ? line[k].real() : line[k]) * pass.scale;
    results.push_back(precision.rounded(value, spread, kPeakRoundings * peak * pass.scale));
    results.back().exactly_real = real_end;
  }
}

/// The lines that these positions of the pass's result lie in, rising.
Positions lines_at(const Pass& pass, const Positions& positions) {
  Positions lines;
  for (const int64_t position : positions) {
    if (const int64_t line = pass.line_of(position); lines.empty() || lines.back() != line) {
      lines.push_back(line);
    }
  }
  std::sort(lines.begin(), lines.end());
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  return lines;
}

Positions sources_of(const Pass& pass, const Positions& lines) {
  Positions needed;
  needed.reserve(lines.size() * pass.used);
  for (const int64_t line : lines) {
    const int64_t first = line / pass.inner * pass.extent_before * pass.inner + line % pass.inner;
    for (int64_t k = 0; k < pass.used; ++k) needed.push_back(first + k * pass.inner);
  }
  return needed;
}

std::vector<Estimate> transform_lines(const Pass& pass, const Positions& lines, const Supplier& source,
                                      const Precision& precision) {
  const std::vector<Estimate> elements = source(sources_of(pass, lines));
  const Fft fft(pass.length);
  std::vector<Estimate> results;
  results.reserve(lines.size() * pass.extent_after);
  for (size_t i = 0; i < lines.size(); ++i) {
    transform_line(pass, fft, elements.data() + i * pass.used, precision, results);
  }
  return results;
}

std::vector<Estimate> apply_pass(const Pass& pass, const Supplier& source, const Precision& precision,
                                 const Positions& positions) {
  if (positions.empty()) return {};
  const Positions lines = lines_at(pass, positions);
  const std::vector<Estimate> whole_lines = transform_lines(pass, lines, source, precision);
  std::vector<Estimate> results;
  results.reserve(positions.size());
  for (const int64_t position : positions) {
    const int64_t line = std::lower_bound(lines.begin(), lines.end(), pass.line_of(position)) - lines.begin();
    results.push_back(whole_lines[line * pass.extent_after + position / pass.inner % pass.extent_after]);
  }
  return results;
}

}  // namespace

std::vector<Pass> passes_of(const spec::Transform& transform, Extents shape) {
  std::vector<Pass> passes;
  const size_t count = transform.axes.size();
  for (size_t step = 0; step < count; ++step) {
    const size_t listed = transform.inverse ? step : count - 1 - step;
    const int axis = transform.axes[listed];
    const bool halved = transform.real && listed == count - 1;
    const int64_t length = transform.lengths[listed];
    const bool to_real = halved && transform.inverse;
    passes.push_back({.axis = axis,
                      .inner = count_of(Extents(shape.begin() + axis + 1, shape.end())),
                      .extent_before = shape[axis],
                      .extent_after = halved && !to_real ? length / 2 + 1 : length,
                      .length = length,
                      .used = std::min(shape[axis], to_real ? length / 2 + 1 : length),
                      .inverse = transform.inverse != transform.conjugates,
                      .to_real = to_real,
                      .real_ends = halved && !to_real && count == 1 && !transform.conjugates,
                      .scale = scale_of(transform, length),
                      .gain = to_real ? 2.0L : 1.0L});
    shape[axis] = passes.back().extent_after;
  }
  return passes;
}

std::vector<Pass> passes_of(const spec::Op& op, Extents shape) {
  const auto* cosine = std::get_if<spec::Cosine>(&op.action);
  if (cosine == nullptr) return passes_of(std::get<spec::Transform>(op.action), std::move(shape));
  std::vector<Pass> passes;
  for (size_t listed = 0; listed < cosine->axes.size(); ++listed) {
    const int axis = cosine->axes[listed];
    const int64_t length = cosine->lengths[listed];
    const auto factors = std::make_shared<const CosineFactors>(*cosine, length);
    passes.push_back({.axis = axis,
                      .inner = count_of(Extents(shape.begin() + axis + 1, shape.end())),
                      .extent_before = shape[axis],
                      .extent_after = length,
                      .length = factors->period,
                      .used = std::min(shape[axis], length),
                      .scale = scale_for(cosine->norm, cosine->inverse, factors->period),
                      .gain = 2,
                      .cosine = factors,
                      .stays_real = !is_complex(op.dtype)});
    shape[axis] = length;
  }
  return passes;
}

const std::vector<int>& transformed_axes(const spec::Op& op) {
  const auto* cosine = std::get_if<spec::Cosine>(&op.action);
  return cosine != nullptr ? cosine->axes : std::get<spec::Transform>(op.action).axes;
}

Real scale_of(const spec::Transform& transform, int64_t length) {
  return scale_for(transform.norm, transform.inverse, length);
}

Positions transform_sources(const std::vector<Pass>& passes, Positions positions) {
  for (size_t k = passes.size(); k-- > 0;) positions = sources_of(passes[k], lines_at(passes[k], positions));
  return positions;
}

std::vector<Estimate> transformed(const std::vector<Pass>& passes, const Supplier& source,
                                  const Precision& precision, const Positions& positions) {
  Supplier so_far = [&](const Positions& needed) {
    std::vector<Estimate> elements = source(needed);
    for (Estimate& element : elements) element = precision.converted(element);
    return elements;
  };
  for (const Pass& pass : passes) {
    so_far = [pass, before = std::move(so_far), &precision](const Positions& needed) {
      return apply_pass(pass, before, precision, needed);
    };
  }
  return so_far(positions);
}

}  // namespace heddle::reference
