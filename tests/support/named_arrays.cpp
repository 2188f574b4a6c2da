#include "tests/support/named_arrays.hpp"

#include <algorithm>

#include "runtime/launch/checks.hpp"
#include "runtime/reference/random.hpp"

namespace heddle::test {

SizeValues sizes_for(const spec::Pipeline& pipeline, SizeValues sizes) {
  std::erase_if(sizes,
                [&](const auto& size) { return std::ranges::count(pipeline.launch_sizes, size.first) == 0; });
  return sizes;
}

NamedArrays random_arrays(const spec::Pipeline& pipeline, const SizeValues& sizes, reference::Dice& dice) {
  NamedArrays given;
  for (spec::ValueId id = 0; id < pipeline.array_count(); ++id) {
    const spec::Array& array = pipeline.array(id);
    given[array.name] =
        reference::random_array(array.dtype, reference::evaluate(array.shape, sizes), dice.word());
  }
  for (const spec::Scalar& scalar : pipeline.scalars)
    given[scalar.name] = reference::random_array(scalar.dtype, {}, dice.word());
  return given;
}

std::vector<reference::Expected> expectations_of(const spec::Pipeline& pipeline, const NamedArrays& given,
                                                 const SizeValues& sizes) {
  runtime::check_sizes(pipeline, sizes_for(pipeline, sizes));
  reference::Inputs inputs{.input = reference::source_of(given.at("input")), .sizes = sizes};
  for (const spec::Array& operand : pipeline.operands)
    inputs.operands.push_back(reference::source_of(given.at(operand.name)));
  for (const spec::Scalar& scalar : pipeline.scalars)
    inputs.scalars.emplace_back(given.at(scalar.name).value(0));
  return reference::expect_outputs(pipeline, inputs);
}

NamedArrays results_of(const spec::Pipeline& pipeline, const NamedArrays& given, const SizeValues& sizes) {
  NamedArrays results;
  for (const reference::Expected& expected : expectations_of(pipeline, given, sizes))
    results.emplace(pipeline.outputs[results.size()].name, expected.to_array());
  return results;
}

}  // namespace heddle::test
