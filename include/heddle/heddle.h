/* Heddle's C API, for C and for any language that can call it. docs/library.md is its guide.
 *
 * Handles are opaque and options are set by calls, so the binary interface can grow without changing.
 * A function that can fail returns a status, and leaves its results alone unless that is HEDDLE_OK. */
#ifndef HEDDLE_HEDDLE_H
#define HEDDLE_HEDDLE_H

#include <stddef.h>
#include <stdint.h>

#include "heddle/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum heddle_status {
  HEDDLE_OK = 0,
  HEDDLE_INVALID_SPEC = 1,
  HEDDLE_INVALID_ARGUMENT = 2,
  HEDDLE_NO_GPU = 3,
  HEDDLE_NO_COMPILER = 4,
  HEDDLE_COMPILE_FAILED = 5,
  HEDDLE_OUT_OF_MEMORY = 6,
  HEDDLE_DRIVER_ERROR = 7,
  HEDDLE_INTERNAL_ERROR = 8
} heddle_status;

typedef struct heddle_options heddle_options;
typedef struct heddle_context heddle_context;
typedef struct heddle_plan heddle_plan;
typedef struct heddle_arguments heddle_arguments;

HEDDLE_API const char* heddle_version(void);
/* The message of this thread's latest failure. It is valid until the thread's next one. */
HEDDLE_API const char* heddle_last_error(void);

/* Options for contexts and plans; each takes those that concern it. Wherever they are asked for, null gives
 * the defaults. The names are "cache_dir", "shared_cache_dir" (may be repeated), "memory_only",
 * "disk_limit_bytes", "memory_limit_bytes", "compile", "tuning_file", "prepare_generic" and "device".
 * Values are text: a path, a decimal number, or "0" or "1". */
HEDDLE_API heddle_status heddle_options_create(heddle_options** options);
HEDDLE_API heddle_status heddle_options_set(heddle_options* options, const char* name, const char* value);
/* Fixes one of the spec's sizes in the plan. */
HEDDLE_API heddle_status heddle_options_set_size(heddle_options* options, const char* name, int64_t value);
HEDDLE_API heddle_status heddle_options_set_log(heddle_options* options,
                                                void (*log)(const char* message, void* user), void* user);
HEDDLE_API void heddle_options_destroy(heddle_options* options);

HEDDLE_API heddle_status heddle_context_create(const heddle_options* options, heddle_context** context);
HEDDLE_API heddle_status heddle_context_load_bundle(heddle_context* context, const char* path);
HEDDLE_API void heddle_context_destroy(heddle_context* context);
/* Offers a copy of a bundle to every context. The file from `heddle precompile --embed` calls this. */
HEDDLE_API heddle_status heddle_embed_bundle(const void* data, size_t bytes);

/* The spec of a pipeline's gradient, which is valid until the thread calls this again. The options "of" and
 * "through", which may be repeated, are those of `heddle gradient`. Sizes that are set become constants. */
HEDDLE_API heddle_status heddle_gradient(const char* json, const heddle_options* options,
                                         const char** gradient);

HEDDLE_API heddle_status heddle_plan_from_text(heddle_context* context, const char* json,
                                               const heddle_options* options, heddle_plan** plan);
HEDDLE_API heddle_status heddle_plan_from_file(heddle_context* context, const char* path,
                                               const heddle_options* options, heddle_plan** plan);
HEDDLE_API void heddle_plan_destroy(heddle_plan* plan);

/* The arguments of a launch. Pointers are device pointers; `imaginary` is null unless the array is planar. */
HEDDLE_API heddle_status heddle_arguments_create(heddle_arguments** arguments);
HEDDLE_API heddle_status heddle_arguments_set_input(heddle_arguments* arguments, const void* data,
                                                    const void* imaginary);
HEDDLE_API heddle_status heddle_arguments_set_output(heddle_arguments* arguments, void* data,
                                                     void* imaginary);
/* One of the spec's "outputs". If it overwrites an array, only one of the two need be set. */
HEDDLE_API heddle_status heddle_arguments_set_named_output(heddle_arguments* arguments, const char* name,
                                                           void* data, void* imaginary);
HEDDLE_API heddle_status heddle_arguments_set_operand(heddle_arguments* arguments, const char* name,
                                                      const void* data, const void* imaginary);
HEDDLE_API heddle_status heddle_arguments_set_scalar(heddle_arguments* arguments, const char* name,
                                                     double real, double imaginary);
/* An int64 scalar gets all of the value's digits, of which a double may lose some. */
HEDDLE_API heddle_status heddle_arguments_set_integer_scalar(heddle_arguments* arguments, const char* name,
                                                             int64_t value);
HEDDLE_API heddle_status heddle_arguments_set_size(heddle_arguments* arguments, const char* name,
                                                   int64_t value);
HEDDLE_API heddle_status heddle_arguments_set_workspace(heddle_arguments* arguments, void* data,
                                                        size_t bytes);
HEDDLE_API void heddle_arguments_destroy(heddle_arguments* arguments);

/* `stream` is a cudaStream_t or a CUstream. Null is the legacy default stream, even for code that is compiled
 * with per-thread default streams: pass cudaStreamPerThread for those. A CUDA graph that captured a launch
 * may outlive the plan. */
HEDDLE_API heddle_status heddle_plan_launch(const heddle_plan* plan, const heddle_arguments* arguments,
                                            void* stream);

/* These read only the sizes of `arguments`, which may be null if the plan leaves none to the launch. */
#define HEDDLE_MAX_RANK 32
HEDDLE_API heddle_status heddle_plan_output_shape(const heddle_plan* plan, const heddle_arguments* arguments,
                                                  int* rank, int64_t extents[HEDDLE_MAX_RANK]);
HEDDLE_API heddle_status heddle_plan_workspace_bytes(const heddle_plan* plan,
                                                     const heddle_arguments* arguments, size_t* bytes);
/* As the spec format names it, such as "complex64". The text is never freed. */
HEDDLE_API heddle_status heddle_plan_output_dtype(const heddle_plan* plan, const char** dtype);

/* For plans with several outputs, which have no one shape or dtype. The names come in alphabetical order, are
 * null past the last one, and live as long as the plan. A spec without "outputs" has one, called "output". */
HEDDLE_API heddle_status heddle_plan_output_name(const heddle_plan* plan, size_t index, const char** name);
HEDDLE_API heddle_status heddle_plan_shape_of(const heddle_plan* plan, const char* output,
                                              const heddle_arguments* arguments, int* rank,
                                              int64_t extents[HEDDLE_MAX_RANK]);
HEDDLE_API heddle_status heddle_plan_dtype_of(const heddle_plan* plan, const char* output,
                                              const char** dtype);

#ifdef __cplusplus
}
#endif

#endif
