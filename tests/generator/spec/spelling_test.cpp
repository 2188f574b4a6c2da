// Specs as people save and type them.
#include "tests/generator/spec/parsing.hpp"

namespace heddle::spec::test {
namespace {

std::string canonical_of(const std::string& text) { return accepted(text).canonical; }

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST_SUITE("spec") {
  TEST_CASE("encodings, comments and trailing commas change nothing") {
    const std::string clean = json("{'input': {'shape': [4], 'dtype': 'int8'}}");
    const std::string expected = canonical_of(clean);
    CHECK(canonical_of("\xEF\xBB\xBF" + clean) == expected);
    CHECK(canonical_of(json("// \xE9 '\r\n{'input':\xC2\xA0/* ] */ {\r\n'shape': [4, /**/], # x\r'dtype': "
                            "'int8',},\t}\r\n//")) == expected);
    CHECK(canonical_of(json("{'description': '// \\' /* ,] \\\\', 'input': {'shape': 4, 'dtype': 'int8', "
                            "'strides': null}}")) == expected);

    const std::u16string wide =
        u"{\"description\": \"\u00e9\u4e2d\U0001F600\", \"input\": {\"shape\": [4], \"dtype\": \"int8\"}}";
    for (const bool big_endian : {false, true}) {
      CHECK(canonical_of(utf16(wide, big_endian)) == expected);
      CHECK(canonical_of(utf16(u"\uFEFF" + wide, big_endian)) == expected);
      check_refused(utf16(u"{\"\u00e9\U0001F600\": 1}", big_endian), "\"\u00e9\U0001F600\"", "column 2");
      check_refused(utf16(wide, big_endian) + " ", "the spec", "cut off");
    }
  }

  TEST_CASE("a size may be written as a float or a string") {
    CHECK(result_of(chain("[1024.0, '16', ' 2 ', 1e2, 1.5E+1, 30e-1, '+1', 0.0]", "int8", "")) ==
          "[1024, 16, 2, 100, 15, 3, 1, 0] int8");
    for (const char* size : {"1.00000000000000001", "'1,024'", "'1.000'", "'0x10'", "true", "1e-1", "''",
                             "'2 n'", "1e30", "[4]"}) {
      check_refused(chain("[" + std::string(size) + "]", "int8", ""), "input.shape[0]", "");
    }
  }

  TEST_CASE("types go by their usual other names") {
    for (const auto& [written, meant] : {std::pair{"Float32", "float32"},
                                         {"float", "float32"},
                                         {"half", "float16"},
                                         {"DOUBLE", "float64"},
                                         {"f32", "float32"},
                                         {"bf16", "bfloat16"},
                                         {"u8", "uint8"},
                                         {"c64", "complex64"},
                                         {"float2", "complex64"},
                                         {"double2", "complex128"},
                                         {"torch.bfloat16", "bfloat16"},
                                         {"np.double", "float64"},
                                         {"std::uint16_t", "uint16"},
                                         {"cufftComplex", "complex64"}}) {
      CHECK(name_of(pipeline_of(chain("[]", written, "")).input.dtype) == meant);
    }
    check_refused(chain("[]", "complex", ""), "input.dtype (line 1, column 34)",
                  "ambiguous; write complex64 or complex128");
    check_refused(chain("[]", "f32 fp32", ""), "input.dtype", "unknown dtype");
    check_refused(chain("[]", "np.int", ""), "input.dtype", "ambiguous");
    check_refused(chain("[]", "flaot32", ""), "input.dtype", "did you mean \"float32\"?");
  }

  TEST_CASE("ops and keys go by their usual other names") {
    const std::pair<const char*, const char*> rows[] = {
        {"'Permute', 'dims': [1, 0, 2]", "'transpose', 'axes': [1, 0, 2]"},
        {"'fft', 'dim': 0", "'fft', 'axes': [0]"},
        {"'slice', 'dim': -1", "'slice', 'axis': 2"},
        {"'fft2'", "'fft', 'axes': [1, 2]"},
        {"'IFFT2', 'axes': [0, 1]", "'ifft', 'axes': [0, 1]"},
        {"'rfftn'", "'rfft', 'axes': [0, 1, 2]"},
        {"'irfftn', 's': [8, 8]", "'irfft', 'axes': [1, 2], 'n': 8"},
    };
    for (const auto& [written, meant] : rows) {
      const auto with = [](const char* op) {
        return canonical_of(chain("[2, 3, 4]", "float32", "{'op': " + std::string(op) + "}"));
      };
      CHECK(with(written) == with(meant));
    }
    check_refused(chain("[2, 3]", "f32", "{'op': 'fft2d'}"), "ops[0].op", "did you mean \"fft2\"?");
    check_refused(chain("[2, 3]", "f32", "{'opp': 'fft'}"), "ops[0].opp", "did you mean \"op\"?");
    check_refused(chain("[2, 3]", "f32", "{'op': 'map', 'expr': 'x \u2013 1'}"), "ops[0].expr",
                  "\n  x \u2013 1\n    ^");
  }

  TEST_CASE("broken JSON is refused with its line and column") {
    const std::array<const char*, 3> rows[] = {
        {"", "line 1, column 1", "empty"},
        {"{\r\n  \"ops\": [{\"a\": 1,\r\n    \"a\": 2}]}", "ops[0].a (line 3, column 5)", "duplicate key"},
        {"{\"a\": 1\n \"b\": 2}", "line 2, column 2", "expected ',' or '}'"},
        {"{\"\xC3\xA9\": [1,, 2]}", "line 1, column 10", "unexpected ','"},
        {"[,]", "line 1, column 2", "unexpected ','"},
        {"[1,,]", "line 1, column 5", "unexpected ']'"},
        {"{\"a\": [1", "line 1, column 9", "end of input"},
        {"{} {}", "line 1, column 4", "expected end of input"},
        {"{'a': 1}", "line 1, column 2", "double quotes"},
        {"{\xE2\x80\x9C"
         "a",
         "line 1, column 2", "double quotes"},
        {"{a: 1}", "line 1, column 2", "double quotes"},
        {"{\"a\": True}", "line 1, column 7", "spells True as true"},
        {"{\"a\": \"b\n}", "line 1, column 7", "not closed"},
        {"{} /* ", "line 1, column 4", "never closed"},
        {"[1e999]", "line 1, column 2", "too large"},
    };
    for (const auto& [text, place, cause] : rows) check_refused(text, place, cause);
    check_refused(chain("[]", "int8", "") + std::string("\0junk", 5), "line 1", "unexpected \"\\x00\"");
  }

  TEST_CASE("a message stays short and printable whatever the spec holds") {
    const std::string message = refusal_of(json("{'\\u001b[2J" + repeated("k", 100000) + "': 1}"));
    CHECK(message.size() < 400);
    CHECK(message.starts_with("\"\\x1b[2Jkkk"));
  }
}

}  // namespace
}  // namespace heddle::spec::test
