// Sorts the quads, then settles them a chunk at a time, so that scratch memory grows only linearly:
// a bit mask of the overlaps within the chunk, one thread's sweep of it, and a search by every
// later quad among the chunk's leaders.
#pragma once

#include "launches.h"
#include "quad_overlap.h"

namespace tfcrpn {

constexpr int kChunk = 1024, kChunkWords = kChunk / 32;

struct ScoreQuads {
  NmsJob job;
  Keyed ranked;

  HOST_DEVICE void operator()(int64_t i) const {
    const float score = is_usable(job.quads[i], job.scores[i]) ? job.scores[i] : 0;
    ranked.set_scored(i, i / job.count, score, i % job.count);
  }
};

struct Suppression {
  static constexpr int kWaiting = -1, kPadding = -2;

  NmsJob job;
  // (batch, count), strongest first.
  Keyed ranked;
  BoundedQuad* boxes;
  int* groups;  // the output row of each quad's leader, kWaiting or kPadding
  // (batch, rows): the rank of each output row's leader.
  int* leaders;
  // (batch, 2): how many leaders there were before and after the latest chunk.
  int* kept;
  // (batch, kChunk, kChunkWords): the weaker quads of its chunk that each quad overlaps.
  uint32_t* masks;
  int first;  // the rank that the chunk starts at

  HOST_DEVICE int chunk_size() const {
    return job.count - first < kChunk ? job.count - first : kChunk;
  }
};

struct Start : Suppression {
  HOST_DEVICE void operator()(int64_t i) const {
    const int64_t picture = i / job.count;
    const Quad quad = job.quads[picture * job.count + ranked.values[i]];
    boxes[i] = {quad, bounds_of(quad)};
    groups[i] = ranked.score(i) > 0 ? kWaiting : kPadding;
    if (i % job.count == 0) kept[2 * picture + 1] = 0;
  }
};

struct MaskChunk : Suppression {
  HOST_DEVICE void operator()(int64_t i) const {
    // A warp's threads take one word of 32 quads, and so read the same weaker quad together.
    const int row = i % kChunk, word = i / kChunk % kChunkWords;
    const int64_t picture = i / kChunk / kChunkWords, start = picture * job.count + first;
    if (row >= chunk_size() || groups[start + row] != kWaiting) return;
    const BoundedQuad box = boxes[start + row];
    uint32_t mask = 0;
    for (int bit = 0; bit < 32; ++bit) {
      const int other = word * 32 + bit;
      if (other > row && other < chunk_size() && groups[start + other] == kWaiting &&
          box.suppresses(boxes[start + other], job.overlap)) {
        mask |= 1u << bit;
      }
    }
    masks[(picture * kChunk + row) * kChunkWords + word] = mask;
  }
};

struct SweepChunk : Suppression {
  HOST_DEVICE void operator()(int64_t picture) const {
    int* own_groups = groups + picture * job.count + first;
    int count = kept[2 * picture] = kept[2 * picture + 1];
    uint32_t suppressed[kChunkWords] = {};
    for (int row = 0; row < chunk_size() && count < job.rows; ++row) {
      if (suppressed[row / 32] >> row % 32 & 1 || own_groups[row] != kWaiting) continue;
      const uint32_t* mask = masks + (picture * kChunk + row) * kChunkWords;
      for (int word = 0; word < kChunkWords; ++word) suppressed[word] |= mask[word];
      leaders[picture * job.rows + count] = first + row;
      own_groups[row] = count++;
    }
    kept[2 * picture + 1] = count;
  }
};

// Leaders are in order, so the first that overlaps a quad is the strongest.
struct JoinLeaders : Suppression {
  HOST_DEVICE void operator()(int64_t i) const {
    if (groups[i] != kWaiting) return;
    const int64_t picture = i / job.count;
    const BoundedQuad box = boxes[i];
    for (int group = kept[2 * picture]; group < kept[2 * picture + 1]; ++group) {
      const int64_t leader = picture * job.count + leaders[picture * job.rows + group];
      if (boxes[leader].suppresses(box, job.overlap)) {
        groups[i] = group;
        return;
      }
    }
  }
};

struct WriteLeaders : Suppression {
  HOST_DEVICE void operator()(int64_t row) const {
    const int64_t picture = row / job.rows;
    if (job.count && row % job.rows < kept[2 * picture + 1]) {
      const int64_t leader = picture * job.count + leaders[row];
      job.out.set(row, boxes[leader].quad, ranked.score(leader));
    } else {
      job.out.set(row, {}, 0);
    }
  }
};

// Keys each quad by its leader's output row. Those without one go after the last.
struct KeyByGroup : Suppression {
  Keyed members;

  HOST_DEVICE void operator()(int64_t i) const {
    members.keys[i] = groups[i] < 0 ? job.batch * job.rows : i / job.count * job.rows + groups[i];
    members.values[i] = i;
  }
};

// The thread at the head of each group blends it in order of strength, as the CPU does.
struct BlendGroups : Suppression {
  Keyed members;

  HOST_DEVICE void operator()(int64_t i) const {
    const uint64_t row = members.keys[i], none = job.batch * job.rows;
    if (row == none || (i && members.keys[i - 1] == row)) return;
    const Quad leader = boxes[members.values[i]].quad;
    Blend blend{leader, ranked.score(members.values[i])};
    while (++i < job.batch * job.count && members.keys[i] == row) {
      blend.add(aligned(boxes[members.values[i]].quad, leader), ranked.score(members.values[i]));
    }
    job.out.quads[row] = blend.mean;
  }
};

template <typename Device>
void launch(const NmsJob& job, Device& device) {
  const int64_t total = job.batch * job.count;
  const Keyed scored = keyed_scratch(device, total);
  device.launch(total, ScoreQuads{job, scored});
  Suppression state{job,
                    sorted_by_score(device, scored, job.batch, job.count),
                    device.template scratch<BoundedQuad>(total),
                    device.template scratch<int>(total),
                    device.template scratch<int>(job.batch * job.rows),
                    device.template scratch<int>(job.batch * 2),
                    device.template scratch<uint32_t>(job.batch * kChunk * kChunkWords),
                    0};
  device.launch(total, Start{state});
  for (int64_t first = 0; first < job.count; first += kChunk) {
    state.first = first;
    device.launch(job.batch * kChunk * kChunkWords, MaskChunk{state});
    device.launch(job.batch, SweepChunk{state});
    if (job.merge || first + kChunk < job.count) device.launch(total, JoinLeaders{state});
  }
  device.launch(job.batch * job.rows, WriteLeaders{state});
  if (!job.merge) return;
  device.launch(total, KeyByGroup{state, scored});
  const Keyed members = device.sorted(scored, total, bits_for(job.batch * job.rows + 1));
  device.launch(total, BlendGroups{state, members});
}

}  // namespace tfcrpn
