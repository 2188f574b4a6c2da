// Compiled code and recipes as bytes, for the cache and for bundles.
//
// Bundles must open for ever. So a change here raises kEncodingVersion, keeps a way to read the old form, and
// adds a bundle of the new version to the tests' fixtures. A new tag or code is no change, since it leaves
// the meaning of all old bytes alone.
#pragma once

#include "cache/bytes.hpp"
#include "runtime/compile/binary.hpp"

namespace heddle::runtime {

/// Version 2 says which launches start early.
inline constexpr int kEncodingVersion = 2;

void write_binary(cache::Writer& out, const Binary& binary);
void write_program(cache::Writer& out, const CompiledProgram& program);

/// Both throw `Damaged`. A program that is returned names only kernels and tables that it has.
std::shared_ptr<const Binary> read_binary(cache::Reader& in);
CompiledProgram read_program(cache::Reader& in, int version = kEncodingVersion);

}  // namespace heddle::runtime
