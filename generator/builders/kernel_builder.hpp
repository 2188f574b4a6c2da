// A kernel under construction: its instructions, and its parameters with the arguments that a launch gives
// them.
#pragma once

#include <map>

#include "generator/builders/stage.hpp"
#include "generator/ir/builder.hpp"
#include "generator/layout/distribution.hpp"
#include "generator/table_pool.hpp"

namespace heddle {

struct BuiltKernel {
  ir::Function function;
  KernelLaunch launch;
  std::vector<Stage> stages;
};

class KernelBuilder {
 public:
  KernelBuilder(Team team, TablePool& tables);

  [[nodiscard]] ir::Builder& ir() { return ir_; }
  [[nodiscard]] const Team& team() const { return team_; }
  [[nodiscard]] TablePool& tables() { return tables_; }

  /// Whether it has read memory that it may also write.
  [[nodiscard]] bool works_in_place() const;

  // Parameters. Asking for the same one twice declares it once.
  ir::Value size(const Size& size, ir::Type type, const std::string& name);
  ir::Value scalar(const ScalarArgument& scalar, const std::string& name);
  ir::Value pointer(const BufferArgument& buffer, const ir::Parameter& declaration);

  /// From here on tables are reached through new parameters. A compiler that knew an entry to have been
  /// loaded before would keep it in a register all the while, and spill.
  void forget_tables() { ++table_epoch_; }

  /// Says what an index variable stands for. The team's thread and rank are bound from the start.
  void bind(const Index& variable, ir::Value value);
  [[nodiscard]] ir::Value bound_value(const Atom& variable) const;
  /// Of the team, as an i32.
  ir::Value place_in_grid();

  /// A pointer to the block's shared memory, of which the first `bytes` bytes are going to be used.
  ir::Value shared(int unit_bytes, int64_t bytes);

  /// Takes note that a value comes straight from a load under this guard.
  void note_guard(ir::Value loaded, const Condition& guard) { guards_[loaded.id()] = guard; }
  /// Null for any other value.
  [[nodiscard]] const Condition* guard_of(ir::Value value) const;

  void record(Stage stage) { built_.stages.push_back(std::move(stage)); }

  BuiltKernel finish(const Size& teams);

 private:
  ir::Value parameter(const std::string& key, const ir::Parameter& declaration, const Argument& argument);

  ir::Builder ir_;
  Team team_;
  TablePool& tables_;
  int table_epoch_ = 0;
  BuiltKernel built_;
  std::map<std::string, int64_t> parameter_numbers_;
  std::map<std::string, ir::Value> variables_;
  std::unordered_map<ir::Id, Condition> guards_;
};

}  // namespace heddle
