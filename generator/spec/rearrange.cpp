// Reads the patterns of `rearrange`, `repeat` and `reduce`, which are those of einops (Rogozhnikov, 2022).
// Each side of `b (h w) -> w b h` is a list of groups, one per axis of the array, and each group is a list of
// elementary axes. The left side gives the split and its extents, and the right side their new order and how
// they merge. In `repeat` the right side may have axes of its own, as names or as numbers, and in `reduce`
// the left.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "generator/spec/limits.hpp"
#include "generator/spec/op_reader.hpp"
#include "generator/spec/tokens.hpp"

namespace heddle::spec {
namespace {

constexpr std::string_view kEllipsis = "...";
/// Enough to split every axis of an array of the highest rank.
constexpr int kMaxPatternAxes = 2 * kMaxRank;

struct Group {
  std::vector<Token> axes;  ///< Names, `...` and numbers. A `1` leaves no trace.
  Token start;

  /// Whether it stands for any number of the array's axes.
  [[nodiscard]] bool is_ellipsis() const { return start.text == kEllipsis; }
};

using Side = std::vector<Group>;

/// Reads up to the `->` or the end.
Side parse_side(Tokens& tokens, bool takes_numbers) {
  Side side;
  Words seen;
  bool in_group = false;
  while (in_group || (tokens.peek().text != "->" && tokens.peek().kind != Token::Kind::end)) {
    const Token token = tokens.take();
    if (!in_group) side.push_back({{}, token});
    if (token.text == (in_group ? ")" : "(")) {
      in_group = !in_group;
    } else if (token.kind == Token::Kind::name || token.text == kEllipsis) {
      if (std::ranges::find(seen, token.text) != seen.end())
        tokens.fail(token, token.describe() + " is repeated");
      seen.push_back(token.text);
      side.back().axes.push_back(token);
    } else if (token.kind == Token::Kind::number && token.text != "1") {
      if (!takes_numbers)
        tokens.fail(token,
                    R"(the only number allowed is 1; name this axis, and give its extent under "sizes")");
      seen.push_back(token.text);
      side.back().axes.push_back(token);
    } else if (token.text != "1") {
      tokens.fail(token, fmt::format("expected a name, 1, ... or \"{}\", found {}", in_group ? ')' : '(',
                                     token.describe()));
    }
    if (std::max(seen.size(), side.size()) > kMaxPatternAxes) {
      tokens.fail(token,
                  fmt::format("the pattern has more than {} axes, twice the rank limit", kMaxPatternAxes));
    }
  }
  return side;
}

std::string to_string(const Side& side) {
  std::string text;
  for (const Group& group : side) {
    std::string names;
    for (const Token& axis : group.axes) names.append(names.empty() ? "" : " ").append(axis.text);
    text.append(text.empty() ? "" : " ")
        .append(group.start.kind == Token::Kind::name || group.is_ellipsis() ? names : '(' + names + ')');
  }
  return text;
}

class Rearranger {
 public:
  explicit Rearranger(OpReader& op)
      : op_(op),
        repeats_(op.name == "repeat"),
        reduces_(op.name == "reduce"),
        tokens_(op.fields.at("pattern")),
        left_(parse_side(tokens_, reduces_)) {
    tokens_.expect("->");
    right_ = parse_side(tokens_, repeats_);
    if (tokens_.peek().kind != Token::Kind::end)
      tokens_.fail(tokens_.peek(), R"(a pattern has only one "->")");
    op_.canonical.add("pattern", to_string(left_) + " -> " + to_string(right_));
  }

  /// Its `axes` lack those that are reduced.
  Repeat resolve() {
    require_all_in(right_, left_, "left", repeats_);
    if (!reduces_) require_all_in(left_, right_, "right", false);
    read_sizes();
    split();
    merge();
    return result_;
  }

 private:
  static Words names_in(const Side& side) {
    Words names;
    for (const Group& group : side) {
      for (const Token& axis : group.axes) names.push_back(axis.text);
    }
    return names;
  }

  void require_all_in(const Side& side, const Side& other, std::string_view other_name,
                      bool may_be_new) const {
    const Words names = names_in(other);
    for (const Group& group : side) {
      for (const Token& axis : group.axes) {
        if (std::ranges::find(names, axis.text) != names.end() || (may_be_new && axis.text != kEllipsis))
          continue;
        tokens_.fail(axis, fmt::format("{} is not on the {} side; {}", axis.describe(), other_name,
                                       repeats_   ? "repeat only adds axes, by name or by number"
                                       : reduces_ ? "reduce only takes axes away"
                                                  : "every axis must be on both"));
      }
    }
  }

  void read_sizes() {
    const auto node = op_.fields.find("sizes");
    if (!node) return;
    Words names = names_in(repeats_ ? right_ : left_);
    std::erase_if(names, [](std::string_view name) { return !is_identifier(name); });
    for (const Node& key : read_keys(*node)) {
      if (std::ranges::find(names, key.text()) == names.end()) {
        key.fail(
            fmt::format("{} is not in the pattern; {}", quote(key.text()), suggestion(key.text(), names)));
      }
      sizes_.emplace(key.text(), op_.names.read_size(key.value(), {.least = 0}));
    }
    Canonical canonical;
    for (const auto& [name, size] : sizes_) canonical.add(name, size);
    if (!canonical.empty()) op_.canonical.add("sizes", canonical);
  }

