#include "generator/rewrite/split/tasks.hpp"

#include <fmt/core.h>

namespace heddle::rewrite {
namespace {

Json array_of(const Share& share) { return json_of(share.value.shape(), share.dtype); }

Draft::Finished ops_for(Draft draft, const std::map<std::string, Share>& results) {
  for (const auto& [name, share] : results) draft.publish(share.value.name(), name, share.dtype);
  return draft.finish(results.size() > 1);
}

}  // namespace

Tasks::Tasks(const spec::Spec& spec, Draft& draft, const Restater& restater)
    : spec_(spec), draft_(draft), restater_(restater), rank_scalar_(draft.claim("rank")) {
  draft.reserve("input");
}

void Tasks::declare(const Share& array) { buffers_.insert_or_assign(array.value.name(), array); }

Tasks::Level& Tasks::level_of(const Share& share) {
  levels_.resize(std::max<size_t>(levels_.size(), share.level + 1));
  return levels_[share.level];
}

std::string Tasks::store(const Share& share, const std::string& name) {
  if (share.level > 0 && buffers_.contains(share.value.name())) return share.value.name();
  level_of(share).results.emplace(name, share);
  return name;
}

Share Tasks::add_collective(std::string_view kind, size_t dimension, const Share& sent) {
  Share received{
      Value(draft_, draft_.claim("received"), sent.value.shape(), spec::number_kind_of(sent.dtype)),
      sent.dtype, sent.level + 1};
  Json task{{"collective", kind},
            {"dimension", dimension},
            {"from", store(sent, draft_.claim("sent"))},
            {"to", received.value.name()}};
  task.update(array_of(sent));
  level_of(sent).collectives.push_back(std::move(task));
  declare(received);
  return received;
}

std::string Tasks::add_output(const std::string& name, Share share) {
  // Each output needs an op to bear its name, and some may have one value.
  if (std::get<spec::Pipeline>(spec_.body).outputs.size() > 1)
    share.value.apply({{"op", "cast"}, {"dtype", name_of(share.dtype)}}, share.value.shape());
  return store(share, buffers_.contains(name) ? draft_.claim(name) : name);
}

std::string Tasks::largest_read(const Level& level) const {
  const std::set<std::string> reads = ops_for(draft_, level.results).reads;
  std::string largest = "input";
  if (reads.contains(largest)) return largest;
  double most = -1;
  for (const auto& [name, buffer] : buffers_) {
    const double elements = element_count(buffer.value.shape()).typical();
    if (!reads.contains(name) || elements <= most) continue;
    most = elements;
    largest = name;
  }
  return largest;
}

Json Tasks::task_of(const Level& level, size_t number) const {
  const std::string input = largest_read(level);
  Draft draft = draft_;
  if (input != "input")
    draft.add("input", {{"op", "cast"}, {"dtype", name_of(buffers_.at(input).dtype)}, {"as", input}});
  const Draft::Finished finished = ops_for(std::move(draft), level.results);

  Json spec{{"name", fmt::format("{}_task{}", spec_.name, number)}, {"input", array_of(buffers_.at(input))}};
  for (const auto& [name, buffer] : buffers_) {
    if (name != input && name != "input" && finished.reads.contains(name))
      spec["operands"][name] = array_of(buffer);
  }
  restater_.copy_scalars(spec, finished.reads);
  if (finished.reads.contains(rank_scalar_)) spec["scalars"][rank_scalar_] = "int64";
  restater_.copy_options(spec);
  spec["ops"] = finished.ops;
  Json outputs = Json::array();
  for (const auto& [name, share] : level.results) {
    outputs.push_back(name);
    (level.results.size() > 1 ? spec["outputs"][name] : spec["output"]) = array_of(share);
  }
  return {{"from", input}, {"to", outputs}, {"spec", spec}};
}

Json Tasks::finish() const {
  Json tasks = Json::array();
  for (const Level& level : levels_) {
    if (!level.results.empty()) tasks.push_back(task_of(level, tasks.size()));
    for (const Json& collective : level.collectives) tasks.push_back(collective);
  }
  return tasks;
}

}  // namespace heddle::rewrite
