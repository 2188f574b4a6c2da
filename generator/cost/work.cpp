#include "generator/cost/work.hpp"

#include <utility>

#include "generator/cost/pass_work.hpp"
#include "generator/cost/registers.hpp"
#include "generator/cost/repeats.hpp"
#include "generator/cost/row_work.hpp"
#include "generator/tile/halo.hpp"
#include "generator/tile/held.hpp"

namespace heddle {
namespace {

/// A visitor of the instructions.
class WorkCounter {
 public:
  WorkCounter(const Geometry& geometry, const TileProgram& program)
      : geometry_(geometry),
        program_(program),
        kernel_(program.kernel),
        tile_(program.schedule.tiling.tile),
        work_{.threads = program.schedule.team.threads,
              .transfers = std::vector<Transfers>(geometry.ports())},
        warps_(static_cast<double>(ceil_div(work_.threads, kWarp))) {}

  Work count() {
    for (const tile::Instruction& instruction : program_.instructions) std::visit(*this, instruction);
    // Each thread first finds its tile, and its place in that.
    work_.instructions +=
        warps_ * (program_.transforms ? 40 : 30.0 + 8.0 * static_cast<double>(tile_.size()));
    if (in_loop_) share_among_turns();
    if (program_.transforms) count_transform_registers();
    if (!program_.transforms && kernel_.has_reductions()) count_reduction_registers();
    if (program_.patches) work_.registers = std::max(remap_registers(), other_registers_);
    return std::move(work_);
  }

  void operator()(const tile::Load& load) {
    loaded_words_ += std::max(bytes_of(kernel_.ports[load.port].array.dtype) / 4, 1);
    if (load.by_halo) return add_halo(load.port, load.at);
    if (load.port < kernel_.steering) add_port(load.port, load.at);
  }

  void operator()(const tile::Store& store) { add_port(store.port, store.at); }
  /// What a prefetch gains has been fitted for transforms alone.
  void operator()(const tile::Prefetch& /*prefetch*/) {
    work_.prefetched_in_bands = program_.schedule.prefetch_band > 1;
    constexpr double kInstructions = 32;
    work_.prefetched = program_.transforms != nullptr;
    if (!work_.prefetched) work_.instructions += warps_ * kInstructions;
  }

  void operator()(const tile::Pass& pass) {
    const PassRegisters registers = add_pass(work_, program_, pass);
    pass_registers_ = std::max(pass_registers_, registers.liked);
    least_registers_ = std::max(least_registers_, registers.least);
  }

  void operator()(const tile::Exchange& exchange) {
    if (exchange.way == tile::Exchange::Way::renaming) return;
    program_.patches ? add_vector_exchange(exchange) : add_exchange(exchange);
  }

  void operator()(const tile::Compute& compute) {
    const Segment& segment = kernel_.segments[compute.segment];
    const double slots = compute.at.slots(work_.threads);
    if (kernel_.has_reductions()) {
      add_steps_near_reduction(segment, slots);
    } else {
      add_steps(kernel_.steps_of(segment), slots);
    }
    const int words = std::exchange(loaded_words_, 0);
    if (!program_.transforms || words == 0) return;
    if (!kernel_.is_root(compute.segment)) {
      if (compute.at.cascade && !kernel_.ends_in_store(compute.segment)) add_overfetch(compute.at);
      return;
    }
    // A window is loaded together with the values that it weighs. Staging frees each as soon as it is
    // weighed.
    const int operands = words - std::max(bytes_of(kernel_.ports[*segment.port].array.dtype) / 4, 1);
    const int own = compute.at.cascade ? bytes_of(kernel_.steps[segment.edge()].dtype) / 4 : 0;
    const bool repeats = std::ranges::any_of(geometry_.dimensions(), [&](const Dimension& dimension) {
      return dimension.stride_bytes[*segment.port] == 0;
    });
    const double live = slots * (repeats ? 1 : kernel_.distinct_share(*segment.port));
    if (operands > 0) hold(registers::for_map(live * (own + operands)));
  }

  void operator()(const tile::LoadRows& /*rows*/) { add_row_loads(work_, geometry_, *program_.rows); }

  void operator()(const tile::GatherRows& /*rows*/) {
    add_row_gathers(work_, geometry_, *program_.rows);
    add_steps(kernel_.steps, Placement::of_port(program_.schedule, kStore).slots(work_.threads));
  }

