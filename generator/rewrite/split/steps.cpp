#include "generator/rewrite/split/steps.hpp"

#include <fmt/core.h>

namespace heddle::rewrite {
namespace {

Json array_of(const Share& share) { return json_of(share.value.shape(), share.dtype); }

Draft::Finished ops_for(Draft draft, const std::map<std::string, Share>& results) {
  for (const auto& [name, share] : results) draft.publish(share.value.name(), name, share.dtype);
  return draft.finish(results.size() > 1);
}

}  // namespace

Steps::Steps(const spec::Spec& spec, Draft& draft, const Restater& restater)
    : spec_(spec), draft_(draft), restater_(restater), rank_scalar_(draft.claim("rank")) {
  draft.reserve("input");
}

void Steps::declare(const Share& array) { buffers_.insert_or_assign(array.value.name(), array); }

Steps::Round& Steps::round_of(const Share& share) {
  rounds_.resize(std::max<size_t>(rounds_.size(), share.round + 1));
  return rounds_[share.round];
}

std::string Steps::store(const Share& share, const std::string& name) {
  if (share.round > 0 && buffers_.contains(share.value.name())) return share.value.name();
  round_of(share).results.emplace(name, share);
  return name;
}

Share Steps::add_collective(std::string_view kind, size_t dimension, const Share& sent) {
  const Share received{
      Value(draft_, draft_.claim("received"), sent.value.shape(), spec::domain_of(sent.dtype)), sent.dtype,
      sent.round + 1};
  Json step{{"collective", kind},
            {"dimension", dimension},
            {"from", store(sent, draft_.claim("sent"))},
            {"to", received.value.name()}};
  step.update(array_of(sent));
  round_of(sent).collectives.push_back(std::move(step));
  declare(received);
  return received;
}

std::string Steps::add_output(const std::string& name, Share share) {
  // Each output needs an op to bear its name, and some may have one value.
  if (std::get<spec::Pipeline>(spec_.body).outputs.size() > 1)
    share.value.apply({{"op", "cast"}, {"dtype", name_of(share.dtype)}}, share.value.shape());
  return store(share, buffers_.contains(name) ? draft_.claim(name) : name);
}

std::string Steps::largest_read(const Round& round) const {
  const std::set<std::string> reads = ops_for(draft_, round.results).reads;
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

Json Steps::step_of(const Round& round, size_t number) const {
  const std::string input = largest_read(round);
  Draft draft = draft_;
  if (input != "input")
    draft.add("input", {{"op", "cast"}, {"dtype", name_of(buffers_.at(input).dtype)}, {"as", input}});
  const Draft::Finished finished = ops_for(std::move(draft), round.results);

  Json spec{{"name", fmt::format("{}_step{}", spec_.name, number)}, {"input", array_of(buffers_.at(input))}};
  for (const auto& [name, buffer] : buffers_) {
    if (name != input && name != "input" && finished.reads.contains(name))
      spec["operands"][name] = array_of(buffer);
  }
  for (const spec::Scalar& scalar : std::get<spec::Pipeline>(spec_.body).scalars) {
    if (finished.reads.contains(scalar.name)) spec["scalars"][scalar.name] = name_of(scalar.dtype);
  }
  if (finished.reads.contains(rank_scalar_)) spec["scalars"][rank_scalar_] = "int64";
  restater_.copy_options(spec);
  spec["ops"] = finished.ops;
  Json outputs = Json::array();
  for (const auto& [name, share] : round.results) {
    outputs.push_back(name);
    (round.results.size() > 1 ? spec["outputs"][name] : spec["output"]) = array_of(share);
  }
  return {{"from", input}, {"to", outputs}, {"spec", spec}};
}

Json Steps::finish() const {
  Json steps = Json::array();
  for (const Round& round : rounds_) {
    if (!round.results.empty()) steps.push_back(step_of(round, steps.size()));
    for (const Json& collective : round.collectives) steps.push_back(collective);
  }
  return steps;
}

}  // namespace heddle::rewrite
