// The C API: each function wraps the C++ API, and turns its exceptions into a status.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "generator/spec/limits.hpp"
#include "generator/support/check.hpp"
#include "heddle/heddle.h"
#include "heddle/heddle.hpp"
#include "runtime/api/plan_state.hpp"
#include "runtime/bundle/catalog.hpp"

struct heddle_options {
  heddle::ContextOptions context;
  heddle::PlanOptions plan;
  std::vector<std::string> of;
  std::vector<std::string> through;
};
struct heddle_context : heddle::Context {};
struct heddle_plan : heddle::Plan {};
struct heddle_arguments : heddle::Arguments {};

namespace {

using heddle::Error;
using heddle::ErrorKind;

static_assert(HEDDLE_MAX_RANK == heddle::spec::kMaxRank);

thread_local std::string last_error;

heddle_status status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid_spec: return HEDDLE_INVALID_SPEC;
    case ErrorKind::invalid_argument: return HEDDLE_INVALID_ARGUMENT;
    case ErrorKind::no_gpu: return HEDDLE_NO_GPU;
    case ErrorKind::no_compiler: return HEDDLE_NO_COMPILER;
    case ErrorKind::compile_failed: return HEDDLE_COMPILE_FAILED;
    case ErrorKind::out_of_memory: return HEDDLE_OUT_OF_MEMORY;
    case ErrorKind::driver: return HEDDLE_DRIVER_ERROR;
    case ErrorKind::internal: break;
  }
  return HEDDLE_INTERNAL_ERROR;
}

template <class Action>
heddle_status guarded(Action action) {
  try {
    action();
    return HEDDLE_OK;
  } catch (const Error& error) {
    last_error = error.what();
    return status_of(error.kind());
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";  // Short enough to need none.
    return HEDDLE_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    last_error = error.what();
    return HEDDLE_INTERNAL_ERROR;
  }
}

template <class T>
T* not_null(T* pointer, const char* name) {
  if (pointer == nullptr) heddle::refuse(fmt::format("`{}` is null", name));
  return pointer;
}
#define GIVEN(pointer) not_null(pointer, #pointer)

/// The place for a new handle is checked first, so that none is made in vain and leaked.
template <class Handle, class Make>
heddle_status create(Handle** result, Make make) {
  return guarded([&] {
    GIVEN(result);
    *result = new Handle{make()};
  });
}

template <class Number>
Number number_from(std::string_view name, std::string_view text,
                   Number most = std::numeric_limits<Number>::max()) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size() && number <= most) return number;
  heddle::refuse(fmt::format("option '{}' takes a whole number up to {}, not '{}'", name, most, text));
}

void set_option(heddle_options& options, std::string_view name, std::string_view value) {
  const auto flag = [&] { return number_from(name, value, 1U) == 1; };
  if (name == "cache_dir") {
    options.context.cache_dir = value;
  } else if (name == "shared_cache_dir") {
    options.context.shared_cache_dirs.emplace_back(value);
  } else if (name == "memory_only") {
    options.context.memory_only = flag();
  } else if (name == "disk_limit_bytes") {
    options.context.disk_limit_bytes = number_from<uint64_t>(name, value);
  } else if (name == "memory_limit_bytes") {
    options.context.memory_limit_bytes = number_from<uint64_t>(name, value);
  } else if (name == "compile") {
    options.context.compile = flag();
  } else if (name == "tuning_file") {
    options.context.tuning_file = value;
  } else if (name == "prepare_generic") {
    options.plan.prepare_generic = flag();
  } else if (name == "of" || name == "through") {
    (name == "of" ? options.of : options.through).emplace_back(value);
  } else if (name == "device") {
    options.plan.device = number_from<int>(name, value);
  } else {
    heddle::refuse(fmt::format("there is no option '{}'", name));
  }
}

heddle_options or_defaults(const heddle_options* options) {
  return options != nullptr ? *options : heddle_options{};
}

heddle::Sizes sizes_of(const heddle_arguments* arguments) {
  if (arguments == nullptr) return {};
  const auto& sizes = heddle::runtime::Access::sizes(*arguments);
  return {sizes.begin(), sizes.end()};
}

void give_shape(const std::vector<int64_t>& shape, int* rank, int64_t* extents) {
  GIVEN(rank);
  std::ranges::copy(shape, GIVEN(extents));
  *rank = static_cast<int>(shape.size());
}

}  // namespace

const char* heddle_version() { return HEDDLE_VERSION; }
const char* heddle_last_error() { return last_error.c_str(); }

heddle_status heddle_options_create(heddle_options** options) {
  return create(options, [] { return heddle_options{}; });
}

heddle_status heddle_options_set(heddle_options* options, const char* name, const char* value) {
  return guarded([&] { set_option(*GIVEN(options), GIVEN(name), GIVEN(value)); });
}

heddle_status heddle_options_set_size(heddle_options* options, const char* name, int64_t value) {
  return guarded([&] { GIVEN(options)->plan.sizes[GIVEN(name)] = value; });
}

heddle_status heddle_options_set_log(heddle_options* options, void (*log)(const char*, void*), void* user) {
  return guarded([&] {
    GIVEN(options)->context.log = [log, user](std::string_view message) {
      if (log != nullptr) log(std::string(message).c_str(), user);
    };
  });
}

void heddle_options_destroy(heddle_options* options) { delete options; }

heddle_status heddle_context_create(const heddle_options* options, heddle_context** context) {
  return create(context, [&] { return heddle::Context(or_defaults(options).context); });
}

