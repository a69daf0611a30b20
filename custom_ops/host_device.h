// The arithmetic headers include only this and libm, so that g++ and nvcc both compile them.
#pragma once

#include <math.h>
#include <stdint.h>

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__ inline
#else
#define HOST_DEVICE inline
#endif

namespace tfcrpn {

constexpr float kPi = 3.14159265358979323846f;

// Unlike fminf and fmaxf, these compile to one instruction on the CPU.
HOST_DEVICE float lesser(float a, float b) { return a < b ? a : b; }
HOST_DEVICE float greater(float a, float b) { return a > b ? a : b; }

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

}  // namespace tfcrpn
