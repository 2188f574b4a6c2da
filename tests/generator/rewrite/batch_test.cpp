#include "generator/rewrite/batch.hpp"

#include <doctest/doctest.h>

#include "generator/spec/parse.hpp"
#include "tests/support/gradient_judge.hpp"
#include "tests/support/named_arrays.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {
namespace {

using reference::HostArray;

constexpr int64_t kEntries = 2;

HostArray entry_of(const HostArray& all, int64_t entry) {
  HostArray one = HostArray::zeros(all.dtype, {all.shape.begin() + 1, all.shape.end()});
  for (int64_t k = 0; k < one.count(); ++k) one.set_bits(k, all.bits(entry * one.count() + k));
  return one;
}

/// Returns whether the spec could be batched.
bool check_batched(const Trial& trial) {
  INFO(trial.to_json());
  const spec::Spec spec = spec::parse(trial.spec);
  const auto& plain = std::get<spec::Pipeline>(spec.body);
  reference::Dice dice(trial.seed);
  std::set<std::string> arrays{plain.array(dice.between(0, plain.array_count() - 1)).name};
  for (const spec::Array& operand : plain.operands) {
    if (dice.percent(30)) arrays.insert(operand.name);
  }
  const std::optional<std::string> text = rewrite::add_batch_axis(spec, arrays);
  if (!text) return false;
  const auto batched = std::get<spec::Pipeline>(spec::parse(*text).body);
  SizeValues sizes = trial.sizes;
  sizes["entries"] = kEntries;
  NamedArrays given = random_arrays(batched, sizes, dice);

  const NamedArrays all = results_of(batched, given, sizes);
  for (int64_t entry = 0; entry < kEntries; ++entry) {
    NamedArrays own = given;
    for (const std::string& name : arrays) own[name] = entry_of(given[name], entry);
    auto result = all.begin();
    for (const auto& expected : results_of(plain, own, sizes))
      CHECK(entry_of(result++->second, entry) == expected.second);
  }
  return true;
}

}  // namespace

TEST_CASE("a batch of random graphs gives each entry what it would get alone" *
          doctest::test_suite("rewrite")) {
  const int count = trial_count(Backend::simulator, 400, 0);
  int batched = 0;
  for (const Trial& trial : graphs_of_every_op(count)) batched += check_batched(in_float64(trial)) ? 1 : 0;
  CHECK(2 * batched >= count);
}

}  // namespace heddle::test