  void split() {
    const bool open = std::ranges::any_of(left_, &Group::is_ellipsis);
    const int named = static_cast<int>(left_.size()) - (open ? 1 : 0);
    if (open ? op_.rank() < named : op_.rank() != named) {
      tokens_.source().fail(fmt::format("the left side needs a rank of {}{}, but the shape is {}",
                                        open ? "at least " : "", named, heddle::to_string(op_.shape)));
    }
    auto extent = op_.shape.begin();
    for (const Group& group : left_) {
      if (group.is_ellipsis()) {
        for (int i = named; i < op_.rank(); ++i) add_axis(kEllipsis, *extent++);
      } else {
        split_group(group, *extent++);
      }
    }
  }

  void split_group(const Group& group, const Size& extent) {
    Shape known;
    const Token* unknown = nullptr;
    for (const Token& axis : group.axes) {
      if (axis.text == kEllipsis) tokens_.fail(axis, "on the left side, ... cannot stand in parentheses");
      if (axis.kind == Token::Kind::number) sizes_.emplace(axis.text, new_extent(axis));
      if (const auto given = sizes_.find(axis.text); given != sizes_.end()) {
        known.push_back(given->second);
      } else if (unknown != nullptr) {
        tokens_.fail(
            axis, fmt::format(R"(the extents of {} and {} cannot both be inferred; give one under "sizes")",
                              unknown->describe(), axis.describe()));
      } else {
        unknown = &axis;
      }
    }
    const Node& node = tokens_.source();
    check_element_count(node, known);
    const Size product = element_count(known);
    const std::string cause = fmt::format(
        "at character {}, the extent {} of {} must be {}{}", group.start.offset + 1, extent.spelling(),
        quote(to_string({group})), unknown == nullptr ? "" : "a multiple of ", product.spelling());
    if (unknown != nullptr) {
      sizes_.emplace(unknown->text, divide(node, cause, extent, product));
    } else if (extent != product) {
      fail_unequal(node, cause, extent, product);
    }
    for (const Token& axis : group.axes) add_axis(axis.text, sizes_.at(axis.text));
  }

  void add_axis(std::string_view name, const Size& extent) {
    split_names_.push_back(name);
    result_.split.push_back(extent);
  }

  [[nodiscard]] Size new_extent(const Token& axis) const {
    if (const auto given = sizes_.find(axis.text); given != sizes_.end()) return given->second;
    if (axis.kind == Token::Kind::name)
      tokens_.fail(axis, fmt::format(R"({} is a new axis; give its extent under "sizes")", axis.describe()));
    int64_t extent = 0;
    const char* const last = axis.text.data() + axis.text.size();
    if (std::from_chars(axis.text.data(), last, extent).ptr != last || extent < 1)
      tokens_.fail(axis,
                   fmt::format("{} is no extent; write a whole number from 1 to 2^48", axis.describe()));
    return extent;
  }

  /// The axes of the split that one word on the right stands for. A new one is added to it.
  std::vector<int> axes_for(const Token& word) {
    std::vector<int> axes;
    for (int i = 0; i < std::ssize(split_names_); ++i) {
      if (split_names_[i] == word.text) axes.push_back(i);
    }
    if (!axes.empty() || word.text == kEllipsis) return axes;
    result_.split.emplace_back(1);
    result_.repeated.push_back(new_extent(word));
    check_element_count(tokens_.source(), result_.repeated);
    return {static_cast<int>(result_.split.size()) - 1};
  }

  void merge() {
    check_element_count(tokens_.source(), result_.split);
    result_.repeated = result_.split;
    op_.shape.clear();
    for (const Group& group : right_) {
      Shape extents;
      for (const Token& word : group.axes) {
        for (const int axis : axes_for(word)) {
          result_.axes.push_back(axis);
          extents.push_back(result_.repeated[axis]);
        }
      }
      if (!group.is_ellipsis()) extents = {element_count(extents)};
      op_.shape.insert(op_.shape.end(), extents.begin(), extents.end());
    }
  }

  OpReader& op_;
  bool repeats_;
  bool reduces_;
  Tokens tokens_;
  Side left_;
  Side right_;
  std::map<std::string_view, Size> sizes_;
  Words split_names_;  ///< Of each axis of the split that the left side gives.
  Repeat result_;
};

}  // namespace

Action read_rearrange(OpReader& op) {
  Repeat once = Rearranger(op).resolve();
  return Rearrange{std::move(once.split), std::move(once.axes)};
}

Action read_repeat(OpReader& op) { return Rearranger(op).resolve(); }

Reduce read_reduce_pattern(OpReader& op) {
  Repeat kept = Rearranger(op).resolve();
  Reduce reduce{.split = std::move(kept.split), .order = std::move(kept.axes)};
  for (int axis = 0; axis < std::ssize(reduce.split); ++axis) {
    if (std::ranges::count(reduce.order, axis) == 0) reduce.axes.push_back(axis);
  }
  reduce.order.insert(reduce.order.end(), reduce.axes.begin(), reduce.axes.end());
  return reduce;
}

}  // namespace heddle::spec
