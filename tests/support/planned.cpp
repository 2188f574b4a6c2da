#include "tests/support/planned.hpp"

#include <algorithm>
#include <stdexcept>

#include "generator/emit/emit.hpp"
#include "generator/spec/parse.hpp"
#include "runtime/simulator/simulator.hpp"
#include "tests/support/cases.hpp"

namespace heddle::test {

std::string quoted_spec(std::string_view shape, std::string_view dtype, std::string_view ops,
                        std::string_view more) {
  std::string text = pipeline_of(shape, dtype, ops, more);
  std::ranges::replace(text, '\'', '"');
  return text;
}

int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

Planned::Planned(const std::string& spec, std::string_view target, const GenerateOptions& options)
    : spec_(spec::parse(spec)),
      target_(target_named(target)),
      plan_(plan_pipeline(std::get<spec::Pipeline>(spec_.body), target_, options, &results_)) {}

const std::string& Planned::after(std::string_view pass) const {
  const auto found = std::ranges::find(results_, pass, &PassResult::pass);
  if (found == results_.end()) throw std::invalid_argument("there is no pass " + std::string(pass));
  return found->text;
}

Program Planned::program() const { return emit_program(plan_, spec_.name, target_); }

std::vector<sim::Counters> Planned::sample(const SizeValues& sizes) const {
  return sim::sample(program(), sizes, 4);
}

}  // namespace heddle::test
