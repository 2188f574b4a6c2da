// A file is the magic string, two bytes of version, the header's length, a header that is a Python dict such
// as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4)}, and the elements.
#include "tools/cli/npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>

#include "generator/spec/limits.hpp"
#include "generator/spec/text.hpp"
#include "tools/cli/command.hpp"

namespace heddle::cli {
namespace {

using reference::Extents;
using reference::HostArray;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kDataAlignment = 64;

/// Such as `f4`.
std::string type_code(DType dtype) {
  dtype = numpy_type_of(dtype);
  if (dtype == DType::boolean) return "b1";
  const char kind = is_unsigned(dtype) ? 'u' : is_integer(dtype) ? 'i' : is_complex(dtype) ? 'c' : 'f';
  return kind + std::to_string(bytes_of(dtype));
}

struct Header {
  DType dtype;
  bool big_endian;
  bool fortran_order;
  Extents shape;
};

class HeaderReader {
 public:
  explicit HeaderReader(std::string_view text) : rest_(text) {}

  Header read() {
    std::optional<std::string_view> type;
    std::optional<bool> fortran_order;
    std::optional<Extents> shape;
    expect("{");
    while (!take("}")) {
      const std::string_view key = read_string();
      expect(":");
      if (key == "descr" && !type) {
        if (take("[")) refuse("it holds records, and only plain numbers are supported");
        type = read_string();
      } else if (key == "fortran_order" && !fortran_order) {
        fortran_order = take("True");
        if (!*fortran_order) expect("False");
      } else if (key == "shape" && !shape) {
        shape = read_shape();
      } else {
        refuse(fmt::format("its header has an unknown or repeated key {}", spec::quote(key)));
      }
      end_item('}');
    }
    if (!type || !fortran_order || !shape) refuse("its header lacks one of descr, fortran_order and shape");
    return {dtype_of(*type), type->starts_with('>'), *fortran_order, *shape};
  }

 private:
  static DType dtype_of(std::string_view type) {
    const std::string_view code = type.substr(type.find_first_of("<>|=") == 0 ? 1 : 0);
    for (const DTypeInfo& info : kDTypes) {
      if (code == type_code(info.dtype)) return numpy_type_of(info.dtype);
    }
    refuse(fmt::format("its type {} is not one that a spec can have", spec::quote(type)));
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) refuse(fmt::format("its header is damaged: expected {}", token));
  }

  void end_item(char closing) {
    skip_spaces();
    if (!rest_.starts_with(closing)) expect(",");
  }

  std::string_view read_string() {
    const bool double_quoted = take("\"");
    if (!double_quoted) expect("'");
    const std::string_view text = rest_.substr(0, rest_.find(double_quoted ? '"' : '\''));
    rest_.remove_prefix(text.size());
    expect(double_quoted ? "\"" : "'");
    return text;
  }

  Extents read_shape() {
    Extents shape;
    expect("(");
    while (!take(")")) {
      int64_t extent = -1;
      rest_.remove_prefix(std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent).ptr -
                          rest_.data());
      if (extent < 0) refuse("its header is damaged: expected an extent");
      if (shape.size() == spec::kMaxRank)
        refuse(fmt::format("its rank is above the limit of {}", spec::kMaxRank));
      shape.push_back(extent);
      take("L");  // Python 2 wrote long integers so.
      end_item(')');
    }
    return shape;
  }

  std::string_view rest_;
};

std::string_view take_bytes(std::string_view& bytes, std::size_t count) {
  if (bytes.size() < count) refuse("it is truncated: it ends within its header");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

Header take_header(std::string_view& bytes) {
  if (!bytes.starts_with(kMagic)) {
    refuse(bytes.starts_with("PK") ? "it is an .npz archive; unzip it to get .npy files"
                                   : "it is not a .npy file");
  }
  bytes.remove_prefix(kMagic.size());
  const int major = static_cast<unsigned char>(take_bytes(bytes, 2)[0]);
  if (major < 1 || major > 3) refuse(fmt::format("it has format version {}; 1 to 3 are known", major));
  std::uint32_t length = 0;
  const std::size_t length_bytes = major == 1 ? 2 : 4;
  std::memcpy(&length, take_bytes(bytes, length_bytes).data(), length_bytes);
  return HeaderReader(take_bytes(bytes, length)).read();
}

void check_length(const Header& header, std::size_t bytes) {
  __int128_t count = 1;
  for (const int64_t extent : header.shape) {
    count *= std::max<int64_t>(extent, 1);
    if (count > spec::kMaxElements) refuse("its shape is above the limit of 2^48 elements");
  }
  const auto needed = static_cast<std::size_t>(reference::count_of(header.shape) * bytes_of(header.dtype));
  if (bytes == needed) return;
  refuse(fmt::format("it is {}: its shape and type need {} bytes of data, and it has {}",
                     bytes < needed ? "truncated" : "too long", needed, bytes));
}

void copy_from_fortran_order(std::string_view data, HostArray& array) {
  const int size = bytes_of(array.dtype);
  const Extents reversed(array.shape.rbegin(), array.shape.rend());
  Extents coordinates;
  for (int64_t position = 0, count = array.count(); position < count; ++position) {
    reference::unravel(position, reversed, coordinates);
    std::reverse(coordinates.begin(), coordinates.end());
    std::memcpy(&array.bytes[reference::ravel(coordinates, array.shape) * size], &data[position * size],
                size);
  }
}

}  // namespace

HostArray parse_npy(std::string_view bytes) {
  const Header header = take_header(bytes);
  check_length(header, bytes.size());
  HostArray array = HostArray::zeros(header.dtype, header.shape);
  if (header.fortran_order) {
    copy_from_fortran_order(bytes, array);
  } else {
    std::copy_n(reinterpret_cast<const std::byte*>(bytes.data()), bytes.size(), array.bytes.begin());
  }
  const int part = bytes_of(component_of(header.dtype));
  for (auto first = array.bytes.begin(); header.big_endian && first != array.bytes.end(); first += part) {
    std::reverse(first, first + part);
  }
  return array;
}

std::string format_npy(const HostArray& array) {
  std::string extents;
  for (const int64_t extent : array.shape)
    extents += fmt::format("{}{}", extents.empty() ? "" : ", ", extent);
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   bytes_of(array.dtype) == 1 ? '|' : '<', type_code(array.dtype), extents,
                                   array.shape.size() == 1 ? "," : "");
  const std::size_t prefix = kMagic.size() + 4;
  header.resize(round_up(prefix + header.size() + 1, kDataAlignment) - prefix, ' ');
  header.back() = '\n';

  std::string file(kMagic);
  file += {'\1', '\0', static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  file += header;
  file.append(reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size());
  return file;
}

}  // namespace heddle::cli
