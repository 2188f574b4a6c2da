// The IR: what one thread does, as a list of typed scalar instructions in SSA form.
//
// An instruction's value is named by its position in the list. There are no arrays, so nothing can be indexed
// at run time and spill to local memory. Elements narrower than 32 bits travel as the bits of an i32.
// A printer turns a function into CUDA source, and the simulator executes the same function.
//
// A value is dead in a thread if it stands for no element there, and so is whatever is computed from it. Only
// `select`, `phi` and `carry` can get rid of one. The simulator reports a dead value that reaches global
// memory.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace heddle::ir {

enum class Type : std::uint8_t { none, boolean, i32, i64, f32, f64, pointer };

constexpr int bytes_of(Type type) { return type == Type::i32 || type == Type::f32 ? 4 : 8; }
constexpr bool is_float(Type type) { return type == Type::f32 || type == Type::f64; }

/// Operands (a, b, c) have the instruction's type unless a comment says otherwise. Integer arithmetic wraps.
/// Float arithmetic rounds once per instruction and is never contracted: fusing is explicit.
enum class Op : std::uint8_t {
  constant,   ///< `immediate` holds an integer's value, or a float's value as the bits of a double.
  parameter,  ///< Number `immediate` of the function's parameters.
  thread,     ///< i32: the thread's linear index in its block.
  block,  ///< i32: the block's index in the one-dimensional grid. Clusters are runs of consecutive blocks.

  add,
  subtract,
  multiply,
  negate,
  abs,
  min,  ///< Signed. Of floats: NaN if either is.
  max,

  // Integers only.
  quotient,            ///< Unsigned; b is a positive constant.
  remainder,           ///< Unsigned; b is a positive constant.
  multiply_high,       ///< The upper half of the unsigned product.
  shift_left,          ///< b is an i32 below the width.
  shift_right,         ///< Logical; b is an i32 below the width.
  shift_right_signed,  ///< Arithmetic; b is an i32 below the width.
  bit_and,             ///< Of booleans too, like the next two.
  bit_or,
  bit_xor,
  permute_bytes,  ///< i32: PTX `prmt` of a and b with the selector `immediate`, sign replication included.

  // Python's `//` and `%`, of i64 (0 if b is 0) or of floats (as numpy).
  floor_divide,
  floor_modulo,

  // Floats only.
  fma,  ///< a * b + c
  divide,
  copy_sign,  ///< The magnitude of a with the sign of b.
  sqrt,
  floor,
  ceil,
  round,  ///< To nearest even.
  exp,
  expm1,
  log,
  log2,
  log10,
  log1p,
  tanh,
  erf,
  erfc,
  sin,  ///< An f32 sine or cosine may take an f64, and then reduces it in that precision.
  cos,
  pow,
  atan2,
  hypot,

  // Booleans from two operands of one type; integers compare as signed.
  less,
  less_equal,
  equal,
  not_equal,
  select,  ///< Boolean a ? b : c. Of numbers, `immediate` may be `kConditionalMove`.
  /// The number a where the boolean b holds, and a dead value elsewhere. It is no instruction on a GPU.
  confine,

  // Conversions from a's type to the instruction's. All round to nearest even.
  /// Among booleans, signed integers (truncating or sign-extending) and floats. Float to integer saturates
  /// and turns NaN into 0.
  convert,
  convert_unsigned,  ///< The same, with the integers read as unsigned.
  bitcast,           ///< Between types of one width.
  to_float16,        ///< f32 or f64 to the bits of a 16-bit float in an i32, rounding once.
  to_bfloat16,
  to_float8_e4m3,  ///< The same for 8 bits. This one saturates, from infinity too.
  to_float8_e5m2,
  from_float16,      ///< The low 16 bits of an i32 to f32.
  from_float8_e4m3,  ///< The low 8 bits of an i32 to f32.
  low_word,          ///< i32: bits 0 to 31 of an i64, an f64 or the address in a global pointer.
  high_word,
  join_words,  ///< i64 or f64 from the i32s a (low) and b (high).

  // Memory. A pointer counts in units, whose size is set where the pointer comes from.
  shared,   ///< A pointer to the block's shared memory, in units of `immediate` bytes.
  advance,  ///< Pointer a plus b units; b is a signed i32 or i64.
  remote,   ///< Shared pointer a as it lies in the block of this cluster whose rank is the i32 b.
  /// Reads `bytes` bytes (1, 2, 4, 8 or 16, aligned to that) at pointer a plus `immediate` units, as one or
  /// more lanes of the instruction's type; fewer than 4 are zero-extended. Where the boolean b is false,
  /// nothing is read, and the lanes are dead or, if `zeroed`, 0. Only `lane` may use a load.
  load,
  lane,  ///< Lane `immediate` of the load a.
  /// The converse of `load`, of the lanes that follow a and b as operands. It has no value. If it `adds`,
  /// its one f32, f64 or i64 is added atomically to what global memory holds.
  store,
  /// Where boolean b holds, hints that the i32 c bytes at global pointer a (both multiples of 16) be brought
  /// into L2. They must lie within the buffer. With `kOneLine`, it asks only for the line of the first.
  prefetch,

