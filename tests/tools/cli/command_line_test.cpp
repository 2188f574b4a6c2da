// The tool as its users meet it: arguments and files in; text, files and an exit status out.
#include <doctest/doctest.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <utility>

#include "runtime/gpu/driver.hpp"
#include "tests/tools/cli/tool.hpp"

namespace heddle::cli {
namespace {

using test::Tool;

constexpr const char* kSwapAxes =
    R"({"name": "swap", "input": {"shape": ["rows", 3], "dtype": "int16"}, "ops": [{"op": "transpose"}]})";

/// Signals the first text that is written to it.
class WatchedBuffer : public std::stringbuf {
 public:
  std::future<void> first_write() { return written_.get_future(); }

 private:
  int sync() override {
    if (!std::exchange(signalled_, true)) written_.set_value();
    return 0;
  }

  std::promise<void> written_;
  bool signalled_ = false;
};

}  // namespace

TEST_SUITE("cli") {
  TEST_CASE("every command has help with examples, and the tool has a version") {
    Tool tool;
    CHECK(tool("--version").out.starts_with("heddle 0."));
    const std::string overview = tool("--help").out;
    for (const std::string command : {"check", "emit", "run", "tune"}) {
      test::check_prints(overview, "\n  " + command + " ");
      const auto help = tool(command + " --help");
      CHECK(help.status == 0);
      test::check_prints(help.out, "Examples:\n  heddle " + command);
    }
    check_exits(tool(""), 2, "Usage: heddle");
  }

  TEST_CASE("a wrong argument exits with 2, and says what would be right") {
    Tool tool;
    tool.write("swap.json", kSwapAxes);
    check_exits(tool("chek swap.json"), 2, R"(unknown command "chek"; did you mean "check"?)");
    check_exits(tool("swap.json"), 2, "expected check, ");
    check_exits(tool("run swap.json --verfy"), 2, R"(did you mean "--verify"?)");
    check_exits(tool("run --bakend=sim swap.json"), 2, R"(did you mean "--backend"?)");
    check_exits(tool("run swap.json x.npy"), 2, R"("x.npy" is one argument too many)");
    check_exits(tool("run"), 2, "SPEC is required");
    check_exits(tool("emit swap.json --format sass"), 2, "cuda,ptx,cubin,index");
    check_exits(tool("emit swap.json --arch hopper"), 2, "like sm_90");
    check_exits(tool("check missing.json"), 2, "cannot read 'missing.json': No such file");
    check_exits(tool("check ."), 2, "cannot read '.': Is a directory");
    check_exits(tool("check swap.json --set rows"), 2, "expected NAME=VALUE");
    check_exits(tool("check swap.json --set rows=two"), 2, "expected a number");
    check_exits(tool("check swap.json --set rows=2.5"), 2, "a size must be a 64-bit integer");
    check_exits(tool("check swap.json --set rows=-1"), 2, "must be at least 0");
    check_exits(tool("check swap.json --set rows=1 --set rows=2"), 2, "twice");
    check_exits(tool("check swap.json --set row=1"), 2, "no size or scalar of that name; it has rows");
  }

  TEST_CASE("check prints each output, and goes on past a wrong spec") {
    Tool tool;
    tool.write("swap.json", kSwapAxes);
    tool.write("bad.json",
               "{\"input\": {\"shape\": [4], \"dtype\": \"int8\"},\n \"ops\": [{\"op\": \"flp\"}]}");
    CHECK(tool("check swap.json").out == "swap.json: [3, rows] int16\n");
    CHECK(tool("check --set rows=5 -", kSwapAxes).out == "standard input: [3, 5] int16\n");
    CHECK(tool("check swap.json --set rows=1e3").out == "swap.json: [3, 1000] int16\n");

    const auto both = tool("check bad.json swap.json");
    CHECK(both.status == 2);
    CHECK(both.out == "swap.json: [3, rows] int16\n");
    CHECK(both.err ==
          "heddle: bad.json: ops[0].op (line 2, column 17): unknown op \"flp\"; did you mean \"flip\"?\n");
  }

  TEST_CASE("a float32 scalar has a float32 value in a double pipeline") {
    const Tool tool;
    const char* spec = R"({"input": {"shape": [64], "dtype": "float64"}, "scalars": {"g": "float32"},
                           "ops": [{"op": "map", "expr": "x * g"}]})";
    CHECK(tool("run - --backend sim --set g=0.1 --verify", spec).status == 0);
  }

  TEST_CASE("a device function cannot take a name that the compiler has") {
    const Tool tool;
    for (const std::string name : {"dim3", "size_t", "NULL", "__global__", "heddle", "class"}) {
      const std::string spec =
          R"({"kind": "block_fft", "dtype": "complex64", "length": 64, "name": ")" + name + "\"}";
      test::check_exits(tool("check -", spec), 2, "is reserved in CUDA C++");
    }
  }

  TEST_CASE("no command replaces a file that it reads, by any name") {
    const Tool tool;
    const test::ScopedVariable tuning_file("HEDDLE_TUNING_FILE", "tuned.json");
    const std::string kernel = "__global__ void f() {}";
    tool.write("s.json", kSwapAxes);
    tool.write("k.cu", kernel);
    tool.write("tuned.json", "");
    std::filesystem::create_symlink("s.json", "soft");
    std::filesystem::create_hard_link("s.json", "hard");
    std::filesystem::create_directory_symlink(".", "here");
    for (const std::string command :
         {"emit s.json -o ", "emit soft -o ", "explain s.json --html ", "run s.json --set rows=2 -o ",
          "precompile s.json --arch sm_90 -o ", "precompile s.json --arch sm_90 -o b --embed "}) {
      for (const char* name : {"s.json", "soft", "hard", "here/s.json", "tuned.json"}) {
        check_exits(tool(command + name), 2, "which this command reads");
      }
    }
    std::filesystem::remove("tuned.json");
    check_exits(tool("precompile . --arch sm_90 -o soft"), 2, "which this command reads");
    check_exits(tool("precompile --kernel k.cu=f --arch sm_90 -o b --embed k.cu"), 2,
                "which this command reads");
    check_exits(tool("tune s.json --set rows=2 --file soft"), 2, "which this command reads");
    CHECK(tool.read("s.json") == kSwapAxes);
    CHECK(tool.read("k.cu") == kernel);
  }

  TEST_CASE("an input's name may hold an equals sign, and its file may take the result") {
    const Tool tool;
    tool.write("sum.json",
               R"({"input": {"shape": [4], "dtype": "int64"}, "ops": [{"op": "map", "expr": "x + h"}],
                               "operands": {"h": {"shape": [4], "dtype": "int64"}}})");
    const auto sum = [&](const std::string& arguments) {
      const Tool::Result result = tool("run sum.json --backend reference " + arguments);
      CHECK_MESSAGE(result.status == 0, result.err);
      return result.out;
    };
    sum("--seed 1 -o a.npy");
    sum("--seed 2 -o b.npy");
    const std::string right = sum("-i a.npy -i h=b.npy -o -");
    for (const std::string name : {"lr=0.1.npy", "h=0.1.npy", "input=0.1.npy"}) {
      tool.write(name, tool.read("a.npy"));
      CHECK(sum("-i " + name + " -i h=b.npy -o -") == right);
    }
    tool.write("h=b.npy", "Where both readings name a file, the operand wins.");
    CHECK(sum("-i input=lr=0.1.npy -i h=b.npy -o -") == right);
    check_exits(tool("run sum.json -i g=b.npy"), 2, "the spec has no operand 'g'");

    sum("-i a.npy -i h=b.npy -o a.npy");
    CHECK(tool.read("a.npy") == right);
  }

  TEST_CASE("endless input is refused at the size limit") {
    check_exits(Tool()("check /dev/zero"), 2, "size limit of 4 MiB");
  }

  TEST_CASE("emit writes source, PTX and cubin, and compiles through the cache") {
    Tool tool;
    tool.write("swap.json", kSwapAxes);
    const auto source = tool("emit swap.json --arch sm_90");
    CHECK(source.err.empty());
    test::check_prints(source.out, "__global__");
    CHECK(source.out.find("#include") == std::string::npos);
    CHECK(tool("emit - --arch sm_90 -o swap.cu", kSwapAxes).out.empty());
    CHECK(tool.read("swap.cu") == source.out);

    CHECK_FALSE(std::filesystem::exists("cache"));
    test::check_prints(tool("emit swap.json --format ptx --arch sm_86").out, ".target sm_86");
    CHECK_FALSE(std::filesystem::is_empty("cache"));
    CHECK(tool("emit swap.json --format cubin --arch sm_86").out.starts_with("\177ELF"));
    tool.out_is_terminal = true;
    check_exits(tool("emit swap.json --format cubin"), 2, "name a file with -o");
  }

  TEST_CASE("a command that fails leaves its output file as it was") {
    Tool tool;
    tool.write("swap.json", kSwapAxes);
    tool.write("kept", "before");
    check_exits(tool("emit - -o kept", "{"), 2, "invalid JSON");
    check_exits(tool("emit swap.json -o no/such/folder.cu"), 2, "cannot write 'no/such/folder.cu'");
    check_exits(tool("emit swap.json -o /dev/full"), 1, "No space left");
    const pid_t child = test::start_child([&] {
      std::signal(SIGXFSZ, SIG_IGN);
      const rlimit limit{100, 100};
      setrlimit(RLIMIT_FSIZE, &limit);
      return tool("emit swap.json --arch sm_90 -o kept").status;
    });
    CHECK(test::wait_for(child) == 1);
    CHECK(tool.read("kept") == "before");
    CHECK(std::distance(std::filesystem::directory_iterator("."), {}) == 2);
  }

  TEST_CASE("asking for a GPU where there is none exits with 1" * doctest::skip(runtime::has_gpu())) {
    check_exits(Tool()("run - --set rows=2 --backend gpu", kSwapAxes), 1, "no GPU");
  }
}

TEST_SUITE("threads") {
  TEST_CASE("progress shows on a terminal, and is wiped at the end") {
    std::istringstream in;
    std::ostringstream out;
    WatchedBuffer buffer;
    std::ostream err(&buffer);
    { const Progress quiet(Console{in, out, err}, "waiting"); }
    CHECK(buffer.str().empty());
    {
      const Console terminal{.in = in, .out = out, .err = err, .err_is_terminal = true};
      const Progress progress(terminal, "compiling");
      buffer.first_write().wait();
    }
    test::check_prints(buffer.str(), "compiling... ");
    CHECK(buffer.str().ends_with("\r\x1b[K"));
    CHECK(out.str().empty());
  }
}

}  // namespace heddle::cli
