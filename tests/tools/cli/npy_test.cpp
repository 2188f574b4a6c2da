#include "tools/cli/npy.hpp"

#include <doctest/doctest.h>

#include "heddle/error.hpp"
#include "runtime/reference/random.hpp"

namespace heddle::cli {
namespace {

using namespace std::string_literals;
using reference::HostArray;

std::string npy_file(const std::string& header, const std::string& data, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::vector<int> integers_in(const HostArray& array) {
  std::vector<int> values(array.count());
  for (int64_t k = 0; k < array.count(); ++k) values[k] = static_cast<int>(array.value(k).real());
  return values;
}

}  // namespace

TEST_SUITE("cli") {
  TEST_CASE("npy files are written as numpy writes them, and read back") {
    std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
    header.resize(117, ' ');
    CHECK(format_npy(HostArray::zeros(DType::int16, {2})) == npy_file(header + "\n", "\0\0\0\0"s));

    for (const DTypeInfo& type : kDTypes) {
      for (const reference::Extents& shape : {reference::Extents{}, {0, 3}, {5}, {2, 3, 4}}) {
        HostArray array = reference::random_array(type.dtype, shape, 1, reference::Fill::any_bits);
        const std::string file = format_npy(array);
        array.dtype = numpy_type_of(type.dtype);
        CHECK(parse_npy(file) == array);
      }
    }
  }

  TEST_CASE("npy files of every version, order and byte order are read") {
    for (const char version : {1, 2, 3}) {
      const HostArray array =
          parse_npy(npy_file(R"({"shape": (2L, 3L), 'fortran_order':True, 'descr': '>i2'})",
                             "\0\1\0\4\0\2\0\5\0\3\1\6"s, version));
      CHECK(array.shape == reference::Extents{2, 3});
      CHECK(integers_in(array) == std::vector{1, 2, 3, 4, 5, 262});
    }
    const HostArray one = parse_npy(
        npy_file("{'descr': '>c8', 'fortran_order': False, 'shape': ()}", "\x3f\x80\0\0\xc0\0\0\0"s));
    CHECK(one.value(0) == reference::Complex(1, -2));
  }

  TEST_CASE("damaged and unsupported npy files are refused with the cause") {
    const auto with = [](const std::string& type, const std::string& shape, const std::string& data) {
      return npy_file("{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + "}", data);
    };
    using doctest::Contains;
    CHECK_THROWS_WITH(parse_npy(with("'<f4'", "(2,)", "1234")),
                      Contains("truncated: its shape and type need 8 bytes"));
    CHECK_THROWS_WITH(parse_npy(with("'<f4'", "()", "12345")), Contains("too long"));
    CHECK_THROWS_WITH(parse_npy(with("'|O'", "()", "")), Contains("\"|O\""));
    CHECK_THROWS_WITH(parse_npy(with("[('a', '<f4')]", "()", "")), Contains("records"));
    CHECK_THROWS_WITH(parse_npy(with("'<f4'", "(-1,)", "")), Contains("extent"));
    CHECK_THROWS_WITH(parse_npy(with("'<f4'", "(4294967296, 4294967296)", "")), Contains("2^48"));
    CHECK_THROWS_WITH(parse_npy(npy_file("{}", "", 4)), Contains("version 4"));
    CHECK_THROWS_WITH(parse_npy("PK\3\4"), Contains(".npz"));

    const std::string whole = format_npy(HostArray::zeros(DType::float32, {3}));
    for (std::size_t length = 0; length < whole.size(); ++length) {
      CHECK_THROWS_AS(parse_npy(whole.substr(0, length)), Error);
    }
  }
}

}  // namespace heddle::cli
