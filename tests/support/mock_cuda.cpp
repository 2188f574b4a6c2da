#include "tests/support/mock_cuda.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "runtime/gpu/device.hpp"

namespace heddle::test {
namespace {

constexpr int kDevices = 2;
constexpr int kOptInSharedBytes = 227 << 10;

struct Context {
  int device = 0;
  unsigned long long id = 0;  ///< 0 while it is not active.
  bool green = false;
};

struct Module {
  unsigned long long context = 0;
  bool from_ptx = false;
  std::string entry;
  int shared_limit = 48 << 10;
  bool large_clusters = false;
  int cluster_blocks = 1;  ///< The mock reads no code, so it is the size that was last asked about.
};

struct Graph {
  std::vector<CUfunction> functions;
  std::vector<CUuserObject> objects;
};

struct UserObject {
  void* pointer = nullptr;
  CUhostFn destroy = nullptr;
  unsigned references = 0;
};

struct Pool {
  bool keeps = false;
  bool has_memory = false;
};

struct Thread {
  std::vector<Context*> stack;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
};

struct World {
  MockState& state;
  Context primaries[kDevices] = {{0}, {1}};
  std::list<Context> contexts = {};
  std::map<const void*, Module> modules = {};
  std::map<void*, unsigned long long> memory = {};  ///< To the id of its context.
  std::map<CUmemoryPool, Pool> pools = {};
  std::map<CUstream, Context*> streams = {};
  std::map<CUstream, CUgraph> captures = {};
  std::map<CUgraph, Graph> graphs = {};
  std::map<CUuserObject, UserObject> objects = {};
  std::map<std::thread::id, Thread> threads = {};
};

std::mutex mutex;
World* world = nullptr;
std::uintptr_t last_id = std::uintptr_t{1} << 40;  // Clear of a real driver's, and never reused.

Thread& thread() { return world->threads[std::this_thread::get_id()]; }
Context* current() { return thread().stack.empty() ? nullptr : thread().stack.back(); }
unsigned long long current_id() { return current() != nullptr ? current()->id : 0; }
Context* unwrap(CUcontext context) { return reinterpret_cast<Context*>(context); }

/// A default stream is that of the current context.
Context* context_of(CUstream stream) {
  return world->streams.contains(stream) ? world->streams[stream] : current();
}

int largest_cluster(CUstream stream) {
  return context_of(stream)->green ? world->state.green_cluster_blocks : world->state.cluster_blocks;
}

CUresult misuse(const char* what) {
  world->state.misuses.emplace_back(what);
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult check_context() {
  if (current() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  return current_id() == 0 ? CUDA_ERROR_CONTEXT_IS_DESTROYED : CUDA_SUCCESS;
}

CUresult check_blocking_call() {
  ++world->state.blocking_calls;
  if (current_id() == 0) return misuse("a call with no context");
  if (world->state.capturing && thread().mode != CU_STREAM_CAPTURE_MODE_RELAXED) {
    return misuse("a blocking call during capture");
  }
  return CUDA_SUCCESS;
}

template <class Handle>
void new_handle(Handle* handle) {
  *handle = static_cast<Handle>(runtime::pointer_to(++last_id));
}

/// Gives a table's entry a body that runs under the mock's lock. A body that returns nothing succeeds.
template <class Body, class... Parameters>
void define(CUresult (*&function)(Parameters...), Body) {
  function = [](Parameters... arguments) {
    const std::lock_guard lock(mutex);
    if (world->state.shut_down) return CUDA_ERROR_DEINITIALIZED;
    if constexpr (std::is_void_v<std::invoke_result_t<Body, Parameters...>>) {
      Body{}(arguments...);
      return CUDA_SUCCESS;
    } else {
      return Body{}(arguments...);
    }
  };
}

int device_attribute(CUdevice_attribute which) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return world->state.arch / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return world->state.arch % 10;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return world->state.has_pools ? 1 : 0;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return kOptInSharedBytes;
    default: return 0;
  }
}

void reset(Context& context) {
  const unsigned long long id = std::exchange(context.id, 0);
  world->state.modules -=
      std::erase_if(world->modules, [&](const auto& item) { return item.second.context == id; });
  world->state.allocations -= std::erase_if(world->memory, [&](const auto& item) {
    if (item.second == id) std::free(item.first);
    return item.second == id;
  });
}

void define_contexts(runtime::Driver& cuda) {
  define(cuda.cuInit, [](unsigned) {});
  define(cuda.cuDriverGetVersion, [](int* version) { *version = world->state.driver_version; });
  define(cuda.cuDeviceGetCount, [](int* count) { *count = kDevices; });
  define(cuda.cuDeviceGet, [](CUdevice* device, int ordinal) { *device = ordinal; });
  define(cuda.cuDeviceGetName, [](char* name, int bytes, CUdevice) { std::strncpy(name, "Mock", bytes); });
  define(cuda.cuDeviceGetAttribute,
         [](int* value, auto which, CUdevice) { *value = device_attribute(which); });
  define(cuda.cuDevicePrimaryCtxRetain, [](CUcontext* context, CUdevice device) {
    Context& primary = world->primaries[device];
    if (primary.id == 0) primary.id = ++last_id;
    *context = reinterpret_cast<CUcontext>(&primary);
  });
  define(cuda.cuDevicePrimaryCtxRelease, [](CUdevice) {});
  define(cuda.cuDevicePrimaryCtxReset, [](CUdevice device) { reset(world->primaries[device]); });
  define(cuda.cuDevicePrimaryCtxGetState,
         [](CUdevice device, unsigned*, int* active) { *active = world->primaries[device].id != 0 ? 1 : 0; });
  define(cuda.cuCtxGetCurrent, [](CUcontext* context) { *context = reinterpret_cast<CUcontext>(current()); });
  define(cuda.cuCtxPushCurrent, [](CUcontext context) { thread().stack.push_back(unwrap(context)); });
  define(cuda.cuCtxPopCurrent, [](CUcontext*) { thread().stack.pop_back(); });
  define(cuda.cuCtxSetCurrent, [](CUcontext context) {
    if (current() != nullptr) thread().stack.pop_back();
    if (context != nullptr) thread().stack.push_back(unwrap(context));
  });
  define(cuda.cuCtxGetId, [](CUcontext context, unsigned long long* id) {
    *id = context != nullptr ? unwrap(context)->id : current_id();
    return context != nullptr && *id != 0 ? CUDA_SUCCESS : check_context();
  });
  define(cuda.cuCtxGetDevice, [](CUdevice* device) {
    if (current() != nullptr) *device = current()->device;
    return check_context();
  });
  define(cuda.cuThreadExchangeStreamCaptureMode,
         [](CUstreamCaptureMode* mode) { std::swap(*mode, thread().mode); });
  define(cuda.cuStreamCreate, [](CUstream* stream, unsigned) {
    new_handle(stream);
    world->streams[*stream] = current();
  });
  define(cuda.cuStreamDestroy, [](CUstream stream) { world->streams.erase(stream); });
  define(cuda.cuStreamGetCtx, [](CUstream stream, CUcontext* context) {
    *context = reinterpret_cast<CUcontext>(context_of(stream));
  });
  define(cuda.cuStreamGetGreenCtx, [](CUstream stream, CUgreenCtx* green) {
    *green = context_of(stream)->green ? reinterpret_cast<CUgreenCtx>(context_of(stream)) : nullptr;
  });
  define(cuda.cuStreamSynchronize, [](CUstream) { return check_blocking_call(); });
}

CUresult allocate(CUdeviceptr* address, size_t bytes) {
  if (bytes > world->state.largest_allocation) return CUDA_ERROR_OUT_OF_MEMORY;
  void* memory = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
  world->memory[memory] = current_id();
  ++world->state.allocations;
  *address = runtime::address_of(memory);
  return CUDA_SUCCESS;
}

CUresult deallocate(CUdeviceptr address) {
  if (world->memory.erase(runtime::pointer_to(address)) == 0) return misuse("freeing what is not allocated");
  std::free(runtime::pointer_to(address));
  --world->state.allocations;
  return CUDA_SUCCESS;
}

void set_pool(CUmemoryPool pool, bool Pool::*fact, bool value) {
  world->pools.at(pool).*fact = value;
  world->state.pools = static_cast<int>(std::ranges::count_if(
      world->pools, [](const auto& item) { return item.second.keeps || item.second.has_memory; }));
}

void define_memory(runtime::Driver& cuda) {
  using runtime::pointer_to;
  define(cuda.cuMemAlloc, [](CUdeviceptr* address, size_t bytes) {
    const CUresult result = check_blocking_call();
    return result != CUDA_SUCCESS ? result : allocate(address, bytes);
  });
  define(cuda.cuMemFree, [](CUdeviceptr address) {
    const CUresult result = check_blocking_call();
    return result != CUDA_SUCCESS ? result : deallocate(address);
  });
  define(cuda.cuMemcpyHtoDAsync, [](CUdeviceptr to, const void* from, size_t bytes, CUstream) {
    std::memcpy(pointer_to(to), from, bytes);
  });
  define(cuda.cuMemcpyDtoHAsync, [](void* to, CUdeviceptr from, size_t bytes, CUstream) {
    std::memcpy(to, pointer_to(from), bytes);
  });
  define(cuda.cuMemsetD8Async, [](CUdeviceptr to, unsigned char byte, size_t bytes, CUstream) {
    std::memset(pointer_to(to), byte, bytes);
  });
  define(cuda.cuMemPoolCreate, [](CUmemoryPool* pool, const CUmemPoolProps*) {
    new_handle(pool);
    world->pools[*pool] = {};
    return check_blocking_call();
  });
  define(cuda.cuMemPoolTrimTo, [](CUmemoryPool pool, size_t) { set_pool(pool, &Pool::has_memory, false); });
  define(cuda.cuMemPoolSetAttribute, [](CUmemoryPool pool, CUmemPool_attribute, void* threshold) {
    set_pool(pool, &Pool::keeps, *static_cast<cuuint64_t*>(threshold) > 0);
  });
  define(cuda.cuMemAllocFromPoolAsync, [](CUdeviceptr* address, size_t bytes, CUmemoryPool pool, CUstream) {
    set_pool(pool, &Pool::has_memory, true);
    ++world->state.pool_allocations;
    return allocate(address, bytes);
  });
  define(cuda.cuMemFreeAsync, [](CUdeviceptr address, CUstream) { return deallocate(address); });
}

CUresult launch(CUfunction function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned,
                unsigned, unsigned shared_bytes, CUstream stream, void** parameters, void**) {
  const auto found = world->modules.find(function);
  const Context* context = context_of(stream);
  if (context == nullptr) return misuse("launching with no context");
  const unsigned long long owner = context->green ? world->primaries[context->device].id : current_id();
  if (found == world->modules.end() || found->second.context != owner) {
    return misuse("launching a function of another context");
  }
  const Module& module = found->second;
  if (blocks == 0 || static_cast<int>(shared_bytes) > module.shared_limit)
    return misuse("a wrong launch shape");
  if (module.cluster_blocks > largest_cluster(stream)) return misuse("launching a cluster that has no room");
  if (world->captures.contains(stream)) world->graphs[world->captures[stream]].functions.push_back(function);
  MockLaunch record{module.entry, module.from_ptx, blocks,         threads, shared_bytes,
                    stream,       context->device, context->green, {}};
  for (const int bytes : world->state.parameter_bytes[module.entry]) {
    std::memcpy(&record.arguments.emplace_back(), *parameters++, bytes);
  }
  world->state.launches.push_back(std::move(record));
  return CUDA_SUCCESS;
}

/// A module has one function, whose handle is the module's own.
void define_modules(runtime::Driver& cuda) {
  define(cuda.cuModuleLoadData, [](CUmodule* module, const void* image) {
    if (std::deque<CUresult>& failures = world->state.load_failures; !failures.empty()) {
      const CUresult failure = failures.front();
      failures.pop_front();
      return failure;
    }
    new_handle(module);
    world->modules[*module] = {current_id(), *static_cast<const char*>(image) != '\x7f'};
    ++world->state.modules;
    return check_blocking_call();
  });
  define(cuda.cuModuleUnload, [](CUmodule module) {
    if (world->modules.erase(module) == 0) return misuse("unloading what is not loaded");
    --world->state.modules;
    return check_blocking_call();
  });
  define(cuda.cuModuleGetFunction, [](CUfunction* function, CUmodule module, const char* name) {
    world->modules.at(module).entry = name;
    *function = reinterpret_cast<CUfunction>(module);
  });
  define(cuda.cuFuncGetAttribute, [](int* value, CUfunction_attribute which, CUfunction function) {
    *value = which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
    if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
      *value = world->modules.at(function).shared_limit;
  });
  define(cuda.cuFuncSetAttribute, [](CUfunction function, CUfunction_attribute which, int value) {
    Module& module = world->modules.at(function);
    if (which == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) module.large_clusters = value != 0;
    if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) module.shared_limit = value;
  });
  define(cuda.cuOccupancyMaxActiveClusters,
         [](int* clusters, CUfunction function, const CUlaunchConfig* config) {
           const int blocks = static_cast<int>(config->attrs->value.clusterDim.x);
           world->modules.at(function).cluster_blocks = blocks;
           *clusters = blocks <= largest_cluster(config->hStream) ? 4 : 0;
           return blocks <= 8 || world->modules.at(function).large_clusters ? CUDA_SUCCESS
                                                                            : CUDA_ERROR_INVALID_CLUSTER_SIZE;
         });
  define(cuda.cuLaunchKernel, [](auto... arguments) { return launch(arguments...); });
  define(cuda.cuLaunchKernelEx,
         [](const CUlaunchConfig* shape, CUfunction function, void** parameters, void** extra) {
           const CUresult result = launch(function, shape->gridDimX, 1, 1, shape->blockDimX, 1, 1,
                                          shape->sharedMemBytes, shape->hStream, parameters, extra);
           if (result == CUDA_SUCCESS)
             world->state.launches.back().starts_early =
                 shape->attrs[0].value.programmaticStreamSerializationAllowed != 0;
           return result;
         });
}

/// A destructor that called CUDA, which is forbidden, would hang on the mock's lock.
void release(CUuserObject handle, unsigned count) {
  UserObject& object = world->objects.at(handle);
  object.references -= count;
  if (object.references == 0) object.destroy(object.pointer);
}

void retain(CUgraph graph, CUuserObject object, unsigned count) {
  std::vector<CUuserObject>& objects = world->graphs.at(graph).objects;
  objects.insert(objects.end(), count, object);
  world->objects.at(object).references += count;
}

void destroy(CUgraph graph) {
  for (CUuserObject object : world->graphs.at(graph).objects) release(object, 1);
  world->graphs.erase(graph);
}

/// An executable graph is a copy of its graph.
void define_graphs(runtime::Driver& cuda) {
  define(cuda.cuStreamBeginCapture, [](CUstream stream, CUstreamCaptureMode) {
    new_handle(&world->captures[stream]);
    world->graphs[world->captures[stream]] = {};
  });
  define(cuda.cuStreamEndCapture,
         [](CUstream stream, CUgraph* graph) { *graph = world->captures.extract(stream).mapped(); });
  define(cuda.cuStreamGetCaptureInfo, [](CUstream stream, CUstreamCaptureStatus* status, cuuint64_t*,
                                         CUgraph* graph, const CUgraphNode**, size_t*) {
    const bool active = world->captures.contains(stream);
    *status = active ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    if (active) *graph = world->captures[stream];
  });
  define(cuda.cuGraphInstantiateWithFlags, [](CUgraphExec* executable, CUgraph graph, unsigned long long) {
    new_handle(executable);
    auto* const copy = reinterpret_cast<CUgraph>(*executable);
    world->graphs[copy].functions = world->graphs.at(graph).functions;
    for (CUuserObject object : world->graphs.at(graph).objects) retain(copy, object, 1);
  });
  define(cuda.cuGraphLaunch, [](CUgraphExec executable, CUstream) {
    for (CUfunction function : world->graphs.at(reinterpret_cast<CUgraph>(executable)).functions) {
      if (!world->modules.contains(function)) return misuse("launching a graph whose code is unloaded");
    }
    return CUDA_SUCCESS;
  });
  define(cuda.cuGraphDestroy, [](CUgraph graph) { destroy(graph); });
  define(cuda.cuGraphExecDestroy,
         [](CUgraphExec executable) { destroy(reinterpret_cast<CUgraph>(executable)); });
  define(cuda.cuUserObjectCreate,
         [](CUuserObject* object, void* pointer, CUhostFn destructor, unsigned references, unsigned) {
           new_handle(object);
           world->objects[*object] = {pointer, destructor, references};
         });
  define(cuda.cuUserObjectRelease, [](CUuserObject object, unsigned count) { release(object, count); });
  define(cuda.cuGraphRetainUserObject,
         [](CUgraph graph, CUuserObject object, unsigned count, unsigned) { retain(graph, object, count); });
}

runtime::Driver make_driver() {
  runtime::Driver cuda =
      runtime::bind_driver([](const char*, void**, int, cuuint64_t) { return CUDA_ERROR_NOT_FOUND; });
  define_contexts(cuda);
  define_memory(cuda);
  define_modules(cuda);
  define_graphs(cuda);
  return cuda;
}

}  // namespace

MockCuda::MockCuda() {
  static const runtime::Driver cuda = make_driver();
  world = new World{*this};
  runtime::replace_driver(&cuda);
}

MockCuda::~MockCuda() {
  runtime::replace_driver(nullptr);
  for (const auto& item : world->memory) std::free(item.first);
  delete std::exchange(world, nullptr);
}

CUcontext MockCuda::create_context(int device) {
  const std::lock_guard lock(mutex);
  return reinterpret_cast<CUcontext>(&world->contexts.emplace_back(Context{device, ++last_id}));
}

CUcontext MockCuda::create_green_context(int device) {
  const std::lock_guard lock(mutex);
  return reinterpret_cast<CUcontext>(&world->contexts.emplace_back(Context{device, ++last_id, true}));
}

}  // namespace heddle::test
