#include "generator/emit/tile_kernel.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "generator/builders/array.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/builders/items.hpp"
#include "generator/builders/spare_guards.hpp"
#include "generator/emit/elastic_kernel.hpp"
#include "generator/emit/halo_load.hpp"
#include "generator/emit/prefetch.hpp"
#include "generator/emit/rader.hpp"
#include "generator/emit/reduction.hpp"
#include "generator/emit/row_kernel.hpp"
#include "generator/emit/segment_code.hpp"
#include "generator/emit/tile_loop.hpp"
#include "generator/emit/tile_sites.hpp"
#include "generator/tile/held.hpp"

namespace heddle {
namespace {

using ExchangeUse = tile::Exchange::Use;

/// For each segment, whether it lies on the way from the leading load to the leading store. `explain` follows
/// that way.
std::vector<bool> leading_segments(const FusedKernel& kernel) {
  std::vector<bool> is_led(kernel.segments.size());
  const auto follows_led = [&](StepId step) { return is_led[kernel.segment_of(step)]; };
  for (size_t segment = 0; segment < is_led.size(); ++segment)
    is_led[segment] = segment == kernel.ports[kLoad].segment ||
                      std::ranges::any_of(kernel.recalled_by(segment), follows_led);
  std::vector<bool> leads(is_led.size());
  for (size_t segment = kernel.ports[kStore].segment;;) {
    leads[segment] = true;
    if (kernel.is_root(segment)) return leads;
    const std::vector<StepId> recalled = kernel.recalled_by(segment);
    segment = kernel.segment_of(*std::ranges::find_if(recalled, follows_led));
  }
}

/// A visitor of the instructions.
class TileEmitter {
 public:
  TileEmitter(KernelBuilder& builder, Exchanger& exchanger, const TileProgram& program, bool partners,
              TileHooks hooks = {})
      : builder_(builder),
        exchanger_(exchanger),
        program_(program),
        kernel_(program.kernel),
        sites_(program, partners),
        leads_(leading_segments(kernel_)),
        hooks_(std::move(hooks)) {}

  /// The caller's values: those of the held port that loads, until the one that stores replaces them.
  std::vector<Element>& callers_values() { return callers_values_; }

  void build(std::span<const tile::Instruction> instructions) {
    for (const tile::Instruction& instruction : instructions) std::visit(*this, instruction);
  }

  /// Builds the instructions once for each of the team's tiles, with the reductions' totals in registers.
  void build_loop(std::span<const tile::Instruction> instructions) {
    loop_.build(sites_.part(), held_, [&] {
      exchanger_.begin_turn();
      build(instructions);
    });
  }

  void bind_part() { builder_.bind(part_number(), emit(builder_, sites_.part(), ir::Type::i32)); }

  void operator()(const tile::Load& load) {
    const Port& port = kernel_.ports[load.port];
    const auto load_at = [&](const std::vector<Site>& sites) {
      if (port.array.holders > 0)
        return exchange_with_caller(port.array, make_items(held_sites(port.array), callers_values_), sites);
      if (load.by_halo)
        return load_by_halo(builder_, exchanger_, port.array,
                            find_halo(kernel_, program_.schedule.tiling, load.port).value(), sites);
      return load_array(builder_, port.array, with_dead_slots(sites, port.array),
                        load.port == kLoad ? program_.schedule.hints[kLoad] : ir::CacheHint::read_only);
    };
    if (load.port == kLoad && callers_values_.empty()) {
      builder_.ir().comment("Load.");
      builder_.record({.kind = Stage::Kind::load, .taken = in_domain(sites_of(load.at))});
    }
    if (port.races) exchanger_.note_load();
    if (load.is_staged) {
      const std::vector<Site> in_tile = sites_of(load.at);
      held_[port.step] = make_items(in_tile, load_at(code_for(port.segment, in_tile).sites(port.step)));
    } else {
      SegmentCode& code = open(port.segment, load.at).code;
      code.supply(port.step, load_at(code.sites_to_load(port.step)));
    }
    if (load.port != kLoad || (!hooks_.before_stores && !hooks_.after_load)) return;
    if (hooks_.before_stores) hooks_.before_stores();
    exchanger_.note_load();
    owes_meeting_ = true;
  }

  void operator()(const tile::Prefetch& ahead) {
    prefetch(builder_, kernel_, program_.schedule, ahead.port, ahead.distance);
  }

  void operator()(const tile::Exchange& exchange) {
    exchanger_.set_recording(
        leads_[exchange.segment] && exchange.use != ExchangeUse::port &&
        (exchange.use == ExchangeUse::pass || leads_[kernel_.segment_of(exchange.step)]));
    switch (exchange.use) {
      case ExchangeUse::spine: return bring_spine(exchange);
      case ExchangeUse::recalls: return bring_recalls(exchange);
      case ExchangeUse::port: return bring_port(exchange);
      case ExchangeUse::pass:
        in_cascade_ = passes_of(*exchange.to.cascade)
                          .exchange(exchange.to.distribution - exchange.to.cascade->passes.data(),
                                    in_cascade_, pass_layout_);
    }
  }

