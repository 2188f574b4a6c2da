#include "generator/emit/row_kernel.hpp"

#include "generator/builders/array.hpp"
#include "generator/builders/exchange.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/builders/items.hpp"
#include "generator/emit/segment_code.hpp"

namespace heddle {
namespace {

/// The elements that are gathered before any is stored: enough to hide the latency of shared memory.
constexpr size_t kBatch = 16;

/// Narrow elements stay packed in their words.
void replace_unless(ir::Value kept, std::span<Element> vector, std::span<const Element> spare, DType dtype) {
  const int bytes = bytes_of(dtype);
  const size_t per_word = std::max(kBankBytes / bytes, 1);
  const auto word_of = [&](std::span<const Element> elements) {
    ir::Values parts;
    for (const Element& element : elements.first(per_word)) parts.push_back(element.re);
    return per_word == 1 ? elements.front() : Element{pack(parts, bytes)};
  };
  for (size_t first = 0; first < vector.size(); first += per_word) {
    const Element word = select(kept, word_of(vector.subspan(first)), word_of(spare.subspan(first)));
    for (size_t k = 0; k < per_word; ++k)
      vector[first + k] = per_word == 1 ? word : Element{unpack(word.re, bytes, static_cast<int>(k))};
  }
}

}  // namespace

RowBuilder::RowBuilder(KernelBuilder& builder, const FusedKernel& kernel, const RowSchedule& schedule)
    : builder_(builder),
      kernel_(kernel),
      source_(kernel.ports[kLoad].array),
      schedule_(schedule),
      locate_(schedule.tiling),
      loaded_(builder, kernel, schedule, locate_, kLoad),
      stored_(builder, kernel, schedule, locate_, kStore) {}

void RowBuilder::gather() {
  list_vectors();
  list_ends();
  builder_.ir().comment("Gather the rows of the destination from shared memory, and store them.");
  int64_t room = 0;
  for (const Item& item : held_) room = std::max(room, item.site.at.front().range().most + 1);
  const ExchangeSpace space{.dtype = source_.dtype, .orders = {{{0, room, 1}}}, .may_pad = false};
  Exchanger(builder_, schedule_.shared_bytes)
      .stream(space, held_, in_shared_, kBatch, std::bind_front(&RowBuilder::store, this));
  builder_.record({.kind = Stage::Kind::store, .given = in_array_});
}

void RowBuilder::store(size_t first, std::vector<Element> values) {
  const auto batch = [&, count = values.size()](const std::vector<Site>& all) {
    return std::vector(all.begin() + first, all.begin() + first + count);
  };
  values = compute_remap(builder_, kernel_, batch(in_array_), std::move(values));
  store_array(builder_, stored_.memory(), make_items(batch(in_memory_), values), schedule_.hints[kStore]);
}

Index RowBuilder::in_shared(const Coordinates& at) const {
  return loaded_.phase(at) + schedule_.layout.places.offset_of(at);
}

Index RowBuilder::spaced(const Index& place) const {
  if (!schedule_.spaced) return place;
  return place + divide(place, kLineBytes / bytes_of(source_.dtype)).quotient * schedule_.skew[kLoad];
}

void RowBuilder::load() {
  builder_.ir().comment("Load the aligned vectors that cover each row of the source.");
  const int64_t width = schedule_.skew[kLoad];
  const std::vector<Site> all = schedule_.distributions[kLoad].sites(schedule_.team, axes());
  std::vector<Site> vectors;
  std::vector<Site> places;
  Stage stage{Stage::Kind::load};
  for (size_t slot = 0; slot < all.size(); slot += width) {
    const Row row = loaded_.row_of(all[slot]);
    const Index& step = all[slot].at.back();
    const Index position = row.first + step;
    vectors.push_back({{row.aligned + step},
                       row.site.live && Condition::less(loaded_.begin(), position + width) &&
                           Condition::less(position, loaded_.end())});
    const Index place = spaced(divide(in_shared(row.site.at), width).quotient * width + step);
    for (int64_t k = 0; k < width; ++k) {
      places.push_back({{place + k}, all[slot].live && Condition::less(step, schedule_.room)});
      const Condition inside =
          Condition::within(position + k - loaded_.begin(), loaded_.end() - loaded_.begin());
      stage.taken.push_back({loaded_.in_array(row, position + k), row.site.live && inside});
    }
  }
  builder_.record(std::move(stage));
  held_ = make_items(places, load_vectors(vectors));
}

/// A vector may stick out of the array where an end of that is misaligned. To spare every load a branch,
/// those two are loaded once, element by element, and stand in for all that are not wholly inside.
std::vector<Element> RowBuilder::load_vectors(const std::vector<Site>& vectors) {
  const Array& source = loaded_.memory();
  const int64_t width = schedule_.skew[kLoad];
  const Index first = source.phase + source_.offset;
  const Index end = source.phase + source.shape[0];
  // Rows of padding are loaded like any, and then replaced, but they may lie anywhere.
  const bool is_padded = kernel_.is_padded(kLoad);
  const auto has_begun = [&](const Index& at) {
    return is_multiple(first, width) && !is_padded ? Condition() : Condition::less(first - 1, at);
  };
  const auto has_not_ended = [&](const Index& at) {
    return is_multiple(end, width) && !is_padded ? Condition() : Condition::less(at + width - 1, end);
  };
  std::vector<Site> sites;
  for (const auto& [at, live] : vectors) {
    for (int64_t k = 0; k < width; ++k)
      sites.push_back({{at[0] + k}, live && has_begun(at[0]) && has_not_ended(at[0])});
  }
  std::vector<Element> values = load_array(builder_, source, sites, schedule_.hints[kLoad]);

  const auto stand_in = [&](const Index& boundary, const Condition& is_near, const auto& keeps) {
    if (is_multiple(boundary, width)) return;
    sites.clear();
    for (int64_t k = 0; k < width; ++k) {
      const Index at = divide(boundary, width).quotient * width + k;
      sites.push_back({{at}, is_near && Condition::less(first - 1, at) && Condition::less(at, end)});
    }
    const std::vector<Element> spare = load_array(builder_, source, sites, schedule_.hints[kLoad]);
    for (size_t v = 0; v < vectors.size(); ++v)
      replace_unless(emit(builder_, keeps(vectors[v].at[0])), std::span(values).subspan(v * width, width),
                     spare, source.dtype);
  };
  stand_in(first, loaded_.may_start_before(first + width), has_begun);
  stand_in(end, loaded_.may_reach(end - width), has_not_ended);
  return values;
}

/// The positions of a destination row that this tile stores.
std::pair<Index, Index> RowBuilder::owned(const Row& row) const {
  if (stored_.margin() == 0) return {0, stored_.end()};
  return {max(row.first, stored_.begin()),
          min(row.first + (stored_.length() - stored_.margin()), stored_.end())};
}

void RowBuilder::list_vectors() {
  const int64_t width = schedule_.distributions[kStore].run;
  const std::vector<Site> all = schedule_.distributions[kStore].clamped_sites(schedule_.team, axes());
  for (size_t slot = 0; slot < all.size(); slot += width) {
    const Row row = stored_.row_of(all[slot]);
    const Index& step = all[slot].at.back();
    const Index position = row.first + step;
    const auto [begin, end] = owned(row);
    const Condition live =
        row.site.live && Condition::less(begin - 1, position) && Condition::less(position + width - 1, end);
    // A vector that is not stored gathers some other, which is cheaper than a guard.
    const Index gathered = min(max(position, 0), stored_.length() - width);
    for (int64_t k = 0; k < width; ++k) {
      in_array_.push_back({stored_.in_array(row, position + k), live});
      in_shared_.push_back({{spaced(in_shared(stored_.in_tile(row, gathered + k)))}, {}});
      in_memory_.push_back({{row.aligned + step + k}, live});
    }
  }
}

/// The elements before a row's first whole vector, and those after its last.
void RowBuilder::list_ends() {
  Distribution ends = schedule_.distributions[kStore];
  const int64_t width = std::exchange(ends.run, 1);
  if (width == 1) return;
  ends.digits.front().extent = width - 1;
  ends.takers = 0;
  for (const Site& slot : ends.sites(schedule_.team, axes())) {
    const Row row = stored_.row_of(slot);
    const auto add = [&](const Index& position, const Condition& wanted) {
      const Condition live = row.site.live && wanted;
      in_array_.push_back({stored_.in_array(row, position), live});
      in_shared_.push_back({{spaced(in_shared(stored_.in_tile(row, position)))}, live});
      in_memory_.push_back({{row.start + position}, live});
    };
    const Index& step = slot.at.back();
    const auto [begin, end] = owned(row);
    if (!is_multiple(row.first, width) || !is_multiple(stored_.margin(), width)) {
      const Index spare = divide(row.first - begin, width).remainder;
      add(begin + step, Condition::less(step, spare) && Condition::less(begin + step, end));
    }
    if (!is_multiple(row.first, width) || !is_multiple(stored_.end(), width)) {
      const Index spare = divide(end - row.first, width).remainder;
      add(end - spare + step, Condition::less(step, spare) && Condition::less(begin - 1, end - spare));
    }
  }
}

}  // namespace heddle
