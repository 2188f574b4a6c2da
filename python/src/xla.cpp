#include "python/src/xla.hpp"

#include <algorithm>
#include <bit>

#include "generator/support/check.hpp"
#include "runtime/api/plan_state.hpp"
#include "runtime/gpu/device.hpp"

namespace heddle::python {
namespace {

class Registry {
 public:
  int64_t number_of(const std::shared_ptr<Plans>& plans) {
    const std::lock_guard lock(mutex_);
    const int64_t number = std::ranges::find(plans_, plans) - plans_.begin();
    if (number == std::ssize(plans_)) plans_.push_back(plans);
    return number;
  }

  Plans& at(int64_t number) {
    const std::lock_guard lock(mutex_);
    return *plans_.at(number);
  }

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<Plans>> plans_;
};

Registry& registry() {
  static auto* const all = new Registry;  // Never destroyed, since XLA's threads may run during exit.
  return *all;
}

Arguments decode_call(const xla::CallFrame& frame, const spec::Pipeline& pipeline) {
  const xla::Words& words = *frame.attributes.items[0];
  ensure(words.count == 2 + pipeline.launch_sizes.size() + 2 * pipeline.scalars.size(),
         "a custom call is as it was encoded");
  const int64_t* word = words.data + 2;
  Arguments arguments;
  SizeValues sizes;
  for (const std::string& name : pipeline.launch_sizes) arguments.size(name, sizes[name] = *word++);
  for (const spec::Scalar& scalar : pipeline.scalars) {
    if (is_integer(scalar.dtype)) {
      arguments.scalar(scalar.name, word[0]);
    } else {
      arguments.scalar(scalar.name, {std::bit_cast<double>(word[0]), std::bit_cast<double>(word[1])});
    }
    word += 2;
  }

  const xla::Buffer* const* buffer = frame.arguments.items;
  const auto bind = [&](const spec::Array& array, bool is_output) {
    point_at(arguments, array, is_output, {buffer[0]->data, array.planar ? buffer[1]->data : nullptr}, sizes);
    buffer += array.planes();
  };
  for (spec::ValueId value = 0; value < pipeline.array_count(); ++value) {
    if (value == spec::kInput || is_required(pipeline, value)) bind(pipeline.array(value), false);
  }
  buffer = frame.results.items;
  for (const spec::Output& output : pipeline.outputs) bind(output, true);
  return arguments;
}

/// It was sized for the GPU that the call was traced on, so another kind of GPU may need more.
void* workspace_of(const xla::CallFrame& frame, size_t bytes) {
  const bool enough = static_cast<int64_t>(bytes) <= frame.attributes.items[0]->data[1];
  return enough ? frame.results.items[frame.results.count - 1]->data : nullptr;
}

xla::Error* execute(const xla::CallFrame& frame, bool on_host) {
  Plans& plans = registry().at(frame.attributes.items[0]->data[0]);
  if (plans.simulated() != on_host) {
    refuse(on_host ? "the arrays are not on a CUDA device; move them there, or plan with backend=\"sim\""
                   : "the arrays must be in host memory, since the plan runs on the simulator");
  }
  const Arguments arguments = decode_call(frame, plans.pipeline());
  if (on_host) {
    plans.simulate(arguments);
    return nullptr;
  }
  xla::StreamRequest request{.context = frame.context};
  if (xla::Error* error = frame.api->get_stream(&request)) return error;
  // XLA has made the GPU's primary context current.
  runtime::Access::state(plans.on_device(runtime::Device::current()->handle()))
      .launch(arguments, static_cast<Stream>(request.stream),
              [&](size_t bytes) { return workspace_of(frame, bytes); });
  return nullptr;
}

xla::Error* handle(const xla::CallFrame& frame, bool on_host) {
  if (xla::Extension* query = frame.header.extensions;
      query != nullptr && query->type == xla::kMetadataExtension) {
    // XLA refuses a version that is newer than its own, or so old that it has dropped it.
    const int minor =
        std::clamp(frame.api->version.minor_version, xla::kOldestMinorVersion, xla::kNewestMinorVersion);
    query->metadata->version = {{}, xla::kMajorVersion, minor};
    query->metadata->traits = 0;
    return nullptr;
  }
  const auto failure = [&](const std::exception& error, int code) {
    xla::ErrorRequest request{.message = error.what(), .code = code};
    return frame.api->create_error(&request);
  };
  try {
    return execute(frame, on_host);
  } catch (const Error& error) {
    return failure(error,
                   error.kind() == ErrorKind::invalid_argument ? xla::kInvalidArgument : xla::kInternalError);
  } catch (const std::exception& error) {
    return failure(error, xla::kInternalError);
  }
}

}  // namespace

std::vector<int64_t> encode_call(const std::shared_ptr<Plans>& plans, const Arguments& arguments,
                                 size_t workspace_bytes) {
  std::vector<int64_t> words{registry().number_of(plans), static_cast<int64_t>(workspace_bytes)};
  const runtime::NamedSizes& given = runtime::Access::sizes(arguments);
  const SizeValues sizes(given.begin(), given.end());
  for (const std::string& name : plans->pipeline().launch_sizes) words.push_back(sizes.at(name));
  const std::vector<ScalarValue> values = runtime::Access::bindings(arguments, plans->pipeline()).scalars;
  for (size_t i = 0; i < values.size(); ++i) {
    for (const int part : {0, 1}) {
      const ScalarArgument word{
          .part = part, .bytes = 8, .is_integer = is_integer(plans->pipeline().scalars[i].dtype)};
      words.push_back(static_cast<int64_t>(word.bits_of(values[i])));
    }
  }
  return words;
}

xla::Error* handle_on_gpu(xla::CallFrame* frame) { return handle(*frame, false); }
xla::Error* handle_on_host(xla::CallFrame* frame) { return handle(*frame, true); }

}  // namespace heddle::python
