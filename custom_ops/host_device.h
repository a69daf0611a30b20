// The arithmetic headers include only this and libc, so that g++ and nvcc both compile them.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__ inline
#define KEEP_ROLLED
#else
#define HOST_DEVICE inline
#define KEEP_ROLLED _Pragma("GCC unroll 1")  // or a short loop is unrolled before it can vectorise
#endif

namespace tfcrpn {

constexpr float kPi = 3.14159265358979323846f;

// Unlike fminf and fmaxf, these compile to one instruction on the CPU.
HOST_DEVICE float lesser(float a, float b) { return a < b ? a : b; }
HOST_DEVICE float greater(float a, float b) { return a > b ? a : b; }

template <typename To, typename From>
HOST_DEVICE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Sorts ascending as `score`, which must not be negative or NaN, descends.
HOST_DEVICE uint32_t strongest_first(float score) { return ~same_bits<uint32_t>(score); }

struct Point {
  float x, y;
};

HOST_DEVICE Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
HOST_DEVICE Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
HOST_DEVICE Point operator*(Point a, float factor) { return {a.x * factor, a.y * factor}; }
HOST_DEVICE float dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
HOST_DEVICE float cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }

// Laid out as a float32 (4, 2) tensor is.
struct Quad {
  Point corners[4];
};

// (batch, rows, 4, 2) and (batch, rows). Rows of zeros are padding.
struct ScoredQuads {
  Quad* quads;
  float* scores;

  HOST_DEVICE void set(int64_t row, const Quad& quad, float score) const {
    quads[row] = quad;
    scores[row] = score;
  }
};

}  // namespace tfcrpn
