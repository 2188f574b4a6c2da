// Tuning files, their use by plans and bundles, and the search.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "cache/files.hpp"
#include "generator/spec/parse.hpp"
#include "heddle/heddle.hpp"
#include "runtime/api/access.hpp"
#include "runtime/bundle/precompile.hpp"
#include "runtime/parallel.hpp"
#include "runtime/tuning/store.hpp"
#include "runtime/tuning/tuner.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"
#include "tests/support/gpu.hpp"
#include "tests/support/mock_cuda.hpp"
#include "tests/support/scratch.hpp"
#include "tests/tools/cli/tool.hpp"

namespace heddle::tuning {
namespace {

using test::ScratchFolder;
using Texts = std::vector<std::string>;

const std::string kTranspose = test::pipeline_of("512, 512", "float32", R"({"op": "transpose"})");

TuningFile file_of(const std::string& spec, const std::string& device, const Texts& lines) {
  Entry entry{.spec = spec, .device = device, .arch = 90};
  for (const std::string& line : lines) entry.answers.push_back(answer_from_line(line));
  TuningFile file;
  file.add(entry);
  return file;
}

Texts answers_in(const TuningFile& file, const std::string& spec, const std::string& device, int arch = 90) {
  const Entry* entry = file.find(spec::parse(spec).canonical, Variant::fast, arch, device);
  return entry != nullptr ? lines_of(entry->answers) : Texts{"none"};
}

/// Keeps its tuning file in a folder of its own, and what it logs.
struct Workplace {
  [[nodiscard]] ContextOptions options() {
    return {.cache_dir = folder.path(), .log = [this](std::string_view notice) { notices += notice; }};
  }

