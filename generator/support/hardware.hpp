// What holds on every supported GPU. What differs between them is in `Target`.
#pragma once

namespace heddle {

inline constexpr int kWarp = 32;
inline constexpr int kMostThreads = 1024;   ///< In a block.
inline constexpr int kMostRegisters = 255;  ///< Of a thread.
/// A block may have so much shared memory without opting in.
inline constexpr int kStaticSharedBytes = 48 << 10;

inline constexpr int kWidestAccess = 16;  ///< In bytes, by one thread.
inline constexpr int kSectorBytes = 32;   ///< The least that global memory moves.
inline constexpr int kLineBytes = 128;    ///< Of L1, and of one row of shared memory's banks.
inline constexpr int kBankBytes = 4;

/// An array that is read again and again stays in L2 up to about this size, while others stream through.
inline constexpr double kLargestCachedBytes = 8 << 20;
/// The same for L1.
inline constexpr double kLargestNearBytes = 256 << 10;

}  // namespace heddle
