#include "generator/target.hpp"

#include <doctest/doctest.h>

namespace heddle {

TEST_CASE("each architecture has the limits that NVIDIA gives" * doctest::test_suite("target")) {
  struct Limits {
    int arch;
    int shared_kib;
    int warps;
  };
  // Of one multiprocessor, as in libcu++'s `cuda::arch_traits`.
  for (const Limits& limits : {Limits{75, 64, 32},
                               {80, 164, 64},
                               {86, 100, 48},
                               {87, 164, 48},
                               {88, 100, 48},
                               {89, 100, 48},
                               {90, 228, 64},
                               {100, 228, 64},
                               {101, 228, 48},
                               {103, 228, 64},
                               {110, 228, 48},
                               {120, 100, 48},
                               {121, 100, 48}}) {
    INFO("sm_", limits.arch);
    const Target target = Target::for_arch(limits.arch);
    const int reserved_kib = limits.arch >= 80 ? 1 : 0;
    CHECK(target.processor_shared_bytes == limits.shared_kib * 1024);
    CHECK(target.block_shared_bytes == (limits.shared_kib - reserved_kib) * 1024);
    CHECK(target.processor_threads == limits.warps * 32);
    CHECK((limits.arch >= 90 || (target.cluster_blocks == 1 && !target.bulk_prefetch)));
  }
}

}  // namespace heddle