  test::ScopedVariable no_other_file{"HEDDLE_TUNING_FILE", nullptr};
  ScratchFolder folder;
  std::string path = folder / "tuning.json";
  std::string notices;
};

/// Answers for `kTranspose` that change its block size, which a launch shows.
std::pair<Texts, int> unusual_schedule() {
  const spec::Spec spec = spec::parse(kTranspose);
  const Program usual = generate(spec, Target::for_arch(90));
  std::vector<Answer> answers;
  for (const Choice& choice : usual.choices) {
    for (const Answer& candidate : choice.candidates) {
      answers.push_back(candidate);
      const int threads =
          generate(spec, Target::for_arch(90), {.answers = answers}).recipe.launches.at(0).threads;
      if (threads != usual.recipe.launches.at(0).threads) return {lines_of(answers), threads};
      answers.pop_back();
    }
    answers.push_back(choice.chosen);
  }
  throw std::logic_error("all of a transpose's candidates have one block size");
}

int threads_launched(const Context& context, const test::MockCuda& cuda, const PlanOptions& options = {}) {
  const runtime::DeviceBuffer input(1 << 20);
  const runtime::DeviceBuffer output(1 << 20);
  context.plan(Spec::from_text(kTranspose), options).launch(input.data(), output.data());
  return static_cast<int>(cuda.launches.back().threads);
}

}  // namespace

TEST_SUITE("tuning") {
  TEST_CASE("a tuning file of version 1 still opens") {
    const TuningFile file = TuningFile::parse(test::read_repository_file("tests/data/tuning_v1.json"));
    REQUIRE(file.entries().size() == 2);
    CHECK(answers_in(file, kTranspose, "Some GPU") == Texts{"first", "second"});
    CHECK(TuningFile::parse(file.to_text()).to_text() == file.to_text());
  }

  TEST_CASE("what was tuned under version 1 becomes version 2 whole, and selects the same schedules") {
    const std::string released = test::read_repository_file("tests/data/tuning_v1_schedules.json");
    const TuningFile file = TuningFile::parse(released);
    CHECK(file.to_text() ==
          TuningFile::parse(test::read_repository_file("tests/data/tuning_v2.json")).to_text());
    CHECK(file.to_text().starts_with(R"({"format": "heddle-tuning", "version": 2,)"));
    CHECK(std::ssize(file.entries()) == std::ranges::count(released, '\n') - 2);
    for (const Entry& entry : file.entries()) {
      INFO(entry.spec);
      const Program program =
          generate(spec::parse(entry.spec), Target::for_arch(entry.arch), {entry.variant, entry.answers});
      REQUIRE(program.choices.size() == entry.answers.size());
      for (size_t i = 0; i < entry.answers.size(); ++i) {
        CHECK(entry.answers[i].kind != kLineKind);
        CHECK_MESSAGE(find_answer(entry.answers[i], {&program.choices[i].chosen, 1}).has_value(),
                      to_string(entry.answers[i]));
      }
    }
  }

  TEST_CASE("entries are keyed by spec and device, and the newer of two wins a merge") {
    const std::string respelt =
        R"({"ops": [{"op": "transpose"}], "input": {"dtype": "f32", "shape": [512, 512]}})";
    TuningFile file = file_of(kTranspose, "B", {"old"});
    file.merge(file_of(kTranspose, "A", {"other"}));
    file.merge(file_of(respelt, "B", {"new"}));
    CHECK(file.entries().size() == 2);
    CHECK(answers_in(file, kTranspose, "B") == Texts{"new"});
    CHECK(answers_in(file, kTranspose, "") == Texts{"other"});
    CHECK(answers_in(file, kTranspose, "C") == Texts{"none"});
    CHECK(answers_in(file, kTranspose, "", 86) == Texts{"none"});
    CHECK(answers_in(file, test::pipeline_of("4", "int8", ""), "B") == Texts{"none"});
  }

  TEST_CASE("a file that cannot be understood is ignored with a notice, and never overwritten") {
    for (
        const std::string& text :
        {std::string(R"({"format": "heddle-tuning", "version": 3, "entries": []})"), std::string("[1, 2"),
         std::string(
             R"({"format": "heddle-tuning", "version": 2, "entries": [{"spec": {}, "device": "A", "arch": 90,)"
             R"( "answers": [{"kind": "patch", "threads": 0.5}]}]})"),
         std::string(R"({"format": "heddle-tuning", "version": 1, "entries": [{}]})"), kTranspose,
         std::string(100000, '[')}) {
      Workplace place;
      cache::write_file_atomically(place.path, text);
      Store store(place.options(), place.options().log);
      CHECK(store.options_for(spec::parse(kTranspose), Variant::fast, 90).answers.empty());
      CHECK(place.notices.find(place.path) != std::string::npos);
      CHECK_REFUSED(invalid_argument, store.remember(file_of(kTranspose, "A", {"a"})), place.path);
      CHECK(cache::read_file(place.path) == text);
    }
  }

  TEST_CASE("an entry whose spec is refused is noticed, and kept") {
    Workplace place;
    cache::write_file_atomically(place.path, file_of(R"({"ops": [{"op": "dct"}]})", "A", {"a"}).to_text());
    Store(place.options(), place.options().log).remember(file_of(kTranspose, "A", {"b"}));
    CHECK(place.notices.find("whose spec is refused") != std::string::npos);
    CHECK(read_tuning_file(place.path)->entries().size() == 2);
  }

  TEST_CASE("stores in two threads lose none of each other's entries") {
    Workplace place;
    const auto remember_ten = [&](size_t writer) {
      Store store(place.options(), {});
      for (int i = 0; i < 10; ++i)
        store.remember(file_of(kTranspose, fmt::format("{} {}", writer, i), {"a"}));
    };
    runtime::parallel_for(2, remember_ten, 2);
    CHECK(read_tuning_file(place.path)->entries().size() == 20);
  }

  TEST_CASE("saving keeps the file's permissions, and a link to it") {
    namespace fs = std::filesystem;
    Workplace place;
    const std::string target = place.path + ".target";
    const fs::perms permissions = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
    cache::write_file_atomically(target, file_of(kTranspose, "A", {"a"}).to_text());
    fs::permissions(target, permissions);
    fs::create_symlink(target, place.path);
    Store(place.options(), {}).remember(file_of(kTranspose, "B", {"b"}));
    CHECK(fs::is_symlink(place.path));
    CHECK(fs::status(target).permissions() == permissions);
    CHECK(read_tuning_file(target)->entries().size() == 2);
  }

  TEST_CASE("emit writes the tuned kernel") {
    const test::Tool tool;
    const test::ScopedVariable file("HEDDLE_TUNING_FILE", "tuned.json");
    const Texts answers = unusual_schedule().first;
    tool.write("tuned.json", file_of(kTranspose, "A", answers).to_text());
    test::check_prints(tool("emit - --arch sm_90", kTranspose).out, answers.back());
  }

  TEST_CASE("a memory-only context writes no tuning file") {
    Workplace place;
    Store store({.memory_only = true, .tuning_file = place.path}, {});
    store.remember(file_of(kTranspose, "A", {"a"}));
    CHECK(store.has(spec::parse(kTranspose), 90, "A"));
    CHECK(!read_tuning_file(place.path));
  }

  TEST_CASE("plans and bundles take a tuned schedule, and ignore a stale one with a notice") {
    const test::MockCuda cuda;
    Workplace place;
    const auto [answers, tuned_threads] = unusual_schedule();
    const std::string gpu = runtime::Device::current()->name();
    const int usual_threads = threads_launched(Context(place.options()), cuda);

    cache::write_file_atomically(place.path, file_of(kTranspose, gpu, answers).to_text());
    CHECK(threads_launched(Context(place.options()), cuda) == tuned_threads);
    CHECK(threads_launched(Context(place.options()), cuda, {.tuning_seconds = 100}) == tuned_threads);
    runtime::Compiler compiler(place.options());
    const runtime::Bundle bundle = runtime::precompile(
        compiler, {.pipelines = {Spec::from_text(kTranspose)}, .targets = {Target::for_arch(90)}});
    CHECK(bundle.pipelines.at(0).builds.at(0).fast.recipe.launches.at(0).threads == tuned_threads);
    CHECK(place.notices == "");

    Texts stale = answers;
    stale.emplace_back("a schedule of long ago");
    cache::write_file_atomically(place.path, file_of(kTranspose, gpu, stale).to_text());
    CHECK(threads_launched(Context(place.options()), cuda) == usual_threads);
    CHECK(place.notices.find("no longer applies") != std::string::npos);

    place.notices.clear();
    const Context warm(place.options());
    CHECK(threads_launched(warm, cuda) == usual_threads);
    CHECK(warm.statistics().programs_generated == 0);
    CHECK(place.notices.find("no longer applies") != std::string::npos);
  }

  TEST_CASE("the commands ignore all of a stale entry, with a notice") {
    const test::Tool tool;
    const test::ScopedVariable named("HEDDLE_TUNING_FILE", "tuned.json");
    Texts answers = unusual_schedule().first;
    tool.write("tuned.json", file_of(kTranspose, "A", answers).to_text());
    test::check_prints(tool("explain - --arch sm_90", kTranspose).out, "from the tuning file");

    answers.emplace_back("a schedule of long ago");
    for (const std::string command : {"explain", "emit", "run --backend sim"}) {
      tool.write("tuned.json", "");
      const std::string untuned = tool(command + " - --arch sm_90", kTranspose).out;
      tool.write("tuned.json", file_of(kTranspose, "A", answers).to_text());
      const test::Tool::Result result = tool(command + " - --arch sm_90", kTranspose);
      CHECK((result.status == 0 && result.out == untuned));
      test::check_prints(result.err, "no longer applies");
    }
  }

  TEST_CASE("tuning needs the sizes that are left to the launch") {
    const test::MockCuda cuda;
    Workplace place;
    const Spec spec = Pipeline({"batch", 64}, DType::complex64).op("fft");
    CHECK_REFUSED(invalid_argument, Context(place.options()).plan(spec, {.tuning_seconds = 1}), "batch");
  }
}

GPU_TEST_CASE("the search times candidates that all agree, and a plan remembers the winner") {
  Workplace place;
  const Spec spec = Pipeline({"batch", 360}, DType::complex64).op("fft");
  runtime::Compiler compiler(place.options());
  const Tuned tuned = tune(measure::Problem(spec::parse(spec.text()), {{"batch", 4096}}), compiler, 1.5);
  CHECK(tuned.attempts.size() > 1);
  for (const Attempt& attempt : tuned.attempts)
    CHECK_MESSAGE(attempt.failure == "", to_string(attempt.answer));
  CHECK(tuned.entry.ms > 0);

  const PlanOptions options{.tuning_seconds = 0.5, .tuning_sizes = {{"batch", 4096}}};
  const Context context(place.options());
  const Plan untuned = context.plan(spec);
  CHECK(context.plan(spec, options).kernel_count() == 1);
  CHECK(&runtime::Access::state(context.plan(spec)) != &runtime::Access::state(untuned));
  CHECK(read_tuning_file(place.path).value().entries().size() == 1);
  const Context later(place.options());
  CHECK(later.plan(spec, options).kernel_count() == 1);
  CHECK(later.statistics().programs_generated == 0);
  CHECK(place.notices == "");
}

GPU_TEST_CASE("the shortest budget still times the default beside one rival") {
  runtime::Compiler compiler({.memory_only = true});
  const Tuned tuned = tune(measure::Problem(spec::parse(kTranspose), {}), compiler, 1e-12);
  CHECK(tuned.attempts.size() == 2);
  CHECK(tuned.entry.ms > 0);
  CHECK(tuned.entry.default_ms > 0);
}

GPU_TEST_CASE("the search rejects candidates whose result differs from the first schedule's") {
  runtime::Compiler compiler({.memory_only = true});
  const Target target = runtime::Device::current()->target();
  const measure::Problem problem(spec::parse(kTranspose), {});
  const measure::Problem copy(spec::parse(test::pipeline_of("512, 512", "float32", "")), {});
  Build start = Build::of(problem, target, {}, compiler);
  start.compiled = Build::of(copy, target, {}, compiler).compiled;
  Search search(problem, target, start, 3);
  measure::Testbed testbed(compiler);
  compile_rounds({&search}, compiler);
  search.measure_round(testbed);
  REQUIRE(search.attempts().size() > 1);
  CHECK(search.attempts().back().failure.starts_with("its result differs"));
  CHECK(search.best().answers() == start.answers());
}

}  // namespace heddle::tuning
