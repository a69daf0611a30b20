// Overlap and merging of quads. tfcrpn/ops/geometry.py is the portable form and explains the
// method.
#pragma once

#include "host_device.h"

namespace tfcrpn {

constexpr float kFarthest = 1e7f;  // past this, float32 cannot tell pixels apart

// False for padding, and for quads with a NaN or absurd coordinate.
HOST_DEVICE bool is_usable(const Quad& quad, float score) {
  bool usable = score > 0;
  for (Point corner : quad.corners) {
    usable &= fabsf(corner.x) < kFarthest && fabsf(corner.y) < kFarthest;
  }
  return usable;
}

HOST_DEVICE float area(const Quad& quad) {
  const Point* p = quad.corners;
  return fabsf(cross(p[2] - p[0], p[3] - p[1])) / 2;
}

struct Bounds {
  Point low, high;
  float quad_area;

  // False where the quads inside cannot reach this IoU, at a fraction of its cost.
  HOST_DEVICE bool may_overlap(const Bounds& other, float iou) const {
    const float height = lesser(high.y, other.high.y) - greater(low.y, other.low.y);
    if (height <= 0) return false;
    const float width = lesser(high.x, other.high.x) - greater(low.x, other.low.x);
    const float shared = lesser(width * height, lesser(quad_area, other.quad_area));
    return shared > iou * (quad_area + other.quad_area - shared);
  }
};

HOST_DEVICE Bounds bounds_of(const Quad& quad) {
  Bounds bounds{quad.corners[0], quad.corners[0], area(quad)};
  for (Point corner : quad.corners) {
    bounds.low = {lesser(bounds.low.x, corner.x), lesser(bounds.low.y, corner.y)};
    bounds.high = {greater(bounds.high.x, corner.x), greater(bounds.high.y, corner.y)};
  }
  return bounds;
}

HOST_DEVICE float height_at(Point from, Point to, float x) {
  return from.y + (x - from.x) / (to.x - from.x) * (to.y - from.y);
}

// The area between two edges over the columns that both span; negative if they run opposite ways.
HOST_DEVICE float area_between(Point a0, Point a1, Point b0, Point b1) {
  const float left = greater(lesser(a0.x, a1.x), lesser(b0.x, b1.x));
  const float right = lesser(greater(a0.x, a1.x), greater(b0.x, b1.x));
  const float first = height_at(a0, a1, left) - height_at(b0, b1, left);
  const float last = height_at(a0, a1, right) - height_at(b0, b1, right);
  const float gaps = fabsf(first) + fabsf(last);
  const float mean_gap = (first * last < 0 ? (first * first + last * last) / gaps : gaps) / 2;
  const float signed_gap = (a1.x > a0.x) == (b1.x > b0.x) ? mean_gap : -mean_gap;
  return right > left ? signed_gap * (right - left) : 0;
}

HOST_DEVICE float iou(const Quad& a, const Quad& b) {
  const Point origin = a.corners[0];  // small numbers keep float32 accurate far from (0, 0)
  float x[5], y[5], between[4][4];    // laid out so that b's four edges fill a vector
  for (int j = 0; j < 5; ++j) {
    x[j] = b.corners[j % 4].x - origin.x;
    y[j] = b.corners[j % 4].y - origin.y;
  }
  for (int i = 0; i < 4; ++i) {
    const Point from = a.corners[i] - origin, to = a.corners[(i + 1) % 4] - origin;
    KEEP_ROLLED
    for (int j = 0; j < 4; ++j) {
      between[i][j] = area_between(from, to, {x[j], y[j]}, {x[j + 1], y[j + 1]});
    }
  }
  float total = 0;
  for (int pair = 0; pair < 16; ++pair) total += between[pair / 4][pair % 4];
  const float shared = lesser(fabsf(total) / 2, lesser(area(a), area(b)));
  return shared > 0 ? shared / (area(a) + area(b) - shared) : 0;
}

struct BoundedQuad {
  Quad quad;
  Bounds bounds;

  HOST_DEVICE bool suppresses(const BoundedQuad& weaker, float overlap) const {
    return bounds.may_overlap(weaker.bounds, overlap) && iou(quad, weaker.quad) > overlap;
  }
};

// `quad`, renumbered so that its corners lie closest to those of `reference`.
HOST_DEVICE Quad aligned(const Quad& quad, const Quad& reference) {
  Quad best = quad;
  float least = INFINITY;
  for (int shift = 0; shift < 4; ++shift) {
    Quad shifted;
    float distance = 0;
    for (int i = 0; i < 4; ++i) {
      shifted.corners[i] = quad.corners[(i + shift) % 4];
      const Point step = shifted.corners[i] - reference.corners[i];
      distance += dot(step, step);
    }
    if (distance < least) least = distance, best = shifted;
  }
  return best;
}

// A running score-weighted mean of quads.
struct Blend {
  Quad mean;
  float weight;

  HOST_DEVICE void add(const Quad& quad, float score) {
    weight += score;
    for (int i = 0; i < 4; ++i) {
      mean.corners[i] = mean.corners[i] + (quad.corners[i] - mean.corners[i]) * (score / weight);
    }
  }
};

// A batch of quads to thin out, with `count` rows in and `rows` rows out for each picture.
struct ThinningJob {
  const Quad* quads;
  const float* scores;
  int64_t batch, count, rows;
  float overlap;
  ScoredQuads out;
};

struct NmsJob : ThinningJob {
  bool merge;
};

struct MergeNeighboursJob : ThinningJob {};

}  // namespace tfcrpn
