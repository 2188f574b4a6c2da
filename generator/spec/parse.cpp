// Reads the keys that all specs share, and hands the rest to the reader of the spec's kind.
#include "generator/spec/parse.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/kinds.hpp"
#include "generator/support/keywords.hpp"

namespace heddle::spec {
namespace {

constexpr int kVersion = 1;

enum SpecKind { kPipeline, kExchange, kBlockFft };

Words keys_of(SpecKind kind) {
  Words keys{"input",     "operands", "scalars",        "ops", "output", "outputs",
             "precision", "in_place", "workspace_limit"};
  if (kind == kExchange) keys = {"dtype", "threads", "items", "from", "to"};
  if (kind == kBlockFft) keys = {"dtype", "length", "direction", "items", "ffts_per_block"};
  keys.insert(keys.end(), {"kind", "version", "name", "description", "$schema"});
  return keys;
}

/// Comes before any other check, since a later version may have keys that this one does not know.
void check_version(const Node& root) {
  const std::optional<Node> node = peek(root, "version");
  if (!node) return;
  if (const int64_t version = read_integer(*node, {.least = 1}); version > kVersion) {
    node->fail(fmt::format("version {} needs a later Heddle; this one reads version {}", version, kVersion));
  }
}

Words kind_names() { return {"pipeline", "exchange", "block_fft"}; }

SpecKind read_kind(const Node& root) {
  if (const auto node = peek(root, "kind"))
    return static_cast<SpecKind>(read_choice(*node, "kind", kind_names()));
  if (!peek(root, "input")) {
    if (peek(root, "threads"))
      root.fail(R"(missing key "kind"; a spec with threads needs "kind": "exchange")");
    if (peek(root, "length"))
      root.fail(R"(missing key "kind"; a spec with a length needs "kind": "block_fft")");
  }
  return kPipeline;
}

std::string read_name(const Node& node, SpecKind kind) {
  std::string name(read_identifier(node));
  if (kind != kPipeline && is_keyword(name)) {
    node.fail(fmt::format("{} is reserved in CUDA C++, so it cannot name a function", quote(name)));
  }
  return name;
}

}  // namespace

Spec parse(std::string_view text, const SizeValues& fixed_sizes) {
  const Document document(text);
  const Node root = document.root();
  check_version(root);
  const Words kinds = kind_names();
  const SpecKind kind = read_kind(root);
  const Fields fields(root, keys_of(kind));
  for (const std::string_view key : {"description", "$schema"}) {
    if (const auto node = fields.find(key)) read_string(*node);
  }

  Spec spec;
  const std::optional<Node> name = fields.find("name");
  spec.name = name ? read_name(*name, kind) : std::string(kinds[kind]);
  Canonical canonical;
  if (kind != kPipeline) canonical.add("kind", kinds[kind]);
  if (spec.name != kinds[kind]) canonical.add("name", spec.name);
  Names names(fixed_sizes);
  switch (kind) {
    case kPipeline: spec.body = read_pipeline(fields, names, canonical); break;
    case kExchange: spec.body = read_exchange(fields, canonical); break;
    case kBlockFft: spec.body = read_block_fft(fields, canonical); break;
  }
  spec.canonical = canonical.text();
  spec.fixed_sizes = names.fixed();
  return spec;
}

std::vector<Array> parse_sources(std::string_view text) {
  const Document document(text);
  check_version(document.root());
  if (read_kind(document.root()) != kPipeline) return {};
  const SizeValues no_sizes;
  Names names(no_sizes);
  Canonical unused;
  return read_sources(Fields(document.root(), keys_of(kPipeline)), names, unused);
}

}  // namespace heddle::spec
