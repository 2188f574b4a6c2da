// An answer to one of the planner's choices, as a small value that can be stored and given back:
//
//     {"kind": "patch", "tile": [64, 32], "threads": 256, "runs": [4, 4]}
//
// A field at its default is left out, so answers that were stored before it existed keep their meaning.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace heddle {

struct Answer {
  struct Value;
  using List = std::vector<Value>;

  /// A flag, an integer, a word, or a list of values.
  struct Value {
    std::variant<bool, int64_t, std::string, List> held;

    bool operator==(const Value& other) const;
  };

  std::string kind;
  /// The fields say what was decided.
  std::map<std::string, Value> fields;
  /// The figures follow from the fields and the GPU, and may move from one release to the next.
  std::map<std::string, int64_t> figures;
  /// A relay has the schedules of its kernels here.
  std::vector<Answer> parts;

  /// Sets a field that is a flag, unless it is off.
  void flag(const std::string& name, bool is_on);

  bool operator==(const Answer& other) const;
};

template <class Items>
Answer::Value list_of(const Items& items) {
  Answer::List list;
  for (const auto& item : items) list.push_back({item});
  return {std::move(list)};
}

/// The position of the candidate that `wanted` asks for. That has the same kind and fields, and of several
/// such it has the nearest figures.
std::optional<size_t> find_answer(const Answer& wanted, std::span<const Answer> candidates);

/// The line that people read, as in `tile 64x32, 256 threads, runs of 4 exchanged for runs of 4`.
std::string to_string(const Answer& answer);
std::vector<std::string> lines_of(const std::vector<Answer>& answers);

/// The answer that a line stands for, in the wording of version 1 of the tuning file. Any other line becomes
/// an answer of the kind `kLineKind`, which asks for the candidate that prints just so.
Answer answer_from_line(const std::string& line);

inline constexpr const char* kLineKind = "line";

}  // namespace heddle
