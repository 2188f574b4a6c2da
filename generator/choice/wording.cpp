// Prints answers as lines. The wording may change freely, since tuning files hold the answers themselves.
#include <fmt/format.h>

#include <algorithm>

#include "generator/choice/answer.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

struct Phrase {
  const char* name;
  const char* words;
  /// These join the items of a list, then those of the lists within it, and so on.
  std::vector<const char*> joints = {};
};

/// A line has a phrase for each of these that the answer has as a field or a figure, in this order.
const std::vector<Phrase>& phrases() {
  static const std::vector<Phrase> all{
      {"text", "{}"},
      {"digits", "{}", {" | ", " x "}},
      {"rader", " by Rader"},
      {"bluestein", " by Bluestein in {}"},

      {"ring", "relay with a ring of {}"},
      {"no_ring", "relay with no ring"},
      {"lag", " and a lag of {}"},

      {"tile", "tile {}", {"x"}},
      {"elastic_kib", "elastic tile of {} KiB"},
      {"threads", ", {} threads"},
      {"row_threads", " in rows of {}"},
      {"row_bytes", ", rows of {} bytes"},
      {"patch", ", patches of {}", {"x"}},
      {"halo", " from a halo"},
      {"factor_halo", " with the second factor from a halo"},
      {"parts", ", {} parts"},
      {"rows_joined", ", rows joined"},
      {"blocks", " in each of {} blocks"},
      {"grid_along", ", grid along the {}"},
      {"streaming", ", {}s streaming", {"s streaming, "}},

      {"runs", ", runs of {}", {" exchanged for runs of "}},
      {"order", " in the order {}"},
      {"shuffles", " by shuffles"},

      {"row_runs", ", rows loaded in runs of {}", {" and stored in runs of "}},
      {"whole_sectors", " from whole sectors"},
      {"by_sectors", " by sectors"},
      {"gaps", ", with gaps between lines"},

      {"radices", ", radices {}", {" then ", " ", "x"}},
      {"twiddles", ", twiddles from {}"},
      {"staged", ", staged {}", {", staged "}},
      {"prefetch", ", prefetch"},
      {"prefetch_tiles", " {} ahead"},
      {"resident", ", {} resident"},
      {"shared_kib", " in {} KiB"},
  };
  return all;
}

std::string spell_value(const Answer::Value& value, std::span<const char* const> joints) {
  const auto join = [&](const Answer::List& list) {
    std::string text;
    for (const Answer::Value& item : list) {
      if (&item != list.data()) text += joints.empty() ? " " : joints.front();
      text += spell_value(item, joints.empty() ? joints : joints.subspan(1));
    }
    return text;
  };
  return std::visit(
      Overloaded{join, [](const std::string& word) { return word == "table" ? "a table" : word; },
                 [](std::integral auto number) { return fmt::to_string(number); }},
      value.held);
}

/// Puts a slash before each pass that a cluster's exchange precedes. Passes are numbered through all
/// cascades.
Answer::Value with_crossings(Answer::Value radices, const Answer::Value& crossings) {
  auto* runs = std::get_if<Answer::List>(&radices.held);
  const auto* crossed = std::get_if<Answer::List>(&crossings.held);
  if (runs == nullptr || crossed == nullptr) return radices;
  int64_t number = 0;
  for (Answer::Value& run : *runs) {
    const auto* passes = std::get_if<Answer::List>(&run.held);
    if (passes == nullptr) continue;
    Answer::List marked;
    for (const Answer::Value& pass : *passes) {
      if (std::ranges::count(*crossed, Answer::Value{number++}) > 0) marked.push_back({"/"});
      marked.push_back(pass);
    }
    run.held = std::move(marked);
  }
  return radices;
}

}  // namespace

std::string to_string(const Answer& answer) {
  if (answer.kind == "apart") return "kernels apart";
  std::map<std::string, Answer::Value> left = answer.fields;
  for (const auto& [name, figure] : answer.figures) left[name] = {figure};
  if (const auto crossings = left.extract("crossings"))
    left["radices"] = with_crossings(left["radices"], crossings.mapped());

  std::string line;
  for (const Phrase& phrase : phrases()) {
    if (const auto field = left.extract(phrase.name))
      line += fmt::format(fmt::runtime(phrase.words), spell_value(field.mapped(), phrase.joints));
  }
  // A field needs no phrase to tell two lines apart.
  for (const auto& [name, value] : left) line += fmt::format(", {} {}", name, spell_value(value, {}));
  for (const Answer& part : answer.parts) line += "; " + to_string(part);
  return line;
}

std::vector<std::string> lines_of(const std::vector<Answer>& answers) {
  std::vector<std::string> lines;
  for (const Answer& answer : answers) lines.push_back(to_string(answer));
  return lines;
}

}  // namespace heddle