  void operator()(const tile::Compute& compute) {
    auto& [edge, code] = open(compute.segment, compute.at);
    if (kernel_.ends_in_store(compute.segment) && callers_values_.empty()) builder_.ir().comment("Store.");
    code.compute();
    if (kernel_.ends_in_store(compute.segment)) return;
    const Segment& segment = kernel_.segments[compute.segment];
    const bool pulls = segment.kind == Segment::Kind::pull;
    for (const StepId step : std::span(segment.spine).last(pulls ? segment.spine.size() : 1)) {
      std::vector<Item>& items = held_[step];
      for (size_t i = 0; i < code.sites(step).size(); ++i) {
        Item& item = items.emplace_back(edge[code.slots(step)[i]]);
        if (!pulls) item.site = sites_.in_tile(step, code.sites(step)[i], item.site);
        item.value = code.values(step)[i];
      }
    }
  }

  void operator()(const tile::Pass& pass) {
    // An exchange has just brought the block together.
    if (pass.number > 0) meet_for_hooks();
    const Cascade& cascade = *pass.cascade;
    PassBuilder passes = passes_of(cascade);
    if (pass.number == 0 && cascade.role != Cascade::Role::rader_inverse) {
      std::vector<Element> values = values_of(start_of(kernel_.segment_of(cascade.input)));
      if (cascade.role == Cascade::Role::rader_forward)
        values =
            rader_.emplace(builder_, kernel_.steps[cascade.result], cascade).begin(passes, std::move(values));
      in_cascade_ = passes.begin(values);
    }
    in_cascade_ = passes.butterflies(pass.number, std::move(in_cascade_));
    if (pass.number + 1 < cascade.passes.size()) return;
    std::vector<Item>& results = held_[cascade.result] = passes.end(std::move(in_cascade_));
    if (cascade.role == Cascade::Role::rader_inverse) results = rader_->end(std::move(results));
  }

  void operator()(const tile::Convolve& convolve) {
    const StepId step = convolve.forward->result;
    PassBuilder inverse = passes_of(*convolve.inverse);
    in_cascade_ =
        inverse.begin(inverse.fetch_by_digits(rader_->convolve(held_[step]), kernel_.steps[step].dtype));
  }

  void operator()(const tile::Accumulate& accumulate) {
    const Segment& segment = kernel_.segments[accumulate.segment];
    const StepId step = segment.spine.back();
    const std::vector<int>& dimensions = program_.schedule.terms.at(accumulate.segment).dimensions;
    // A bin's copy adds nothing to a sum over the bins, and needs no result of its own in any other.
    const auto is_among_terms = [&](const Factor& factor) {
      return factor.halved && std::ranges::count(dimensions, factor.dimension) > 0;
    };
    const bool keeps_copies =
        accumulate.at.cascade && std::ranges::any_of(accumulate.at.cascade->factors, is_among_terms);
    std::vector<Term> terms;
    for (const auto& [site, value, unique] : start_of(accumulate.segment)) {
      terms.push_back({{site.at, keeps_copies ? site.live : site.live && unique},
                       cast(value, kernel_.steps[segment.edge()].dtype, kernel_.steps[step].dtype),
                       sites_.inside_along(dimensions, site) && unique});
    }
    builder_.ir().comment("Combine the thread's terms.");
    held_[step] =
        reduction_of(accumulate.segment).accumulate(terms, loop_.totals_of(step), accumulate.terms_at_once);
  }

  void operator()(const tile::Combine& combine) {
    exchanger_.set_recording(false);
    std::vector<Item>& results = held_.at(kernel_.segments[combine.segment].spine.back());
    results = reduction_of(combine.segment).combine(std::move(results), combine.crossing, exchanger_);
  }

  // `emit_tile` finds these.
  void operator()(const tile::Loop& /*loop*/) {}
  void operator()(const tile::EndLoop& /*loop*/) {}

  void operator()(const tile::Store& store) {
    const Port& port = kernel_.ports[store.port];
    const auto& [edge, code] = open(port.segment, store.at);
    meet_for_hooks();
    const std::vector<Item> items = make_items(code.sites(port.step), code.values(port.step));
    if (port.array.holders > 0) {
      callers_values_ = exchange_with_caller(port.array, items, held_sites(port.array));
      return;
    }
    if (store.port == kStore)
      builder_.record({.kind = Stage::Kind::store, .given = in_domain(heddle::sites_of(edge))});
    if (kernel_.adds(store.port)) return add_to_array(builder_, port.array, items);
    store_array(builder_, port.array, items,
                store.port == kStore ? program_.schedule.hints[kStore] : ir::CacheHint::normal);
  }

