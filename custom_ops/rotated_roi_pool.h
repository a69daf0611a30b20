// Rotated RoI pooling and its gradient. tfcrpn/ops/roi_pool.py is the portable form.
#pragma once

#include "host_device.h"

namespace tfcrpn {

// Laid out as a float32 (5,) tensor is. In cells; the angle is in radians, clockwise on screen.
struct RotatedBox {
  Point centre;
  float width, height, angle;
};

struct PoolShape {
  int height, width, channels;  // of the feature map
  int size;                     // bins along each side of a box
  int samples;                  // points along each side of a bin
};

// One bin of one box. Methods work on channels [first, last) of one picture's features, so that a
// CPU thread can take a run of channels and a GPU thread a single one. Outside the map lie zeros.
class Bin {
 public:
  HOST_DEVICE Bin(const PoolShape& shape, const RotatedBox& box, int row, int column)
      : shape_(shape), centre_(box.centre), row_(row), column_(column) {
    const float cos = cosf(box.angle), sin = sinf(box.angle);
    along_ = Point{cos, sin} * box.width;
    across_ = Point{-sin, cos} * box.height;
  }

  HOST_DEVICE void average(const float* features, int first, int last, float* out) const {
    for (int c = first; c < last; ++c) out[c] = 0;
    for_each_tap([&](int64_t cell, float weight) {
      for (int c = first; c < last; ++c) out[c] += weight * features[cell + c];
    });
  }

  // `add(index, amount)` accumulates into the features' gradient; on a GPU it is atomic.
  template <typename Add>
  HOST_DEVICE void average_gradient(const float* upstream, int first, int last, Add add) const {
    for_each_tap([&](int64_t cell, float weight) {
      for (int c = first; c < last; ++c) add(cell + c, weight * upstream[c]);
    });
  }

  HOST_DEVICE void maximum(const float* features, int first, int last, float* out) const {
    for (int c = first; c < last; ++c) out[c] = -INFINITY;
    for (int s = 0; s < samples(); ++s) {
      const int64_t cell = cell_at(sample(s));
      for (int c = first; c < last; ++c) out[c] = greater(out[c], value(features, cell, c));
    }
  }

  // Samples that tie for the maximum share its gradient, as they do in `keras.ops.max`.
  template <typename Add>
  HOST_DEVICE void maximum_gradient(const float* features, const float* pooled,
                                    const float* upstream, int first, int last, Add add) const {
    int64_t cells[kMostSamples * kMostSamples];
    for (int s = 0; s < samples(); ++s) cells[s] = cell_at(sample(s));
    for (int c = first; c < last; ++c) {
      int ties = 0;
      for (int s = 0; s < samples(); ++s) ties += value(features, cells[s], c) == pooled[c];
      for (int s = 0; s < samples(); ++s) {
        if (cells[s] != kOutside && features[cells[s] + c] == pooled[c]) {
          add(cells[s] + c, upstream[c] / ties);
        }
      }
    }
  }

  static constexpr int kMostSamples = 8;

 private:
  static constexpr int64_t kOutside = -1;

  HOST_DEVICE int samples() const { return shape_.samples * shape_.samples; }

  HOST_DEVICE Point sample(int s) const {
    const int n = shape_.samples;
    const float u = (column_ * n + s % n + 0.5f) / (shape_.size * n) - 0.5f;
    const float v = (row_ * n + s / n + 0.5f) / (shape_.size * n) - 0.5f;
    return centre_ + along_ * u + across_ * v;
  }

  // The test is written so that NaN fails it.
  HOST_DEVICE int64_t cell_at(Point p) const {
    if (!(p.x >= 0 && p.x < shape_.width && p.y >= 0 && p.y < shape_.height)) return kOutside;
    return (static_cast<int64_t>(p.y) * shape_.width + static_cast<int64_t>(p.x)) * shape_.channels;
  }

  HOST_DEVICE static float value(const float* features, int64_t cell, int channel) {
    return cell == kOutside ? 0 : features[cell + channel];
  }

  // Visits the four cells around each sample with their bilinear weights.
  template <typename Visit>
  HOST_DEVICE void for_each_tap(Visit visit) const {
    for (int s = 0; s < samples(); ++s) {
      const Point p = sample(s) - Point{0.5f, 0.5f};
      for (int tap = 0; tap < 4; ++tap) {
        const Point q{floorf(p.x) + tap % 2, floorf(p.y) + tap / 2};
        const int64_t cell = cell_at(q);
        const float weight = (1 - fabsf(p.x - q.x)) * (1 - fabsf(p.y - q.y));
        if (cell != kOutside) visit(cell, weight / samples());
      }
    }
  }

  PoolShape shape_;
  Point centre_, along_, across_;
  int row_, column_;
};

}  // namespace tfcrpn
