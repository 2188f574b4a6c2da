// The encoding of everything that Heddle stores: integers as 8 little-endian bytes, strings and lists behind
// their length, and a whole file sealed with a magic word, a version and a checksum.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/error.hpp"

namespace heddle::cache {

/// Stored bytes are not what was written.
class Damaged : public Error {
 public:
  explicit Damaged(const std::string& cause) : Error(ErrorKind::invalid_argument, cause) {}
};

class Writer {
 public:
  Writer& integer(std::int64_t value);
  Writer& text(std::string_view bytes);
  template <class Items, class WriteItem>
  Writer& list(const Items& items, WriteItem write_item) {
    integer(std::ssize(items));
    for (const auto& item : items) write_item(*this, item);
    return *this;
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// Every read throws `Damaged` rather than run past the end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::int64_t integer();
  int integer_in(int least, int most = INT32_MAX);
  std::string_view text();
  template <class ReadItem>
  auto list(ReadItem read_item) {
    std::vector<decltype(read_item(*this))> items;
    for (int left = integer_in(0); left > 0; --left) items.push_back(read_item(*this));
    return items;
  }

 private:
  std::string_view take(std::uint64_t count);

  std::string_view rest_;
};

struct Format {
  std::string_view magic;
  int version;  ///< The one that is written. All from 1 up to it can be unsealed.
};

std::string seal(const Format& format, std::string_view payload);

struct Unsealed {
  int version;
  std::string_view payload;
};

/// Throws `Damaged`, with a cause that can follow the file's name.
Unsealed unseal(const Format& format, std::string_view file);

}  // namespace heddle::cache
