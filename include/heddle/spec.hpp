// Specs: read from a file, given as text, or built in code. docs/spec.md defines the format.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "heddle/dtype.hpp"
#include "heddle/export.h"
#include "heddle/plan.hpp"

namespace heddle {

struct GradientOptions {
  /// What the gradient is taken with respect to: `input`, operands or scalars. By default the input.
  std::vector<std::string> of = {};
  /// The outputs that the loss depends on. By default, all that are not integers.
  std::vector<std::string> through = {};
  /// Sizes that become constants.
  Sizes sizes = {};
};

/// The text of a spec. It is validated when a plan or a kernel is made from it.
class HEDDLE_API Spec {
 public:
  /// Throws `invalid_argument` if the file cannot be read.
  static Spec from_file(const std::string& path);
  static Spec from_text(std::string json);

  [[nodiscard]] const std::string& text() const { return text_; }
  /// The file that it came from, or empty.
  [[nodiscard]] const std::string& path() const { return path_; }

  /// The spec of a pipeline's gradient, whose input is the gradient of this one's output. For a linear
  /// pipeline, that is its adjoint. docs/gradients.md names its arrays.
  [[nodiscard]] Spec gradient(const GradientOptions& options = {}) const;

 private:
  Spec(std::string text, std::string path) : text_(std::move(text)), path_(std::move(path)) {}

  std::string text_;
  std::string path_;
};

/// What a key of a spec can hold: a number, a name, a type, a list such as `{"batch", 512}`, or an object.
class HEDDLE_API SpecValue {
 public:
  using Members = std::vector<std::pair<std::string, SpecValue>>;

  template <std::integral Integer>
  SpecValue(Integer value) : json_(std::to_string(value)) {}
  SpecValue(bool value) : json_(value ? "true" : "false") {}
  SpecValue(double value);
  SpecValue(const std::string& text);
  SpecValue(const char* text) : SpecValue(std::string(text)) {}
  SpecValue(DType dtype);
  /// The empty list.
  SpecValue() = default;
  SpecValue(std::initializer_list<SpecValue> items) : json_(list(items)) {}
  template <class Item>
  SpecValue(const std::vector<Item>& items) : json_(list(items)) {}
  static SpecValue object(const Members& members);

  [[nodiscard]] const std::string& json() const { return json_; }

 private:
  template <class Items>
  static std::string list(const Items& items) {
    std::string json;
    for (const auto& item : items) json += (json.empty() ? "" : ", ") + SpecValue(item).json_;
    return "[" + json + "]";
  }

  std::string json_ = "[]";
};

/// Builds the spec of a pipeline, with the keys of the JSON format:
///
///     Pipeline({"batch", 512}, DType::complex64).op("fft").op("fftshift", {{"axes", {-1}}})
class HEDDLE_API Pipeline {
 public:
  using Keys = SpecValue::Members;

  /// Describes the input. `layout` may hold `strides`, `offset` and `planar`.
  Pipeline(const SpecValue& shape, DType dtype, const Keys& layout = {});

  Pipeline& operand(const std::string& name, const SpecValue& shape, DType dtype, const Keys& layout = {});
  Pipeline& scalar(const std::string& name, DType dtype);
  Pipeline& op(const std::string& name, const Keys& keys = {});
  Pipeline& output(const Keys& keys);
  /// Adds the value of this name, which an op's `as` gave it, to `outputs`.
  Pipeline& output(const std::string& name, const Keys& keys);
  /// Sets a top-level key, such as `name`, `precision` or `in_place`.
  Pipeline& set(const std::string& key, const SpecValue& value);

  operator Spec() const;

 private:
  Keys top_;
  Keys operands_;
  Keys scalars_;
  Keys outputs_;
  std::vector<SpecValue> ops_;
};

}  // namespace heddle