  void operator()(const tile::MoveElastic& /*move*/) {
    add_elastic_move(work_, geometry_, *program_.elastic);
    add_steps(kernel_.steps, static_cast<double>(volume(tile_)) / work_.threads);
  }

  void operator()(const tile::Accumulate& terms) {
    const int words = words_of(terms.segment);
    work_.instructions += warps_ * terms.at.slots(work_.threads) * words;
    results_ = terms.results;
    result_words_ += terms.results * words;
    if (kernel_.accumulates(terms.segment)) total_words_ += terms.results * words;
  }

  void operator()(const tile::Combine& combine) {
    const Crossing& crossing = combine.crossing;
    const int words = words_of(combine.segment);
    const double shuffles =
        warps_ * crossing.results * words * static_cast<double>(crossing.lane_masks.size());
    work_.instructions += 2 * shuffles;
    work_.wavefronts += shuffles;
    for (const ThreadDigit& digit : crossing.others) {
      const auto bytes = static_cast<int64_t>(crossing.results * words * 4 * work_.threads);
      add_passages(std::min<int64_t>(bytes, kCrossingBytes), 4 * words, 1,
                   crossing.results * (1 + digit.extent), 0);
      work_.instructions += warps_ * crossing.results * words * digit.extent;
    }
  }

  void operator()(const tile::Loop& /*loop*/) {}
  void operator()(const tile::EndLoop& /*loop*/) { in_loop_ = work_; }
  void operator()(const tile::Convolve& /*convolve*/) {}
  void operator()(const tile::Announce& /*announce*/) {}
  void operator()(const tile::Meet& /*meet*/) {}

 private:
  void hold(double needed) { other_registers_ = std::max(other_registers_, static_cast<int>(needed)); }

  [[nodiscard]] int words_of(size_t reduction) const {
    return bytes_of(kernel_.steps[kernel_.segments[reduction].spine.back()].dtype) / 4;
  }

  /// The work is that of one tile, so each turn bears a share of what follows the loop.
  void share_among_turns() {
    const double turns = geometry_.turns(program_.schedule.tiling);
    for (const auto count : {&Work::instructions, &Work::wavefronts})
      work_.*count = (*in_loop_).*count + (work_.*count - (*in_loop_).*count) / turns;
    work_.instructions += warps_ * 12;
    work_.barriers =
        in_loop_->barriers + (in_loop_->barriers > 0 || turns == 1 ? std::min(work_.barriers, 1) : 0);
    for (PortId port = 0; port < work_.transfers.size(); ++port) {
      if (!kernel_.segments[kernel_.ports[port].segment].follows_loop) continue;
      work_.transfers[port].bytes /= turns;
      work_.transfers[port].lines /= turns;
    }
  }

  void count_reduction_registers() {
    double waiting = 0;
    for (const auto& [segment, terms] : program_.schedule.terms) {
      if (!kernel_.waiting_during(segment).empty())
        waiting = std::max(waiting, Placement{&terms.distribution}.slots(work_.threads) * words_of(segment));
    }
    work_.registers = static_cast<int>(registers::kOverhead + result_words_ + std::max(term_words_, waiting));
  }

  void add_steps(Steps steps, double slots) {
    double each = instructions_of(steps);
    constexpr double kFreeInRemap = 0.9;  // There, most views cost nothing for each element.
    for (const Step& step : program_.transforms ? Steps() : steps)
      each -= instructions_of({&step, 1}) > 0 ? kFreeInRemap : 0;
    work_.instructions += warps_ * slots * each;
  }

  /// A push from results has only as many slots as those, and a step before a frame or a broadcast only as
  /// many as a thread loads.
  void add_steps_near_reduction(const Segment& segment, double slots) {
    const auto in_tile = static_cast<double>(volume(geometry_.tile_at(tile_, segment.edge())));
    if (segment.kind == Segment::Kind::push && in_tile < slots * work_.threads / 2)
      slots = std::min(slots, results_);
    for (const Step& step : kernel_.steps_of(segment)) {
      const bool is_shared =
          &segment == kernel_.segments.data() && step.elements() < kernel_.steps[segment.edge()].elements();
      add_steps({&step, 1}, is_shared ? std::min(slots, lead_elements_) : slots);
    }
  }

