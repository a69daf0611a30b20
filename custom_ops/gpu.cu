// All that is particular to CUDA. The kernels and their order are in *_gpu.h.
#include <cuda_runtime.h>

#include <algorithm>
#include <cub/device/device_radix_sort.cuh>

#include "corner_decoding_gpu.h"
#include "gpu.h"
#include "quad_nms_gpu.h"
#include "rotated_roi_pool_gpu.h"

namespace tfcrpn {
namespace {

constexpr int kBlock = 128;

template <typename Kernel>
__global__ void __launch_bounds__(kBlock) each_thread(int64_t threads, const Kernel kernel) {
  const int64_t thread = int64_t{blockIdx.x} * kBlock + threadIdx.x;
  if (thread < threads) kernel(thread);
}

// The `Device` that launches.h describes. After a failure it queues nothing more.
class CudaDevice {
 public:
  explicit CudaDevice(const Gpu& gpu) : gpu_(gpu), stream_(static_cast<cudaStream_t>(gpu.stream)) {
    cudaGetLastError();  // an earlier op has already reported its own
  }

  const char* error() const { return error_; }

  template <typename T>
  T* scratch(int64_t count) {
    if (!can_count(count)) return nullptr;
    void* memory = gpu_.allocate(std::max<size_t>(count * sizeof(T), 1));
    if (!memory) error_ = "no memory for scratch space";
    return static_cast<T*>(memory);
  }

  template <typename Kernel>
  void launch(int64_t threads, const Kernel& kernel) {
    const int64_t blocks = (threads + kBlock - 1) / kBlock;
    if (!blocks || !can_count(blocks)) return;
    each_thread<<<blocks, kBlock, 0, stream_>>>(threads, kernel);
    check(cudaGetLastError());
  }

  Keyed sorted(Keyed items, int64_t count, int bits) {
    if (!count || !can_count(count)) return items;
    const Keyed out = keyed_scratch(*this, count);
    size_t bytes = 0;
    const auto sort = [&](void* space) {
      if (error_) return;
      check(cub::DeviceRadixSort::SortPairs(space, bytes, items.keys, out.keys, items.values,
                                            out.values, static_cast<int>(count), 0, bits, stream_));
    };
    sort(nullptr);  // asks how many bytes it needs
    sort(scratch<char>(bytes));
    return out;
  }

 private:
  void check(cudaError_t status) {
    if (status != cudaSuccess) error_ = cudaGetErrorString(status);
  }

  bool can_count(int64_t count) {
    if (!error_ && (count < 0 || count > INT32_MAX)) error_ = "the input is too large";
    return !error_;
  }

  const Gpu& gpu_;
  cudaStream_t stream_;
  const char* error_ = nullptr;
};

}  // namespace

// TensorFlow's own CUDA may be older than this one, and so accept a driver or card that this won't.
const char* gpu_obstacle() {
  int driver = 0, devices = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || !driver) return "there is no NVIDIA driver";
  if (driver / 1000 < CUDART_VERSION / 1000) return "the NVIDIA driver is older than nvcc's CUDA";
  if (cudaGetDeviceCount(&devices) != cudaSuccess || !devices) return "no GPU is visible";
  for (int device = 0; device < devices; ++device) {
    int major = 0, minor = 0;
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
    cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device);
    // Machine code serves later cards of its own major version. Only the last target has PTX.
    const int card = 100 * major + 10 * minor, targets[] = {__CUDA_ARCH_LIST__};
    bool has_machine_code = false, has_ptx = true;
    for (int target : targets) {
      has_machine_code |= target / 100 == major && target <= card;
      has_ptx &= target <= card;
    }
    if (!has_machine_code && !has_ptx) return "they were not built for this GPU";
    if (!has_machine_code && driver < CUDART_VERSION)
      return "the NVIDIA driver is too old for them";
  }
  return nullptr;
}

template <typename Job>
const char* run(const Job& job, const Gpu& gpu) {
  CudaDevice device(gpu);
  launch(job, device);
  return device.error();
}

template const char* run(const PoolJob&, const Gpu&);
template const char* run(const PoolGradientJob&, const Gpu&);
template const char* run(const CornerJob&, const Gpu&);
template const char* run(const NmsJob&, const Gpu&);

}  // namespace tfcrpn
