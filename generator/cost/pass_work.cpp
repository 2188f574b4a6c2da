#include "generator/cost/pass_work.hpp"

#include <cmath>

#include "generator/builders/butterfly.hpp"
#include "generator/cost/registers.hpp"

namespace heddle {
namespace {

/// Rader's order is as good as random along a line. Lanes that take different lines share out the banks
/// evenly, and the fullest bank holds about so many words of the others'.
double random_conflicts(const Cascade& cascade) {
  constexpr double kForEachDoubling = 0.7;
  constexpr double kLanesAtOnce = kWarp / 2.0;
  const Distribution& first = cascade.passes.front();
  double lines = 1;
  for (const Digit& digit : first.thread_digits()) {
    const int pass = cascade.factors[digit.axis].pass;
    if (pass > 0) break;
    if (pass == Factor::kNoPass) lines *= static_cast<double>(digit.extent);
  }
  return 1 + kForEachDoubling * std::log2(std::max(kLanesAtOnce / lines, 1.0));
}

/// How many different twiddles of one factor the lanes of a warp need at once.
double lanes_apart(const Cascade& cascade, const Distribution& distribution, const Factor& factor) {
  double lanes = kWarp;
  double different = 1;
  for (const int position : distribution.order) {
    const Factor& other = cascade.factors[distribution.digits[position].axis];
    if (other.pass == factor.pass) continue;
    const double taken = std::min(lanes, static_cast<double>(distribution.digits[position].extent));
    lanes /= taken;
    if (other.dimension == factor.dimension && other.pass < factor.pass) different *= taken;
  }
  return different;
}

}  // namespace

int complex_bytes(const FusedKernel& kernel, const Cascade& cascade) {
  return 2 * bytes_of(component_of(kernel.steps[cascade.result].dtype));
}

bool is_real_pass(const FusedKernel& kernel, const Cascade& cascade, size_t pass) {
  return pass == 0 && !is_complex(kernel.steps[cascade.input].dtype);
}

int64_t butterfly_registers(const FusedKernel& kernel, const Cascade& cascade, size_t pass) {
  int64_t registers = complex_bytes(kernel, cascade) / 4;
  for (const Factor& factor : cascade.factors) {
    if (factor.pass == static_cast<int>(pass))
      registers *= factor.halved ? factor.radix / 2 + 1 : factor.radix;
  }
  return registers;
}

double idle_slots(const TileProgram& program, const Placement& placement) {
  if (program.kernel.ports[kStore].array.holders == 0) return 0;
  const int threads = program.schedule.team.threads;
  const Distribution& distribution = *placement.distribution;
  const auto busy = static_cast<double>(round_up(distribution.elements(), distribution.run * kWarp / 2));
  return std::max(placement.slots(threads) - busy / threads, 0.0);
}

PassRegisters add_pass(Work& work, const TileProgram& program, const tile::Pass& instruction) {
  const FusedKernel& kernel = program.kernel;
  const TransformSchedule& schedule = *program.transforms;
  const Cascade& cascade = *instruction.cascade;
  const size_t pass = instruction.number;
  const auto warps = static_cast<double>(ceil_div(work.threads, kWarp));
  const Distribution& distribution = cascade.passes[pass];
  const double slots = Placement::of_pass(cascade, pass, kLoad).slots(work.threads);
  const int bytes = complex_bytes(kernel, cascade);
  // Double precision issues at half the rate at best.
  const double arithmetic = warps * bytes / 8;
  double temporaries = 0;
  double loaded = 0;
  add_divisions(work, distribution);
  for (const Factor& factor : cascade.factors) {
    if (factor.pass != static_cast<int>(pass)) continue;
    const auto radix = static_cast<double>(factor.radix);
    const double points = factor.halved && !is_real_pass(kernel, cascade, pass)
                              ? static_cast<double>(factor.radix / 2 + 1)
                              : radix;
    work.instructions +=
        arithmetic * slots / points * butterfly_instructions(factor.radix) * (factor.halved ? 0.5 : 1);
    temporaries = std::max(temporaries, static_cast<double>(prime_factors(factor.radix).back() - 2) * bytes /
                                            (factor.halved ? 8 : 4));
    if (factor.output_weight == 1) continue;

    const double butterflies = slots / static_cast<double>(distribution.run);
    const TwiddledPass twiddled{factor.radix, schedule.twiddles, factor.halved};
    const auto fetched = static_cast<double>(twiddled.fetched());
    // The compiler loads a pass's twiddles early, all at once.
    if (schedule.twiddles == TwiddleSource::table) loaded = fetched * bytes / 16;
    work.instructions += arithmetic * slots / points * twiddled.instructions();
    if (schedule.twiddles == TwiddleSource::computed) {
      work.instructions += arithmetic * butterflies * fetched * 24;
    } else {
      const double loads = warps * butterflies * fetched * bytes / kWidestAccess;
      work.instructions += loads;
      work.wavefronts += loads * std::max(lanes_apart(cascade, distribution, factor) / 8, 1.0);
      // Tables come from L2 if they outgrow what shared memory leaves of L1, which a cluster barrier
      // empties.
      if (schedule.team.blocks > 1 || fetched * static_cast<double>(factor.output_weight * bytes) > 24 * 1024)
        work.table_bytes += loads * kWidestAccess * lanes_apart(cascade, distribution, factor);
    }
  }
  if (pass == 0 && cascade.role != Cascade::Role::plain)
    add_shared_access(
        work, (slots - idle_slots(program, Placement::at_end(cascade, kLoad))) * random_conflicts(cascade),
        bytes, 1);
  const double held = static_cast<double>(butterfly_registers(kernel, cascade, pass)) * slots /
                      static_cast<double>(butterfly_points(cascade, pass));
  // Rounds that go from shared memory straight to a store can do so one after another.
  const bool is_last = pass > 0 && &distribution == &schedule.cascades.back().passes.back() &&
                       !schedule.staged[kStore] && !kernel.has_reductions() &&
                       !kernel.ports[kStore].array.aliased &&
                       distribution.elements() * bytes <= schedule.shared_bytes;
  const double at_once = is_last ? held / static_cast<double>(distribution.rounds(work.threads)) : held;
  // Under pressure, the compiler does a lone cascade's butterflies one after another.
  const double interleaved = schedule.cascades.size() > 1
                                 ? at_once
                                 : static_cast<double>(butterfly_registers(kernel, cascade, pass));
  return {registers::for_pass(held, temporaries, loaded, instruction.waiting_words, bytes),
          registers::least_for_pass(at_once, interleaved, temporaries, instruction.waiting_words, bytes)};
}

LoneRowFeatures lone_row_features(const Geometry& geometry, const TransformSchedule& schedule) {
  const auto is_whole = [](const Dimension& dimension) { return dimension.whole; };
  const auto runs_along_rows = [&](Side side) {
    return is_whole(geometry.dimensions()[geometry.order(side).front()]);
  };
  if (std::ranges::count_if(geometry.dimensions(), is_whole) > 1 || !runs_along_rows(kLoad) ||
      !runs_along_rows(kStore) || schedule.team.blocks > 1 || schedule.cascades.size() > 1)
    return {};
  const Cascade& cascade = schedule.cascades.front();
  const Distribution& first = cascade.passes.front();
  const bool starts_real = is_real_pass(geometry.kernel(), cascade, 0);
  return {.applies = true,
          .first_rounds = static_cast<double>(first.rounds(schedule.team.threads)),
          .first_butterflies = static_cast<double>(starts_real ? 1 : first.run / first.digits.front().extent),
          .stores_mirrored_bins = starts_real && !schedule.staged[kStore],
          .is_real = std::ranges::any_of(cascade.factors, &Factor::halved)};
}

}  // namespace heddle