heddle_status heddle_context_load_bundle(heddle_context* context, const char* path) {
  return guarded([&] { GIVEN(context)->load_bundle(GIVEN(path)); });
}

void heddle_context_destroy(heddle_context* context) { delete context; }

heddle_status heddle_embed_bundle(const void* data, size_t bytes) {
  return guarded([&] { heddle::runtime::embed_bundle({static_cast<const char*>(GIVEN(data)), bytes}); });
}

heddle_status heddle_gradient(const char* json, const heddle_options* options, const char** gradient) {
  thread_local std::string latest;
  return guarded([&] {
    GIVEN(gradient);
    const heddle_options given = or_defaults(options);
    latest =
        heddle::Spec::from_text(GIVEN(json)).gradient({given.of, given.through, given.plan.sizes}).text();
    *gradient = latest.c_str();
  });
}

heddle_status heddle_plan_from_text(heddle_context* context, const char* json, const heddle_options* options,
                                    heddle_plan** plan) {
  return create(plan, [&] {
    return GIVEN(context)->plan(heddle::Spec::from_text(GIVEN(json)), or_defaults(options).plan);
  });
}

heddle_status heddle_plan_from_file(heddle_context* context, const char* path, const heddle_options* options,
                                    heddle_plan** plan) {
  return create(plan, [&] {
    return GIVEN(context)->plan(heddle::Spec::from_file(GIVEN(path)), or_defaults(options).plan);
  });
}

void heddle_plan_destroy(heddle_plan* plan) { delete plan; }

heddle_status heddle_arguments_create(heddle_arguments** arguments) {
  return create(arguments, [] { return heddle::Arguments(); });
}

heddle_status heddle_arguments_set_input(heddle_arguments* arguments, const void* data,
                                         const void* imaginary) {
  return guarded([&] { GIVEN(arguments)->input(data, imaginary); });
}

heddle_status heddle_arguments_set_output(heddle_arguments* arguments, void* data, void* imaginary) {
  return guarded([&] { GIVEN(arguments)->output(data, imaginary); });
}

heddle_status heddle_arguments_set_named_output(heddle_arguments* arguments, const char* name, void* data,
                                                void* imaginary) {
  return guarded([&] { GIVEN(arguments)->output(GIVEN(name), data, imaginary); });
}

heddle_status heddle_arguments_set_operand(heddle_arguments* arguments, const char* name, const void* data,
                                           const void* imaginary) {
  return guarded([&] { GIVEN(arguments)->operand(GIVEN(name), data, imaginary); });
}

heddle_status heddle_arguments_set_scalar(heddle_arguments* arguments, const char* name, double real,
                                          double imaginary) {
  return guarded([&] { GIVEN(arguments)->scalar(GIVEN(name), {real, imaginary}); });
}

heddle_status heddle_arguments_set_integer_scalar(heddle_arguments* arguments, const char* name,
                                                  int64_t value) {
  return guarded([&] { GIVEN(arguments)->scalar(GIVEN(name), value); });
}

heddle_status heddle_arguments_set_size(heddle_arguments* arguments, const char* name, int64_t value) {
  return guarded([&] { GIVEN(arguments)->size(GIVEN(name), value); });
}

heddle_status heddle_arguments_set_workspace(heddle_arguments* arguments, void* data, size_t bytes) {
  return guarded([&] { GIVEN(arguments)->workspace(data, bytes); });
}

void heddle_arguments_destroy(heddle_arguments* arguments) { delete arguments; }

heddle_status heddle_plan_launch(const heddle_plan* plan, const heddle_arguments* arguments, void* stream) {
  return guarded([&] { GIVEN(plan)->launch(*GIVEN(arguments), static_cast<heddle::Stream>(stream)); });
}

heddle_status heddle_plan_output_shape(const heddle_plan* plan, const heddle_arguments* arguments, int* rank,
                                       int64_t* extents) {
  return guarded([&] { give_shape(GIVEN(plan)->output_shape(sizes_of(arguments)), rank, extents); });
}

heddle_status heddle_plan_workspace_bytes(const heddle_plan* plan, const heddle_arguments* arguments,
                                          size_t* bytes) {
  return guarded([&] { *GIVEN(bytes) = GIVEN(plan)->workspace_bytes(sizes_of(arguments)); });
}

heddle_status heddle_plan_output_dtype(const heddle_plan* plan, const char** dtype) {
  return guarded([&] { *GIVEN(dtype) = heddle::name_of(GIVEN(plan)->output_dtype()).data(); });
}

heddle_status heddle_plan_output_name(const heddle_plan* plan, size_t index, const char** name) {
  return guarded([&] {
    const auto& outputs = heddle::runtime::Access::state(*GIVEN(plan)).pipeline().outputs;
    *GIVEN(name) = index < outputs.size() ? outputs[index].name.c_str() : nullptr;
  });
}

heddle_status heddle_plan_shape_of(const heddle_plan* plan, const char* output,
                                   const heddle_arguments* arguments, int* rank, int64_t* extents) {
  return guarded(
      [&] { give_shape(GIVEN(plan)->shape_of(GIVEN(output), sizes_of(arguments)), rank, extents); });
}

heddle_status heddle_plan_dtype_of(const heddle_plan* plan, const char* output, const char** dtype) {
  return guarded([&] { *GIVEN(dtype) = heddle::name_of(GIVEN(plan)->dtype_of(GIVEN(output))).data(); });
}
