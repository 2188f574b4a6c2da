#include "generator/cost/transform_work.hpp"

#include <cmath>
#include <numeric>

#include "generator/builders/butterfly.hpp"
#include "generator/schedule/runs.hpp"

namespace heddle {
namespace {

/// Rader's order is as good as random, and the fullest bank of a random access holds about this many words.
constexpr double kRandomConflicts = 2.6;

int complex_bytes(const Geometry& geometry, const Run& run) {
  return 2 * bytes_of(component_of(geometry.plan().steps[run.first_step].to_dtype));
}

bool is_real_pass(const Geometry& geometry, const Run& run, size_t pass) {
  return pass == 0 && !is_complex(geometry.plan().steps[run.first_step].from_dtype);
}

double slots_of(const Distribution& distribution, int threads) {
  return static_cast<double>(distribution.rounds(threads) * distribution.run);
}

/// How many different twiddles of one factor the lanes of a warp need at once.
double lanes_apart(const Run& run, const Distribution& distribution, const Factor& factor) {
  double lanes = kWarp;
  double different = 1;
  for (const int position : distribution.order) {
    const Factor& other = run.factors[distribution.digits[position].axis];
    if (other.pass == factor.pass) continue;
    const double taken = std::min(lanes, static_cast<double>(distribution.digits[position].extent));
    lanes /= taken;
    if (other.dimension == factor.dimension && other.pass < factor.pass) different *= taken;
  }
  return different;
}

class WorkCounter {
 public:
  WorkCounter(const Geometry& geometry, const TransformSchedule& schedule, Work& work)
      : geometry_(geometry), schedule_(schedule), work_(work), warps_(work.threads / kWarp) {}

  void add_pass(const Run& run, size_t pass) {
    const Distribution& distribution = run.passes[pass];
    const double slots = slots_of(distribution, work_.threads);
    const int bytes = complex_bytes(geometry_, run);
    // Double precision issues at half the rate at best.
    const double arithmetic = warps_ * bytes / 8;
    double temporaries = 0;
    double loaded = 0;
    add_divisions(work_, distribution);
    for (const Factor& factor : run.factors) {
      if (factor.pass != static_cast<int>(pass)) continue;
      const auto radix = static_cast<double>(factor.radix);
      const double points = factor.halved && !is_real_pass(geometry_, run, pass)
                                ? static_cast<double>(factor.radix / 2 + 1)
                                : radix;
      work_.instructions +=
          arithmetic * slots / points * butterfly_instructions(factor.radix) * (factor.halved ? 0.5 : 1);
      // The compiler loads a pass's twiddles early, all at once.
      if (factor.output_weight > 1 && schedule_.twiddles == TwiddleSource::table) loaded = radix * bytes / 16;
      temporaries = std::max(temporaries, static_cast<double>(prime_factors(factor.radix).back() - 2) *
                                              bytes / (factor.halved ? 8 : 4));
      if (factor.output_weight == 1) continue;

      const double butterflies = slots / static_cast<double>(distribution.run);
      const auto fetched =
          static_cast<double>(PassTwiddles::fetched(factor.radix, schedule_.twiddles)) * points / radix;
      work_.instructions +=
          arithmetic * 4 * (slots * (1 - 1 / points) + butterflies * (points - 1 - fetched));
      if (schedule_.twiddles == TwiddleSource::computed) {
        work_.instructions += arithmetic * butterflies * fetched * 24;
      } else {
        const double loads = warps_ * butterflies * fetched * bytes / kWidestAccess;
        work_.instructions += loads;
        work_.wavefronts += loads * std::max(lanes_apart(run, distribution, factor) / 8, 1.0);
        // Tables come from L2 if they outgrow what shared memory leaves of L1, which a cluster barrier
        // empties.
        if (schedule_.team.blocks > 1 ||
            fetched * static_cast<double>(factor.output_weight * bytes) > 24 * 1024)
          work_.table_bytes += loads * kWidestAccess * lanes_apart(run, distribution, factor);
      }
    }
    const double held = static_cast<double>(butterfly_registers(geometry_, run, pass)) * slots /
                        static_cast<double>(points_of(run, pass));
    work_.registers = std::max(
        work_.registers, static_cast<int>(held * 1.1 + temporaries * 0.6 + loaded) + 19 + bytes * 3 / 4);
  }

  void add_exchange(double written, double read, int64_t elements, int bytes, bool is_complex) {
    const int rounds = is_complex && elements * bytes > schedule_.shared_bytes ? 2 : 1;
    add_shared_access(work_, written * rounds, bytes / rounds, 1);
    add_shared_access(work_, read * rounds, bytes / rounds, 1);
    work_.instructions += warps_ * 12;
    work_.barriers += 2 * rounds - 1;
    // Between two rounds, a thread also keeps its places.
    if (rounds > 1 && schedule_.runs.front().role != Run::Role::plain)
      work_.registers = std::max(work_.registers, static_cast<int>(written * bytes * 3 / 8) + 30);
    work_.shared_bytes = std::max(work_.shared_bytes, elements * bytes / rounds);
  }