  void operator()(const tile::Announce& /*announce*/) { exchanger_.announce_start(); }
  void operator()(const tile::Meet& /*meet*/) { exchanger_.meet_once(); }
  void operator()(const tile::LoadRows& /*rows*/) { rows_.emplace(builder_, kernel_, *program_.rows).load(); }
  void operator()(const tile::GatherRows& /*rows*/) { rows_->gather(); }
  void operator()(const tile::MoveElastic& /*move*/) {
    emit_elastic_tile(builder_, kernel_, *program_.elastic);
  }

 private:
  /// A segment that pulls or pushes, from when its first instruction is built.
  struct OpenSegment {
    std::vector<Item> edge;  ///< By coordinates in the tile.
    SegmentCode code;
  };

  void meet_for_hooks() {
    if (!std::exchange(owes_meeting_, false)) return;
    exchanger_.meet_once();
    if (hooks_.after_load) hooks_.after_load();
  }

  ReductionBuilder reduction_of(size_t segment) {
    return {builder_, kernel_.steps[kernel_.segments[segment].spine.back()],
            program_.schedule.terms.at(segment).dimensions};
  }

  PassBuilder passes_of(const Cascade& cascade) {
    return {builder_,
            exchanger_,
            cascade,
            kernel_.steps,
            program_.schedule.tiling.tile.size(),
            program_.transforms->twiddles};
  }

  /// Of a port, of a reduction's terms, or of a cascade's input.
  std::vector<Site> sites_of(const Placement& placement) {
    if (placement.cascade == nullptr) {
      return placement == Placement::of_port(program_.schedule, placement.port)
                 ? sites_.of_port(placement.port)
                 : placement.distribution->sites(builder_.team(), program_.schedule.tiling.tile.size());
    }
    const PassBuilder passes = passes_of(*placement.cascade);
    if (placement.cascade->role == Cascade::Role::plain) return passes.input_sites();
    return RaderBuilder(builder_, kernel_.steps[placement.cascade->result], *placement.cascade)
        .input_sites(passes);
  }

  [[nodiscard]] std::vector<Site> in_domain(std::vector<Site> sites) const {
    for (Site& site : sites) site = sites_.in_domain(site);
    return sites;
  }

  /// What a segment's spine starts from: the step that it recalls, after any exchange.
  const std::vector<Item>& start_of(size_t segment) {
    const StepId recall = kernel_.segments[segment].edge();
    return held_.at(held_.contains(recall) ? recall : kernel_.steps[recall].inputs.front());
  }

  SegmentCode code_for(size_t segment, std::vector<Site> in_tile) {
    for (Site& site : in_tile) site = sites_.at_edge_of(segment, site);
    return {builder_, kernel_, segment, std::move(in_tile)};
  }

  OpenSegment& open(size_t segment, const Placement& at) {
    if (const auto known = open_.find(segment); known != open_.end()) return known->second;
    const bool pulls = kernel_.segments[segment].kind == Segment::Kind::pull;
    std::vector<Item> edge = pulls ? std::vector<Item>() : start_of(segment);
    for (Site& site : pulls ? sites_of(at) : std::vector<Site>()) edge.push_back({std::move(site), {}, {}});
    std::vector<Site> in_tile;
    // Of the threads that hold copies of an element, only one works towards its store.
    for (const Item& item : edge)
      in_tile.push_back(
          {item.site.at, kernel_.ends_in_store(segment) ? item.site.live && item.unique : item.site.live});
    SegmentCode code = code_for(segment, std::move(in_tile));
    if (!pulls) code.supply(kernel_.segments[segment].edge(), values_of(edge));
    return open_.emplace(segment, OpenSegment{std::move(edge), std::move(code)}).first->second;
  }

  std::vector<Element> exchange_with_caller(const Array& array, const std::vector<Item>& held,
                                            const std::vector<Site>& wanted) {
    exchanger_.set_recording(true);
    return exchanger_.exchange({array.dtype, held_orders(array)}, held, wanted);
  }

