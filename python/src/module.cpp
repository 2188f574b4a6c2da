// heddle._native: plans that take DLPack arrays. What differs between frameworks is in heddle/_frameworks.py.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "generator/support/check.hpp"
#include "heddle/heddle.h"
#include "heddle/heddle.hpp"
#include "python/src/call.hpp"
#include "python/src/rewrite.hpp"
#include "python/src/xla.hpp"
#include "runtime/api/plan_state.hpp"
#include "runtime/compile/nvrtc_file.hpp"
#include "runtime/gpu/device.hpp"
#include "tools/cli/command_line.hpp"

namespace heddle::python {
namespace {

nb::tuple tuple_of(const int64_t* numbers, size_t count) {
  nb::list list;
  for (size_t i = 0; i < count; ++i) list.append(numbers[i]);
  return nb::tuple(list);
}

/// Has the `Framework` make an output like the array `like`, binds it, and returns it.
nb::object new_output(Call& call, const spec::Output& output, nb::handle framework, nb::handle like) {
  // Python looks an interned name up much faster. They last as long as the process.
  static const nb::handle kEmpty = PyUnicode_InternFromString("empty");
  static const nb::handle kLend = PyUnicode_InternFromString("lend");
  const std::vector<int64_t> extents = call.new_output_shape(output);
  const nb::tuple shape = tuple_of(extents.data(), extents.size());
  const nb::object dtype = nb::cast(name_of(output.plane_type()));
  nb::object array = framework.attr(kEmpty)(shape, dtype, like);
  nb::object lent = framework.attr(kLend)(array);
  if (output.planar) {
    const nb::object imaginary = framework.attr(kEmpty)(shape, dtype, like);
    array = nb::make_tuple(array, imaginary);
    lent = nb::make_tuple(lent, framework.attr(kLend)(imaginary));
  }
  call.bind_output(output, lent);
  return array;
}

/// `outputs` has a lent array for each of the spec's, or None for one that is to be made and put in
/// `results`.
void run(Plans& plans, nb::handle input, const nb::list& outputs, const nb::dict& values,
         const nb::list& results, nb::handle framework, nb::handle like, std::intptr_t stream) {
  Call call(plans.parsed(), plans.simulated(), input, values);
  const std::vector<spec::Output>& declared = plans.pipeline().outputs;
  for (size_t k = 0; k < declared.size(); ++k) {
    if (!outputs[k].is_none()) call.bind_output(declared[k], outputs[k]);
  }
  for (size_t k = 0; k < declared.size(); ++k) {
    if (outputs[k].is_none()) results[k] = new_output(call, declared[k], framework, like);
  }
  call.finish();
  View workspace;  // The framework gets it back once the kernels are in its stream.
  const auto take_workspace = [&](size_t bytes) -> void* {
    const nb::gil_scoped_acquire locked;
    const nb::object array = framework.attr("workspace")(bytes, like);
    if (array.is_none()) return nullptr;
    workspace = view_of(array, "the workspace", true);
    return const_cast<void*>(static_cast<const void*>(workspace.data()));
  };
  const nb::gil_scoped_release unlocked;
  if (plans.simulated()) return plans.simulate(call.arguments());
  const bool is_unknown = stream == -1;
  const auto handle = is_unknown ? CU_STREAM_LEGACY : static_cast<Stream>(runtime::pointer_to(stream));
  runtime::Access::state(plans.on_device(call.device())).launch(call.arguments(), handle, take_workspace);
  if (!is_unknown) return;
  const runtime::Device::Scope scope(*runtime::Device::primary(call.device()), handle);
  runtime::check(runtime::driver().cuStreamSynchronize(handle), "waiting for the result");
}

/// Checks a call on outlines, and returns the outputs' shapes, the workspace's bytes and the call for XLA.
nb::tuple trace(const std::shared_ptr<Plans>& plans, nb::handle input, const nb::dict& values, int device) {
  Call call(plans->parsed(), plans->simulated(), input, values);
  nb::list shapes;
  for (const spec::Output& output : plans->pipeline().outputs) {
    const std::vector<int64_t> shape = call.new_output_shape(output);
    const nb::object plane =
        nb::cast(Outline{{shape.begin(), shape.end()}, std::string(name_of(output.plane_type()))});
    call.bind_output(output, output.planar ? nb::object(nb::make_tuple(plane, plane)) : plane);
    shapes.append(tuple_of(shape.data(), shape.size()));
  }
  call.finish();
  runtime::check_sizes(plans->pipeline(), call.sizes());
  size_t workspace_bytes = 0;
  if (!plans->simulated()) {
    const nb::gil_scoped_release unlocked;
    workspace_bytes = runtime::Access::state(plans->on_device(device)).workspace_bytes(call.arguments());
  }
  return nb::make_tuple(shapes, workspace_bytes, encode_call(plans, call.arguments(), workspace_bytes));
}

/// For each: its name, the dtype of its planes, whether it is planar, and the array that it overwrites or
/// None.
nb::list outputs_of(const Plans& plans) {
  nb::list outputs;
  for (const spec::Output& output : plans.pipeline().outputs) {
    const nb::object overwritten =
        output.overwrites ? nb::cast(plans.pipeline().array(*output.overwrites).name) : nb::none();
    outputs.append(nb::make_tuple(output.name, name_of(output.plane_type()), output.planar, overwritten));
  }
  return outputs;
}

/// By name, whether a call must give each.
std::map<std::string, bool> operands_of(const Plans& plans) {
  std::map<std::string, bool> operands;
  for (spec::ValueId value = 1; value < plans.pipeline().array_count(); ++value)
    operands[plans.pipeline().array(value).name] = is_required(plans.pipeline(), value);
  return operands;
}

nb::tuple describe(nb::handle array, const std::string& role) {
  const View view = view_of(array, role);
  if (dtype_name(view).empty()) refuse(role + " has a dtype that Heddle lacks");
  return nb::make_tuple(tuple_of(view.shape_ptr(), view.ndim()), dtype_name(view),
                        tuple_of(strides_of(view).data(), view.ndim()));
}

/// Whether it is made of Python's own numbers, strings and containers alone, and so has an exact `repr`.
bool is_plain(nb::handle value, int depth_left) {
  PyObject* const object = value.ptr();
  if (PyDict_CheckExact(object)) {
    for (const auto [key, item] : nb::borrow<nb::dict>(value)) {
      if (depth_left == 0 || !is_plain(key, 0) || !is_plain(item, depth_left - 1)) return false;
    }
    return true;
  }
  if (PyList_CheckExact(object) || PyTuple_CheckExact(object)) {
    PyObject** const items = PySequence_Fast_ITEMS(object);
    return depth_left > 0 && std::all_of(items, items + PySequence_Fast_GET_SIZE(object),
                                         [&](PyObject* item) { return is_plain(item, depth_left - 1); });
  }
  return PyUnicode_CheckExact(object) || PyLong_CheckExact(object) || PyFloat_CheckExact(object) ||
         PyBool_Check(object) || value.is_none();
}

/// Paths, specs and command lines come as bytes, since they may be in any encoding.
std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

std::vector<std::string> strings_of(const std::vector<nb::bytes>& list) {
  std::vector<std::string> strings(list.size());
  std::ranges::transform(list, strings.begin(), string_of);
  return strings;
}

Context make_context(const nb::bytes& cache_dir, const std::vector<nb::bytes>& shared_cache_dirs,
                     bool memory_only, std::optional<std::uint64_t> disk_limit_bytes,
                     std::optional<std::uint64_t> memory_limit_bytes, bool compile,
                     const nb::bytes& tuning_file) {
  const auto log = [](std::string_view message) {
    const nb::gil_scoped_acquire locked;
    const nb::bytes text(message.data(), message.size());
    nb::module_::import_("heddle._errors").attr("log")(text);
  };
  const ContextOptions defaults;
  return Context({.cache_dir = string_of(cache_dir),
                  .shared_cache_dirs = strings_of(shared_cache_dirs),
                  .memory_only = memory_only,
                  .disk_limit_bytes = disk_limit_bytes.value_or(defaults.disk_limit_bytes),
                  .memory_limit_bytes = memory_limit_bytes.value_or(defaults.memory_limit_bytes),
                  .compile = compile,
                  .log = log,
                  .tuning_file = string_of(tuning_file)});
}

/// Messages go as bytes, since they may quote a file's name or text in any encoding.
void translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object made = nb::module_::import_("heddle._errors")
                                .attr("error_for")(static_cast<int>(error.kind()), nb::bytes(error.what()));
    PyErr_SetObject(made.type().ptr(), made.ptr());
  }
}

