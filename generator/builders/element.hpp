// Array elements in registers, and conversions between their types.
#pragma once

#include "generator/ir/builder.hpp"
#include "generator/layout/condition.hpp"
#include "generator/support/dtype.hpp"

namespace heddle {

/// `im` is unset unless the type is complex. A type narrower than 32 bits lies in the low bytes of an i32,
/// whose other bytes are arbitrary.
struct Element {
  ir::Value re;
  ir::Value im;
};

/// An element that a thread holds.
struct Item {
  Site site;
  Element value;
  /// Where several threads hold copies of an element, this is true of just one, which writes it.
  Condition unique;
};

/// Of one part of an element.
ir::Type register_type(DType dtype);

/// The element with the given bits in its real part.
Element element_from_bits(ir::Builder& ir, DType dtype, uint64_t bits);

/// As the `cast` op.
Element cast(const Element& element, DType from, DType to);

/// An integer element as an i64.
ir::Value widen_integer(ir::Value value, DType dtype);

// Either operand may be real.
Element operator+(const Element& a, const Element& b);
Element operator*(const Element& a, const Element& b);
Element conj(const Element& a);
Element select(ir::Value condition, const Element& a, const Element& b);

/// Element number `position` of the `bytes`-wide elements in a word.
ir::Value unpack(ir::Value word, int bytes, int position);

/// A word made of up to four bytes' worth of `bytes`-wide elements. It takes them straight from the words
/// that they were unpacked from, so elements that only move are never extracted.
ir::Value pack(std::span<const ir::Value> elements, int bytes);

}  // namespace heddle
