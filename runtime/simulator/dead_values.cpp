#include "runtime/simulator/dead_values.hpp"

#include <algorithm>
#include <span>

namespace heddle::sim {

void DeadValues::kill(int column, int thread, Bytes bytes) {
  if (bytes == 0) return;
  if (!any_in(column)) std::fill_n(row(column), threads_, 0);
  any_[column] = 1;
  row(column)[thread] |= bytes;
}

void DeadValues::replace(int column, int thread, Bytes bytes) {
  row(column)[thread] = 0;
  kill(column, thread, bytes);
}

void DeadValues::follow(const Decoded& step, const std::uint32_t* condition) {
  const int result = step.results[0];
  revive(result);
  const auto operands = std::span(step.operands).first<3>();
  if (step.op != ir::Op::confine &&
      std::ranges::none_of(operands, [&](int column) { return any_in(column); }))
    return;

  const auto operand = [&](int k) -> const Bytes* { return row(any_in(operands[k]) ? operands[k] : 0); };
  const Bytes* const a = operand(0);
  const Bytes* const b = operand(1);
  const Bytes* const c = operand(2);
  const auto mark = [&](auto bytes_of_thread) {
    Bytes* __restrict marks = row(result);
    Bytes any = 0;
    for (int t = 0, threads = threads_; t < threads; ++t) any |= marks[t] = bytes_of_thread(t);
    any_[result] = any;
  };
  const auto whole_if = [](bool is_dead) -> Bytes { return is_dead ? kAllBytes : 0; };
  switch (step.op) {
    case ir::Op::confine: return mark([=](int t) { return a[t] | whole_if(condition[t] == 0); });
    case ir::Op::select:
    case ir::Op::phi:
      return mark([=](int t) { return whole_if(a[t] != 0) | (condition[t] != 0 ? b[t] : c[t]); });
    case ir::Op::bitcast: return mark([=](int t) { return a[t]; });
    case ir::Op::from_float16: return mark([=](int t) { return whole_if((a[t] & 3) != 0); });
    case ir::Op::from_float8_e4m3: return mark([=](int t) { return whole_if((a[t] & 1) != 0); });
    case ir::Op::permute_bytes:
      return mark([=, selector = step.immediate](int t) {
        const int sources = (a[t] & 15) | b[t] << 4;
        int bytes = 0;
        for (int k = 0; k < 4; ++k) bytes |= (sources >> (selector >> 4 * k & 7) & 1) << k;
        return bytes;
      });
    default: return mark([=](int t) { return whole_if((a[t] | b[t] | c[t]) != 0); });
  }
}

}  // namespace heddle::sim
