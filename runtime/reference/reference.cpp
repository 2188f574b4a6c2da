#include "runtime/reference/reference.hpp"

#include "generator/spec/block_fft.hpp"
#include "generator/support/check.hpp"
#include "runtime/reference/evaluator.hpp"
#include "runtime/reference/transform.hpp"

namespace heddle::reference {
namespace {

using Elements = std::vector<Estimate>;

Elements read(const Source& source, DType dtype, const Positions& positions) {
  Elements elements;
  elements.reserve(positions.size());
  for (const int64_t position : positions) elements.push_back(Estimate::exactly(dtype, source(position)));
  return elements;
}

}  // namespace

HostArray Expected::to_array() const {
  HostArray array = HostArray::zeros(dtype, shape);
  for (size_t i = 0; i < positions.size(); ++i) {
    array.set_bits(positions[i], elements[i].bitwise ? elements[i].bits : encode(dtype, elements[i].value));
  }
  return array;
}

std::vector<Expected> expect_outputs(const spec::Pipeline& pipeline, const Inputs& inputs) {
  std::vector<Positions> positions;
  for (const spec::Output& output : pipeline.outputs)
    positions.push_back(all_positions(evaluate(output.shape, inputs.sizes)));
  return expect_outputs(pipeline, inputs, std::move(positions));
}

std::vector<Expected> expect_outputs(const spec::Pipeline& pipeline, const Inputs& inputs,
                                     std::vector<Positions> positions) {
  ensure(positions.size() == pipeline.outputs.size(), "the reference is asked about every output");
  std::vector<Elements> elements = evaluate_outputs(pipeline, inputs, positions);
  std::vector<Expected> expected;
  for (size_t k = 0; k < positions.size(); ++k) {
    const spec::Output& output = pipeline.outputs[k];
    expected.push_back({output.dtype, evaluate(output.shape, inputs.sizes), std::move(positions[k]),
                        std::move(elements[k])});
  }
  return expected;
}

Expected expect(const spec::Pipeline& pipeline, const Inputs& inputs) {
  return expect(pipeline, inputs, all_positions(evaluate(pipeline.outputs.front().shape, inputs.sizes)));
}

Expected expect(const spec::Pipeline& pipeline, const Inputs& inputs, Positions positions) {
  return std::move(expect_outputs(pipeline, inputs, {std::move(positions)}).front());
}

Expected expect(const spec::Exchange& exchange, const HostArray& input) {
  const int group_size = exchange.threads * exchange.items;
  std::vector<int> place_of_value(group_size);
  for (int place = 0; place < group_size; ++place) {
    place_of_value[exchange.from[place / exchange.items][place % exchange.items]] = place;
  }
  Positions sources = all_positions(input.shape);
  for (int64_t& position : sources) {
    const int64_t place = position % group_size;
    position += place_of_value[exchange.to[place / exchange.items][place % exchange.items]] - place;
  }
  return {input.dtype, input.shape, all_positions(input.shape), read(source_of(input), input.dtype, sources)};
}

Expected expect(const spec::BlockFft& fft, const HostArray& input) {
  const Supplier source = [&](const Positions& needed) {
    return read(source_of(input), input.dtype, needed);
  };
  const spec::FftRow row = spec::output_of(fft);
  const Extents shape{input.shape[0], row.length};
  const Positions positions = all_positions(shape);
  return {
      row.dtype, shape, positions,
      transformed(passes_of(spec::transform_of(fft), input.shape), source, Precision(fft.dtype), positions)};
}

}  // namespace heddle::reference
