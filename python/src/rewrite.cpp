#include "python/src/rewrite.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "generator/rewrite/batch.hpp"
#include "generator/rewrite/gradient.hpp"
#include "generator/rewrite/split.hpp"
#include "generator/spec/parse.hpp"

namespace heddle::python {
namespace {

namespace nb = nanobind;

/// As heddle/_sizes.py describes it.
nb::tuple formula_of(const Size& size) {
  nb::list terms;
  for (const Size::Term& term : size.terms()) {
    nb::list factors;
    for (const Size::Factor& factor : term.factors) {
      const std::string function = factor.text.substr(0, factor.text.find('('));
      factors.append(factor.arguments.empty() ? nb::cast(factor.text)
                                              : nb::make_tuple(function, formula_of(factor.arguments[0]),
                                                               formula_of(factor.arguments[1])));
    }
    terms.append(nb::make_tuple(term.coefficient, nb::tuple(factors)));
  }
  return nb::tuple(terms);
}

nb::tuple slot_of(const spec::Array& array) {
  nb::list shape;
  for (const Size& extent : array.shape) shape.append(formula_of(extent));
  return nb::make_tuple(array.name, nb::tuple(shape), name_of(array.dtype));
}

/// The arrays that a call must give, the scalars, and the outputs.
nb::tuple signature_of(const Plans& plans) {
  const spec::Pipeline& pipeline = plans.pipeline();
  nb::list arrays;
  nb::list scalars;
  nb::list outputs;
  for (spec::ValueId value = 0; value < pipeline.array_count(); ++value) {
    if (value == spec::kInput || is_required(pipeline, value)) arrays.append(slot_of(pipeline.array(value)));
  }
  for (const spec::Scalar& scalar : pipeline.scalars)
    scalars.append(slot_of({scalar.name, {}, scalar.dtype}));
  for (const spec::Output& output : pipeline.outputs) outputs.append(slot_of(output));
  return nb::make_tuple(arrays, scalars, outputs);
}

nb::list result_shape(const std::string& text, const SizeValues& sizes) {
  const spec::Spec parsed = spec::parse(text, sizes);
  nb::list shape;
  for (const Size& extent : std::get<spec::Pipeline>(parsed.body).outputs.front().shape)
    shape.append(extent.is_constant() ? nb::cast(extent.constant()) : nb::cast(extent.spelling()));
  return shape;
}

}  // namespace

void bind_rewriting(nb::module_& module, nb::class_<Plans>& plans) {
  module.def("result_shape", result_shape);
  using Shardings = std::map<std::string, rewrite::Sharding>;
  using Names = std::vector<std::string>;
  plans.def_prop_ro("canonical", [](const Plans& self) { return self.parsed().canonical; })
      .def_prop_ro("launch_sizes", [](const Plans& self) { return self.pipeline().launch_sizes; })
      .def_prop_ro("signature", signature_of)
      .def("gradient",
           [](const Plans& self, const Names& of, const Names& through, bool conjugates) {
             const rewrite::Gradient gradient =
                 rewrite::differentiate(self.parsed(), {of, through, conjugates});
             return nb::make_tuple(gradient.text, gradient.primal, gradient.seeds, gradient.results,
                                   gradient.are_reached);
           })
      .def("split",
           [](const Plans& self, const SizeValues& sizes, const std::vector<int64_t>& mesh,
              const Shardings& arrays, const Shardings& outputs, bool needs_even_outputs) {
             return rewrite::split(spec::parse(self.parsed().canonical, sizes),
                                   {mesh, arrays, outputs, needs_even_outputs})
                 .dump();
           })
      .def("with_batch_axis", [](const Plans& self, const std::set<std::string>& arrays) {
        return rewrite::add_batch_axis(self.parsed(), arrays);
      });
}

}  // namespace heddle::python
