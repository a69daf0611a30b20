// Rotated RoI pooling and its gradient. tfcrpn/ops/roi_pool.py is the portable form.
#pragma once

#include "host_device.h"

namespace tfcrpn {

constexpr int kMostSamples = 8;

// Laid out as a float32 (5,) tensor is. In cells; the angle is in radians, clockwise on screen.
struct RotatedBox {
  Point centre;
  float width, height, angle;
};

// Maps a spot, in box sizes from the box's centre, to the feature map.
struct Frame {
  Point centre, along, across;

  HOST_DEVICE Point at(Point spot) const { return centre + along * spot.x + across * spot.y; }
};

HOST_DEVICE Frame frame_of(const RotatedBox& box) {
  const float cos = cosf(box.angle), sin = sinf(box.angle);
  return {box.centre, Point{cos, sin} * box.width, Point{-sin, cos} * box.height};
}

// The two cells around a coordinate, along one axis. Those off the map, or at NaN, weigh nothing.
struct Span {
  int low, high;
  float low_weight, high_weight;
};

HOST_DEVICE Span span_at(float coordinate, int extent) {
  const float at = lesser(greater(coordinate - 0.5f, -1), extent), whole = floorf(at);
  const int low = whole, high = low + 1, last = extent - 1;
  const int inside = low > last ? last : low < 0 ? 0 : low;
  return {inside, high > last ? last : high, low == inside ? 1 - (at - whole) : 0,
          high > last ? 0 : at - whole};
}

// The four cells around a sample point, and their weights in the mean of its bin.
struct Taps {
  int cells[4];
  float weights[4];

  HOST_DEVICE float read(const float* features, int64_t channels, int channel) const {
    const float* first = features + channel;
    return (weights[0] * first[cells[0] * channels] + weights[1] * first[cells[1] * channels]) +
           (weights[2] * first[cells[2] * channels] + weights[3] * first[cells[3] * channels]);
  }
};

struct PoolShape {
  int height, width, channels;  // of the feature map
  int size;                     // bins along each side of a box
  int samples;                  // points along each side of a bin

  HOST_DEVICE int64_t bins() const { return int64_t{size} * size; }
  HOST_DEVICE int points_per_bin() const { return samples * samples; }
  HOST_DEVICE int64_t map_floats() const { return int64_t{height} * width * channels; }

  HOST_DEVICE Point spot(int row, int column, int point) const {
    return {(column * samples + point % samples + 0.5f) / (size * samples) - 0.5f,
            (row * samples + point / samples + 0.5f) / (size * samples) - 0.5f};
  }

  HOST_DEVICE Taps taps_at(Point point) const {
    const Span x = span_at(point.x, width), y = span_at(point.y, height);
    const float share = 1.f / points_per_bin();
    const float upper = y.low_weight * share, lower = y.high_weight * share;
    const int above = y.low * width, below = y.high * width;
    return {
        {above + x.low, above + x.high, below + x.low, below + x.high},
        {upper * x.low_weight, upper * x.high_weight, lower * x.low_weight, lower * x.high_weight}};
  }
};

// One bin of one box. Methods work on channels [first, last) of one picture's features, so that a
// CPU thread can take many channels and a GPU thread a few. Outside the map lie zeros.
class Bin {
 public:
  HOST_DEVICE Bin(const PoolShape& shape, const Frame& frame, int64_t number)
      : shape_(shape), frame_(frame), row_(number / shape.size), column_(number % shape.size) {}

  HOST_DEVICE void average(const float* features, int first, int last, float* out) const {
    for (int c = first; c < last; ++c) out[c] = 0;
    for (int p = 0; p < points(); ++p) {
      const Taps taps = shape_.taps_at(point(p));
      for (int c = first; c < last; ++c) out[c] += taps.read(features, shape_.channels, c);
    }
  }

