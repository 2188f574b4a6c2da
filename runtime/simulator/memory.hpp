// Memory as the simulator knows it: host bytes, and what is known of each of them between kernels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <string>

namespace heddle::sim {

/// Zeroed storage whose pages cost nothing until they are touched, so that sparse arrays stay cheap.
template <class T>
class LazyArray {
 public:
  LazyArray() = default;
  explicit LazyArray(std::size_t count) : items_(static_cast<T*>(std::calloc(count, sizeof(T)))) {
    if (!items_) throw std::bad_alloc();
  }

  [[nodiscard]] T* data() const { return items_.get(); }

 private:
  struct Free {
    void operator()(T* items) const { std::free(items); }
  };
  std::unique_ptr<T, Free> items_;
};

/// One stretch of memory. Pointers that may reach the same bytes must be bound to the same allocation.
class Allocation {
 public:
  /// `registers` are scratch that stands for a device function's array, and whose accesses are not counted.
  enum class Use { input, table, output, scratch, registers };
  enum Flag : std::uint8_t {
    kDefined = 1,   ///< It may be read.
    kWritable = 2,  ///< It may be written.
    kDead = 4,      ///< It holds part of a dead value, as only shared memory may.
  };

  /// Of the caller's memory. Inputs and tables are defined and scratch is writable; an output starts as
  /// neither.
  Allocation(std::string name, Use use, const void* begin, std::int64_t bytes);
  /// Of its own memory, aligned like a device allocation.
  Allocation(std::string name, Use use, std::int64_t bytes);
  /// Addresses with nothing behind them: reads give 0, writes are dropped, and nothing is checked.
  static Allocation absent(Use use);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Use use() const { return use_; }
  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }
  /// One per byte, and some to spare so that they can be read by words. Null if all bytes are only defined.
  [[nodiscard]] std::uint8_t* flags() const { return flags_.data(); }

  void set(Flag flag, const std::byte* begin, std::int64_t bytes);
  /// The first of these bytes that lacks the flag, or null.
  [[nodiscard]] const std::byte* find_without(Flag flag, const std::byte* begin, std::int64_t bytes) const;
  /// Makes scratch memory a table, whose defined bytes stay so.
  void freeze() { use_ = Use::table; }

 private:
  std::string name_;
  Use use_;
  std::byte* data_;
  std::int64_t bytes_;
  LazyArray<std::byte> owned_;
  LazyArray<std::uint8_t> flags_;
};

}  // namespace heddle::sim