  void add_exchange_between(const Run& run, const Distribution& writer, const Distribution& reader,
                            bool crosses_blocks) {
    const int bytes = complex_bytes(geometry_, run);
    add_exchange(slots_of(writer, work_.threads), slots_of(reader, work_.threads), reader.elements(), bytes,
                 true);
    if (!crosses_blocks) return;
    const int blocks = schedule_.team.blocks;
    work_.remote_bytes += static_cast<double>(writer.elements() * bytes * (blocks - 1)) / blocks;
    work_.deliveries += reader.elements() * bytes > schedule_.shared_bytes ? 2 : 1;
  }

 private:
  static int64_t points_of(const Run& run, size_t pass) {
    int64_t points = 1;
    for (const Digit& digit : run.passes[pass].digits)
      points *= run.factors[digit.axis].pass == static_cast<int>(pass) ? digit.extent : 1;
    return points;
  }

  const Geometry& geometry_;
  const TransformSchedule& schedule_;
  Work& work_;
  double warps_;
};

/// The registers that one element's operands take, in maps among the steps.
int operand_registers(Steps steps) {
  int registers = 0;
  for (const Step& step : steps) {
    const auto* map = step.as<Step::Map>();
    if (map == nullptr) continue;
    const auto of_node = [&](const spec::Expression& node, const std::vector<int>& arguments) {
      const int parts = node.domain == spec::Domain::complex ? 2 : 1;
      const int own = node.kind == spec::Expression::Kind::operand ? parts * bytes_of(map->precision) / 4 : 0;
      return std::accumulate(arguments.begin(), arguments.end(), own);
    };
    registers += spec::fold<int>(*map->expression, of_node);
  }
  return registers;
}

/// What a map after the run takes from L2 for its operands, beyond their size, where the blocks of a cluster
/// share out the rows in short pieces.
double operand_overfetch(const Geometry& geometry, const Run& run, const Run& next) {
  const Steps between =
      Steps(geometry.plan().steps).first(next.first_step).subspan(std::min(run.end_step, next.first_step));
  if (operand_registers(between) == 0) return 0;
  const int bytes = complex_bytes(geometry, run);
  int64_t piece_bytes = kLineBytes;
  for (const Digit& digit : end_of(run, kStore).rank_digits()) {
    if (digit.axis == geometry.order(kLoad).front())
      piece_bytes = std::min(piece_bytes, digit.weight * bytes);
  }
  const int64_t lines_for_each = kLineBytes / piece_bytes;
  return 4.0 * static_cast<double>(run.passes.back().elements() * bytes * (lines_for_each - 1));
}

}  // namespace

int64_t butterfly_registers(const Geometry& geometry, const Run& run, size_t pass) {
  int64_t registers = complex_bytes(geometry, run) / 4;
  for (const Factor& factor : run.factors) {
    if (factor.pass == static_cast<int>(pass))
      registers *= factor.halved ? factor.radix / 2 + 1 : factor.radix;
  }
  return registers;
}

Work passes_work(const Geometry& geometry, const TransformSchedule& schedule) {
  Work work{.threads = schedule.team.threads, .prefetched = schedule.prefetch_distance > 0};
  WorkCounter counter(geometry, schedule, work);
  const KernelPlan& plan = geometry.plan();
  const Run* before = nullptr;
  for (const Run& run : schedule.runs) {
    const auto digits_at = [](const Run& of, Side side) {
      std::vector<Digit> digits = end_of(of, side).digits;
      std::erase_if(digits, [](const Digit& digit) { return digit.extent == 1; });
      return digits;
    };
    if (before != nullptr && digits_at(*before, kStore) != digits_at(run, kLoad)) {
      counter.add_exchange_between(run, before->passes.back(), run.passes.front(),
                                   end_of(*before, kStore).rank_digits() != end_of(run, kLoad).rank_digits());
    }
    if (before != nullptr) work.table_bytes += operand_overfetch(geometry, *before, run);
    for (size_t pass = 0; pass < run.passes.size(); ++pass) {
      counter.add_pass(run, pass);
      if (pass == 0) continue;
      const bool crosses_blocks = run.passes[pass - 1].rank_digits() != run.passes[pass].rank_digits();
      counter.add_exchange_between(run, run.passes[pass - 1], run.passes[pass], crosses_blocks);
      // A cluster barrier empties L1, so a pass that starts with twiddles waits once more, for L2.
      const auto has_twiddles = [&](const Factor& factor) {
        return factor.pass == static_cast<int>(pass) && factor.output_weight > 1;
      };
      if (crosses_blocks && std::ranges::any_of(run.factors, has_twiddles)) ++work.barriers;
    }
    if (run.role != Run::Role::plain) {
      add_shared_access(work, slots_of(run.passes.front(), work.threads) * kRandomConflicts,
                        complex_bytes(geometry, run), 1);
    }
    before = &run;
  }
  // Addresses of the first run stay in registers for the next, and so do Rader's places.
  if (schedule.runs.size() > 1)
    work.registers += schedule.runs.front().role == Run::Role::plain ? 10 : work.registers / 4 + 4;
  // Mirrored bins go two ways, and each way has its address and its guard.
  const Run& last = schedule.runs.back();
  if (is_real_pass(geometry, last, 0) && last.passes.size() > 1)
    work.registers =
        std::max(work.registers,
                 static_cast<int>(last.passes.back().run * complex_bytes(geometry, last) * 13 / 32) + 28);
  const double slots = slots_of(schedule.runs.back().passes.back(), work.threads);
  work.instructions += work.threads / kWarp * (40 + slots * instructions_of(plan.steps));
  return work;
}

void add_end(Work& work, const Geometry& geometry, const TransformSchedule& schedule, Side side,
             int64_t width) {
  const Run& run = side == kLoad ? schedule.runs.front() : schedule.runs.back();
  const Distribution pass = end_of(run, side);
  const Distribution& distribution = schedule.staged[side] ? schedule.distributions[side] : pass;
  Walk walk = walk_of(geometry, side, distribution, work.threads);
  walk.widest = width;
  if (side == kStore && schedule.staged[side] && schedule.skews_store) walk.alignment = kSectorBytes;
  const size_t edge = geometry.plan().edge(side);
  const Extents tile = geometry.tile_at(schedule.tiling.tile, edge);
  add_transfer(work, geometry, side, tile, walk);
  // A real pass is walked by its halved digit, and a halved one has a few values to spare.
  const double share =
      static_cast<double>(volume(tile)) / schedule.team.blocks / static_cast<double>(distribution.elements());
  work.transfers[side].bytes *= share;
  const DType dtype = geometry.plan().dtype_at(edge);
  if (!schedule.staged[side]) {
    // A window is loaded together with the values that it weighs.
    const int operands = side == kLoad ? operand_registers(geometry.plan().load_steps()) : 0;
    const double slots = static_cast<double>(walk.slots) * geometry.plan().loaded_share();
    if (operands > 0)
      work.registers =
          std::max(work.registers, static_cast<int>(slots * (bytes_of(dtype) / 4 + operands) * 7 / 8) + 24);
    return;
  }
  const double before = work.instructions;
  add_divisions(work, distribution);
  // Each slot then has an address and a guard of its own.
  if (work.instructions > before) work.registers += static_cast<int>(distribution.rounds(work.threads) / 2);
  WorkCounter(geometry, schedule, work)
      .add_exchange(static_cast<double>(walk.slots), slots_of(pass, work.threads), volume(tile),
                    bytes_of(dtype), is_complex(dtype));
}

double handicap(const Geometry& geometry, const TransformSchedule& schedule, const Work& work, int resident) {
  const auto is_whole = [](const Dimension& dimension) { return dimension.whole; };
  const auto runs_along_rows = [&](Side side) {
    return is_whole(geometry.dimensions()[geometry.order(side).front()]);
  };
  if (std::ranges::count_if(geometry.dimensions(), is_whole) > 1 || !runs_along_rows(kLoad) ||
      !runs_along_rows(kStore) || schedule.team.blocks > 1 || schedule.runs.size() > 1)
    return 1;
  // Only a first pass of one round has all its loads under way before it begins to compute.
  const Run& run = schedule.runs.front();
  double factor = std::pow(run.passes.front().rounds(work.threads), 0.02);
  // Small tiles also serve small launches, which last as long as one thread's butterflies.
  if (resident > 8 && !is_real_pass(geometry, run, 0))
    factor *= std::pow(run.passes.front().run / run.passes.front().digits.front().extent, 0.02);
  // Mirrored bins leave a warp in two pieces, of which one starts off a sector.
  if (!schedule.staged[kStore] && is_real_pass(geometry, run, 0)) factor *= 1.04;
  // Blocks that share a multiprocessor have no registers to spare, and small ones fill each other's gaps
  // best.
  if (resident > 1) factor *= 1 + 0.04 * std::max(work.registers - 128, 0) / 64;
  factor *= std::pow(work.threads / 128.0, 0.015);
  if (schedule.twiddles == TwiddleSource::table) factor *= 1.01;
  // A real transform has half the bytes to hide its exchanges behind.
  if (std::ranges::any_of(run.factors, &Factor::halved))
    factor *= 1 + 0.03 * std::max(work.wavefronts * kLineBytes / work.transfers[kLoad].bytes - 8, 0.0);
  // Several schedules mostly reach memory speed, and the one with the shortest code compiles soonest.
  return factor * std::pow(work.instructions * kWarp / work.threads / 1000, 0.025);
}

}  // namespace heddle
