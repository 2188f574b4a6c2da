#include "tests/support/ranks.hpp"

#include <algorithm>

#include "generator/spec/parse.hpp"
#include "generator/support/check.hpp"

namespace heddle::test {
namespace {

using reference::Extents;
using reference::HostArray;
using rewrite::Json;

class Ranks {
 public:
  Ranks(const Json& split, const NamedArrays& given, const SizeValues& sizes)
      : mesh_(split["mesh"].get<Extents>()), sizes_(sizes), buffers_(reference::count_of(mesh_), given) {
    for (int64_t rank = 0; rank < std::ssize(buffers_); ++rank) {
      HostArray& number = buffers_[rank][split["rank_scalar"].get<std::string>()] =
          HostArray::zeros(DType::int64, {});
      number.set_value(0, static_cast<double>(rank));
      for (const auto& array : split["arrays"].items()) {
        const HostArray& whole = given.at(array.key());
        HostArray& share = buffers_[rank][array.key()] =
            HostArray::zeros(whole.dtype, extents_of(array.value()["share"]));
        std::ranges::fill(share.bytes, std::byte{0xff});
        for_each_place(array.value(), rank,
                       [&](int64_t own, int64_t in_whole) { share.set_bits(own, whole.bits(in_whole)); });
      }
    }
  }

  void run_spec(const Json& task) {
    const auto pipeline = std::get<spec::Pipeline>(spec::parse(task["spec"].dump()).body);
    for (NamedArrays& own : buffers_) {
      NamedArrays given = own;
      given["input"] = own.at(task["from"].get<std::string>());
      auto name = task["to"].begin();
      for (const auto& result : results_of(pipeline, given, sizes_))
        own[name++->get<std::string>()] = result.second;
    }
  }

  void run_collective(const Json& task) {
    const auto d = task["dimension"].get<size_t>();
    const auto from = task["from"].get<std::string>();
    for (int64_t rank = 0; rank < std::ssize(buffers_); ++rank) {
      HostArray received = HostArray::zeros(buffers_[rank].at(from).dtype, extents_of(task["shape"]));
      Extents place = place_of(rank);
      const int64_t own = place[d];
      for (place[d] = 0; place[d] < mesh_[d]; ++place[d]) {
        const HostArray& sent = buffers_[reference::ravel(place, mesh_)].at(from);
        ensure(sent.shape == received.shape && task["dtype"] == name_of(sent.dtype),
               "a collective describes its buffer");
        if (task["collective"] == "all_to_all") {
          const int64_t block = sent.count() / mesh_[d];
          for (int64_t k = 0; k < block; ++k)
            received.set_bits(place[d] * block + k, sent.bits(own * block + k));
        } else {
          add(received, sent);
        }
      }
      buffers_[rank][task["to"].get<std::string>()] = std::move(received);
    }
  }

  [[nodiscard]] HostArray whole_of(const Json& output) const {
    const auto name = output["buffer"].get<std::string>();
    HostArray whole = HostArray::zeros(buffers_[0].at(name).dtype, extents_of(output["shape"]));
    std::vector<bool> is_set(whole.count());
    for (int64_t rank = 0; rank < std::ssize(buffers_); ++rank) {
      const HostArray& share = buffers_[rank].at(name);
      ensure(share.shape == extents_of(output["share"]), "an output has the share that is described");
      for_each_place(output, rank, [&](int64_t own, int64_t in_whole) {
        ensure(!is_set[in_whole] || whole.bits(in_whole) == share.bits(own), "ranks agree");
        whole.set_bits(in_whole, share.bits(own));
        is_set[in_whole] = true;
      });
    }
    return whole;
  }

 private:
  static void add(HostArray& sum, const HostArray& term) {
    for (int64_t k = 0; k < sum.count(); ++k) {
      reference::Bits bits = sum.bits(k);
      bits[0] += term.bits(k)[0];
      is_integer(sum.dtype) ? sum.set_bits(k, bits) : sum.set_value(k, sum.value(k) + term.value(k));
    }
  }

  [[nodiscard]] Extents extents_of(const Json& shape) const {
    const Json spec{{"input", {{"shape", shape}, {"dtype", "int8"}}}};
    return reference::evaluate(std::get<spec::Pipeline>(spec::parse(spec.dump(), sizes_).body).input.shape,
                               {});
  }

  [[nodiscard]] Extents place_of(int64_t rank) const {
    Extents place;
    reference::unravel(rank, mesh_, place);
    return place;
  }

  /// Gives the positions of each element in a rank's share and in the whole.
  void for_each_place(const Json& array, int64_t rank,
                      const std::function<void(int64_t, int64_t)>& visit) const {
    const Extents shape = extents_of(array["shape"]);
    const Extents share = extents_of(array["share"]);
    const Extents place = place_of(rank);
    Extents coordinates;
    for (int64_t own = 0; own < reference::count_of(share); ++own) {
      reference::unravel(own, share, coordinates);
      for (size_t d = 0; d < mesh_.size(); ++d) {
        if (const Json& axis = array["axes"][d]; !axis.is_null())
          coordinates[axis.get<size_t>()] += place[d] * share[axis.get<size_t>()];
      }
      if (std::ranges::equal(coordinates, shape, std::less()))
        visit(own, reference::ravel(coordinates, shape));
    }
  }

  Extents mesh_;
  SizeValues sizes_;
  std::vector<NamedArrays> buffers_;
};

}  // namespace

NamedArrays results_on_ranks(const Json& split, const NamedArrays& given, const SizeValues& sizes) {
  Ranks ranks(split, given, sizes);
  for (const Json& task : split["tasks"])
    task.contains("spec") ? ranks.run_spec(task) : ranks.run_collective(task);
  NamedArrays results;
  for (const auto& output : split["outputs"].items()) results[output.key()] = ranks.whole_of(output.value());
  return results;
}

}  // namespace heddle::test
