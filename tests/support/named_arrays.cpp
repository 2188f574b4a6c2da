#include "tests/support/named_arrays.hpp"

#include <algorithm>

#include "runtime/launch/checks.hpp"

namespace heddle::test {

SizeValues sizes_for(const spec::Pipeline& pipeline, SizeValues sizes) {
  std::erase_if(sizes,
                [&](const auto& size) { return std::ranges::count(pipeline.launch_sizes, size.first) == 0; });
  return sizes;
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
