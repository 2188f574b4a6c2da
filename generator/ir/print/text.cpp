#include "generator/ir/print/text.hpp"

#include "generator/support/check.hpp"
#include "generator/support/keywords.hpp"
#include "templates/templates.hpp"

namespace heddle::ir::print {
namespace {

/// Beyond the keywords.
constexpr std::string_view kReserved =
    // Macros of the host's headers, which nvcc includes.
    " errno linux math_errhandling stderr stdin stdout unix"
    // What printed code refers to.
    " atomicAdd await_kernel_before shared"
    " atan2 atan2f ceil ceilf copysign copysignf erf erff erfc erfcf exp expf expm1 expm1f fabs fabsf"
    " floor floorf fma fmaf hypot hypotf log logf log10 log10f log1p log1pf log2 log2f max min pow powf rint"
    " rintf sqrt sqrtf tanh tanhf ";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_letter(char c) { return is_upper(c) || (c >= 'a' && c <= 'z'); }

/// Only printable ASCII, and no backslash at the end, which would splice the next line into the comment.
std::string comment_line(std::string_view text, int indent) {
  std::string line = std::string(indent, ' ') + "// ";
  for (const char c : text) line += c >= ' ' && c <= '~' ? c : '?';
  while (line.back() == ' ') line.pop_back();
  return line + (line.back() == '\\' || line.ends_with("?\?/") ? " .\n" : "\n");
}

}  // namespace

std::string comment(std::string_view text, int indent) {
  const std::size_t width = kColumns - 3 - indent;
  std::string lines;
  while (text.size() > width) {
    const std::size_t space = text.rfind(' ', width);
    if (space == std::string_view::npos || space <= text.find_first_not_of(' ')) break;
    lines += comment_line(text.substr(0, space), indent);
    text.remove_prefix(space + 1);
  }
  return lines + comment_line(text, indent);
}

std::string json_comment(std::string_view json) {
  std::string lines;
  std::string line = "  ";
  int depth = 0;
  bool quoted = false;
  for (std::size_t k = 0; k < json.size(); ++k) {
    const char c = json[k];
    line += c;
    if (quoted && c == '\\' && k + 1 < json.size()) line += json[++k];
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
    const bool before_object = k + 1 < json.size() && json[k + 1] == '{';
    if (c == ',' && (depth == 1 || before_object || line.size() > kColumns - 20)) {
      lines += comment_line(line, 0);
      line.assign(depth == 1 ? 3 : 11, ' ');
    } else if (c == ',' || c == ':') {
      line += ' ';
    }
  }
  return lines + comment_line(line, 0);
}

std::string signature(const std::string& head, const std::vector<std::string>& items) {
  const auto joined = [&](const char* separator) {
    std::string list;
    for (const std::string& item : items) list += (list.empty() ? "" : separator) + item;
    return list + ")";
  };
  const std::string line = head + "(" + joined(", ");
  return line.size() + 2 <= kColumns ? line : head + "(\n    " + joined(",\n    ");
}

std::string fill(std::string_view skeleton, const std::map<std::string_view, std::string>& holes) {
  std::string_view rest = templates::text(skeleton);
  ensure(!rest.empty(), "the skeleton exists");
  std::string filled;
  for (std::size_t open = 0; (open = rest.find('@')) != std::string_view::npos;) {
    const std::size_t close = rest.find('@', open + 1);
    filled += rest.substr(0, open);
    filled += holes.at(rest.substr(open + 1, close - open - 1));
    rest.remove_prefix(close + 1);
  }
  return filled += rest;
}

bool is_reserved(std::string_view name) {
  return is_keyword(name) || kReserved.find(" " + std::string(name) + " ") != kReserved.npos;
}

std::string Names::unique(std::string_view suggestion) {
  std::string name;
  for (const char c : suggestion) {
    if (is_letter(c) || is_digit(c)) {
      name += c;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.empty() || is_digit(name[0])) name.insert(0, "v");
  const bool may_be_macro = (name.size() > 1 && is_upper(name[0])) || name.starts_with("cuda");
  if ((may_be_macro || is_reserved(name)) && name.back() != '_') name += '_';
  if (taken_.insert(name).second) return name;
  if (name.back() != '_') name += '_';
  next_number_.try_emplace(name, 1);
  return numbered(name);
}

std::string Names::numbered(const std::string& stem) {
  while (true) {
    std::string name = stem + std::to_string(next_number_[stem]++);
    if (taken_.insert(name).second) return name;
  }
}

}  // namespace heddle::ir::print
