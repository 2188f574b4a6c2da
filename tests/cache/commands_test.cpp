// heddle cache and heddle precompile.
#include "cache/disk_store.hpp"
#include "tests/runtime/fixtures.hpp"
#include "tests/tools/cli/tool.hpp"

namespace heddle::cache {
namespace {

using test::check_exits;
using test::check_prints;

TEST_SUITE("cache") {
  TEST_CASE("heddle cache shows, verifies, prunes and clears its own files alone") {
    const test::Tool tool;
    const auto check_answers = [&](const std::string& command, const std::string& part, int status = 0) {
      const test::Tool::Result result = tool("cache " + command);
      check_prints(result.out, part);
      CHECK(result.status == status);
    };
    check_answers("info", "entries: 0");
    check_answers("clear", "removed 0 files");
    CHECK(!std::filesystem::exists("cache"));

    const DiskStore store("cache");
    for (const char* label : {"first", "second", "third"})
      store.save(sha256(label), {label, std::string(2000, 'x')});
    tool.write("cache/tuning.json", "{}");
    check_answers("info", "/cache\nentries: 3\nsize:    6.3 KiB");
    check_answers("list", "2.1 KiB    0 min  second\n");
    check_answers("verify", "0 of 3 entries are damaged");

    const std::string name = store.entries()[0].name;
    tool.write("cache/" + name, "");
    check_answers("list", "damaged: it is empty");
    check_answers("verify", name + ": it is empty\n1 of 3", 1);
    check_answers("prune", "removed 1 files");
    for (const std::string limit : {"1.5G", "5MB", "lots", "99999999999999G"}) {
      check_exits(tool("cache prune --limit " + limit), 2, "expected a whole number");
    }
    check_answers("prune --limit 3K", "removed 1 files");
    check_answers("clear --dir .", "removed 0 files");
    check_answers("clear", "removed 1 files");
    CHECK(list_files("cache").size() == 1);
    CHECK(tool.read("cache/tuning.json") == "{}");
    check_exits(tool("cache list --dir cache/tuning.json"), 2, "Not a directory");
  }
}

TEST_SUITE("bundle") {
  TEST_CASE_FIXTURE(test::Mocked, "heddle precompile takes folders, lists and kernels") {
    const test::Tool tool;
    const KernelSource kernel = test::gather_source();
    make_folder("specs");
    tool.write("specs/rows.json", test::kRowsText);
    tool.write("specs/to_blocked.json", kernel.specs[0].text());
    tool.write("specs/unused.json", R"({"kind": "exchange", "name": "unused", "dtype": "int8", "threads": 2,
                                        "items": 2, "from": "blocked", "to": "striped"})");
    tool.write("specs/notes.txt", "not a spec");
    tool.write("specs/._rows.json", "what macOS keeps of the file's attributes");
    make_folder("specs/old.json");
    tool.write("gather.cu", kernel.code);
    check_exits(tool("precompile specs --set n=2,4.0 --arch sm_80,sm_90 -j 2 --kernel gather.cu=gather "
                     "--kernel-option=-DA=1 -o app.bundle --embed app.cpp"),
                0, "2 pipelines and 1 kernel ");
    CHECK((tool.read("app.cpp") == runtime::embedding_source(tool.read("app.bundle"))));

    cuda.arch = 80;
    const Context context = test::context_with(tool.read("app.bundle"));
    for (const int64_t n : {2, 4})
      CHECK(test::plan_rows(context, n).output_shape({{"batch", 1}}).back() == n);
    context.kernel({.code = kernel.code, .entry = "gather", .specs = kernel.specs, .options = {"-DA=1"}})
        .launch({1, 32}, nullptr, nullptr, 1.0F);
    CHECK(!cuda.launches.back().from_ptx);
  }

  TEST_CASE("heddle precompile refuses a wrong request, and keeps the bundle that was there") {
    const test::Tool tool;
    tool.write("rows.json", test::kRowsText);
    tool.write("function.json", test::gather_source().specs[0].text());
    tool.write("wrong.cu", "oops");
    tool.write("app.bundle", "old");
    make_folder("empty");
    const auto with = [&](const std::string& more) {
      return tool("precompile --arch sm_90 -o app.bundle " + more, test::kRowsText);
    };
    check_exits(with(""), 2, "give a pipeline's spec");
    check_exits(with("rows.json"), 2, "rows.json: ");
    check_exits(with("empty"), 2, "holds no .json file");
    check_exits(with("rows.json --set n=4,x"), 2, "'x' is no 64-bit integer");
    check_exits(with("rows.json --set n"), 2, "expected NAME=VALUE");
    check_exits(with("rows.json --set n=4,-1"), 2, "rows.json: ");
    check_exits(with("- --set n=4 --set m=4"), 2, "no spec has a size 'm'");
    check_exits(with("rows.json --set n=4 --arch 90"), 2, "'90' is no supported architecture");
    check_exits(with("rows.json --set n=4 --embed missing/app.cpp"), 2, "cannot write");
    check_exits(with("rows.json --set n=4 --embed app.bundle"), 2, "name the same file");
    check_exits(with("rows.json --set n=4 --embed ./app.bundle"), 2, "name the same file");
    check_exits(with("function.json"), 2, "needs a --kernel");
    check_exits(with("--kernel wrong.cu"), 2, "expected FILE=ENTRY");
    CHECK(list_files("cache").empty());
    check_exits(with("rows.json --set n=4 --embed /dev/full"), 1, "cannot write");
    check_exits(with("rows.json --set n=2 --arch sm_990"), 2, "cannot make cubins for sm_990");
    check_exits(with("--kernel wrong.cu=f"), 1, "wrong.cu(1): error");
    CHECK(tool.read("app.bundle") == "old");
  }
}

}  // namespace
}  // namespace heddle::cache
