#include "generator/emit/elastic_kernel.hpp"

#include <fmt/core.h>

#include "generator/builders/array.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/builders/items.hpp"
#include "generator/emit/segment_code.hpp"
#include "generator/fuse/routes.hpp"
#include "generator/layout/division.hpp"
#include "generator/tile/elastic.hpp"

namespace heddle {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

class ElasticBuilder {
 public:
  ElasticBuilder(KernelBuilder& builder, const FusedKernel& kernel, const ElasticSchedule& schedule)
      : builder_(builder),
        ir_(builder.ir()),
        kernel_(kernel),
        schedule_(schedule),
        tiling_(schedule.tiling),
        strides_(schedule.strides),
        locate_(tiling_),
        bytes_(kernel.ports[kLoad].array.plane_bytes()),
        vector_(kWidestAccess / bytes_),
        capacity_(schedule.shared_bytes / bytes_),
        shared_{builder.shared(bytes_, schedule.shared_bytes), bytes_,
                register_type(kernel.ports[kLoad].array.dtype), kBankBytes} {
    Coordinates origins;
    for (size_t d = 0; d < rank(); ++d)
      origins.push_back(held(fmt::format("origin {}", d),
                             assume_below(locate_.origin(d), tiling_.dimensions[d].extent.range().most),
                             kByBlock));
    for (const Side side : {kLoad, kStore}) {
      const Array& array = kernel.ports[side].array;
      memory_[side] = flattened(builder, array, side == kStore, side == kLoad ? vector_ : 1);
      memory_[side].has_length = false;  // The tile has its own way round the ends.
      Index corner =
          memory_[side].phase + array.offset_of(trace(kernel, side, Coordinates(tiling_.rank)).site.at);
      for (size_t d = 0; d < rank(); ++d) corner = corner + origins[d] * strides_[side][d];
      corners_[side] = held(side == kLoad ? "loaded corner" : "stored corner", corner, kByBlock);
    }
    for (size_t d = 0; d < rank(); ++d) {
      const Index left = min(tiling_.dimensions[d].extent - origins[d], tiling_.elastic[d]);
      inside_.push_back(held(fmt::format("inside {}", d), assume_below(left, capacity_ + 1), kByBlock));
    }
    // The first row's first vector starts at 0 or after.
    first_place_ = divide(corners_[kLoad], word()).remainder + vector_;
  }

  void load_rows() {
    ir_.comment("Copy the aligned vectors that cover each row of the source to shared memory.");
    const Index begin = memory_[kLoad].phase + kernel_.ports[kLoad].array.offset;
    const Index end = memory_[kLoad].phase + memory_[kLoad].shape[0];
    Index last = corners_[kLoad];
    for (size_t d = 0; d < rank(); ++d)
      last = last + held(fmt::format("last {}", d), inside_[d] - 1, kByBlock) * strides_[kLoad][d];
    const Condition is_interior =
        Condition::less(begin - 1, divide(corners_[kLoad], vector_).quotient * vector_) &&
        Condition::less(divide(assume_below(last, Range::kLimit), vector_).quotient * vector_ + (vector_ - 1),
                        end);
    const auto copy_all = [&] {
      std::vector<Index> rounds;
      for (int64_t round = 0; round < kElasticVectors; ++round) rounds.emplace_back(round);
      copy_vectors(rounds, [](const Index&) { return Condition(); });
      return ir::Values();
    };
    // At an end of the array a vector may stick out.
    const auto copy_with_care = [&] {
      return ir_.loop(ir_.integer(Type::i32, kElasticVectors), {}, [&](Value turn, const ir::Values&) {
        const Index round = Index::variable("round", kElasticVectors, kByBlock);
        builder_.bind(round, turn);
        copy_vectors({round}, [&](const Index& at) {
          return Condition::less(begin - 1, at) && Condition::less(at, end);
        });
        return ir::Values();
      });
    };
    ir_.branch(emit(builder_, is_interior), copy_all, copy_with_care);
    ir_.add(Op::block_barrier, Type::none);
  }

  void store_turns() {
    ir_.comment(
        "Find this thread's places in the box of a turn, and in each lane where one turn's box lies.");
    const std::vector<int> order = memory_order(tiling_.dimensions, kStore);
    std::vector<Place> slots;
    for (int64_t slot = 0; slot < kElasticSlots; ++slot) slots.push_back(place_in_turn(order, slot));
    Shape turns;
    for (size_t d = 0; d < rank(); ++d)
      turns.push_back(
          abbreviated(fmt::format("turns {}", d), ceil_div(tiling_.elastic[d], schedule_.turn[d])));
    const Place in_lane = place_of_turn(order, turns);

    ir_.comment("Gather each turn's elements from shared memory, and store them.");
    ir_.loop(emit(builder_, element_count(turns), Type::i32), {}, [&](Value turn, const ir::Values&) {
      const Index number = Index::variable("turn", kWarp, kByBlock);
      builder_.bind(number, turn);
      Place box{digits_of(number, order, turns), from_lane("box place", in_lane.in_shared, turn),
                from_lane("box offset", in_lane.in_memory, turn),
                from_lane("live slots", in_lane.ordinal, turn)};
      for (size_t d = 0; d < rank(); ++d) box.at[d] = box.at[d] * schedule_.turn[d];
      store_box(box, slots);
      return ir::Values();
    });
  }

