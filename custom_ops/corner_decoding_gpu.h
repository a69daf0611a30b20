// Scores every cell and then every triple of corners, with a sort after each in place of a list.
#pragma once

#include "corner_decoding.h"
#include "launches.h"

namespace tfcrpn {

struct FillOdds {
  CornerJob job;
  float* odds;

  HOST_DEVICE void operator()(int64_t i) const {
    odds[i] = corner_odds(job.logits + i * (job.directions + 1), job.directions);
  }
};

// Step 1. There is a list of cells for each type in each picture.
struct ScorePeaks {
  CornerJob job;
  const float* odds;
  Keyed peaks;

  HOST_DEVICE void operator()(int64_t i) const {
    const int64_t list = i / job.cells();
    const int cell = i % job.cells(), x = cell % job.width, y = cell / job.width, type = list % 4;
    const CornerMaps maps = job.maps(odds, list / 4);
    const bool is_peak = maps.is_peak(x, y, type, job.least_odds, job.radius);
    peaks.set_scored(i, list, is_peak ? maps.odds[maps.index(x, y, type)] : 0, cell);
  }
};

// Fills `corners` (batch, 4, per_type). Those past the last peak have no probability.
struct ReadCorners {
  CornerJob job;
  const float* odds;
  Keyed peaks;
  Corner* corners;

  HOST_DEVICE void operator()(int64_t i) const {
    const int64_t list = i / job.per_type, place = list * job.cells() + i % job.per_type;
    const int cell = peaks.values[place], x = cell % job.width, y = cell / job.width;
    corners[i] =
        peaks.score(place) > 0 ? job.maps(odds, list / 4).corner(x, y, list % 4) : Corner{};
  }
};

// Steps 2 to 5. A picture's triples are numbered in the order that the CPU tries them.
struct Triples {
  CornerJob job;
  const float* odds;
  const Corner* corners;
  float least_cosine;

  HOST_DEVICE int64_t count() const {
    return int64_t{4} * job.per_type * job.per_type * job.per_type;
  }

  HOST_DEVICE float rectangle(int64_t picture, int triple, Quad* quad) const {
    const int n = job.per_type, search = triple / n / n / n;
    const int type = search / 2, side = search % 2 ? -1 : 1;
    const Corner* own = corners + picture * 4 * n;
    const Corner start = own[type * n + triple / n / n % n];
    const Corner end = own[(type + 2) * n + triple / n % n];
    const Corner third = own[(type + side + 4) % 4 * n + triple % n];
    if (!(start.probability > 0 && end.probability > 0 && third.probability > 0)) return 0;
    if (!is_diagonal(start, end, least_cosine)) return 0;
    return complete_rectangle(job.maps(odds, picture), start, end, third, type, side, least_cosine,
                              quad);
  }
};

struct ScoreTriples {
  Triples triples;
  Keyed scored;

  HOST_DEVICE void operator()(int64_t i) const {
    const int64_t picture = i / triples.count();
    const int triple = i % triples.count();
    Quad quad;
    scored.set_scored(i, picture, greater(triples.rectangle(picture, triple, &quad), 0), triple);
  }
};

struct WriteRectangles {
  Triples triples;
  Keyed scored;

  HOST_DEVICE void operator()(int64_t row) const {
    const int64_t picture = row / triples.job.limit, rank = row % triples.job.limit;
    const int64_t place = picture * triples.count() + rank;
    Quad quad{};
    const bool is_real = rank < triples.count() && scored.score(place) > 0;
    const float score = is_real ? triples.rectangle(picture, scored.values[place], &quad) : 0;
    triples.job.out.set(row, quad, score);
  }
};

template <typename Device>
void launch(CornerJob job, Device& device) {
  if (job.per_type > job.cells()) job.per_type = job.cells();
  const int64_t lists = job.batch * 4, entries = lists * job.cells();
  float* odds = device.template scratch<float>(entries);
  device.launch(entries, FillOdds{job, odds});

  Keyed peaks = keyed_scratch(device, entries);
  device.launch(entries, ScorePeaks{job, odds, peaks});
  peaks = sorted_by_score(device, peaks, lists, job.cells());
  Corner* corners = device.template scratch<Corner>(lists * job.per_type);
  device.launch(lists * job.per_type, ReadCorners{job, odds, peaks, corners});

  const Triples triples{job, odds, corners, job.least_cosine()};
  Keyed scored = keyed_scratch(device, job.batch * triples.count());
  device.launch(job.batch * triples.count(), ScoreTriples{triples, scored});
  scored = sorted_by_score(device, scored, job.batch, triples.count());
  device.launch(job.batch * job.limit, WriteRectangles{triples, scored});
}

}  // namespace tfcrpn
