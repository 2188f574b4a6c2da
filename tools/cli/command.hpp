// A command of the tool, described as data so that only command_line.cpp needs the parser's library.
// To add one, write a file that defines its function, declare that below, and list it in command_line.cpp.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "generator/support/check.hpp"
#include "tools/cli/console.hpp"

namespace heddle::cli {

enum Status { kDone = 0, kFailed = 1, kWrongInput = 2 };

struct Option {
  std::string names;  ///< Such as `-o,--output`. With no dash it is positional.
  std::string value;  ///< What the help calls the value, such as `FILE`.
  std::string help;
  /// A bool takes no value. A list takes one each time that it is given, or all the positionals.
  std::variant<bool*, int*, double*, std::string*, std::vector<std::string>*> target;
  bool required = false;
  std::vector<std::string> choices = {};
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
  std::vector<Option> options;
  /// It owns what the options point to. It may throw `Error`, whose kind decides the exit status.
  std::function<Status(const Console&)> run;
  std::vector<Command> subcommands = {};  ///< If there are any, one must be given, and it runs instead.
};

Command cache_command();
Command check_command();
Command emit_command();
Command explain_command();
Command gradient_command();
Command precompile_command();
Command run_command();
Command split_command();
Command tune_command();

}  // namespace heddle::cli
