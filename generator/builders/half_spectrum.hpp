// The values of a real signal's bins, in the stored half of its spectrum and out of it.
#pragma once

#include "generator/builders/element.hpp"
#include "generator/builders/kernel_builder.hpp"
#include "generator/layout/folded_bin.hpp"

namespace heddle {

/// The stored bin's value from this one's.
Element fold_bin(KernelBuilder& kernel, const FoldedBin& bin, const Element& value);
/// The converse. It drops the imaginary parts that a real signal's spectrum cannot have.
Element unfold_bin(KernelBuilder& kernel, const FoldedBin& bin, const Element& stored);

}  // namespace heddle
