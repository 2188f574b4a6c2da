#include <unistd.h>

#include <csignal>
#include <iostream>

#include "tools/cli/command_line.hpp"

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A file that outgrows its limit is then removed, like any failed one.
  heddle::cli::Console console{std::cin, std::cout, std::cerr, isatty(STDOUT_FILENO) != 0,
                               isatty(STDERR_FILENO) != 0};
  return heddle::cli::run_command_line({argv + 1, argv + argc}, console);
}
