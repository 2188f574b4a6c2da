// C++ types for the IR's values. Integers are unsigned, so that they wrap, and are cast where the sign
// matters.
#pragma once

#include <string>
#include <vector>

#include "generator/ir/ir.hpp"

namespace heddle::ir::print {

/// Of any type but `pointer`.
std::string scalar_type(Type type);
/// What holds `bytes` bytes of such lanes, such as `float4` or `unsigned short`.
std::string vector_type(Type lane, int bytes);
/// What a load or a store moves.
std::string access_type(const Function& function, const Instruction& access);

/// In order, since an address in the block's shared memory is one in the cluster's too.
enum class Space { global, shared, cluster };

struct Pointee {
  std::string element;
  bool is_const = false;
  int bytes = 0;  ///< Of the element, which is the pointer's unit.

  [[nodiscard]] std::string pointer() const { return (is_const ? "const " : "") + element + "*"; }
  friend bool operator==(const Pointee&, const Pointee&) = default;
};

/// The IR knows only the size of a pointer's unit. Its type is taken from the accesses made through it, so
/// that most of them need no cast.
class Pointees {
 public:
  explicit Pointees(const Function& function);

  [[nodiscard]] const Pointee& of_value(Id id) const { return sources_[source_of_[id]]; }
  /// `global` for anything but a pointer.
  [[nodiscard]] Space space_of(Id id) const { return spaces_[id]; }
  /// Of the function's parameter `index`, be it a pointer or not.
  [[nodiscard]] std::string declaration(std::size_t index, const std::string& name) const;

 private:
  const std::vector<Parameter>& parameters_;
  bool starts_early_;             ///< Another kernel may then be writing what a pointer leads to.
  std::vector<Pointee> sources_;  ///< The parameters, and then each `shared` instruction.
  std::vector<std::size_t> source_of_;
  std::vector<Space> spaces_;
};

}  // namespace heddle::ir::print
