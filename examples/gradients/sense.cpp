// SENSE reconstruction (Pruessmann and others, 2001): finds the image that explains what some coils measured,
// by conjugate gradients on the normal equations. Only the forward model is written down; its adjoint is
// generated. Run it in this folder.
#include <cuda_runtime.h>

#include <cmath>
#include <complex>
#include <cstdio>
#include <heddle/heddle.hpp>
#include <span>
#include <stdexcept>

namespace {

using Complex = std::complex<float>;

constexpr int kSide = 128;
constexpr int kPixels = kSide * kSide;
constexpr int kCoils = 4;
constexpr int kSteps = 12;

/// Zeros that both the host and the GPU can reach, until the program ends.
std::span<Complex> allocate(size_t count) {
  void* data = nullptr;
  if (cudaMallocManaged(&data, count * sizeof(Complex)) != cudaSuccess)
    throw std::runtime_error("no GPU memory");
  cudaMemset(data, 0, count * sizeof(Complex));
  cudaDeviceSynchronize();
  return {static_cast<Complex*>(data), count};
}

/// A disc with stripes, and coils that lie along one side of it.
void draw(std::span<Complex> image, std::span<Complex> coils) {
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    const auto [row, column] = std::div(pixel, kSide);
    const float y = static_cast<float>(row) / kSide;
    const float x = static_cast<float>(column) / kSide;
    image[pixel] = std::hypot(x - 0.5F, y - 0.5F) < 0.4F ? std::polar(1.5F + std::sin(40 * x), 3 * y) : 0;
    for (int coil = 0; coil < kCoils; ++coil) {
      const float distance = y - static_cast<float>(coil) / (kCoils - 1);
      coils[coil * kPixels + pixel] = std::polar(std::exp(-4 * distance * distance), x + distance);
    }
  }
}

double reconstruct() {
  const heddle::Context context;
  const heddle::Spec model = heddle::Spec::from_file("sense.json");
  const heddle::Plan forward = context.plan(model);
  const heddle::Plan adjoint = context.plan(model.gradient());
  const heddle::Plan step = context.plan(heddle::Spec::from_file("conjugate_gradients.json"));

  const std::span<Complex> truth = allocate(kPixels);
  const std::span<Complex> coils = allocate(size_t{kCoils} * kPixels);
  const std::span<Complex> image = allocate(kPixels);
  Complex* const samples = allocate(coils.size() / 2).data();
  Complex* const residual = allocate(kPixels).data();
  Complex* const direction = allocate(kPixels).data();
  Complex* const product = allocate(kPixels).data();
  draw(truth, coils);
  const auto run = [&](const heddle::Plan& plan, const Complex* input, Complex* output) {
    plan.launch(heddle::Arguments().input(input).operand("coils", coils.data()).output(output));
  };

  run(forward, truth.data(), samples);
  run(adjoint, samples, residual);
  run(adjoint, samples, direction);
  for (int k = 0; k < kSteps; ++k) {
    run(forward, direction, samples);
    run(adjoint, samples, product);
    step.launch(heddle::Arguments()
                    .input(direction)
                    .operand("product", product)
                    .operand("residual", residual)
                    .operand("image", image.data()));
  }
  cudaDeviceSynchronize();

  double wrong = 0;
  double all = 0;
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    wrong += std::norm(image[pixel] - truth[pixel]);
    all += std::norm(truth[pixel]);
  }
  return std::sqrt(wrong / all);
}

}  // namespace

int main() try {
  const double error = reconstruct();
  std::printf("The relative error after %d steps is %.1e.\n", kSteps, error);
  return error < 1e-4 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
