// CRPN's proposal sampling (section 3.1). tfcrpn/ops/corners.py is the portable form.
#pragma once

#include "host_device.h"

namespace tfcrpn {

constexpr float kSectorNudge = 1e-4f;  // puts exact diagonals in one sector whatever the rounding

struct Corner {
  Point at;    // in cells
  Point link;  // the unit vector down the middle of its link's sector
  float probability;
};

// e^x to about a millionth. Unlike expf, it vectorises, and rounds alike on every processor.
HOST_DEVICE float exponential(float x) {
  constexpr float kLog2E = 1.44269504f;
  constexpr float kRounder = 0x1.8p23f + 127;  // a sum with it ends in a biased, whole exponent
  const float doublings = lesser(128, greater(-125, x * kLog2E));
  const float rounded = doublings + kRounder, f = doublings - (rounded - kRounder), f2 = f * f;
  // A least-squares fit to 2^f between -1/2 and 1/2.
  const float tail = (0.24022238f + f * 0.05550893f) + f2 * (0.0096716979f + f * 0.0013218672f);
  return (1 + f * 0.69314686f + f2 * tail) * same_bits<float>(same_bits<uint32_t>(rounded) << 23);
}

// The odds of eq. 2's probability, from the logits of the background and each direction. NaN is 0.
HOST_DEVICE float corner_odds(const float* logits, int directions) {
  constexpr int kLanes = 8;  // float sums vectorise only in an order that is spelled out
  const float background = logits[0], *links = logits + 1;
  float lanes[kLanes] = {}, odds = 0;
  int k = 0;
  for (; k + kLanes <= directions; k += kLanes) {
    KEEP_ROLLED
    for (int i = 0; i < kLanes; ++i) lanes[i] += exponential(links[k + i] - background);
  }
  for (; k < directions; ++k) odds += exponential(links[k] - background);
  for (int i = 0; i < kLanes / 2; ++i) odds += lanes[i] + lanes[i + kLanes / 2];
  return greater(odds, 0);
}

HOST_DEVICE float probability_of(float odds) { return 1 / (1 + 1 / odds); }

// The corner head's output for one picture.
struct CornerMaps {
  const float* logits;   // (height, width, 4, directions + 1)
  const float* offsets;  // (height, width, 4, 2)
  const float* odds;     // (height, width, 4)
  int height, width, directions;

  HOST_DEVICE int64_t index(int x, int y, int type) const {
    return (int64_t{y} * width + x) * 4 + type;
  }

  HOST_DEVICE float probability_near(Point at, int type) const {
    if (!(at.x > -1 && at.x < width + 1 && at.y > -1 && at.y < height + 1)) return 0;
    const int x = lesser(greater(at.x, 0), width - 1), y = lesser(greater(at.y, 0), height - 1);
    return probability_of(odds[index(x, y, type)]);
  }

  // Step 1: above the threshold, with nothing stronger within `radius` cells.
  HOST_DEVICE bool is_peak(int x, int y, int type, float least_odds, int radius) const {
    const float own = odds[index(x, y, type)];
    if (!(own > least_odds)) return false;
    for (int row = y > radius ? y - radius : 0; row < height && row - y <= radius; ++row) {
      for (int col = x > radius ? x - radius : 0; col < width && col - x <= radius; ++col) {
        if (odds[index(col, row, type)] > own) return false;
      }
    }
    return true;
  }

  HOST_DEVICE Corner corner(int x, int y, int type) const {
    const int64_t at = index(x, y, type);
    const float *links = logits + at * (directions + 1) + 1, *offset = offsets + 2 * at;
    int link = 0;
    for (int k = 1; k < directions; ++k) link = links[k] > links[link] ? k : link;
    const float angle = (link + (0.5f - kSectorNudge)) * (2 * kPi / directions);
    return {{x + 0.5f + offset[0], y + 0.5f + offset[1]},
            {cosf(angle), sinf(angle)},
            probability_of(odds[at])};
  }
};

// Eq. 1 and 3: whether a corner's link points at `target`, to within the angle of this cosine.
HOST_DEVICE bool links_to(const Corner& corner, Point target, float least_cosine) {
  const Point step = target - corner.at;
  return dot(step, corner.link) > least_cosine * sqrtf(dot(step, step));
}

// Step 2.
HOST_DEVICE bool is_diagonal(const Corner& start, const Corner& end, float least_cosine) {
  return links_to(start, end.at, least_cosine) && links_to(end, start.at, least_cosine);
}

// Steps 3 and 4: turns the diagonal towards `third` and returns eq. 4's probability, or 0.
// `start` is of type `type`; `third` follows it clockwise if `side` is 1, and precedes it if -1.
HOST_DEVICE float complete_rectangle(const CornerMaps& maps, const Corner& start, const Corner& end,
                                     const Corner& third, int type, int side, float least_cosine,
                                     Quad* quad) {
  const Point middle = (start.at + end.at) * 0.5f, half = end.at - middle;
  const Point ray = (third.at - middle) * side;
  if (!links_to(third, middle, least_cosine) || !(cross(half, ray) < 0)) return 0;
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

// One call of the op. `out` has `limit` rows for each picture.
struct CornerJob {
  const float *logits, *offsets;
  int64_t batch;
  int height, width, directions;
  float least_odds;
  int per_type, radius, tolerance, limit;
  ScoredQuads out;

  HOST_DEVICE int64_t cells() const { return int64_t{height} * width; }

  // Of the angle that a link's own sector and `tolerance` more on each side span from its middle.
  float least_cosine() const {
    const double half_turns = (2. * tolerance + 1) / directions;
    return half_turns < 1 ? cos(half_turns * kPi) : -2;
  }

  // `odds` is (batch, height, width, 4).
  HOST_DEVICE CornerMaps maps(const float* odds, int64_t picture) const {
    const int64_t at = picture * cells() * 4;
    return {logits + at * (directions + 1), offsets + at * 2, odds + at, height, width, directions};
  }
};

}  // namespace tfcrpn
