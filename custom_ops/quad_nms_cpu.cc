#include <algorithm>
#include <vector>

#include "cpu.h"
#include "ranking.h"

namespace tfcrpn {
namespace {

// Lists boxes under the cells that their bounds touch. The grid wraps round, so that it needs no
// extent, and no box, however large, touches more cells than there are boxes.
class Grid {
 public:
  // Cells are the size of a typical one of `quads`.
  Grid(const Quad* quads, const std::vector<int>& usable) {
    std::vector<float> widths{1}, heights{1};
    for (size_t i = 0; i < usable.size(); i += 1 + usable.size() / 64) {
      const Bounds bounds = bounds_of(quads[usable[i]]);
      widths.push_back(bounds.high.x - bounds.low.x);
      heights.push_back(bounds.high.y - bounds.low.y);
    }
    cells_per_unit_ = {1 / cell_size(widths), 1 / cell_size(heights)};
    while (size_t{4} * side_ * side_ <= usable.size()) side_ *= 2;
    cells_.resize(side_ * side_);
  }

  template <typename Visit>
  void for_each_cell(const Bounds& bounds, Visit visit) {
    const int left = floorf(bounds.low.x * cells_per_unit_.x);
    const int top = floorf(bounds.low.y * cells_per_unit_.y);
    const int right = std::min<int>(floorf(bounds.high.x * cells_per_unit_.x), left + side_ - 1);
    const int bottom = std::min<int>(floorf(bounds.high.y * cells_per_unit_.y), top + side_ - 1);
    for (int y = top; y <= bottom; ++y) {
      for (int x = left; x <= right; ++x) visit(cells_[(y & side_ - 1) * side_ + (x & side_ - 1)]);
    }
  }

 private:
  // The floor keeps cell numbers within an int, for coordinates up to kFarthest.
  static float cell_size(std::vector<float>& sizes) {
    std::sort(sizes.begin(), sizes.end());
    return greater(2 * sizes[sizes.size() * 3 / 4], 0.01f);
  }

  Point cells_per_unit_;
  int side_ = 1;  // a power of two
  std::vector<std::vector<int>> cells_;
};

struct Leader {
  BoundedQuad box;
  float score;
  Blend blend;
  int last_met;  // two quads can share several cells, and need comparing only once
};

// Each quad joins the strongest leader that it overlaps, or becomes a leader.
VECTORISED void suppress(const NmsJob& job, int64_t picture) {
  const Quad* quads = job.quads + picture * job.count;
  const float* scores = job.scores + picture * job.count;
  Ranking ranking;
  for (int i = 0; i < job.count; ++i) {
    if (is_usable(quads[i], scores[i])) ranking.add(scores[i], i);
  }
  const std::vector<int> order = ranking.strongest(job.count);

  Grid grid(quads, order);
  std::vector<Leader> leaders;
  for (int i : order) {
    const int count = leaders.size();
    if (count == job.rows && !job.merge) break;
    const BoundedQuad box{quads[i], bounds_of(quads[i])};
    int joined = count;
    grid.for_each_cell(box.bounds, [&](const std::vector<int>& cell) {
      for (int k : cell) {
        if (k >= joined) break;
        if (leaders[k].last_met != i && leaders[k].box.suppresses(box, job.overlap)) joined = k;
        leaders[k].last_met = i;
      }
    });
    if (joined < count) {
      Leader& leader = leaders[joined];
      if (job.merge) leader.blend.add(aligned(box.quad, leader.box.quad), scores[i]);
    } else if (count < job.rows) {
      leaders.push_back({box, scores[i], {box.quad, scores[i]}, i});
      grid.for_each_cell(box.bounds, [&](std::vector<int>& cell) { cell.push_back(count); });
    }
  }

  int64_t row = picture * job.rows;
  for (const Leader& leader : leaders) job.out.set(row++, leader.blend.mean, leader.score);
  while (row < (picture + 1) * job.rows) job.out.set(row++, {}, 0);
}

VECTORISED void merge_runs(const MergeNeighboursJob& job, int64_t picture) {
  const int64_t first = picture * job.count, end = first + job.count;
  int64_t row = first - 1;
  Blend run{};
  for (int64_t i = first; i < end; ++i) {
    const Quad& quad = job.quads[i];
    if (!is_usable(quad, job.scores[i])) continue;
    if (row >= first && iou(run.mean, quad) > job.overlap) {
      run.add(aligned(quad, run.mean), job.scores[i]);
    } else {
      run = {quad, job.scores[i]};
      ++row;
    }
    job.out.set(row, run.mean, run.weight);
  }
  while (++row < end) job.out.set(row, {}, 0);
}

}  // namespace

void run(const NmsJob& job, const Cpu& cpu) {
  cpu.for_each(job.batch, job.count * 500, [&](int64_t picture) { suppress(job, picture); });
}

void run(const MergeNeighboursJob& job, const Cpu& cpu) {
  cpu.for_each(job.batch, job.count * 300, [&](int64_t picture) { merge_runs(job, picture); });
}

}  // namespace tfcrpn