  // `add(index, amount)` accumulates into the features' gradient; on a GPU it is atomic.
  template <typename Add>
  HOST_DEVICE void average_gradient(const float* upstream, int first, int last, Add add) const {
    for (int p = 0; p < points(); ++p) {
      const Taps taps = shape_.taps_at(point(p));
      for (int tap = 0; tap < 4; ++tap) {
        const int64_t cell = int64_t{taps.cells[tap]} * shape_.channels;
        const float weight = taps.weights[tap];
        if (weight == 0) continue;
        for (int c = first; c < last; ++c) add(cell + c, weight * upstream[c]);
      }
    }
  }

  HOST_DEVICE void maximum(const float* features, int first, int last, float* out) const {
    for (int c = first; c < last; ++c) out[c] = -INFINITY;
    for (int p = 0; p < points(); ++p) {
      const int64_t cell = cell_under(point(p));
      for (int c = first; c < last; ++c) out[c] = greater(out[c], value(features, cell, c));
    }
  }

  // Points that tie for the maximum share its gradient, as they do in `keras.ops.max`.
  template <typename Add>
  HOST_DEVICE void maximum_gradient(const float* features, const float* pooled,
                                    const float* upstream, int first, int last, Add add) const {
    int64_t cells[kMostSamples * kMostSamples];
    for (int p = 0; p < points(); ++p) cells[p] = cell_under(point(p));
    for (int c = first; c < last; ++c) {
      int ties = 0;
      for (int p = 0; p < points(); ++p) ties += value(features, cells[p], c) == pooled[c];
      for (int p = 0; p < points(); ++p) {
        if (cells[p] != kOutside && features[cells[p] + c] == pooled[c]) {
          add(cells[p] + c, upstream[c] / ties);
        }
      }
    }
  }

 private:
  static constexpr int64_t kOutside = -1;

  HOST_DEVICE int points() const { return shape_.points_per_bin(); }
  HOST_DEVICE Point point(int p) const { return frame_.at(shape_.spot(row_, column_, p)); }

  // The test is written so that NaN fails it.
  HOST_DEVICE int64_t cell_under(Point p) const {
    if (!(p.x >= 0 && p.x < shape_.width && p.y >= 0 && p.y < shape_.height)) return kOutside;
    return (static_cast<int64_t>(p.y) * shape_.width + static_cast<int64_t>(p.x)) * shape_.channels;
  }

  HOST_DEVICE static float value(const float* features, int64_t cell, int channel) {
    return cell == kOutside ? 0 : features[cell + channel];
  }

  PoolShape shape_;
  Frame frame_;
  int row_, column_;
};

// What pooling and its gradient share. Boxes are numbered through the whole batch.
struct PoolInputs {
  const float* features;
  const RotatedBox* boxes;
  int64_t batch, count;
  PoolShape shape;
  bool is_max;

  HOST_DEVICE int64_t pooled_floats() const { return pooled_at(batch * count, 0); }
  HOST_DEVICE int64_t map_at(int64_t box) const { return box / count * shape.map_floats(); }
  HOST_DEVICE int64_t pooled_at(int64_t box, int64_t bin) const {
    return (box * shape.bins() + bin) * shape.channels;
  }
};

struct PoolJob : PoolInputs {
  float* pooled;
};

struct PoolGradientJob : PoolInputs {
  const float *pooled, *upstream;
  float* gradient;

  // `add(address, amount)` accumulates.
  template <typename Add>
  HOST_DEVICE void spread(int64_t box, const Frame& frame, int64_t number, int first, int last,
                          Add add) const {
    const Bin bin(shape, frame, number);
    const int64_t map = map_at(box), at = pooled_at(box, number);
    const auto add_at = [add, out = gradient + map](int64_t i, float x) { add(out + i, x); };
    if (is_max) {
      bin.maximum_gradient(features + map, pooled + at, upstream + at, first, last, add_at);
    } else {
      bin.average_gradient(upstream + at, first, last, add_at);
    }
  }
};

}  // namespace tfcrpn
