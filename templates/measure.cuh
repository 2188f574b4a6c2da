// The kernels with which the benchmark and the tuner make and check data. runtime/measure launches them.
// An array is a run of parts: real elements, or halves of complex ones.
typedef unsigned long long u64;
typedef long long i64;

__device__ inline i64 first_index() { return (i64)blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline i64 index_step() { return (i64)gridDim.x * blockDim.x; }

__device__ inline u64 read_part(const void* parts, i64 i, int bytes) {
  if (bytes == 1) return ((const unsigned char*)parts)[i];
  if (bytes == 2) return ((const unsigned short*)parts)[i];
  if (bytes == 4) return ((const unsigned*)parts)[i];
  return ((const u64*)parts)[i];
}

// `encoding` is 0 for an unsigned integer, 1 for a signed one, and for a float the bits of its exponent.
__device__ inline double value_of(u64 bits, int bytes, int encoding) {
  const int spare = 64 - 8 * bytes;
  if (encoding == 0) return (double)bits;
  if (encoding == 1) return (double)((i64)(bits << spare) >> spare);
  if (bytes == 8) return __longlong_as_double((i64)bits);
  if (encoding == 8) return __uint_as_float((unsigned)bits << (32 - 8 * bytes));
  // A narrower float's fields, moved to a float's places, are too small by the difference of the biases.
  const unsigned word = (unsigned)bits << (32 - 8 * bytes);
  const unsigned fields = (word & 0x80000000u) | (word & 0x7fffffffu) >> (8 - encoding);
  return ldexp((double)__uint_as_float(fields), 128 - (1 << (encoding - 1)));
}

// The host's `random_word` and `BitPattern` give the same values.
extern "C" __global__ void fill(void* parts, i64 count, int bytes, u64 seed, u64 keep, u64 set) {
  for (i64 i = first_index(); i < count; i += index_step()) {
    u64 word = seed + (u64)(i + 1) * 0x9e3779b97f4a7c15ull;
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9ull;
    word = (word ^ (word >> 27)) * 0x94d049bb133111ebull;
    word = ((word ^ (word >> 31)) & keep) | set;
    if (bytes == 1) ((unsigned char*)parts)[i] = (unsigned char)word;
    if (bytes == 2) ((unsigned short*)parts)[i] = (unsigned short)word;
    if (bytes == 4) ((unsigned*)parts)[i] = (unsigned)word;
    if (bytes == 8) ((u64*)parts)[i] = word;
  }
}

// Replaces each index by the part that it names.
extern "C" __global__ void gather(u64* indices, i64 count, const void* parts, int bytes) {
  for (i64 i = first_index(); i < count; i += index_step())
    indices[i] = read_part(parts, (i64)indices[i], bytes);
}

// Adds to `sums` how many parts differ, the squares of their differences, and the squares of the kept parts.
extern "C" __global__ void difference(const void* found, const void* kept, i64 count, int bytes, int encoding,
                                      double* sums) {
  double differing = 0, errors = 0, values = 0;
  for (i64 i = first_index(); i < count; i += index_step()) {
    const u64 found_bits = read_part(found, i, bytes), kept_bits = read_part(kept, i, bytes);
    const double a = value_of(found_bits, bytes, encoding), b = value_of(kept_bits, bytes, encoding);
    if (b - b == 0) values += b * b;
    if (found_bits == kept_bits) continue;
    differing += 1;
    if (a == a || b == b) errors += (a - b) * (a - b);
  }
  if (differing != 0) atomicAdd(sums, differing);
  if (differing != 0) atomicAdd(sums + 1, errors);
  if (values != 0) atomicAdd(sums + 2, values);
}

// A sum that keeps its rounding errors (Knuth's two-sum).
struct Sum {
  double high, low;

  __device__ void add(double term) {
    const double total = high + term, taken = total - high;
    low += (high - (total - taken)) + (term - taken);
    high = total;
  }
};

// Output points of a Fourier transform, summed straight from the definition. Row y of the grid takes one
// point, and each of its threads writes a share of the sum: the real part, the imaginary part and the energy.
//   axes:   for each transformed axis, the terms along it, its length, and its stride in parts.
//   points: for each point, the index of its first part, and its frequency along each axis.
// With `mirrored`, the last axis holds half of a spectrum, and terms that stand for two count twice.
extern "C" __global__ void direct_sum(const void* parts, int bytes, i64 to_imaginary, const i64* axes,
                                      int rank, const i64* points, int inverse, int mirrored,
                                      double* shares) {
  const i64* point = points + (i64)blockIdx.y * (rank + 1);
  i64 terms = 1, period = 1;
  for (int axis = 0; axis < rank; ++axis) {
    terms *= axes[3 * axis];
    period *= axes[3 * axis + 1];
  }
  const int encoding = bytes == 8 ? 11 : 8;
  Sum real = {0, 0}, imaginary = {0, 0};
  double energy = 0;
  for (i64 term = first_index(); term < terms; term += index_step()) {
    i64 rest = term, index = point[0], phase = 0;
    double weight = 1;
    for (int axis = rank - 1; axis >= 0; --axis) {
      const i64 j = rest % axes[3 * axis], length = axes[3 * axis + 1];
      rest /= axes[3 * axis];
      index += j * axes[3 * axis + 2];
      phase += (i64)((u64)j * (u64)point[1 + axis] % (u64)length) * (period / length);
      if (phase >= period) phase -= period;
      if (mirrored && axis == rank - 1 && j != 0 && 2 * j != length) weight = 2;
    }
    // The angle is rounded, so its sine and cosine are corrected to first order.
    const double numerator = (inverse ? 2.0 : -2.0) * (double)phase;
    const double half_turns = numerator / (double)period;
    const double residue = fma(-half_turns, (double)period, numerator) / (double)period * 3.141592653589793;
    double s, c;
    sincospi(half_turns, &s, &c);
    const double sine = fma(residue, c, s), cosine = fma(-residue, s, c);

    const double x = weight * value_of(read_part(parts, index, bytes), bytes, encoding);
    const double y = to_imaginary == 0
                         ? 0
                         : weight * value_of(read_part(parts, index + to_imaginary, bytes), bytes, encoding);
    real.add(fma(x, cosine, -y * sine));
    imaginary.add(fma(x, sine, y * cosine));
    energy += x * x + y * y;
  }
  double* share = shares + 3 * (blockIdx.y * index_step() + first_index());
  share[0] = real.high + real.low;
  share[1] = imaginary.high + imaginary.low;
  share[2] = energy;
}

// What the launch of a plan is compared with.
extern "C" __global__ void nothing(const void*, void*, i64) {}
