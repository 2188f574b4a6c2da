// heddle gradient
#include "generator/rewrite/gradient.hpp"

#include <memory>

#include "tools/cli/files.hpp"
#include "tools/cli/options.hpp"

namespace heddle::cli {
namespace {

struct GradientCommand : rewrite::GradientRequest {
  std::string path;
  std::string output = "-";
  std::vector<std::string> assignments;
};

Status write_gradient(const GradientCommand& request, const Console& console) {
  const spec::Spec spec = SpecFile(request.path, console).parse(Settings(request.assignments));
  check_output(request.output, {request.path});
  write_file(request.output, rewrite::differentiate(spec, request).text, console);
  return kDone;
}

}  // namespace

Command gradient_command() {
  const auto request = std::make_shared<GradientCommand>();
  return {
      .name = "gradient",
      .summary = "Write the spec of a pipeline's gradient, or of its adjoint",
      .examples = {"heddle gradient forward.json -o adjoint.json",
                   "heddle gradient layer.json --of input --of weights"},
      .options = {spec_option(request->path),
                  {"--of", "NAME", "The input, an operand or a scalar; by default the input", &request->of},
                  {"--through", "NAME", "An output that the loss depends on; by default all but integers",
                   &request->through},
                  {"-o,--output", "FILE", "By default standard output", &request->output},
                  set_option(request->assignments)},
      .run = [request](const Console& console) { return write_gradient(*request, console); }};
}

}  // namespace heddle::cli
