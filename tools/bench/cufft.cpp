#include "tools/bench/cufft.hpp"

#include <cufft.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>

#include "heddle/error.hpp"

// clang-format off
#define HEDDLE_CUFFT_FUNCTIONS(X)                                                                              \
  X(cufftCreate) X(cufftDestroy) X(cufftSetAutoAllocation) X(cufftMakePlanMany64) X(cufftSetWorkArea)          \
  X(cufftSetStream) X(cufftExecC2C) X(cufftExecR2C) X(cufftExecC2R) X(cufftExecZ2Z) X(cufftExecD2Z) X(cufftExecZ2D)
// clang-format on

namespace heddle::bench {
namespace {

using Use = measure::Testbed::Use;

struct Library {
  Library() {
    const std::string file = fmt::format("libcufft.so.{}", CUFFT_VER_MAJOR);
    void* handle = nullptr;
    for (const char* folder : {"", HEDDLE_CUFFT_FOLDER "/", "/usr/local/cuda/lib64/"}) {
      if (handle == nullptr) handle = dlopen((folder + file).c_str(), RTLD_LAZY);
    }
    if (handle == nullptr)
      throw Error(ErrorKind::driver, fmt::format("cuFFT cannot be loaded ({})", dlerror()));
#define HEDDLE_RESOLVE(name) name = reinterpret_cast<decltype(name)>(dlsym(handle, #name));  // NOLINT
    HEDDLE_CUFFT_FUNCTIONS(HEDDLE_RESOLVE)
  }

#define HEDDLE_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  HEDDLE_CUFFT_FUNCTIONS(HEDDLE_DECLARE)
};

const Library& cufft() {
  static const Library library;
  return library;
}

void check(cufftResult result, const char* doing) {
  if (result == CUFFT_SUCCESS) return;
  throw Error(ErrorKind::driver, fmt::format("cuFFT error {} while {}", static_cast<int>(result), doing));
}

/// The transformed axes as one run, with the batch either all before it or all after.
struct Geometry {
  std::vector<long long> lengths;
  int64_t outer = 1;
  int64_t inner = 1;
};

std::optional<Geometry> geometry_of(const spec::Transform& transform, const reference::Extents& shape) {
  const std::vector<int>& axes = transform.axes;
  const int first = *std::min_element(axes.begin(), axes.end());
  const int last = *std::max_element(axes.begin(), axes.end());
  Geometry geometry{std::vector<long long>(last - first + 1),
                    reference::count_of({shape.begin(), shape.begin() + first}),
                    reference::count_of({shape.begin() + last + 1, shape.end()})};
  for (size_t i = 0; i < axes.size(); ++i) geometry.lengths[axes[i] - first] = transform.lengths[i];
  const bool possible = axes.size() <= 3 && geometry.lengths.size() == axes.size() &&
                        std::min(geometry.outer, geometry.inner) == 1 &&
                        (!transform.real || axes.back() == last);
  return possible ? std::optional(geometry) : std::nullopt;
}

cufftType type_of(const spec::Transform& transform, DType precision) {
  const bool single = precision == DType::float32;
  if (!transform.real) return single ? CUFFT_C2C : CUFFT_Z2Z;
  if (transform.inverse) return single ? CUFFT_C2R : CUFFT_Z2D;
  return single ? CUFFT_R2C : CUFFT_D2Z;
}

}  // namespace

struct CufftPlans::Transform {
  Transform(const spec::Transform& transform, Geometry geometry, DType working_precision)
      : precision(working_precision),
        type(type_of(transform, precision)),
        direction(transform.inverse ? CUFFT_INVERSE : CUFFT_FORWARD) {
    std::vector<long long> in = geometry.lengths;
    std::vector<long long> out = geometry.lengths;
    std::vector<long long>& spectrum = transform.inverse ? in : out;
    if (transform.real) spectrum.back() = spectrum.back() / 2 + 1;
    const int64_t batch = geometry.outer * geometry.inner;
    bytes = batch * reference::count_of({spectrum.begin(), spectrum.end()}) * bytes_of(complex_of(precision));

    // Null extents ask for the basic layout, which is what a user with dense rows would write.
    const bool rows = geometry.inner == 1;
    const auto distance = [&](const auto& extents) {
      return rows ? reference::count_of({extents.begin(), extents.end()}) : 1;
    };
    check(cufft().cufftCreate(&handle), "making a plan");
    check(cufft().cufftSetAutoAllocation(handle, 0), "making a plan");
    check(cufft().cufftMakePlanMany64(handle, static_cast<int>(in.size()), geometry.lengths.data(),
                                      rows ? nullptr : in.data(), geometry.inner, distance(in),
                                      rows ? nullptr : out.data(), geometry.inner, distance(out), type, batch,
                                      &workspace_bytes),
          "making a plan");
  }
  ~Transform() { cufft().cufftDestroy(handle); }
  Transform(const Transform&) = delete;
  Transform& operator=(const Transform&) = delete;

