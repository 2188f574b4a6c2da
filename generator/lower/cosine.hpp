// Lowers cosine and sine transforms to views, maps and a real Fourier transform.
#pragma once

#include "generator/lower/fourier.hpp"

namespace heddle {

/// `hoisted` is as in `MapScope`.
void add_cosine(Axes& axes, const spec::Cosine& cosine, const spec::Pipeline& pipeline,
                const Lowering& lowering, int& hoisted);

}  // namespace heddle
