// A 2-D FFT in one kernel: each block transforms one 128x128 image in place. It goes after the header of
// fft128.json, and is launched with kThreads threads.
constexpr int kSide = 128;
constexpr int kLinesAtOnce = 16;
constexpr int kThreads = fft128_threads * kLinesAtOnce;

// Point j of line i is image[i * line_stride + j * stride].
__device__ void transform_lines(float2* image, int stride, int line_stride, void* shared) {
  for (int line = 0; line < kSide; line += kLinesAtOnce) {
    float2* first = image + line * line_stride;
    float2 v[fft128_items];
    fft128_load(v, first, stride, line_stride, kLinesAtOnce, shared);
    __syncthreads();
    fft128(v, shared);
    __syncthreads();
    fft128_store(v, first, stride, line_stride, kLinesAtOnce, shared);
    __syncthreads();
  }
}

extern "C" __global__ void __launch_bounds__(kThreads) fft2d(float2* images) {
  __shared__ uint4 shared[fft128_shared_bytes / sizeof(uint4)];
  float2* image = images + size_t{blockIdx.x} * kSide * kSide;
  transform_lines(image, 1, kSide, shared);  // Rows.
  transform_lines(image, kSide, 1, shared);  // Columns.
}
