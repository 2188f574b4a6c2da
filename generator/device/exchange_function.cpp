// Turns the two layouts into sites, and leaves the rest to the exchange builder.
#include "generator/device/exchange_function.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "generator/builders/dead_slots.hpp"
#include "generator/builders/exchange.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/builders/items.hpp"
#include "generator/builders/warp_slots.hpp"
#include "generator/device/routine_builder.hpp"
#include "generator/layout/division.hpp"

namespace heddle::device {
namespace {

using Layout = spec::Exchange::Layout;

/// What every GPU allows a `__shared__` array, and how much of that leaves room for padding.
constexpr int kRoundBytes = 40 * 1024;

/// The values in a thread's slots, if each is a constant plus the same linear function of the thread's
/// digits.
std::optional<Coordinates> closed_form(const Layout& layout, const Index& thread) {
  const int threads = static_cast<int>(layout.size());
  const auto offset = [&](int t) { return layout[t][0] - layout[0][0]; };
  Index form;
  for (int weight = 1, extent = 0; weight < threads; weight *= extent) {
    extent = 2;
    while (extent * weight < threads && offset(extent * weight) == extent * offset(weight)) ++extent;
    form = form + divide(divide(thread, weight).quotient, extent).remainder * offset(weight);
  }
  Evaluator evaluate = Team{threads}.evaluator();
  Coordinates values;
  for (size_t slot = 0; slot < layout[0].size(); ++slot) {
    const Evaluator::Column column = evaluate(values.emplace_back(form + layout[0][slot]));
    if (!std::ranges::equal(column, layout, {}, {}, [&](const auto& row) { return row[slot]; }))
      return std::nullopt;
  }
  return values;
}

Coordinates looked_up(const Layout& layout, const Index& thread) {
  const auto table = std::make_shared<std::vector<int32_t>>();
  for (size_t slot = 0; slot < layout[0].size(); ++slot) {
    for (const std::vector<int>& row : layout) table->push_back(row[slot]);
  }
  Coordinates values;
  for (int64_t slot = 0; slot < std::ssize(layout[0]); ++slot)
    values.push_back(lookup(table, thread + slot * std::ssize(layout)));
  return values;
}

/// Each group of lanes has values of its own. These sites are evaluated, and never become code.
std::vector<Site> group_sites(const Layout& layout, const Team& team) {
  const auto [group, member] = divide(team.thread(), std::ssize(layout));
  std::vector<Site> sites;
  for (const Index& value : looked_up(layout, member)) sites.push_back({{group, value}});
  return sites;
}

/// The same exchange with its values renumbered so that they start striped: one side then needs no table.
spec::Exchange starting_striped(spec::Exchange exchange) {
  std::vector<int> renumbered(exchange.threads * exchange.items);
  for (int thread = 0; thread < exchange.threads; ++thread) {
    for (int slot = 0; slot < exchange.items; ++slot)
      renumbered[exchange.from[thread][slot]] = slot * exchange.threads + thread;
  }
  for (Layout* layout : {&exchange.from, &exchange.to}) {
    for (std::vector<int>& row : *layout) {
      for (int& value : row) value = renumbered[value];
    }
  }
  return exchange;
}

/// Where each slot's value lies in shared memory, before and after.
std::array<Coordinates, 2> shared_positions(const spec::Exchange& exchange, const Index& thread) {
  const auto from = closed_form(exchange.from, thread);
  const auto to = closed_form(exchange.to, thread);
  if (from && to) return {*from, *to};
  const spec::Exchange plain = starting_striped(exchange);
  return {*closed_form(plain.from, thread),
          closed_form(plain.to, thread).value_or(looked_up(plain.to, thread))};
}

/// A block's values that do not fit shared memory at once go in rounds, each of some whole warps' worth.
std::vector<Element> across_block(KernelBuilder& kernel, const spec::Exchange& exchange,
                                  const std::vector<Element>& values) {
  // Narrow values would straddle the banks unless a thread's fill whole words.
  const DType carried = exchange.items * bytes_of(exchange.dtype) % 4 == 0 ? exchange.dtype : DType::uint32;
  const int bytes = bytes_of(carried);
  const int warps = exchange.threads / kWarp;
  const int warp_values = kWarp * exchange.items;
  const int64_t rounds = ceil_div(warps, kRoundBytes / (warp_values * bytes));
  const int64_t round_values = ceil_div(warps, rounds) * warp_values;
  // Threads that hold blocks of values meet in a bank only after this many, so padding belongs there.
  const int64_t period = std::lcm(exchange.items * bytes, kLineBytes) / bytes;
  ExchangeSpace space{carried, {{{0, period, 1}, {0, round_values / period, period}}}};

  const auto [from, to] = shared_positions(exchange, kernel.team().thread());
  Exchanger exchanger(kernel, kStaticSharedBytes);
  std::vector<Element> results;
  for (int64_t round = 0; round < rounds; ++round) {
    const auto in_round = [&](const Coordinates& positions) {
      std::vector<Site> sites;
      for (const Index& position : positions) {
        sites.push_back({{divide(position, round_values).remainder},
                         Condition::within(position - round * round_values, round_values)});
      }
      return sites;
    };
    const std::vector<Site> wanted = in_round(to);
    const std::vector<Element> arrived =
        exchanger.exchange(space, make_items(in_round(from), values), wanted);
    space.previous = exchanger.last_layout();
    if (round == 0) results = arrived;
    for (size_t slot = 0; slot < wanted.size(); ++slot)
      results[slot] = fill_outside(kernel, wanted[slot].live, arrived[slot], results[slot]);
  }
  return results;
}

/// To a reader, the rounds are one exchange of the spec's own values.
void join_rounds(std::vector<Stage>& stages) {
  const auto shared = std::ranges::find(stages, Stage::Kind::shared_memory, &Stage::kind);
  Stage joined = shared != stages.end() ? *shared : stages[1];
  joined.given = stages.front().taken;
  joined.taken = stages.back().given;
  stages = {stages.front(), joined, stages.back()};
}

std::vector<std::string> exchange_contract(const std::string& name, const spec::Exchange& exchange,
                                           const Header& header) {
  const std::string purpose = fmt::format(
      "{} moves the {} values that {} threads hold in v, from the layout \"from\" to the layout \"to\".",
      name, exchange.threads * exchange.items, exchange.threads);
  if (exchange.threads <= kWarp) {
    const std::string groups =
        fmt::format(" Each group of {} consecutive lanes does the same exchange.", exchange.threads);
    return {purpose, "Callers: all 32 lanes of a warp, together." + (exchange.threads < kWarp ? groups : ""),
            "Block: any shape, with threads numbered by their linear index.",
            "Shared memory: none. Barriers: none."};
  }
  return {purpose, "Callers: all threads of the block, together.",
          fmt::format("Block: any shape of {} threads, numbered by their linear index.", exchange.threads),
          shared_memory_contract(name, header.shared_bytes)};
}

}  // namespace

Header exchange_header(const std::string& name, const spec::Exchange& exchange) {
  if (exchange.dtype == DType::complex32) {  // Its parts travel together, as one word.
    spec::Exchange of_words = exchange;
    of_words.dtype = DType::uint32;
    return exchange_header(name, of_words);
  }
  Header header{.block_threads = std::max(exchange.threads, kWarp), .items = exchange.items};
  TablePool tables;
  RoutineBuilder routine(header.block_threads, {{"v", exchange.dtype, exchange.items}}, tables);
  KernelBuilder& kernel = routine.kernel();
  std::vector<std::string> parameters{fmt::format("{} (&v)[{}]", cpp_type(exchange.dtype), exchange.items)};

  const std::vector<Site> from = group_sites(exchange.from, kernel.team());
  const std::vector<Site> to = group_sites(exchange.to, kernel.team());
  std::vector<Element> values = routine.read(from);
  if (exchange.threads <= kWarp) {
    values = Exchanger(kernel, 0).exchange({.dtype = exchange.dtype, .by_shuffles = true},
                                           make_items(from, values), to);
  } else {
    values = across_block(kernel, exchange, values);
    parameters.emplace_back("void* shared");
  }
  routine.write(to, values);

  header.routines.push_back(routine.finish(name, parameters));
  join_rounds(header.routines.back().stages);
  header.tables = tables.release();
  if (exchange.threads > kWarp) {
    header.shared_bytes = shared_bytes_of(header.routines);
    header.constants = {{name + "_shared_bytes", header.shared_bytes}};
  }
  header.contract = exchange_contract(name, exchange, header);
  return header;
}

}  // namespace heddle::device