  shuffle,      ///< The i32 or f32 a of the lane whose number is the i32 b modulo 32. All 32 lanes take part.
  shuffle_xor,  ///< The same, from the lane whose number is this one's XOR `immediate`.
  warp_barrier,
  block_barrier,
  /// The two halves of a barrier across the cluster. Remote accesses are allowed only after one such barrier
  /// (every block has then started), and only if the block accessed passes another before it ends.
  /// With `kSharedOnly`, an arrival covers only what the block did in its own shared memory. With `kStarted`
  /// it covers nothing, and comes before every access.
  cluster_arrive,
  cluster_wait,

  // Counters, at the global pointer a, by which blocks wait for each other. A signal releases, and a wait
  // acquires. Blocks start in the order of the grid, so each may wait only for those before it.
  signal,  ///< Where boolean b holds, adds 1. It covers what the block did before its last block barrier.
  /// Where boolean b holds, waits for the i32 c. The block follows after its next block barrier. Only whole
  /// warps may wait: ptxas does not bring a lane that spins alone back to its warp before that barrier.
  await,

  // Structured branches. A value made inside one is visible outside only through `phi`.
  begin_if,  ///< On the boolean a. A barrier inside needs a condition on which the whole block agrees.
  begin_else,
  end_if,
  phi,  ///< Directly after `end_if` or another phi: a from the first branch, or b from the second.

  // Structured loops. A value made inside one is not visible outside.
  /// Directly before `begin_loop` or another: a number or boolean that is a in the first turn. In each later
  /// turn, and after the loop, it is what the turn before carried on.
  carried,
  /// Its value is the turn, from 0 up to the signed integer a. If there is a barrier or a shuffle inside, the
  /// whole block must agree on a.
  begin_loop,
  carry,  ///< Directly before `end_loop` or another: b is the next value of the `carried` a. All act at once.
  end_loop,

  result,   ///< Ends a device function, which returns the i64 a. A kernel has none.
  comment,  ///< `text` is for the reader.
};

/// Whether the value depends on its operands alone, and may be computed anywhere after them. Such ops are
/// listed first.
constexpr bool is_pure(Op op) { return op < Op::load; }

/// Asks for a select that runs on the multiplier, to share the work where code is nearly all selects.
inline constexpr std::int64_t kConditionalMove = 1;

inline constexpr std::int64_t kSharedOnly = 1;
inline constexpr std::int64_t kStarted = 2;
inline constexpr std::int64_t kOneLine = 1;

/// How a global access treats the caches. It never changes a result.
enum class CacheHint : std::uint8_t {
  normal,
  read_only,  ///< Nothing writes these bytes during the kernel.
  streaming,  ///< Touched once: evict first.
};

using Id = std::int32_t;

struct Instruction {
  Op op = Op::constant;
  Type type = Type::none;
  std::vector<Id> operands;
  std::int64_t immediate = 0;
  int bytes = 0;
  CacheHint hint = CacheHint::normal;
  bool zeroed = false;
  bool adds = false;
  bool pinned = false;  ///< It does not sink into a branch.
  std::string text;  ///< Of an instruction with a value: a suggestion for its name, not necessarily unique.
};

struct Parameter {
  std::string
      name;  ///< A suggestion, which may be a user's identifier; the printer makes it safe and unique.
  Type type = Type::pointer;
  // Pointers only.
  int unit_bytes = 0;
  bool unit_is_float = false;
  bool written = false;
  bool aliased = false;  ///< Another parameter may point into the same memory.
};

struct Function {
  std::string name;
  std::vector<std::string> description;  ///< Lines for the comment above it.
  std::vector<Parameter> parameters;
  std::vector<Instruction> body;
  int threads = 32;
  int cluster_blocks = 1;
  int shared_bytes = 0;
  int min_resident_blocks = 0;  ///< Per multiprocessor, which caps the registers; 0 sets no cap.
  bool starts_early = false;    ///< It first waits for the kernel before it to end.
};

/// Whether the instruction must stay in its place, though nothing uses its value.
inline bool has_effect(const Instruction& in) { return in.type == Type::none || in.op == Op::begin_loop; }

inline bool is_unguarded(const Function& function, const Instruction& access) {
  const Instruction& guard = function.body[access.operands[1]];
  return guard.op == Op::constant && guard.immediate != 0;
}

}  // namespace heddle::ir
