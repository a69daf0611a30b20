// CRPN's proposal sampling (section 3.1). tfcrpn/ops/corners.py is the portable form.
#pragma once

#include "host_device.h"

namespace tfcrpn {

struct Corner {
  Point at;  // in cells
  int link;  // 0 to K - 1
  float probability;
};

HOST_DEVICE float sigmoid(float x) { return 1 / (1 + expf(-x)); }

// The corner head's output for one picture.
struct CornerMaps {
  const float* logits;   // (height, width, 4, directions + 1)
  const float* offsets;  // (height, width, 4, 2)
  int height, width, directions;
  float log_directions = logf(directions);

  HOST_DEVICE int64_t index(int x, int y, int type) const {
    return (int64_t{y} * width + x) * 4 + type;
  }

  HOST_DEVICE const float* classes(int x, int y, int type) const {
    return logits + index(x, y, type) * (directions + 1);
  }

  // The logit of eq. 2's probability.
  HOST_DEVICE float cornerness(int x, int y, int type) const {
    const float* cell = classes(x, y, type);
    float top = cell[1], sum = 0;
    for (int k = 2; k <= directions; ++k) top = greater(top, cell[k]);
    for (int k = 1; k <= directions; ++k) sum += expf(cell[k] - top);
    const float logit = top + logf(sum) - cell[0];
    return logit == logit ? logit : -INFINITY;
  }

  HOST_DEVICE float probability_near(Point at, int type) const {
    if (!(at.x > -1 && at.x < width + 1 && at.y > -1 && at.y < height + 1)) return 0;
    const int x = lesser(greater(at.x, 0), width - 1), y = lesser(greater(at.y, 0), height - 1);
    return sigmoid(cornerness(x, y, type));
  }

  // Step 1: above the threshold, with nothing stronger within `radius` cells.
  HOST_DEVICE bool is_peak(int x, int y, int type, float least_logit, int radius) const {
    const float* cell = classes(x, y, type);
    // An upper bound that spares nearly every cell its softmax.
    const float needed = least_logit + cell[0] - log_directions;
    int hopeful = 0;
    for (int k = 1; k <= directions; ++k) hopeful += cell[k] >= needed;
    if (!hopeful) return false;
    const float own = cornerness(x, y, type);
    if (!(own > least_logit)) return false;
    for (int row = y > radius ? y - radius : 0; row < height && row - y <= radius; ++row) {
      for (int col = x > radius ? x - radius : 0; col < width && col - x <= radius; ++col) {
        if (cornerness(col, row, type) > own) return false;
      }
    }
    return true;
  }

  HOST_DEVICE Corner corner(int x, int y, int type) const {
    const float* links = classes(x, y, type) + 1;
    int link = 0;
    for (int k = 1; k < directions; ++k) link = links[k] > links[link] ? k : link;
    const float* offset = offsets + 2 * index(x, y, type);
    return {{x + 0.5f + offset[0], y + 0.5f + offset[1]}, link, sigmoid(cornerness(x, y, type))};
  }
};

// Eq. 1 and 3: whether a corner's link points at `target`.
HOST_DEVICE bool links_to(const Corner& corner, Point target, int directions, int tolerance) {
  const Point step = target - corner.at;
  const float sector = floorf(atan2f(step.y, step.x) * (directions / (2 * kPi)) + 1e-4f);
  if (sector != sector) return false;
  const int apart = (corner.link - static_cast<int>(sector) + 2 * directions) % directions;
  return apart <= tolerance || directions - apart <= tolerance;
}

// Step 2.
HOST_DEVICE bool is_diagonal(const Corner& start, const Corner& end, int directions,
                             int tolerance) {
  return links_to(start, end.at, directions, tolerance) &&
         links_to(end, start.at, directions, tolerance);
}

// Steps 3 and 4: turns the diagonal towards `third` and returns eq. 4's probability, or 0.
// `start` is of type `type`; `third` follows it clockwise if `side` is 1, and precedes it if -1.
HOST_DEVICE float complete_rectangle(const CornerMaps& maps, const Corner& start, const Corner& end,
                                     const Corner& third, int type, int side, int tolerance,
                                     Quad* quad) {
  const Point middle = (start.at + end.at) * 0.5f, half = end.at - middle;
  const Point ray = (third.at - middle) * side;
  if (!(cross(half, ray) < 0) || !links_to(third, middle, maps.directions, tolerance)) return 0;
  const Point reach = ray * sqrtf(dot(half, half) / dot(ray, ray));
  const int next = type + 1, previous = (type + 3) % 4;
  quad->corners[type] = start.at;
  quad->corners[next] = middle + reach;
  quad->corners[type + 2] = end.at;
  quad->corners[previous] = middle - reach;
  // Paired by diagonal, so that the same four cells tie exactly whichever one was the start.
  return (start.probability * end.probability) * (maps.probability_near(middle + reach, next) *
                                                  maps.probability_near(middle - reach, previous));
}

}  // namespace tfcrpn