 private:
  /// Of a slot within a turn's box, or of that box within the tile.
  struct Place {
    Coordinates at;
    Index in_shared;
    Index in_memory;
    Index ordinal;  ///< A slot is live if its own is below the box's.
  };

  [[nodiscard]] size_t rank() const { return tiling_.dimensions.size(); }
  [[nodiscard]] int64_t word() const { return kBankBytes / bytes_; }
  [[nodiscard]] Size abbreviated(std::string name, const Size& formula) const {
    return Size::abbreviation(std::move(name), formula,
                              {1, schedule_.team.threads * kElasticVectors * vector_});
  }

  /// A variable for a value from 0 to `most`, which is worked out where it stands.
  Index bound(const std::string& name, int64_t most, Value value, Variation variation) {
    Index variable = Index::variable(name, std::min(most, Range::kLimit - 1) + 1, variation);
    value = convert(value, type_for(variable));
    value.pin();
    builder_.bind(variable, value);
    return variable;
  }

  /// Works out here an index that is never negative, and gives a variable for it.
  Index held(const std::string& name, const Index& index, Variation variation) {
    return index.is_constant()
               ? index
               : bound(name, index.range().most, emit(builder_, index, type_for(index)), variation);
  }

  /// Each term is one widening multiply-add.
  Index offset(const std::string& name, const Index& base, const Coordinates& at, Side side) {
    Value sum = emit(builder_, base, Type::i64);
    const auto widened = [&](const Index& index) {
      return ir_.add(Op::convert_unsigned, Type::i64, {emit(builder_, index, Type::i32)});
    };
    for (size_t d = 0; d < rank(); ++d) {
      if (at[d] == 0) continue;
      const Value coordinate = widened(at[d]);
      sum = sum + coordinate * widened(strides_[side][d]);
    }
    return bound(name, Range::kLimit, sum, kByThread);
  }

  Index from_lane(const std::string& name, const Index& index, Value lane) {
    if (index.is_constant()) return index;
    const auto shuffled = [&](Value word) { return ir_.add(Op::shuffle, Type::i32, {word, lane}); };
    const auto half = [&](Op which, Value whole) { return shuffled(ir_.add(which, Type::i32, {whole})); };
    const Value own = emit(builder_, index, type_for(index));
    const Value taken =
        own.type() == Type::i32
            ? shuffled(own)
            : ir_.add(Op::join_words, Type::i64, {half(Op::low_word, own), half(Op::high_word, own)});
    return bound(name, index.range().most, taken, kByBlock);
  }

  /// The coordinates of element `number` of a box that is walked in `order`. Beyond it, they are beyond it
  /// too.
  [[nodiscard]] Coordinates digits_of(Index number, const std::vector<int>& order, const Shape& box) const {
    Coordinates at(rank());
    const int last = order.back();
    for (const int d : order) {
      const Division digit = d == last ? Division{0, number} : divide(number, box[d]);
      at[d] = digit.remainder;
      number = digit.quotient;
    }
    return at;
  }

  void copy_vectors(const std::vector<Index>& rounds, const std::function<Condition(const Index&)>& exists) {
    Shape rows;
    Size longest = 1;
    Index length = 1;
    for (size_t d = 0; d < rank(); ++d) {
      const Size& joined = schedule_.joined[d];
      rows.push_back(abbreviated(fmt::format("rows {}", d), joined + (1 - joined) * tiling_.elastic[d]));
      longest = longest * max(joined * tiling_.elastic[d], 1);
      length = assume_below(length * (1 + (inside_[d] - 1) * joined), capacity_);
    }
    length = held("row length", length, kByBlock);
    const Size row_vectors = abbreviated("row vectors", vectors_over(longest, vector_));
    const std::vector<int> order = memory_order(tiling_.dimensions, kLoad);
    std::vector<Site> sites;
    std::vector<Access> places;
    for (const Index& round : rounds) {
      const Division number = divide(builder_.team().thread() + round * schedule_.team.threads, row_vectors);
      const Coordinates row = digits_of(number.quotient, order, rows);
      const std::string suffix = std::to_string(sites.size());
      const Index start = offset("row start " + suffix, corners_[kLoad], row, kLoad);
      const Division vectors = divide(start, vector_);
      const Index position = number.remainder * vector_ - vectors.remainder;
      Condition live =
          Condition::less(position, length) && Condition::less(row[order.back()], rows[order.back()]);
      for (size_t d = 0; d < rank(); ++d)
        live = live && (row[d] == 0 ? Condition() : Condition::less(row[d], inside_[d]));
      const Index first = (vectors.quotient + number.remainder) * vector_;
      // Rows lie as far past a word as they do in memory, so this is whole.
      const Index place =
          held("word " + suffix,
               divide(assume_below(first_place_ + dot(row, schedule_.pitches) + position, capacity_), word())
                   .quotient,
               kByThread);
      for (int64_t k = 0; k < vector_; ++k) {
        sites.push_back({{first + k}, live && exists(first + k)});
        places.push_back({place * word() + k, sites.back().live});
      }
    }
    ir::Values values;
    for (const Element& element : load_array(builder_, memory_[kLoad], sites, schedule_.hints[kLoad]))
      values.push_back(element.re);
    store(builder_, shared_, places, values);
  }

