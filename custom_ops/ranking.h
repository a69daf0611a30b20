#pragma once

#include <algorithm>
#include <vector>

#include "host_device.h"

namespace tfcrpn {

// Orders indices by their positive scores. Ties go to the lower index, as in `keras.ops.top_k`.
class Ranking {
 public:
  void add(float score, uint32_t index) {
    keys_.push_back(uint64_t{strongest_first(score)} << 32 | index);
  }

  std::vector<int> strongest(size_t limit) {
    const auto end = keys_.begin() + std::min(limit, keys_.size());
    std::nth_element(keys_.begin(), end, keys_.end());
    std::sort(keys_.begin(), end);
    return {keys_.begin(), end};  // the keys' low halves
  }

 private:
  std::vector<uint64_t> keys_;
};

}  // namespace tfcrpn
