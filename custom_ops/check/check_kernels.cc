// Runs each GPU kernel against the CPU code, on random and edge inputs. See docs/custom-ops.md.
// The launches always run on the host, with threads as a loop, and on the GPU too if there is one.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>

#include "../corner_decoding_gpu.h"
#include "../cpu.h"
#include "../quad_nms_gpu.h"
#include "../rotated_roi_pool_gpu.h"
#include "devices.h"
#include "inputs.h"

namespace tfcrpn {
namespace {

const Cpu kOneThread{[](int64_t items, int64_t, std::function<void(int64_t)> work) {
  for (int64_t item = 0; item < items; ++item) work(item);
}};

int failures = 0;

template <typename Work>
double milliseconds(Work work) {
  const auto began = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began)
      .count();
}

// Prints the share of outputs that differ, and fails if it is above `allowed`. NaN always differs.
void compare(const char* where, const Floats& expected, const Floats& found, float tolerance,
             double allowed) {
  size_t wrong = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    wrong += !(fabsf(found[i] - expected[i]) <= tolerance * (1 + fabsf(expected[i])));
  }
  const bool has_failed = wrong > allowed * expected.size();
  failures += has_failed;
  printf(", %s %zu differ%s", where, wrong, has_failed ? " FAILED" : "");
}

// `make_job(memory)` places a job's inputs and outputs. A GPU's sines round differently, which can
// move a point across the edge of a cell, so a `loose` share of pooled outputs may differ there.
template <typename MakeJob>
void check(const std::string& name, float tolerance, double loose, MakeJob make_job) {
  Memory reference(kHost), looped(kHost);
  const auto job = make_job(reference);
  const double time = milliseconds([&] { run(job, kOneThread); });
  const Floats expected = reference.outputs();
  const size_t nonzero = expected.size() - std::count(expected.begin(), expected.end(), 0.f);
  printf("%-50s %8zu nonzero, CPU %.2f ms", name.c_str(), nonzero, time);

  LoopDevice device{looped};
  launch(make_job(looped), device);
  compare("host loop", expected, looped.outputs(), tolerance, 0);
#ifdef TFCRPN_CUDA
  if (!gpu_obstacle()) {
    Memory memory(kCuda);
    CudaRunner runner;
    const auto gpu_job = make_job(memory);
    runner.finish(gpu_job, 1);
    compare("GPU", expected, memory.outputs(), greater(tolerance, loose ? 1e-3f : 0), loose);
    printf(", %.3f ms", milliseconds([&] { runner.finish(gpu_job, 20); }) / 20);
  }
#endif
  printf("\n");
}

void check_pooling(const std::string& name, int batch, int count, PoolShape shape) {
  const Floats features = rectified(normal(batch * shape.map_floats(), 1));
  const Floats boxes = awkward_boxes(batch * count, shape.width, shape.height);
  const size_t pooled_floats = batch * count * shape.bins() * shape.channels;
  const Floats upstream = normal(pooled_floats, 1);
  for (bool is_max : {true, false}) {
    const auto forward = [&](Memory& memory) {
      const PoolInputs inputs{
          memory.input(features), memory.input<RotatedBox>(boxes), batch, count, shape, is_max};
      return PoolJob{inputs, memory.output(pooled_floats)};
    };
    const std::string title = (is_max ? "max pooling, " : "bilinear pooling, ") + name;
    check(title, 0, 1e-3, forward);

    Memory pooled(kHost);
    run(forward(pooled), kOneThread);
    check(title + ", gradient", 1e-4f, 1e-2, [&](Memory& memory) {
      const PoolInputs inputs{
          memory.input(features), memory.input<RotatedBox>(boxes), batch, count, shape, is_max};
      return PoolGradientJob{inputs, memory.input(pooled.outputs()), memory.input(upstream),
                             memory.output(features.size())};
    });
  }
}