  void bring_spine(const tile::Exchange& exchange) {
    const std::vector<Site> sites = sites_of(exchange.to);
    const std::vector<Item>& held = held_.at(exchange.step);
    const DType dtype = kernel_.steps[exchange.step].dtype;
    std::vector<Element> values;
    if (exchange.from == exchange.to) {
      values = values_of(held);
    } else if (program_.schedule.team.blocks > 1) {
      // Only its reader knows where a mirrored bin is needed.
      const bool is_mirrored = !is_complex(kernel_.steps[exchange.to.cascade->result].dtype);
      values = is_mirrored ? passes_of(*exchange.from.cascade).hand_over(held, sites, dtype)
                           : passes_of(*exchange.to.cascade).fetch_by_digits(held, dtype);
    } else {
      if (program_.patches)
        builder_.ir().comment("Exchange, from the order of the source to that of the destination.");
      std::vector<Site> wanted = sites;
      for (Site& site : wanted) {
        // A slot that a skewed store leaves out reads some other element, which is cheaper than a guard.
        if (exchange.to.cascade == nullptr && sites_.is_skewed(exchange.to.port)) site.live = {};
        if (!program_.patches)
          site = sites_.in_tile(exchange.step, sites_.at_edge_of(exchange.segment, site), site);
      }
      values = exchanger_.exchange(sites_.space_of(exchange, exchange.step), held, wanted);
    }
    held_[kernel_.segments[exchange.segment].edge()] = make_items(sites, values);
  }

  /// All of a segment's recalls of one step share an exchange.
  void bring_recalls(const tile::Exchange& exchange) {
    auto& [edge, code] = open(exchange.segment, exchange.to);
    const Segment& segment = kernel_.segments[exchange.segment];
    std::vector<StepId> recalls;
    std::vector<Site> wanted;
    for (StepId id = segment.begin; id < segment.end; ++id) {
      if (!kernel_.steps[id].as<Step::Recall>() || kernel_.steps[id].inputs.front() != exchange.step)
        continue;
      recalls.push_back(id);
      for (size_t i = 0; i < code.sites(id).size(); ++i)
        wanted.push_back(sites_.in_tile(exchange.step, code.sites(id)[i], edge[code.slots(id)[i]].site));
    }
    const std::vector<Element> values =
        exchanger_.exchange(sites_.space_of(exchange, exchange.step), held_.at(exchange.step), wanted);
    auto next = values.begin();
    for (const StepId id : recalls) {
      code.supply(id, {next, next + std::ssize(code.sites(id))});
      next += std::ssize(code.sites(id));
    }
  }

  void bring_port(const tile::Exchange& exchange) {
    auto& [edge, code] = open(exchange.segment, exchange.to);
    const ExchangeSpace space = sites_.space_of(exchange, kernel_.segments[exchange.segment].edge());
    std::vector<Site> wanted = heddle::sites_of(edge);
    for (Site& site : wanted) site.live = site.live.per_thread();
    code.supply(exchange.step, exchanger_.exchange(space, held_.at(exchange.step), wanted));
  }

  KernelBuilder& builder_;
  Exchanger& exchanger_;
  const TileProgram& program_;
  const FusedKernel& kernel_;
  TileSites sites_;
  std::vector<bool> leads_;
  TileHooks hooks_;
  bool owes_meeting_ = false;  ///< The hooks need one.
  TileItems held_;
  std::map<size_t, OpenSegment> open_;
  std::vector<Item> in_cascade_;  ///< Between the passes of the cascade at hand.
  /// Callers of a device function have set aside just what it took in earlier releases.
  PassLayout pass_layout_{.looks_ahead = kernel_.ports[kStore].array.holders == 0};
  TileLoop loop_{builder_, program_};
  std::vector<Element> callers_values_;
  std::optional<RaderBuilder> rader_;
  std::optional<RowBuilder> rows_;
};

}  // namespace

void emit_tile(KernelBuilder& builder, const TileProgram& program, const TileHooks& hooks) {
  Exchanger exchanger(builder, program.schedule.shared_bytes);
  std::deque<TileEmitter> emitters;
  for (int tile = 0; tile < (program.kernel.swaps ? 2 : 1); ++tile)
    emitters.emplace_back(builder, exchanger, program, tile > 0, hooks);
  const std::span all(program.instructions);
  const auto count_before = [&]<class Kind>(const Kind& /*kind*/) -> size_t {
    return std::ranges::find_if(
               all, [](const tile::Instruction& one) { return std::holds_alternative<Kind>(one); }) -
           all.begin();
  };
  if (program.kernel.has_reductions()) emitters.front().bind_part();
  if (!program.kernel.looped.empty()) {
    emitters.front().build_loop(all.first(count_before(tile::EndLoop{})));
    return emitters.front().build(all.subspan(count_before(tile::EndLoop{})));
  }
  // A kernel that swaps two tiles loads both before it goes on with either.
  const size_t loading = std::min(count_before(tile::Compute{}) + 1, all.size());
  for (const auto part : {all.first(loading), all.subspan(loading)}) {
    for (TileEmitter& emitter : emitters) emitter.build(part);
  }
}

std::vector<Element> emit_held_tile(KernelBuilder& builder, const TileProgram& program,
                                    std::vector<Element> values) {
  Exchanger exchanger(builder, program.schedule.shared_bytes);
  TileEmitter emitter(builder, exchanger, program, false);
  emitter.callers_values() = std::move(values);
  emitter.build(program.instructions);
  return std::move(emitter.callers_values());
}

}  // namespace heddle
