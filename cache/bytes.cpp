#include "cache/bytes.hpp"

#include <fmt/core.h>

#include "cache/sha256.hpp"

namespace heddle::cache {

Writer& Writer::integer(std::int64_t value) {
  for (int shift = 0; shift < 64; shift += 8) bytes_ += static_cast<char>(value >> shift);
  return *this;
}

Writer& Writer::text(std::string_view bytes) {
  integer(std::ssize(bytes));
  bytes_ += bytes;
  return *this;
}

std::string_view Reader::take(std::uint64_t count) {
  if (count > rest_.size()) throw Damaged("it ends too early");
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::int64_t Reader::integer() {
  const std::string_view bytes = take(8);
  std::uint64_t value = 0;
  for (int i = 7; i >= 0; --i) value = value << 8 | static_cast<unsigned char>(bytes[i]);
  return static_cast<std::int64_t>(value);
}

int Reader::integer_in(int least, int most) {
  const std::int64_t value = integer();
  if (value < least || value > most) throw Damaged("it holds a number out of range");
  return static_cast<int>(value);
}

std::string_view Reader::text() { return take(integer()); }

std::string seal(const Format& format, std::string_view payload) {
  std::string file = std::string(format.magic) + Writer().integer(format.version).bytes();
  file += payload;
  return file.append(view_of(sha256(file)));
}

Unsealed unseal(const Format& format, std::string_view file) {
  const size_t header_bytes = format.magic.size() + 8;
  if (file.empty()) throw Damaged("it is empty");
  if (!file.starts_with(format.magic)) throw Damaged("it is some other kind of file");
  if (file.size() < header_bytes + sizeof(Digest)) throw Damaged("it ends too early");
  const std::string_view body = file.substr(0, file.size() - sizeof(Digest));
  if (!file.ends_with(view_of(sha256(body))))
    throw Damaged("it is cut short or damaged: its checksum is wrong");
  const int version = Reader(body.substr(format.magic.size())).integer_in(1);
  if (version > format.version) {
    throw Damaged(fmt::format("its format is version {}, and this Heddle reads up to version {}", version,
                              format.version));
  }
  return {version, body.substr(header_bytes)};
}

}  // namespace heddle::cache
