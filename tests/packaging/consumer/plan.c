/* plan.cpp, in C. */
#include <heddle/heddle.h>
#include <stdio.h>

int main(int argc, char** argv) {
  heddle_options* options = NULL;
  heddle_context* context = NULL;
  heddle_plan* plan = NULL;
  const char* dtype = NULL;
  if (argc != 2 || heddle_options_create(&options) || heddle_options_set_size(options, "n", 64) ||
      heddle_context_create(options, &context) || heddle_plan_from_file(context, argv[1], options, &plan) ||
      heddle_plan_output_dtype(plan, &dtype)) {
    puts(heddle_last_error());
  } else {
    printf("rows of %s\n", dtype);
  }
  heddle_plan_destroy(plan);
  heddle_context_destroy(context);
  heddle_options_destroy(options);
  return 0;
}