  [[nodiscard]] cufftResult execute(void* in, void* out) const {
    const auto call = [&]<class In, class Out, class... Direction>(
                          cufftResult (*function)(cufftHandle, In*, Out*, Direction...)) {
      return function(handle, static_cast<In*>(in), static_cast<Out*>(out),
                      static_cast<Direction>(direction)...);
    };
    switch (type) {
      case CUFFT_C2C: return call(cufft().cufftExecC2C);
      case CUFFT_R2C: return call(cufft().cufftExecR2C);
      case CUFFT_C2R: return call(cufft().cufftExecC2R);
      case CUFFT_Z2Z: return call(cufft().cufftExecZ2Z);
      case CUFFT_D2Z: return call(cufft().cufftExecD2Z);
      default: return call(cufft().cufftExecZ2D);
    }
  }

  DType precision;
  cufftType type;
  int direction;
  cufftHandle handle = 0;
  int64_t bytes = 0;  ///< Of the larger side.
  size_t workspace_bytes = 0;
};

std::optional<CufftPlans> CufftPlans::make(const measure::Problem& problem) {
  runtime::Device::current();  // cuFFT plans in the calling thread's context.
  CufftPlans plans;
  for (const spec::Op& op : problem.pipeline().ops) {
    const auto* transform = std::get_if<spec::Transform>(&op.action);
    if (transform == nullptr) continue;
    const std::optional<Geometry> geometry =
        geometry_of(*transform, reference::evaluate(op.shape, problem.sizes()));
    if (!geometry) return std::nullopt;
    plans.transforms_.push_back(
        std::make_shared<Transform>(*transform, *geometry, problem.pipeline().precision));
  }
  return plans.transforms_.empty() ? std::nullopt : std::optional(plans);
}

measure::Work CufftPlans::work(measure::Testbed& testbed) const {
  int64_t bytes = 0;
  int64_t workspace_bytes = 0;
  for (const auto& transform : transforms_) {
    bytes = std::max(bytes, transform->bytes);
    workspace_bytes = std::max(workspace_bytes, static_cast<int64_t>(transform->workspace_bytes));
  }
  std::byte* in = testbed.borrow(Use::spare, bytes).data();
  std::byte* out = testbed.borrow(Use::other_spare, bytes).data();
  testbed.fill(in, bytes, transforms_.front()->precision, 1);
  for (const auto& transform : transforms_) {
    check(cufft().cufftSetWorkArea(transform->handle, testbed.borrow(Use::workspace, workspace_bytes).data()),
          "setting its workspace");
    check(cufft().cufftSetStream(transform->handle, testbed.stream()), "setting its stream");
  }
  return [transforms = transforms_, in, out] {
    for (const auto& transform : transforms) check(transform->execute(in, out), "transforming");
  };
}

}  // namespace heddle::bench
