// Plans the spec that its argument names, and says what that took.
#include <heddle/heddle.hpp>

#include <iostream>

int main(int, char** argv) {
  try {
    const heddle::Context context;
    const heddle::Plan plan = context.plan(heddle::Spec::from_file(argv[1]), {.sizes = {{"n", 64}}});
    std::cout << "rows of " << plan.output_shape({{"batch", 3}}).back() << ", "
              << context.statistics().kernels_compiled << " compiled\n";
  } catch (const heddle::Error& error) {
    std::cout << error.what() << '\n';
  }
}
