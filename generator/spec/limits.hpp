// The limits of the spec format.
#pragma once

#include <cstddef>
#include <cstdint>

namespace heddle::spec {

inline constexpr std::size_t kMaxSpecBytes = 4 << 20;
inline constexpr int kMaxNesting = 64;  ///< Of JSON, and of an expression.
inline constexpr int kMaxRank = 32;
inline constexpr int kMaxOps = 256;
inline constexpr int kMaxOperands = 16;
inline constexpr int kMaxOutputs = 16;
inline constexpr int kMaxNamedValues = 1024;
/// Of the expressions of a `map`, the names of an `unstack`, and the `with` of a `concatenate`.
inline constexpr int kMaxListLength = 64;
inline constexpr int kMaxExpressionLength = 4096;
inline constexpr int kMaxNameLength = 255;
/// How many names may be multiplied in one shape. Merging and broadcasting in turn can pile them up.
inline constexpr int kMaxShapeNames = 64;
/// Of a size, or the product of a shape's, with its parentheses multiplied out.
inline constexpr int kMaxSizeTerms = 256;
/// Of the quotients, minima and maxima in a size. Each slice along an axis of the launch may add some.
inline constexpr int kMaxSizeNesting = 24;
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 48;
/// How many elements from its pointer an array may reach, so that every byte offset fits 64 bits.
inline constexpr std::int64_t kMaxReach = std::int64_t{1} << 58;

}  // namespace heddle::spec