  Place place_in_turn(const std::vector<int>& order, int64_t slot) {
    const Index number = builder_.team().thread() + slot * schedule_.team.threads;
    const Coordinates at = digits_of(number, order, schedule_.turn);
    Condition live = Condition::less(at[order.back()], schedule_.turn[order.back()]);
    for (size_t d = 0; d < rank(); ++d) live = live && Condition::less(at[d], inside_[d]);
    const Value own = emit(builder_, number, Type::i32);
    const int64_t never = kElasticSlots * schedule_.team.threads;
    return {
        at,
        held(fmt::format("place {}", slot), assume_below(dot(at, schedule_.pitches), capacity_), kByThread),
        offset(fmt::format("offset {}", slot), 0, at, kStore),
        bound(fmt::format("ordinal {}", slot), never,
              select(emit(builder_, live), own, own.like(static_cast<double>(never))), kByThread)};
  }

  /// Of the turn with this lane's number. Only the slowest dimension of a box is cut between turns, so its
  /// live slots come first.
  Place place_of_turn(const std::vector<int>& order, const Shape& turns) {
    const int64_t slots = kElasticSlots * schedule_.team.threads;
    Coordinates at = digits_of(divide(builder_.team().thread(), kWarp).remainder, order, turns);
    Index live = slots;
    Size weight = 1;
    for (const int d : order) {
      at[d] = assume_below(at[d] * schedule_.turn[d], capacity_);
      const Size counted =
          abbreviated(fmt::format("slots for each {}", d), max(weight, slots * is_below(turns[d], 2)));
      live = min(live, (inside_[d] - at[d]) * counted);
      weight = weight * schedule_.turn[d];
    }
    return {at,
            held("turn place", assume_below(first_place_ + dot(at, schedule_.pitches), capacity_), kByThread),
            offset("turn offset", corners_[kStore], at, kStore), held("turn slots", max(live, 0), kByThread)};
  }

  void store_box(const Place& box, const std::vector<Place>& slots) {
    std::vector<Access> places;
    std::vector<Site> in_domain;
    std::vector<Site> in_memory;
    for (const Place& slot : slots) {
      const Condition live = Condition::less(slot.ordinal, box.ordinal);
      Coordinates at = box.at;
      for (size_t d = 0; d < rank(); ++d) at[d] = at[d] + slot.at[d];
      places.push_back({box.in_shared + slot.in_shared, live});
      in_domain.push_back({locate_({at, {}}).at, live});
      in_memory.push_back({{box.in_memory + slot.in_memory}, live});
    }
    std::vector<Element> values;
    for (const Value value : load(builder_, shared_, places)) values.push_back({value});
    store_array(builder_, memory_[kStore],
                make_items(in_memory, compute_remap(builder_, kernel_, in_domain, values)),
                schedule_.hints[kStore]);
  }

  KernelBuilder& builder_;
  ir::Builder& ir_;
  const FusedKernel& kernel_;
  const ElasticSchedule& schedule_;
  const Tiling& tiling_;
  const std::array<Shape, 2>& strides_;
  TileLocator locate_;
  int bytes_;  ///< Of the source's elements, in which the next two count.
  int64_t vector_;
  int64_t capacity_;
  Buffer shared_;
  // For each side.
  std::array<Array, 2> memory_;
  std::array<Index, 2> corners_;
  Coordinates inside_;  ///< The extents of the part of the tile that lies inside the array.
  Index first_place_;   ///< Of the tile's corner, in shared memory.
};

}  // namespace

void emit_elastic_tile(KernelBuilder& builder, const FusedKernel& kernel, const ElasticSchedule& schedule) {
  ElasticBuilder elastic(builder, kernel, schedule);
  elastic.load_rows();
  elastic.store_turns();
}

}  // namespace heddle
