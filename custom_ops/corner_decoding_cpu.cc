#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "cpu.h"
#include "ranking.h"

namespace tfcrpn {
namespace {

using CornersByType = std::array<std::vector<Corner>, 4>;

VECTORISED void fill_odds(const float* logits, int directions, int64_t count, float* odds) {
  for (int64_t i = 0; i < count; ++i) {
    odds[i] = corner_odds(logits + i * (directions + 1), directions);
  }
}

// Step 1.
CornersByType find_corners(const CornerJob& job, const CornerMaps& maps) {
  std::array<Ranking, 4> peaks;
  for (int y = 0; y < maps.height; ++y) {
    for (int x = 0; x < maps.width; ++x) {
      for (int type = 0; type < 4; ++type) {
        if (maps.is_peak(x, y, type, job.least_odds, job.radius)) {
          peaks[type].add(maps.odds[maps.index(x, y, type)], y * maps.width + x);
        }
      }
    }
  }
  CornersByType corners;
  for (int type = 0; type < 4; ++type) {
    for (int cell : peaks[type].strongest(job.per_type)) {
      corners[type].push_back(maps.corner(cell % maps.width, cell / maps.width, type));
    }
  }
  return corners;
}

// Steps 2 to 5.
void link_corners(const CornerJob& job, const CornerMaps& maps, const CornersByType& corners,
                  int64_t row) {
  const float least_cosine = job.least_cosine();
  std::vector<Quad> quads;
  std::vector<float> scores;
  Ranking ranking;
  for (int type : {0, 1}) {
    std::vector<std::pair<Corner, Corner>> diagonals;
    for (const Corner& start : corners[type]) {
      for (const Corner& end : corners[type + 2]) {
        if (is_diagonal(start, end, least_cosine)) diagonals.push_back({start, end});
      }
    }
    for (int side : {1, -1}) {
      for (const auto& [start, end] : diagonals) {
        for (const Corner& third : corners[(type + side + 4) % 4]) {
          Quad quad;
          const float score =
              complete_rectangle(maps, start, end, third, type, side, least_cosine, &quad);
          if (!(score > 0)) continue;
          ranking.add(score, quads.size());
          quads.push_back(quad);
          scores.push_back(score);
        }
      }
    }
  }
  const int64_t end = row + job.limit;
  for (int i : ranking.strongest(job.limit)) job.out.set(row++, quads[i], scores[i]);
  while (row < end) job.out.set(row++, {}, 0);
}

}  // namespace

void run(const CornerJob& job, const Cpu& cpu) {
  const int64_t per_row = int64_t{job.width} * 4, classes = job.directions + 1;
  const std::unique_ptr<float[]> odds(new float[job.batch * job.height * per_row]);
  cpu.for_each(job.batch * job.height, per_row * classes, [&](int64_t y) {
    fill_odds(job.logits + y * per_row * classes, job.directions, per_row, &odds[y * per_row]);
  });
  cpu.for_each(job.batch, 500'000, [&](int64_t picture) {
    const CornerMaps maps = job.maps(odds.get(), picture);
    link_corners(job, maps, find_corners(job, maps), picture * job.limit);
  });
}

}  // namespace tfcrpn