  void add_held_port(PortId port, const Placement& at) {
    if (lies_as_held(geometry_, port, at)) return;
    const Array& array = kernel_.ports[port].array;
    const int64_t bytes = array.dense_bytes().constant();
    add_passages(bytes, bytes_of(array.dtype),
                 is_complex(array.dtype) && bytes > program_.schedule.shared_bytes ? 2 : 1,
                 static_cast<double>(held_slots(array)) + at.slots(work_.threads), idle_slots(program_, at));
  }

  /// Each thread writes or reads so many slots of shared memory in each passage, of which some are idle.
  void add_passages(int64_t all_bytes, int element_bytes, int passages, double slots, double idle) {
    add_shared_access(work_, (slots - idle) * passages, element_bytes / passages, 1);
    work_.instructions += warps_ * (12 + idle * passages);
    work_.barriers += 2 * passages - 1;
    work_.shared_bytes = std::max(work_.shared_bytes, all_bytes / passages);
  }

  /// Whether reductions make several slots of one of the port's elements.
  [[nodiscard]] bool repeats(PortId port, const Distribution& distribution) const {
    if (!kernel_.has_reductions()) return !geometry_.gathered(port).empty();
    const Extents tile = geometry_.tile_of(tile_, port);
    const auto is_reduced = [&](const Digit& digit) { return digit.extent > 1 && tile[digit.axis] == 1; };
    return !geometry_.gathered(port).empty() || std::ranges::any_of(distribution.digits, is_reduced) ||
           (!program_.transforms && kernel_.distinct_share(port) < 1);
  }

  void add_halo(PortId port, const Placement& at) {
    // Reads of shared memory are quick, so the compiler keeps only a few ahead.
    constexpr double kMostReadAhead = 32;
    const Halo halo = find_halo(kernel_, geometry_.tiling(tile_), port).value();
    const double elements = add_halo_transfer(work_, geometry_, port, geometry_.tile_of(tile_, port),
                                              at.along_dimensions(), volume(halo.extents));
    // A second factor is used up as it is read.
    if (port != kLoad) return;
    lead_elements_ = elements;
    // In a product of matrices, each is needed again for the next column.
    bool all_wait = false;
    for (size_t d = 0; d < tile_.size(); ++d)
      all_wait = all_wait || (tile_[d] > 1 && geometry_.dimensions()[d].stride_bytes[kLoad] == 0);
    const double words = elements * std::max(geometry_.element_bytes(kLoad) / 4, 1);
    term_words_ += all_wait ? words : std::min(words, kMostReadAhead);
  }

  void add_port(PortId port, const Placement& at) {
    if (kernel_.ports[port].array.holders > 0) return add_held_port(port, at);
    const Distribution distribution = at.along_dimensions();
    if (repeats(port, distribution)) {
      const double elements =
          add_repeating_transfer(work_, geometry_, port, geometry_.tile_of(tile_, port), distribution);
      if (!kernel_.ports[port].is_store)
        term_words_ += elements * std::max(geometry_.element_bytes(port) / 4, 1);
      if (port == kLoad) lead_elements_ = elements;
      return;
    }
    Walk walk = walk_of(geometry_, port, distribution, work_.threads);
    walk.widest = geometry_.vector_width(tile_, port);
    const bool is_own = at == Placement::of_port(program_.schedule, port);
    if (at == Placement::of_port(program_.schedule, kStore) && program_.transforms &&
        program_.transforms->skews_store && lie_alike(kernel_.ports[port].array, kernel_.ports[kStore].array))
      walk.alignment = kSectorBytes;
    const Extents tile = geometry_.tile_of(tile_, port);
    add_transfer(work_, geometry_, port, tile, walk);
    // A real pass is walked by its halved digit, and a halved one has a few values to spare.
    work_.transfers[port].bytes *= static_cast<double>(volume(tile)) / program_.schedule.team.blocks /
                                   static_cast<double>(distribution.elements());
    if (!kernel_.ports[port].is_store)
      term_words_ += static_cast<double>(walk.slots *
                                         std::max<int64_t>(geometry_.element_bytes(port), 4 / walk.widest)) /
                     4;
    if (port <= kStore) leading_slots_ = std::max(leading_slots_, static_cast<double>(walk.slots));
    if (port > kStore && !kernel_.ports[port].is_store)
      further_words_ += static_cast<double>(
                            walk.slots * std::max<int64_t>(geometry_.element_bytes(port), 4 / walk.widest)) /
                        4 * kernel_.distinct_share(port);
    if (!is_own && (program_.transforms || port != kStore)) return;
    const double before = work_.instructions;
    add_divisions(work_, distribution);
    // Each slot then has an address and a guard of its own.
    if (work_.instructions > before)
      address_registers_ += static_cast<int>(distribution.rounds(work_.threads) / 2);
  }

