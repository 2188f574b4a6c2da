// Reads the specs of device functions: exchanges and block FFTs.
#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "generator/spec/kinds.hpp"

#include "generator/support/hardware.hpp"

namespace heddle::spec {
namespace {

constexpr int kMaxItems = 64;

int read_count(const Node& node, int most = std::numeric_limits<int>::max()) {
  return static_cast<int>(read_integer(node, {1, most}));
}

int read_threads(const Node& node) {
  const int64_t threads = read_integer(node);
  const bool valid = threads <= kWarp ? threads >= 2 && std::has_single_bit(static_cast<uint64_t>(threads))
                                      : threads <= kMostThreads && threads % kWarp == 0;
  if (!valid) node.fail_expecting("2, 4, 8, 16, or a multiple of 32 up to 1024");
  return static_cast<int>(threads);
}

Exchange::Layout strided_layout(const Exchange& exchange, int thread_stride, int slot_stride) {
  Exchange::Layout layout(exchange.threads);
  for (int thread = 0; thread < exchange.threads; ++thread) {
    for (int slot = 0; slot < exchange.items; ++slot)
      layout[thread].push_back(thread * thread_stride + slot * slot_stride);
  }
  return layout;
}

Exchange::Layout read_table(const Node& node, const Exchange& exchange) {
  const std::vector<Node> rows = node.children();
  if (std::ssize(rows) != exchange.threads) {
    node.fail(
        fmt::format("expected a row for each of the {} threads, found {}", exchange.threads, rows.size()));
  }
  std::vector<bool> held(rows.size() * exchange.items);
  std::optional<Node> repeat;
  Exchange::Layout layout(rows.size());
  for (size_t thread = 0; thread < rows.size(); ++thread) {
    const std::vector<Node> slots = read_list(rows[thread]);
    if (std::ssize(slots) != exchange.items) {
      rows[thread].fail(
          fmt::format("row {} has {} values, but items is {}", thread, slots.size(), exchange.items));
    }
    for (const Node& slot : slots) {
      const auto value = static_cast<int>(read_integer(slot, {0, std::ssize(held) - 1}));
      if (held[value] && !repeat) repeat = slot;
      held[value] = true;
      layout[thread].push_back(value);
    }
  }
  if (repeat) {
    repeat->fail(fmt::format("the table is not a permutation: {} is repeated and {} is missing",
                             read_integer(*repeat),
                             std::find(held.begin(), held.end(), false) - held.begin()));
  }
  return layout;
}

Exchange::Layout read_layout(const Fields& fields, std::string_view key, const Exchange& exchange,
                             Canonical& canonical) {
  const Node node = fields.at(key);
  const Words names{"striped", "blocked"};
  const std::array named{strided_layout(exchange, 1, exchange.threads),
                         strided_layout(exchange, exchange.items, 1)};
  if (!node.is(Node::Type::list) && !node.is(Node::Type::string))
    node.fail_expecting(R"("striped", "blocked" or a table)");
  Exchange::Layout layout =
      node.is(Node::Type::list) ? read_table(node, exchange) : named.at(read_choice(node, "layout", names));
  if (const auto* same = std::ranges::find(named, layout); same != named.end()) {
    canonical.add(key, names[same - named.begin()]);
  } else {
    canonical.add(key, layout);
  }
  return layout;
}

}  // namespace

Exchange read_exchange(const Fields& fields, Canonical& canonical) {
  Exchange exchange{read_dtype(fields.at("dtype")), read_threads(fields.at("threads")),
                    read_count(fields.at("items"), kMaxItems)};
  canonical.add("dtype", exchange.dtype);
  canonical.add("threads", exchange.threads);
  canonical.add("items", exchange.items);
  exchange.from = read_layout(fields, "from", exchange, canonical);
  exchange.to = read_layout(fields, "to", exchange, canonical);
  return exchange;
}

BlockFft read_block_fft(const Fields& fields, Canonical& canonical) {
  BlockFft fft{
      read_dtype(fields.at("dtype"), {DType::float32, DType::float64, DType::complex64, DType::complex128}),
      read_count(fields.at("length"))};
  const Words directions{"forward", "inverse"};
  if (const auto node = fields.find("direction"))
    fft.inverse = read_choice(*node, "direction", directions) == 1;
  if (const auto node = fields.find("ffts_per_block")) fft.ffts_per_block = read_count(*node, kMostThreads);
  canonical.add("dtype", fft.dtype);
  canonical.add("length", fft.length);
  canonical.add("direction", directions[fft.inverse ? 1 : 0]);
  canonical.add("ffts_per_block", fft.ffts_per_block);
  if (const auto node = fields.find("items")) {
    fft.items = read_count(*node);
    if (fft.length % fft.items != 0) {
      std::vector<std::string> choices;
      for (const int64_t divisor : divisors(fft.length)) choices.push_back(std::to_string(divisor));
      node->fail_expecting(
          fmt::format("a divisor of the length ({})", listed(Words(choices.begin(), choices.end()))));
    }
    canonical.add("items", fft.items);
  }
  return fft;
}

}  // namespace heddle::spec
