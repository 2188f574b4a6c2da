#include "generator/lower/unfolding.hpp"

#include <map>
#include <numeric>

#include "generator/lower/symbolic.hpp"

namespace heddle {
namespace {

class FoldRemover {
 public:
  FoldRemover(const Chain& chain, const Step::Fold& fold, const Shape& digits)
      : chain_(chain), fold_(fold), digits_(digits), shape_(in_digits(chain.shape(), digits)) {
    Shape weights{1, fold.radix};
    for (size_t digit = 1; digit + 1 < digits.size(); ++digit)
      weights.push_back(weights.back() * digits[digit]);
    bin_ = {in_digits(Shape(chain.shape().size()), weights), fold.length};
  }

  std::optional<Chain> remove() {
    if (!follows_fold(chain_.head())) return std::nullopt;
    Chain bins = conjugated_where_mirrored(rebuilt(chain_.head()));
    bins.add_pointwise(Step::RealBins{{bin_}});
    return bins;
  }

 private:
  /// Of something that has an entry for each axis.
  [[nodiscard]] Shape in_digits(Shape entries, const Shape& of_digits) const {
    entries.insert(entries.erase(entries.begin() + fold_.axis), of_digits.begin(), of_digits.end());
    return entries;
  }

  [[nodiscard]] const Step& step_at(StepId id) const { return chain_.from(id).step(); }

  /// The bins that the step folds, before their digits were put in order, if they lie as they are wanted.
  [[nodiscard]] std::optional<StepId> bins_folded_by(const Step& step) const {
    const auto* fold = step.as<Step::Fold>();
    if (!fold || fold->axis != fold_.axis || fold->radix != fold_.radix || fold->length != fold_.length)
      return std::nullopt;
    StepId at = step.inputs.front();
    if (view_in<View::Reshape>(step_at(at))) at = step_at(at).inputs.front();
    const auto* reversal = view_in<View::Permute>(step_at(at));
    if (!reversal || reversal->axes != reversing_digits()) return std::nullopt;
    at = step_at(at).inputs.front();
    return step_at(at).shape == shape_ ? std::optional(at) : std::nullopt;
  }

  [[nodiscard]] std::vector<int> reversing_digits() const {
    std::vector<int> axes(shape_.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::reverse(axes.begin() + fold_.axis, axes.begin() + fold_.axis + std::ssize(digits_));
    return axes;
  }

  /// Whether each of these is the folded axis itself, or has nothing of it.
  [[nodiscard]] bool keep_apart(const std::vector<SpecAxis>& axes) const {
    return std::ranges::all_of(axes, [&](const SpecAxis& axis) {
      const Size& weight = axis.weights[fold_.axis];
      return weight == 0 ||
             (weight == 1 && std::ranges::count(axis.weights, 0) + 1 == std::ssize(axis.weights));
    });
  }

  bool follows_fold(StepId id) {
    if (const auto known = follows_.find(id); known != follows_.end()) return known->second;
    const Step& step = step_at(id);
    const auto* map = step.as<Step::Map>();
    const auto* ends = step.as<Step::RealBins>();
    const bool passes =
        step.as<Step::Cast>() || (map && keep_apart(map->axes)) || (ends && keep_apart(ends->axes));
    return follows_[id] = bins_folded_by(step) ||
                          (passes && std::ranges::any_of(step.inputs,
                                                         [&](StepId input) { return follows_fold(input); }));
  }

  [[nodiscard]] Chain conjugated_where_mirrored(Chain bins) const {
    const Symbolic bin = Symbolic::operand(0, spec::NumberKind::complex);
    const Symbolic is_mirrored = Symbolic(fold_.length / 2) < Symbolic::coordinate(0);
    bins.add_pointwise(where(is_mirrored, conj(bin), bin).as_map(component_of(bins.dtype()), {bin_}));
    return bins;
  }

  /// The stored bins of the step, at each place among the digits.
  Chain rebuilt(StepId id) {
    if (!rebuilt_.contains(id)) {
      const std::optional<StepId> bins = bins_folded_by(step_at(id));
      rebuilt_[id] = (bins               ? conjugated_where_mirrored(chain_.from(*bins))
                      : follows_fold(id) ? repeated(step_at(id))
                                         : spread(id))
                         .head();
    }
    return chain_.from(rebuilt_[id]);
  }

  /// A pointwise step again, on the digits.
  Chain repeated(Step step) {
    for (StepId& input : step.inputs) input = rebuilt(input).head();
    const auto move = [&](std::vector<SpecAxis>& axes) {
      for (SpecAxis& axis : axes) {
        axis = axis.weights[fold_.axis] != 0
                   ? bin_
                   : SpecAxis{in_digits(axis.weights, Shape(digits_.size())), axis.extent};
      }
    };
    if (auto* ends = std::get_if<Step::RealBins>(&step.action)) move(ends->axes);
    if (auto* map = std::get_if<Step::Map>(&step.action)) {
      const auto as_stored = [&](const spec::Expression& leaf) -> std::optional<Symbolic> {
        const bool is_coordinate = leaf.kind == Symbolic::Kind::coordinate;
        if ((!is_coordinate && leaf.kind != Symbolic::Kind::extent) ||
            map->axes[leaf.index].weights[fold_.axis] == 0)
          return std::nullopt;
        const Symbolic bin = Symbolic::coordinate(leaf.index);
        return is_coordinate ? min(bin, Symbolic(fold_.length) - bin) : Symbolic(fold_.length / 2 + 1);
      };
      map->expression = std::make_shared<const spec::Expression>(replaced(*map->expression, as_stored));
      move(map->axes);
    }
    Chain chain = chain_.from(step.inputs.front());
    chain.add(std::move(step.action), shape_, step.dtype, {step.inputs.begin() + 1, step.inputs.end()});
    return chain;
  }

  /// Before any broadcast, so that a shared filter stays small.
  [[nodiscard]] Chain spread(StepId id) const {
    Chain chain = chain_.from(view_in<View::Broadcast>(step_at(id)) ? step_at(id).inputs.front() : id);
    Shape own = chain.shape();
    own.insert(own.begin(), chain_.shape().size() - own.size(), 1);
    if (own[fold_.axis] == 1) {
      chain.reshape(in_digits(own, Shape(digits_.size(), 1)));
    } else {
      chain.reshape(own);
      chain.add(Step::Unfold{fold_, true}, in_digits(own, {fold_.length / fold_.radix, digits_.front()}),
                chain.dtype());
      chain.reshape(in_digits(own, {digits_.rbegin(), digits_.rend()}));
      chain.permute(reversing_digits());
    }
    chain.broadcast(shape_);
    return chain;
  }

  Chain chain_;
  Step::Fold fold_;
  Shape digits_;
  Shape shape_;
  SpecAxis bin_;  ///< The number of the bin at each place, from 0 up to the length.
  std::map<StepId, bool> follows_;
  std::map<StepId, StepId> rebuilt_;
};

}  // namespace

std::optional<Chain> without_fold(const Chain& chain, const Step::Fold& fold, const Shape& digits) {
  return digits.size() > 1 ? FoldRemover(chain, fold, digits).remove() : std::nullopt;
}

}  // namespace heddle
