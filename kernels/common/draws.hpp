#pragma once

#include "kernels/common/portable.hpp"

// The random stream of the pairs bootstrap, as docs/bootstrap.md defines it. Users cite seeds: none of it may change.
namespace manyfit::kernels {

inline constexpr Index kLeafRows = 256;

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). A Word is a 64-bit integer or a vector of them, of which only
/// the low 32 bits count; multiply(word, constant) gives the 64-bit product of those.
template <class Word, class Multiply>
MF_FN void philox(Word (&counter)[4], std::uint64_t key, Multiply multiply) {
  auto key0 = static_cast<std::uint32_t>(key);
  auto key1 = static_cast<std::uint32_t>(key >> 32U);
  MF_UNROLL_FIXED
  for (int round = 0; round < 10; ++round) {
    const Word first = multiply(counter[0], 0xD2511F53U);
    const Word second = multiply(counter[2], 0xCD9E8D57U);
    counter[0] = (second >> 32U) ^ counter[1] ^ key0;
    counter[1] = second;
    counter[2] = (first >> 32U) ^ counter[3] ^ key1;
    counter[3] = first;
    key0 += 0x9E3779B9U;
    key1 += 0xBB67AE85U;
  }
}

/// Names the stream of one node of one replicate's tree. Its block b has the counter (b, node, replicate, stratum).
struct StreamName {
  std::uint64_t key = 0;
  std::uint32_t replicate = 0;
  std::uint32_t node = 0;
  std::uint32_t stratum = 0;
};

/// A stream's 64-bit words: two for each block, with the earlier 32 bits in the low half.
class ScalarWords {
 public:
  MF_FN explicit ScalarWords(const StreamName& name) : name_(name) {}

  MF_FN std::uint64_t next() {
    odd_ = !odd_;
    if (!odd_) return second_;
    std::uint64_t counter[4] = {block_++, name_.node, name_.replicate, name_.stratum};
    philox(counter, name_.key,
           [](std::uint64_t word, std::uint32_t by) { return std::uint64_t{static_cast<std::uint32_t>(word)} * by; });
    second_ = (counter[2] & 0xFFFFFFFFU) | counter[3] << 32U;
    return (counter[0] & 0xFFFFFFFFU) | counter[1] << 32U;
  }

 private:
  StreamName name_;
  std::uint32_t block_ = 0;
  bool odd_ = false;
  std::uint64_t second_ = 0;
};

MF_FN Index count_ones(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
  return __builtin_popcountll(word);
#endif
}

/// The node of a leaf, and that of the split before leaf `middle`.
MF_FN std::uint32_t leaf_node(Index leaf) { return static_cast<std::uint32_t>(2 * leaf); }
MF_FN std::uint32_t split_node(Index middle) { return static_cast<std::uint32_t>(2 * middle - 1); }

/// How many of `draws` go to the first `left` of the `rows` rows under a node, whose stream is `words`.
/// Each round settles the draws whose coin shows 1, to the side that the next binary digit of left / rows names.
template <class Words>
MF_FN Index split_draws(Words& words, Index draws, Index left, Index rows) {
  Index to_left = 0;
  for (Index remainder = left; draws > 0 && remainder > 0;) {
    Index settled = 0;
    Index coins = draws;
    for (; coins >= 64; coins -= 64) settled += count_ones(words.next());
    if (coins > 0) settled += count_ones(words.next() << static_cast<unsigned>(64 - coins));
    draws -= settled;
    remainder *= 2;
    to_left += remainder >= rows ? settled : 0;
    remainder -= remainder >= rows ? rows : 0;
  }
  return to_left;
}

template <class Words>
MF_FN Index split_draws(StreamName name, Index middle, Index draws, Index left, Index rows) {
  name.node = split_node(middle);
  Words words(name);
  return split_draws(words, draws, left, rows);
}

/// Walks the tree over `rows` rows, and calls visit(leaf, draws) for each leaf in order. A node over several leaves
/// gives its left child the largest power of two of them that leaves the right one some.
/// split(middle, draws, left, rows) moves a node's draws for its left child out of `draws`, and returns them.
template <class Draws, class Split, class Visit>
MF_FN void walk_tree(Index rows, const Draws& all, Split split, Visit visit) {
  const Index leaves = ceil_div(rows, kLeafRows);
  // The draws of the right children that wait their turn, and above them those of the current node.
  Draws waiting[34];
  int depth = 0;
  waiting[0] = all;
  for (Index leaf = 0; leaf < leaves; ++leaf) {
    Index width = leaf & -leaf;
    if (leaf == 0) {
      for (width = 1; width < leaves;) width *= 2;
    }
    for (width /= 2; width > 0; width /= 2) {
      if (leaf + width >= leaves) continue;
      const Index below = lesser(2 * width * kLeafRows, rows - leaf * kLeafRows);
      waiting[depth + 1] = split(leaf + width, waiting[depth], width * kLeafRows, below);
      ++depth;
    }
    visit(leaf, waiting[depth--]);
  }
}

/// The walk for one replicate.
template <class Words, class Visit>
MF_FN void for_each_leaf(const StreamName& name, Index rows, Visit visit) {
  const auto split = [&](Index middle, Index& draws, Index left, Index below) {
    const Index to_left = split_draws<Words>(name, middle, draws, left, below);
    draws -= to_left;
    return to_left;
  };
  walk_tree(rows, rows, split, visit);
}

/// Spreads `draws` over the `rows` rows of a leaf, one byte of its stream for each try (Lemire, 2019). Calls
/// add(row, 1) for a draw, and add(row, 0) for a rejected try. No count reaches 256 with a chance above 1e-500.
template <class Words, class Add>
MF_FN void draw_leaf(Words& words, std::uint32_t rows, std::uint32_t draws, Add add) {
  if (rows == kLeafRows) {
    for (; draws >= 8; draws -= 8) {
      const std::uint64_t word = words.next();
      MF_UNROLL_FIXED
      for (unsigned byte = 0; byte < 8; ++byte) add(static_cast<std::uint32_t>(word >> (8 * byte)) & 255U, 1U);
    }
  }
  const std::uint32_t threshold = 256U % rows;
  while (draws > 0) {
    const std::uint64_t word = words.next();
    const auto try_bytes = [&](bool last) MF_INLINE {
      MF_UNROLL_FIXED
      for (unsigned byte = 0; byte < 8; ++byte) {
        const std::uint32_t product = (static_cast<std::uint32_t>(word >> (8 * byte)) & 255U) * rows;
        const std::uint32_t accepted = std::uint32_t{(product & 255U) >= threshold} & std::uint32_t{!last || draws > 0};
        add(product >> 8U, accepted);
        draws -= accepted;
      }
    };
    if (draws >= 8) {
      try_bytes(false);
    } else {
      try_bytes(true);
    }
  }
}

template <class Words, class Add>
MF_FN void draw_leaf(StreamName name, Index leaf, std::uint32_t rows, std::uint32_t draws, Add add) {
  name.node = leaf_node(leaf);
  Words words(name);
  draw_leaf(words, rows, draws, add);
}

}  // namespace manyfit::kernels
