#pragma once

#include "generator/emit/chain.hpp"
#include "generator/emit/passes.hpp"

namespace heddle {

/// A transform of prime length p by Rader's algorithm (1968). With its inputs in the order g^q of a
/// generator's powers and its outputs in the order g^-q, it is a cyclic convolution of length p - 1: two runs
/// with a product between them. Element 0 stays outside, in the thread that holds the convolution's bin 0.
///
/// `fetch` takes coordinates in the tile, where the transform lies along `dimension`.
std::vector<Item> rader_transform(KernelBuilder& kernel, const Step& step, int dimension,
                                  PassBuilder& forward, PassBuilder& inverse, const Fetch& fetch);

}  // namespace heddle
