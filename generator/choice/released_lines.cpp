// Reads the lines by which version 1 of the tuning file, and suite files, give answers. This grammar is that
// of those files, and stays as it is when wording.cpp changes.
#include <charconv>
#include <utility>

#include "generator/choice/answer.hpp"

namespace heddle {
namespace {

class LineReader {
 public:
  explicit LineReader(std::string_view line) : rest_(line) {}

  std::optional<Answer> read() {
    Answer answer;
    if (accept("kernels apart")) {
      answer.kind = "apart";
    } else if (accept("relay with a ring of ")) {
      answer = relay();
    } else {
      answer = rest_.starts_with("tile ") ? schedule() : trips();
    }
    return failed_ || !rest_.empty() ? std::nullopt : std::optional(std::move(answer));
  }

 private:
  bool accept(std::string_view words) {
    if (failed_ || !rest_.starts_with(words)) return false;
    rest_.remove_prefix(words.size());
    return true;
  }

  /// Reads an integer, and the words that must stand around it.
  int64_t number(std::string_view before = "", std::string_view after = "") {
    int64_t value = 0;
    if (!accept(before)) failed_ = true;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    rest_.remove_prefix(end - rest_.data());
    if (error != std::errc() || !accept(after)) failed_ = true;
    return value;
  }

  Answer::Value numbers(std::string_view joint) {
    Answer::List list{{number()}};
    while (accept(joint)) list.push_back({number()});
    return {std::move(list)};
  }

  /// Lists the load, the store or both, as each is named between these words.
  void ports(Answer& answer, const std::string& field, const std::string& before, const std::string& after) {
    Answer::List list;
    for (const char* port : {"load", "store"}) {
      if (accept(std::string(before).append(port).append(after))) list.push_back({port});
    }
    if (!list.empty()) answer.fields[field] = {std::move(list)};
  }

  Answer trips() {
    Answer answer{"trips"};
    Answer::List digits{numbers(" x ")};
    while (accept(" | ")) digits.push_back(numbers(" x "));
    answer.fields["digits"] = {std::move(digits)};
    answer.flag("rader", accept(" by Rader"));
    if (accept(" by Bluestein in ")) answer.fields["bluestein"] = {number()};
    return answer;
  }

  Answer relay() {
    Answer answer{"relay"};
    answer.fields["ring"] = {number()};
    answer.figures["lag"] = number(" and a lag of ");
    while (accept("; ")) answer.parts.push_back(schedule());
    return answer;
  }

  Answer schedule() {
    Answer answer;
    if (!accept("tile ")) failed_ = true;
    answer.fields["tile"] = numbers("x");
    answer.fields["threads"] = {number(", ", " threads")};
    answer.flag("rows_joined", accept(", rows joined"));
    if (accept(" in each of ")) answer.fields["blocks"] = {number("", " blocks")};
    if (accept(", grid along the source")) answer.fields["grid_along"] = {"source"};
    ports(answer, "streaming", ", ", "s streaming");
    if (accept(", runs of ")) {
      add_patch(answer);
    } else if (accept(", rows loaded in runs of ")) {
      add_rows(answer);
    } else if (accept(", radices ")) {
      add_radices(answer);
      add_transform(answer);
    } else {
      failed_ = true;
    }
    return answer;
  }

  void add_patch(Answer& answer) {
    answer.kind = "patch";
    answer.fields["runs"] = numbers(" exchanged for runs of ");
    if (accept(" in the order ")) {
      const bool is_empty = rest_.empty() || rest_.starts_with(';');
      answer.fields["order"] = is_empty ? Answer::Value{Answer::List()} : numbers(" ");
    }
    answer.flag("shuffles", accept(" by shuffles"));
  }

  void add_rows(Answer& answer) {
    answer.kind = "rows";
    answer.fields["row_runs"] = numbers(" and stored in runs of ");
    answer.flag("whole_sectors", accept(" from whole sectors"));
    answer.flag("by_sectors", accept(" by sectors"));
    answer.flag("gaps", accept(", with gaps between lines"));
  }

  void add_radices(Answer& answer) {
    Answer::List runs;
    Answer::List passes{numbers("x")};
    Answer::List crossings;
    for (int64_t pass = 1; accept(" "); ++pass) {
      if (accept("then ")) runs.push_back({std::exchange(passes, {})});
      if (accept("/ ")) crossings.push_back({pass});
      passes.push_back(numbers("x"));
    }
    runs.push_back({std::move(passes)});
    answer.fields["radices"] = {std::move(runs)};
    if (!crossings.empty()) answer.fields["crossings"] = {std::move(crossings)};
  }

  void add_transform(Answer& answer) {
    answer.kind = "transform";
    if (accept(", twiddles from a table")) answer.fields["twiddles"] = {"table"};
    if (accept(", twiddles from products")) answer.fields["twiddles"] = {"products"};
    if (accept(", twiddles from polynomials")) answer.fields["twiddles"] = {"polynomials"};
    ports(answer, "staged", ", staged ", "");
    if (accept(", prefetch ")) {
      answer.flag("prefetch", true);
      answer.figures["prefetch_tiles"] = number("", " ahead");
    }
    answer.figures["resident"] = number(", ", " resident");
    answer.figures["shared_kib"] = number(" in ", " KiB");
  }

  std::string_view rest_;
  bool failed_ = false;
};

}  // namespace

Answer answer_from_line(const std::string& line) {
  return LineReader(line).read().value_or(Answer{kLineKind, {{"text", {line}}}});
}

}  // namespace heddle
