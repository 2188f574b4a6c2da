#include "generator/layout/evaluator.hpp"

#include <algorithm>

namespace heddle {

void Evaluator::bind(const Index& variable, Column values) {
  if (!variable.is_constant()) columns_[variable.terms().front().atom->hash] = std::move(values);
}

Evaluator::Column Evaluator::operator()(const Index& index) {
  Column sum(points_, index.constant());
  for (const Index::Term& term : index.terms()) {
    const Column& column = column_of(*term.atom);
    for (size_t i = 0; i < points_; ++i) sum[i] += term.coefficient * column[i];
  }
  return sum;
}

Evaluator::Column Evaluator::operator()(const Condition& condition) {
  Column holds(points_, condition.is_never() ? 0 : 1);
  for (const Condition::Clause& clause : condition.clauses()) {
    const Column value = (*this)(clause.value);
    for (size_t i = 0; i < points_; ++i) holds[i] &= value[i] < clause.bound ? 1 : 0;
  }
  return holds;
}

const Evaluator::Column& Evaluator::column_of(const Atom& atom) {
  if (const auto known = columns_.find(atom.hash); known != columns_.end()) return known->second;
  for (const std::string& name : atom.size.names()) sizes_.emplace(name, 1);
  const int64_t size = atom.size.evaluate(sizes_);
  Column a = atom.operands.empty() ? Column(points_, size) : (*this)(atom.operands[0]);
  const Column b = atom.operands.size() > 1 ? (*this)(atom.operands[1]) : Column(points_, size);
  const auto combine = [&](auto function) { std::ranges::transform(a, b, a.begin(), function); };
  switch (atom.kind) {
    case Atom::Kind::scaled:
    case Atom::Kind::product: combine(std::multiplies()); break;
    case Atom::Kind::quotient: combine([](int64_t x, int64_t y) { return y > 0 ? x / y : 0; }); break;
    case Atom::Kind::remainder: combine([](int64_t x, int64_t y) { return y > 0 ? x % y : 0; }); break;
    case Atom::Kind::min: combine([](int64_t x, int64_t y) { return std::min(x, y); }); break;
    case Atom::Kind::lookup:
      combine([&](int64_t x, int64_t) {
        return (*atom.table)[std::clamp<int64_t>(x, 0, std::ssize(*atom.table) - 1)];
      });
      break;
    // As if the indices counted up.
    case Atom::Kind::taken: combine([&](int64_t x, int64_t) { return std::min(x, atom.range.most); }); break;
    case Atom::Kind::variable:
    case Atom::Kind::size:
    case Atom::Kind::assumed: break;
  }
  return columns_[atom.hash] = std::move(a);
}

}  // namespace heddle
