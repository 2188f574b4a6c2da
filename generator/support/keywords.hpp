#pragma once

#include <string>
#include <string_view>

namespace heddle {

/// Whether nothing at all may have this name in CUDA C++.
inline bool is_keyword(std::string_view name) {
  constexpr std::string_view kKeywords =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
      " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
      " constinit continue decltype default delete do double dynamic_cast else enum explicit export extern"
      " false float for friend goto if inline int long main mutable namespace new noexcept not not_eq"
      " nullptr operator or or_eq private protected public register reinterpret_cast requires return short"
      " signed sizeof static static_assert static_cast struct switch template this thread_local throw true"
      " try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while xor"
      " xor_eq"
      // What the compiler declares, and the namespace of Heddle's own helpers.
      " NULL assert blockDim blockIdx dim3 double2 float2 float4 gridDim ptrdiff_t size_t std threadIdx"
      " uint2 uint3 uint4 ulonglong2 warpSize heddle ";
  return name.starts_with("__") || kKeywords.find(" " + std::string(name) + " ") != kKeywords.npos;
}

}  // namespace heddle
