// Parses the command line, runs the command, and turns what goes wrong into a message and an exit status.
#include "tools/cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "generator/spec/text.hpp"
#include "generator/support/check.hpp"
#include "tools/cli/command.hpp"

namespace heddle::cli {
namespace {

Command tool() {
  return {.name = "heddle",
          .summary = "Heddle turns a JSON spec of array operations into CUDA kernels.",
          .examples = {"heddle check spec.json", "heddle run spec.json --verify", "heddle run --help"},
          .subcommands = {
              check_command(),
              emit_command(),
              run_command(),
              explain_command(),
              gradient_command(),
              split_command(),
              precompile_command(),
              tune_command(),
              cache_command(),
          }};
}

void add_option(CLI::App& app, const Option& option) {
  const bool positional = !option.names.starts_with('-');
  CLI::Option* added =
      std::visit(Overloaded{[&](bool* flag) { return app.add_flag(option.names, *flag); },
                            [&](std::vector<std::string>* list) {
                              return app.add_option(option.names, *list)->allow_extra_args(positional);
                            },
                            [&](auto* value) { return app.add_option(option.names, *value); }},
                 option.target);
  added->description(option.help)->type_name(option.value)->required(option.required);
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
}

void describe(CLI::App& app, const Command& command) {
  std::string examples = "Examples:";
  for (const std::string& example : command.examples) examples += "\n  " + example;
  app.footer(command.examples.empty() ? "" : examples);
  for (const Option& option : command.options) add_option(app, option);
  app.allow_extras();  // For `refuse_extras`, which gives better advice than CLI11.
  app.require_subcommand(0, command.subcommands.empty() ? 0 : 1);
  for (const Command& inner : command.subcommands)
    describe(*app.add_subcommand(inner.name, inner.summary), inner);
}

void refuse_extras(const CLI::App& app, const Command& command) {
  std::vector<std::string> extras = app.remaining();
  std::erase(extras, "--");
  if (extras.empty()) return;
  const std::string& word = extras.front();
  std::vector<std::string> known;
  const bool is_option = word.size() > 1 && word.starts_with('-');
  if (is_option) {
    for (const CLI::Option* option : app.get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
  } else {
    for (const Command& inner : command.subcommands) known.push_back(inner.name);
  }
  if (known.empty()) refuse(spec::quote(word) + " is one argument too many; see --help");
  const std::string name = word.substr(0, word.find('='));
  refuse(std::string(is_option ? "unknown option " : "unknown command ") + spec::quote(name) + "; " +
         spec::suggestion(name, std::vector<std::string_view>(known.begin(), known.end())));
}

Status dispatch(const CLI::App& app, const Command& command, const Console& console) {
  refuse_extras(app, command);
  if (command.subcommands.empty()) return command.run(console);
  for (const Command& inner : command.subcommands) {
    if (app.got_subcommand(inner.name)) return dispatch(*app.get_subcommand(inner.name), inner, console);
  }
  console.err << app.help();
  return kWrongInput;
}

Status parse_and_run(std::vector<std::string> arguments, const Console& console) {
  const Command command = tool();
  CLI::App app(command.summary, command.name);
  app.set_version_flag("--version", "heddle " HEDDLE_VERSION);
  describe(app, command);
  try {
    std::reverse(arguments.begin(), arguments.end());  // CLI11 takes them from the back.
    app.parse(arguments);
  } catch (const CLI::Success& request) {  // For the help or the version.
    app.exit(request, console.out, console.err);
    return kDone;
  } catch (const CLI::ParseError& error) {
    refuse(error.what() + std::string("; see --help"));
  }
  return dispatch(app, command, console);
}

}  // namespace

int run_command_line(std::vector<std::string> arguments, const Console& console) {
  try {
    const Status status = parse_and_run(std::move(arguments), console);
    if (console.out.flush()) return status;
    console.message("cannot write to standard output");
  } catch (const Error& error) {
    console.message(error.what());
    if (error.kind() == ErrorKind::invalid_spec || error.kind() == ErrorKind::invalid_argument)
      return kWrongInput;
  } catch (const std::bad_alloc&) {
    console.message("out of host memory");
  } catch (const std::exception& error) {
    console.message(error.what());
  }
  return kFailed;
}

}  // namespace heddle::cli
