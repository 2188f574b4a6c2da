// Guesses at the registers that ptxas gives a thread, fitted to what it gave on sm_90. They count in words of
// 32 bits. A guess that is too low costs little, since a schedule that spills is replaced.
#pragma once

#include <algorithm>
#include <cstdint>

namespace heddle::registers {

/// For addresses, guards and the arithmetic at hand, beside whatever a thread holds.
inline constexpr int kOverhead = 24;

/// Of a remap that holds so many words.
inline int for_moving(double words) { return 20 + static_cast<int>(words); }

/// Of a pass that holds so many words of elements of that size. A butterfly's temporaries are not all alive
/// at once.
inline int for_pass(double held, double temporaries, double loaded, double waiting, int element_bytes) {
  return static_cast<int>(held * 1.1 + temporaries * 0.6 + loaded + waiting) + 19 + element_bytes * 3 / 4;
}

/// What is left of that if the compiler must save: it then loads nothing early, and works addresses out
/// again. Butterflies whose `interleaved` words are very many take more.
inline int least_for_pass(double held, double interleaved, double temporaries, double waiting,
                          int element_bytes) {
  return static_cast<int>(held + std::max(interleaved - 72, 0.0) / 2 + temporaries * 0.6 + waiting) + 20 +
         element_bytes * 3 / 4;
}

/// A real cascade that follows a complex one cannot do without so many more, as it reads each bin two ways.
inline constexpr int kForUnfolding = 12;

/// Some operands of a map are used up before the last are loaded, and so are some elements that are read
/// twice.
inline double for_map(double words) { return words * 7 / 8 + kOverhead; }
inline double for_repeated_reads(double words) { return words * 3 / 4 + kOverhead; }

/// Between two passages of Rader's reordering of so many bytes, a thread also keeps its places.
inline int for_passages(double bytes) { return static_cast<int>(bytes * 3 / 8) + 30; }

/// Mirrored bins go two ways, and each way has its address and its guard.
inline double for_mirrored_bins(int64_t bytes) { return static_cast<double>(bytes * 13 / 32 + 28); }

/// Addresses of the first cascade stay in registers for the next, and so do Rader's places.
inline int with_second_cascade(int needed, bool is_rader) {
  return needed + (is_rader ? needed / 4 + 4 : 10);
}

/// The compiler keeps some of what no turn changes, and would spill it under a tight limit.
inline int in_loop(int needed) { return needed <= 80 ? needed + 16 : needed; }

/// Enough that the compiler has no cause to save any.
inline int with_room(int needed) { return std::max(needed * 5 / 4, 56); }

}  // namespace heddle::registers
