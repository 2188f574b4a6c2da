// heddle split
#include "generator/rewrite/split.hpp"

#include <fmt/core.h>

#include <memory>

#include "tools/cli/files.hpp"
#include "tools/cli/options.hpp"

namespace heddle::cli {
namespace {

struct SplitCommand {
  std::string path;
  std::string ranks;
  std::string axes;
  std::vector<std::string> operands;
  std::vector<std::string> results;
  std::string task;
  std::string output = "-";
  std::vector<std::string> assignments;
};

/// As in `2,4`, or `0,none`.
rewrite::Sharding read_list(const std::string& text, std::string_view option, bool takes_none) {
  rewrite::Sharding numbers;
  for (const std::string& part : split_at_commas(text)) {
    const std::optional<int64_t> number = read_integer(part);
    if (number ? !std::in_range<int>(*number) : !takes_none || part != "none")
      refuse(fmt::format("{} takes small integers{}, with commas between, and not '{}'", option,
                         takes_none ? " or none" : "", text));
    numbers.push_back(number ? std::optional(static_cast<int>(*number)) : std::nullopt);
  }
  return numbers;
}

std::map<std::string, rewrite::Sharding> read_shardings(const std::vector<std::string>& given,
                                                        std::string_view option) {
  std::map<std::string, rewrite::Sharding> shardings;
  for (const std::string& text : given) {
    const auto [name, axes] = read_assignment(option, text, "AXES");
    if (!shardings.emplace(name, read_list(axes, option, true)).second)
      refuse(fmt::format("{} names '{}' twice", option, name));
  }
  return shardings;
}

std::string spec_of_task(const rewrite::Json& tasks, const std::string& text) {
  const int64_t number = read_integer(text).value_or(-1);
  if (number < 0 || number >= std::ssize(tasks))
    refuse(fmt::format("--task is from 0 to {}, and not '{}'", tasks.size() - 1, text));
  if (!tasks[number].contains("spec"))
    refuse(fmt::format("task {} is a collective, which has no spec", number));
  return rewrite::to_text(tasks[number]["spec"]);
}

Status write_split(const SplitCommand& command, const Console& console) {
  rewrite::SplitRequest request{
      {}, read_shardings(command.operands, "--operand"), read_shardings(command.results, "--result")};
  for (const std::optional<int>& count : read_list(command.ranks, "--ranks", false))
    request.mesh.push_back(count.value_or(0));
  if (!request.arrays.emplace("input", read_list(command.axes, "--axis", true)).second)
    refuse("the input's axes go to --axis");
  const spec::Spec spec = SpecFile(command.path, console).parse(Settings(command.assignments));
  check_output(command.output, {command.path});
  const rewrite::Json split = rewrite::split(spec, request);
  write_file(
      command.output,
      command.task.empty() ? rewrite::text_of_split(split) : spec_of_task(split["tasks"], command.task),
      console);
  return kDone;
}

}  // namespace

Command split_command() {
  const auto command = std::make_shared<SplitCommand>();
  return {
      .name = "split",
      .summary = "Write the specs that each rank runs on sharded arrays, and the collectives between them",
      .examples = {"heddle split poisson.json --ranks 8 --axis 0 -o slabs.json",
                   "heddle split poisson.json --ranks 2,4 --axis 0,1 --task 0 | heddle explain -"},
      .options = {spec_option(command->path),
                  {"--ranks", "N,...", "How many there are along each dimension of the mesh", &command->ranks,
                   true},
                  {"--axis", "K,...", "The axis of the input that each dimension shards, or none",
                   &command->axes, true},
                  {"--operand", "NAME=K,...", "The same for an operand; by default as its first reader needs",
                   &command->operands},
                  {"--result", "NAME=K,...", "The same for an output; by default as the last op leaves it",
                   &command->results},
                  {"--task", "N", "Write only the spec of this task, counted from 0", &command->task},
                  {"-o,--output", "FILE", "By default standard output", &command->output},
                  set_option(command->assignments)},
      .run = [command](const Console& console) { return write_split(*command, console); }};
}

}  // namespace heddle::cli
