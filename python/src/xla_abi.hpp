// The part of XLA's foreign function interface that a handler needs, laid out as in OpenXLA's
// xla/ffi/api/c_api.h, so that the module builds without JAX. Within a major version, structs grow only at
// their ends. The tests hold these against the header that JAX installs.
#pragma once

#include <cstddef>
#include <cstdint>

namespace heddle::xla {

inline constexpr int kMajorVersion = 0;
/// The versions that this layout is known to suit. Raise the newest once the tests pass with a later header.
inline constexpr int kOldestMinorVersion = 1;
inline constexpr int kNewestMinorVersion = 6;
inline constexpr int kMetadataExtension = 1;
inline constexpr int kInvalidArgument = 3;
inline constexpr int kInternalError = 13;

/// Most structs start with their size and a list of extensions.
template <class Struct>
struct Header {
  std::size_t struct_size = sizeof(Struct);
  struct Extension* extensions = nullptr;
};

struct Version {
  Header<Version> header;
  int major_version;
  int minor_version;
};

struct Metadata {
  std::size_t struct_size;
  Version version;
  std::uint32_t traits;
};

struct Extension {
  std::size_t struct_size;
  int type;
  Extension* next;
  Metadata* metadata;  ///< Only if `type` is `kMetadataExtension`.
};

struct Error;

struct ErrorRequest {
  Header<ErrorRequest> header;
  const char* message;
  int code;
};

struct StreamRequest {
  Header<StreamRequest> header;
  void* context;
  void* stream;
};

struct Api {
  Header<Api> header;
  Version version;
  const void* internal;
  Error* (*create_error)(ErrorRequest*);
  void (*unused[3])();
  Error* (*get_stream)(StreamRequest*);
};

struct Buffer {
  Header<Buffer> header;
  int dtype;
  void* data;
};

struct Buffers {
  Header<Buffers> header;
  std::int64_t count;
  const int* types;
  const Buffer* const* items;
};

/// An attribute that is an array of 64-bit integers.
struct Words {
  int dtype;
  std::size_t count;
  const std::int64_t* data;
};

struct Attributes {
  Header<Attributes> header;
  std::int64_t count;
  const int* types;
  const void* names;
  const Words* const* items;
};

struct CallFrame {
  Header<CallFrame> header;
  const Api* api;
  void* context;
  int stage;
  Buffers arguments;
  Buffers results;
  Attributes attributes;
};

}  // namespace heddle::xla
