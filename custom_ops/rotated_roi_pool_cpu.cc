#include <algorithm>
#include <vector>

#include "cpu.h"

namespace tfcrpn {
namespace {

constexpr int kRun = 64;  // sample points whose taps are worked out together

// Every sample point of a box, bin after bin, padded to whole runs.
struct Spots {
  std::vector<float> x, y;
  std::vector<int64_t> bins;

  explicit Spots(const PoolShape& shape) {
    for (int64_t bin = 0; bin < shape.bins(); ++bin) {
      for (int point = 0; point < shape.points_per_bin(); ++point) {
        const Point spot = shape.spot(bin / shape.size, bin % shape.size, point);
        x.push_back(spot.x), y.push_back(spot.y), bins.push_back(bin);
      }
    }
    x.resize(x.size() + kRun), y.resize(y.size() + kRun);
  }
};

// `Bin::average` for a whole box, rearranged so that both the taps and the channels vectorise.
inline void average_bins(const PoolShape shape, const Spots& spots, const Frame frame,
                         const float* __restrict features, int channels, float* __restrict out) {
  std::fill_n(out, shape.bins() * channels, 0.f);
  for (size_t start = 0; start < spots.bins.size(); start += kRun) {
    int cells[4][kRun];
    float weights[4][kRun];
    for (int p = 0; p < kRun; ++p) {
      const Taps taps = shape.taps_at(frame.at({spots.x[start + p], spots.y[start + p]}));
      for (int t = 0; t < 4; ++t) cells[t][p] = taps.cells[t], weights[t][p] = taps.weights[t];
    }
    const int points = std::min<size_t>(kRun, spots.bins.size() - start);
    for (int p = 0; p < points; ++p) {
      Taps taps;
      for (int t = 0; t < 4; ++t) taps.cells[t] = cells[t][p], taps.weights[t] = weights[t][p];
      float* bin = out + spots.bins[start + p] * channels;
      for (int c = 0; c < channels; ++c) bin[c] += taps.read(features, channels, c);
    }
  }
}

VECTORISED void pool_box(const PoolJob& job, const Spots& spots, int64_t box) {
  const PoolShape& shape = job.shape;
  const Frame frame = frame_of(job.boxes[box]);
  const float* features = job.features + job.map_at(box);
  float* out = job.pooled + job.pooled_at(box, 0);
  if (job.is_max) {
    for (int64_t bin = 0; bin < shape.bins(); ++bin) {
      Bin(shape, frame, bin).maximum(features, 0, shape.channels, out + bin * shape.channels);
    }
  } else if (shape.channels == 1) {  // known counts spare score maps and pictures the channel loop
    average_bins(shape, spots, frame, features, 1, out);
  } else if (shape.channels == 3) {
    average_bins(shape, spots, frame, features, 3, out);
  } else {
    average_bins(shape, spots, frame, features, shape.channels, out);
  }
}

VECTORISED void spread_boxes(const PoolGradientJob& job, int64_t picture, int first, int last) {
  for (int64_t box = picture * job.count; box < (picture + 1) * job.count; ++box) {
    const Frame frame = frame_of(job.boxes[box]);
    for (int64_t bin = 0; bin < job.shape.bins(); ++bin) {
      job.spread(box, frame, bin, first, last, [](float* sum, float amount) { *sum += amount; });
    }
  }
}

int64_t box_cost(const PoolShape& shape) {
  return shape.bins() * shape.points_per_bin() * (8 + shape.channels / 2);
}

}  // namespace

void run(const PoolJob& job, const Cpu& cpu) {
  if (!job.pooled_floats() || !job.shape.map_floats()) {
    std::fill_n(job.pooled, job.pooled_floats(), 0.f);
    return;
  }
  const Spots spots(job.shape);
  cpu.for_each(job.batch * job.count, box_cost(job.shape),
               [&](int64_t box) { pool_box(job, spots, box); });
}

void run(const PoolGradientJob& job, const Cpu& cpu) {
  std::fill_n(job.gradient, job.batch * job.shape.map_floats(), 0.f);
  if (!job.shape.map_floats()) return;
  // Boxes overlap, so threads split the channels instead: no two ever add to the same float.
  constexpr int kChannelsPerTask = 32;
  const int tasks = (job.shape.channels - 1) / kChannelsPerTask + 1;
  cpu.for_each(job.batch * tasks, job.count * box_cost(job.shape), [&](int64_t task) {
    const int first = task % tasks * kChannelsPerTask;
    spread_boxes(job, task / tasks, first, std::min(first + kChannelsPerTask, job.shape.channels));
  });
}

}  // namespace tfcrpn