void check_corners(const std::string& name, int batch, int height, int width, int directions,
                   int per_type, int radius, int tolerance, int limit) {
  const size_t entries = size_t{4} * batch * height * width;
  const Floats logits = corner_logits(entries, directions);
  const Floats offsets = spoiled(normal(2 * entries, 0.3f));
  check("corners, " + name, 0, 0, [&](Memory& memory) {
    const ScoredQuads out{memory.output<Quad>(8 * batch * limit), memory.output(batch * limit)};
    return CornerJob{memory.input(logits),
                     memory.input(offsets),
                     batch,
                     height,
                     width,
                     directions,
                     1,
                     per_type,
                     radius,
                     tolerance,
                     limit,
                     out};
  });
}

void check_nms(const std::string& name, int batch, int words, int copies, float overlap,
               int limit) {
  const int count = words * copies, rows = limit ? limit : count;
  const Floats quads = spoiled(jittered_words(batch * words, copies, sqrtf(words) * 40));
  const Floats scores = spoiled(tied_scores(batch * count));
  for (bool merge : {false, true}) {
    check((merge ? "merging NMS, " : "NMS, ") + name, 0, 0, [&](Memory& memory) {
      const ScoredQuads out{memory.output<Quad>(8 * batch * rows), memory.output(batch * rows)};
      return NmsJob{
          {memory.input<Quad>(quads), memory.input(scores), batch, count, rows, overlap, out},
          merge};
    });
  }
}

void check_edges() {
  check_pooling("odd sizes", 3, 40, {11, 13, 37, 3, 2});
  check_pooling("score map", 2, 40, {30, 20, 1, 1, 8});
  check_pooling("picture", 1, 20, {40, 50, 3, 16, 1});
  check_pooling("one cell", 1, 20, {1, 1, 5, 2, 3});
  check_pooling("no boxes", 2, 0, {4, 4, 3, 2, 2});
  check_pooling("no map", 1, 9, {0, 4, 3, 2, 2});
  check_pooling("no pictures", 0, 9, {4, 4, 3, 2, 2});

  check_corners("odd sizes", 3, 14, 19, 11, 12, 1, 1, 50);
  check_corners("any link", 5, 20, 20, 24, 7, 0, 12, 2000);
  check_corners("fewer cells than corners", 2, 3, 4, 1, 32, 0, 0, 100);
  check_corners("no map", 2, 0, 5, 8, 4, 2, 1, 3);
  check_corners("no pictures", 0, 5, 5, 8, 4, 2, 1, 3);

  check_nms("one quad", 5, 1, 1, 0.3f, 4);
  check_nms("one whole chunk", 2, 128, 8, 0.3f, 0);
  check_nms("a chunk and one", 2, 205, 5, 0, 0);
  check_nms("a limit in the second chunk", 3, 900, 3, 0.7f, 1200);
  check_nms("one word", 1, 1, 1500, 0.2f, 24);
  check_nms("nothing overlaps", 1, 100, 12, 1, 0);
  check_nms("no quads", 2, 0, 1, 0.3f, 3);
  check_nms("no pictures", 0, 9, 1, 0.3f, 0);
}

// CRPN's, for a 1280 by 720 photo, and the dense boxes of a crowded page.
void check_real_sizes() {
  check_pooling("the paper's size", 1, 200, {90, 160, 512, 7, 4});
  check_corners("the paper's size", 1, 90, 160, 24, 32, 2, 1, 1000);
  check_nms("the paper's size", 1, 200, 5, 0.7f, 200);
  check_nms("1,000 words", 1, 1000, 15, 0.4f, 0);
}

}  // namespace
}  // namespace tfcrpn

int main(int argc, char** argv) {
#ifdef TFCRPN_CUDA
  if (const char* obstacle = tfcrpn::gpu_obstacle()) printf("Not on a GPU: %s.\n", obstacle);
#endif
  tfcrpn::check_edges();
  if (argc < 2 || std::string(argv[1]) != "--quick") tfcrpn::check_real_sizes();
  printf("%d failed\n", tfcrpn::failures);
  return tfcrpn::failures > 0;
}
