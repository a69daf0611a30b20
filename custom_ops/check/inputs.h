// Seeded random inputs, with the values that break kernels among them.
#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "../rotated_roi_pool.h"

namespace tfcrpn {

using Floats = std::vector<float>;

inline std::mt19937 generator;

inline float uniform(float low, float high) {
  return std::uniform_real_distribution<float>(low, high)(generator);
}

inline Floats normal(size_t count, float deviation) {
  std::normal_distribution<float> distribution(0, deviation);
  Floats values(count);
  for (float& value : values) value = distribution(generator);
  return values;
}

// Its zeros tie for the maximum.
inline Floats rectified(Floats values) {
  for (float& value : values) value = greater(value, 0);
  return values;
}

inline Floats spoiled(Floats values, size_t one_in = 101) {
  const float broken[] = {NAN, INFINITY, -INFINITY, 1e30f, -1e6f, 0};
  for (size_t i = one_in - 1; i < values.size(); i += one_in) values[i] = broken[i / one_in % 6];
  return values;
}

inline Floats awkward_boxes(int count, float width, float height) {
  Floats boxes;
  for (int i = 0; i < count; ++i) {
    boxes.insert(boxes.end(),
                 {uniform(-2, width + 2), uniform(-2, height + 2), uniform(-1, 1 + width / 4),
                  uniform(0, 1 + height / 8), uniform(-4, 4)});
  }
  return spoiled(boxes, 17);
}

inline Floats corner_logits(size_t entries, int directions) {
  Floats logits = normal(entries * (directions + 1), 2);
  for (size_t i = 0; i < entries; ++i) logits[i * (directions + 1)] += logf(directions) + 1;
  return spoiled(logits, 997);
}

// Quads, starting at any corner, scattered over a square.
inline Floats jittered_words(int words, int copies, float side) {
  const Point corners[] = {{-0.5f, -0.5f}, {0.5f, -0.5f}, {0.5f, 0.5f}, {-0.5f, 0.5f}};
  Floats quads;
  for (int word = 0; word < words; ++word) {
    const Frame frame = frame_of(
        {{uniform(0, side), uniform(0, side)}, uniform(10, 80), uniform(8, 20), uniform(-1, 1)});
    for (int copy = 0; copy < copies; ++copy) {
      for (int i = 0; i < 4; ++i) {
        const Point corner = frame.at(corners[(i + copy) % 4]);
        quads.insert(quads.end(), {corner.x + uniform(-2, 2), corner.y + uniform(-2, 2)});
      }
    }
  }
  return quads;
}

inline Floats tied_scores(int count) {
  Floats scores(count);
  for (float& score : scores) score = roundf(uniform(-5, 100)) / 100;
  return scores;
}

}  // namespace tfcrpn
