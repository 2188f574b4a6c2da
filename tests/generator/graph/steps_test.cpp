// Graphs that are built by hand.
#include <doctest/doctest.h>

#include "generator/graph/print.hpp"
#include "generator/graph/sites.hpp"
#include "generator/lower/chain.hpp"

namespace heddle::test {
namespace {

Chain chain_from(Graph& graph, const char* name, const Shape& shape, DType dtype = DType::float32) {
  return {graph, graph.add_source(dense_array(name, shape, dtype, {}))};
}

}  // namespace

TEST_SUITE("passes") {
  TEST_CASE("pruning keeps what the sinks need, and numbers it anew") {
    Graph graph;
    chain_from(graph, "unread", {4}).cast(DType::int8);
    Chain chain = chain_from(graph, "a", {2, 3});
    Chain(chain).reshape({6});
    chain.permute({1, 0});
    graph.sinks = {{chain.head(), dense_array("out", {3, 2}, DType::float32, {})}};
    CHECK(to_string(prune(graph)) ==
          "%0 = a : float32[2, 3]\n"
          "%1 = %0 permute to 1 0 : float32[3, 2]\n"
          "out <- %1\n");
  }

  TEST_CASE("a step that is read twice is listed once") {
    Graph graph;
    Chain chain = chain_from(graph, "a", {4});
    constexpr size_t kLevels = 100;
    for (size_t level = 0; level < kLevels; ++level)
      chain.add(Step::Concatenate{0, {2, 4}}, {4}, DType::float32, {chain.head()});
    CHECK(graph.readers()[0] == std::vector<StepId>{1});
    CHECK(upstream(graph.steps, kLevels, [](StepId) { return false; }).size() == kLevels + 1);
    CHECK(upstream(graph.steps, kLevels, [](StepId id) { return id >= kLevels - 1; }).size() == 2);
  }

  TEST_CASE("an element is followed through a slice both ways, and one that it drops is dead") {
    Graph graph;
    Chain chain = chain_from(graph, "a", {10});
    chain.add_view(View::Stride{0, 7, -2}, {3});
    CHECK(step_back(graph.steps, 1, {{2}, {}}).at == Coordinates{3});
    for (int64_t at = 0; at < 10; ++at) {
      const Site site = step_forward(chain.step(), {{at}, {}});
      CHECK(site.live.is_always() == (at == 7 || at == 5 || at == 3));
      if (site.live.is_always()) CHECK(site.at == Coordinates{(7 - at) / 2});
    }
  }

  TEST_CASE("uses share a context only if their views are equal") {
    Graph graph;
    const Chain source = chain_from(graph, "a", {8, 8});
    const auto context_of = [&](const View::Action& action) {
      Chain chain = source;
      chain.add_view(action, {8, 8});
      return context_below(graph.steps, chain.head(), 0);
    };
    const ViewContext rolled = context_of(View::Rotate{0, 1});
    CHECK(context_of(View::Rotate{0, 1}) == rolled);
    CHECK(context_of(View::Rotate{0, 2}) != rolled);
    CHECK(context_of(View::Rotate{1, 1}) != rolled);
    CHECK(context_of(View::Rotate{0, 1, {1}}) != rolled);
  }
}

}  // namespace heddle::test
