#pragma once

/* Marks the public API. The library exports nothing else. */
#define HEDDLE_API __attribute__((visibility("default")))