  void add_exchange(const tile::Exchange& exchange) {
    const bool is_in_cascade = exchange.use == tile::Exchange::Use::pass;
    const bool is_port = exchange.use == tile::Exchange::Use::port;
    const DType dtype = kernel_.steps[exchange.step].dtype;
    const int bytes = is_in_cascade ? complex_bytes(kernel_, *exchange.to.cascade) : bytes_of(dtype);
    const int blocks = program_.schedule.team.blocks;
    const int64_t elements = is_in_cascade || blocks > 1 || is_port
                                 ? (is_port ? exchange.from : exchange.to).distribution->elements()
                                 : volume(geometry_.tile_at(tile_, exchange.step));
    const int passages =
        (is_in_cascade || is_complex(dtype)) && elements * bytes > program_.schedule.shared_bytes ? 2 : 1;
    const double written = exchange.from.slots(work_.threads);
    double read = exchange.to.slots(work_.threads) * exchange.reads;
    // Terms that are made of the same elements lie in one thread, which reads those once.
    if (kernel_.has_reductions() && exchange.reads > 1) read = std::min(read, written);
    add_passages(elements * bytes, bytes, passages, written + read,
                 idle_slots(program_, exchange.from) + idle_slots(program_, exchange.to));
    if (passages > 1 && program_.transforms &&
        program_.transforms->cascades.front().role != Cascade::Role::plain) {
      int& needed = is_in_cascade ? pass_registers_ : other_registers_;
      needed = std::max(needed, registers::for_passages(written * bytes));
    }
    if (exchange.reads > 1) {
      least_registers_ =
          std::max(least_registers_, static_cast<int>(registers::for_repeated_reads(read * bytes / 4)));
      hold(least_registers_);
    }
    if (exchange.way != tile::Exchange::Way::cluster_memory) return;
    work_.remote_bytes +=
        static_cast<double>(exchange.from.distribution->elements() * bytes * (blocks - 1)) / blocks;
    work_.deliveries += passages;
    // A cluster barrier empties L1, so a pass that starts with twiddles waits once more, for L2.
    const auto has_twiddles = [&](const Factor& factor) {
      return factor.pass == exchange.to.distribution - exchange.to.cascade->passes.data() &&
             factor.output_weight > 1;
    };
    if (is_in_cascade && std::ranges::any_of(exchange.to.cascade->factors, has_twiddles)) ++work_.barriers;
  }

  /// Between two ports of a remap. One side has whole vectors, and the other too if it holds a patch.
  void add_vector_exchange(const tile::Exchange& exchange) {
    const int bytes = bytes_of(kernel_.steps[exchange.step].dtype);
    const double slots = std::max(exchange.from.slots(work_.threads), exchange.to.slots(work_.threads));
    work_.shared_bytes =
        std::max(work_.shared_bytes, with_usual_padding(exchange.from.distribution->elements() * bytes));
    ++work_.barriers;
    const int64_t most = kWidestAccess / bytes;
    int64_t across = 1;
    int64_t shortest = most;
    for (const Placement& side : {exchange.from, exchange.to}) {
      across = std::max(across, side.distribution->run / geometry_.vector_width(tile_, side.port));
      shortest = std::min(shortest, side.distribution->run);
    }
    add_shared_access(work_, slots, bytes, shortest);
    add_shared_access(work_, slots, bytes, std::min(across, most));
    if (across > 1) return;
    // Lanes that step across the other side's vectors reach only every few banks.
    const double accesses = slots * work_.threads / kWarp;
    const int64_t words =
        std::min(exchange.from.distribution->run, exchange.to.distribution->run) * bytes / std::max(bytes, 4);
    // Odd rows stagger them.
    const bool is_staggered = exchange.to.distribution->digits.front().extent % 2 == 1;
    work_.wavefronts += accesses * std::max(bytes / 4, 1) *
                        static_cast<double>(std::clamp<int64_t>(words - 1, 0, is_staggered ? 1 : kWarp));
    // Elements that cross one by one take a register each, however narrow, unless they came in vectors.
    hold(
        registers::for_moving(bytes < 4 && geometry_.vector_width(tile_, kLoad) == most ? slots / 2 : slots));
    if (bytes < 4) work_.instructions += accesses * 2;
    // In a vector that runs on into the next row, each element has a place of its own to work out.
    for (const Distribution* side : {exchange.from.distribution, exchange.to.distribution}) {
      if (side->digits.front().extent % side->run != 0 && side->digits.front().extent >= side->run)
        work_.instructions += accesses;
    }
  }