int run_tool(const std::vector<nb::bytes>& arguments) {
  return cli::run_command_line(
      strings_of(arguments),
      {std::cin, std::cout, std::cerr, isatty(STDOUT_FILENO) != 0, isatty(STDERR_FILENO) != 0});
}

}  // namespace
}  // namespace heddle::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace heddle;
  using namespace heddle::python;
  using namespace nanobind::literals;
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;

  nb::register_exception_translator(translate);
  nb::set_leak_warnings(false);  // Frameworks keep modules, and so plans, alive past the interpreter's end.
  module.attr("version") = heddle_version();
  module.def("describe", describe).def("run_tool", run_tool);
  constexpr int kDeeperThanOps = 8;
  module.def(
      "is_plain", [](nb::handle value) { return is_plain(value, kDeeperThanOps); }, "value"_a.none());
  module.def("add_nvrtc_folder",
             [](const nb::bytes& folder) { runtime::add_nvrtc_folder(string_of(folder)); });
  module.attr("xla_gpu_handler") = nb::capsule(reinterpret_cast<void*>(handle_on_gpu));
  module.attr("xla_host_handler") = nb::capsule(reinterpret_cast<void*>(handle_on_host));

  nb::class_<Outline>(module, "Outline").def(nb::init<std::vector<size_t>, std::string>());
  nb::class_<Spec>(module, "Spec")
      .def_static("from_file", [](const nb::bytes& path) { return Spec::from_file(string_of(path)); })
      .def_static("from_text", [](const nb::bytes& json) { return Spec::from_text(string_of(json)); });
  nb::class_<Context>(module, "Context")
      .def(nb::new_(&make_context), "cache_dir"_a, "shared_cache_dirs"_a, "memory_only"_a,
           "disk_limit_bytes"_a.none(), "memory_limit_bytes"_a.none(), "compile"_a, "tuning_file"_a)
      .def("load_bundle", [](Context& context, const nb::bytes& path) {
        const std::string file = string_of(path);
        const nb::gil_scoped_release unlocked;
        context.load_bundle(file);
      });
  nb::class_<Plans> plans_class(module, "Plans");
  bind_rewriting(module, plans_class);
  plans_class
      .def(nb::new_([](const Context& context, const Spec& spec, const Sizes& sizes, bool simulated) {
        // Made by C++, so that XLA's threads can hold it without the interpreter.
        return std::make_shared<Plans>(context, spec, sizes, simulated);
      }))
      .def("run", run)
      .def("trace", trace)
      .def(
          "prepare",
          [](Plans& plans, int device) {
            if (!plans.simulated()) plans.on_device(device, true);
          },
          Unlocked())
      .def("check_sizes",
           [](const Plans& plans, const Sizes& sizes) { runtime::check_sizes(plans.pipeline(), sizes); })
      .def("kernel_count", &Plans::kernel_count, Unlocked())
      .def("workspace_bytes", &Plans::workspace_bytes, Unlocked())
      .def("explanation", &Plans::explanation, Unlocked())
      .def("tune", &Plans::tune, Unlocked())
      .def_prop_ro("name", [](const Plans& plans) { return plans.parsed().name; })
      .def_prop_ro("fixed_sizes", [](const Plans& plans) { return plans.parsed().fixed_sizes; })
      .def_prop_ro("in_place", [](const Plans& plans) { return plans.pipeline().is_in_place(); })
      .def_prop_ro("is_double",
                   [](const Plans& plans) { return plans.pipeline().precision == DType::float64; })
      .def_prop_ro("has_named_outputs", [](const Plans& plans) { return plans.pipeline().has_named_outputs; })
      .def_prop_ro("outputs", outputs_of)
      .def_prop_ro("operands", operands_of);
}