  /// What a map takes from L2 for its operands, beyond their size, where the blocks of a cluster share out
  /// the rows in short pieces.
  void add_overfetch(const Placement& at) {
    const int bytes = complex_bytes(kernel_, *at.cascade);
    int64_t piece_bytes = kLineBytes;
    for (const Digit& digit : at.along_dimensions().rank_digits()) {
      if (digit.axis == geometry_.order(kLoad).front())
        piece_bytes = std::min(piece_bytes, digit.weight * bytes);
    }
    const int64_t lines_for_each = kLineBytes / piece_bytes;
    work_.table_bytes +=
        4.0 * static_cast<double>(at.distribution->elements() * bytes * (lines_for_each - 1));
  }

  void count_transform_registers() {
    const std::vector<Cascade>& cascades = program_.transforms->cascades;
    int needed = std::max(work_.registers, pass_registers_);
    if (cascades.size() > 1)
      needed = registers::with_second_cascade(needed, cascades.front().role != Cascade::Role::plain);
    const Cascade& last = cascades.back();
    if (is_real_pass(kernel_, last, 0) && last.passes.size() > 1)
      hold(registers::for_mirrored_bins(last.passes.back().run * complex_bytes(kernel_, last)));
    needed = std::max(needed, other_registers_);
    const auto is_real = [](const Cascade& cascade) {
      return std::ranges::any_of(cascade.factors, &Factor::halved);
    };
    if (is_real(last) && !is_real(cascades.front())) least_registers_ += registers::kForUnfolding;
    work_.registers = needed + address_registers_ + static_cast<int>(total_words_);
    if (in_loop_) work_.registers = registers::in_loop(work_.registers);
    // Nothing replaces a device function that spills.
    if (!in_loop_ && kernel_.ports[kStore].array.holders == 0)
      work_.spare_registers = std::max(needed - least_registers_, 0);
  }

  [[nodiscard]] int remap_registers() const {
    const int held_bytes = bytes_of(kernel_.steps[kernel_.edge_of(kLoad)].dtype);
    const int packed_bytes =
        geometry_.vector_width(tile_, kLoad) * held_bytes >= 4
            ? std::max({held_bytes, geometry_.element_bytes(kLoad), geometry_.element_bytes(kStore)})
            : 4;
    return registers::for_moving(leading_slots_ * packed_bytes / 4 + further_words_);
  }

  const Geometry& geometry_;
  const TileProgram& program_;
  const FusedKernel& kernel_;
  const Extents& tile_;
  Work work_;
  double warps_;
  // A thread needs the most registers that any instruction does, and those for addresses throughout.
  int pass_registers_ = 0;
  int other_registers_ = 0;
  int least_registers_ = 0;  ///< With fewer, it spills.
  int address_registers_ = 0;
  int loaded_words_ = 0;  ///< For each slot of the segment at hand.
  double leading_slots_ = 0;
  double further_words_ = 0;  ///< That a thread loads through ports that do not lead.

  // For the reductions, in one thread.
  double lead_elements_ = HUGE_VAL;  ///< The different ones that it loads through the leading port.
  double term_words_ = 0;            ///< That it loads.
  double results_ = 1;               ///< Of the latest.
  double result_words_ = 0;
  double total_words_ = 0;  ///< That it keeps from turn to turn.
  std::optional<Work> in_loop_;
};

}  // namespace

Work count_work(const Geometry& geometry, const TileProgram& program) {
  return WorkCounter(geometry, program).count();
}

}  // namespace heddle
