#include "baselines.hpp"

#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <thread>

namespace bench {
namespace {

using Eigen::Dynamic;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// Calls body(begin, end) for one share of [0, count) on each thread.
template <class Body>
void in_parallel(Index count, int threads, const Body& body) {
  std::vector<std::jthread> others;
  for (int t = 1; t < threads; ++t) others.emplace_back(body, count * t / threads, count * (t + 1) / threads);
  body(0, count / threads);
}

/// The lower triangle of x'x.
template <bool kByDotProducts, class Gram, class Matrix>
void lower_gram(Gram& gram, const Matrix& x) {
  if constexpr (kByDotProducts) {
    gram.template triangularView<Eigen::Lower>() = x.transpose().lazyProduct(x);
  } else {
    gram.setZero();
    gram.template selfadjointView<Eigen::Lower>().rankUpdate(x.transpose());
  }
}

/// Row numbers from wyrand, two for each step, without rejection: as fast as draws get.
class Draws {
 public:
  explicit Draws(Index replicate) : state_(static_cast<std::uint64_t>(replicate) * 0x9E3779B97F4A7C15U) {}

  template <class Use>
  void draw(Index rows, Use use) {
    const auto size = static_cast<std::uint64_t>(rows);
    for (Index i = 0; i < rows; i += 2) {
      state_ += 0xA0761D6478BD642FU;
      const __uint128_t product = __uint128_t{state_} * (state_ ^ 0xE7037ED1A0B428DBU);
      const auto bits = static_cast<std::uint64_t>(product >> 64U) ^ static_cast<std::uint64_t>(product);
      use(static_cast<Index>((bits & 0xFFFFFFFFU) * size >> 32U));
      if (i + 1 < rows) use(static_cast<Index>((bits >> 32U) * size >> 32U));
    }
  }

  void count(std::vector<int>& counts) {
    std::ranges::fill(counts, 0);
    draw(std::ssize(counts), [&](Index row) { ++counts.begin()[row]; });
  }

 private:
  std::uint64_t state_;
};

/// [x y] of the first problem.
MatrixXd joined(const Data& data) {
  MatrixXd both(data.rows, data.columns + 1);
  both << Eigen::Map<const MatrixXd>(data.x.data(), data.rows, data.columns),
      Eigen::Map<const VectorXd>(data.y.data(), data.rows);
  return both;
}

/// The coefficients from the lower triangle of [x y]'[x y].
VectorXd solve_gram(const MatrixXd& gram, Eigen::LLT<MatrixXd>& llt) {
  const Index p = gram.rows() - 1;
  return llt.compute(gram.topLeftCorner(p, p)).solve(gram.row(p).head(p).transpose());
}

void summarise(const MatrixXd& both, const MatrixXd& replicates, Answers& answers) {
  const Index p = replicates.rows();
  MatrixXd gram(p + 1, p + 1);
  lower_gram<false>(gram, both);
  Eigen::LLT<MatrixXd> llt;
  const VectorXd estimate = solve_gram(gram, llt);
  const VectorXd mean = replicates.rowwise().mean();
  const VectorXd deviation = (replicates.colwise() - mean).rowwise().norm() / std::sqrt(replicates.cols() - 1);
  answers = {{estimate.begin(), estimate.end()}, {deviation.begin(), deviation.end()}};
}

void resize(const Data& data, Answers& answers) {
  answers.estimate.resize(static_cast<std::size_t>(data.problems * data.columns));
  answers.std_error.resize(answers.estimate.size());
}

template <int kColumns, bool kByDotProducts>
void cholesky_loop(const Data& data, int threads, Answers& answers) {
  resize(data, answers);
  const Index n = data.rows;
  const Index p = data.columns;
  using Square = Eigen::Matrix<double, kColumns, kColumns>;
  using Vector = Eigen::Matrix<double, kColumns, 1>;
  in_parallel(data.problems, threads, [&](Index begin, Index end) {
    Square gram = Square::Zero(p, p);
    Square inverse(p, p);
    Vector moments(p);
    Vector half(p);
    Eigen::LLT<Square> llt(p);
    for (Index i = begin; i < end; ++i) {
      const Eigen::Map<const Eigen::Matrix<double, Dynamic, kColumns>> x(data.x.data() + i * n * p, n, p);
      const Eigen::Map<const VectorXd> y(data.y.data() + i * n, n);
      lower_gram<kByDotProducts>(gram, x);
      llt.compute(gram);
      inverse.setIdentity();
      if constexpr (kColumns == Dynamic) {
        llt.matrixL().solveInPlace(inverse);
      } else {
        // Eigen unrolls a small solve only for one column at a time.
        for (Index j = 0; j < p; ++j) llt.matrixL().solveInPlace(inverse.col(j));
      }
      moments = x.transpose().lazyProduct(y);
      half = inverse.lazyProduct(moments);
      const double variance = (y.squaredNorm() - half.squaredNorm()) / static_cast<double>(n - p);
      Eigen::Map<Vector>(answers.estimate.data() + i * p, p) = inverse.transpose().lazyProduct(half);
      Eigen::Map<Vector>(answers.std_error.data() + i * p, p) =
          (inverse.colwise().squaredNorm() * variance).cwiseSqrt();
    }
  });
}

}  // namespace

void groups_by_qr(const Data& data, int threads, Answers& answers) {
  resize(data, answers);
  const Index n = data.rows;
  const Index p = data.columns;
  in_parallel(data.problems, threads, [&](Index begin, Index end) {
    MatrixXd both(n, p + 1);
    MatrixXd inverse(p, p);
    Eigen::HouseholderQR<MatrixXd> qr(n, p + 1);
    for (Index i = begin; i < end; ++i) {
      both << Eigen::Map<const MatrixXd>(data.x.data() + i * n * p, n, p),
          Eigen::Map<const VectorXd>(data.y.data() + i * n, n);
      const MatrixXd& r = qr.compute(both).matrixQR();
      inverse.setIdentity();
      r.topLeftCorner(p, p).triangularView<Eigen::Upper>().solveInPlace(inverse);
      Eigen::Map<VectorXd>(answers.estimate.data() + i * p, p) = inverse.lazyProduct(r.col(p).head(p));
      Eigen::Map<VectorXd>(answers.std_error.data() + i * p, p) =
          inverse.rowwise().norm() * std::abs(r(p, p)) / std::sqrt(n - p);
    }
  });
}

void groups_by_cholesky(const Data& data, int threads, Answers& answers) {
  cholesky_loop<Dynamic, false>(data, threads, answers);
}

void groups_by_fixed_cholesky(const Data& data, int threads, Answers& answers) {
  if (data.columns == 4) return cholesky_loop<4, true>(data, threads, answers);
  if (data.columns == 9) return cholesky_loop<9, true>(data, threads, answers);
  if (data.columns <= 16) return cholesky_loop<Dynamic, true>(data, threads, answers);
  groups_by_cholesky(data, threads, answers);
}

void bootstrap_by_qr(const Data& data, std::int64_t replicates, int threads, Answers& answers) {
  const Index p = data.columns;
  const MatrixXd both = joined(data);
  const MatrixXd by_row = both.transpose();
  MatrixXd estimates(p, replicates);
  in_parallel(replicates, threads, [&](Index begin, Index end) {
    MatrixXd resample(data.rows, p + 1);
    Eigen::HouseholderQR<MatrixXd> qr(data.rows, p + 1);
    for (Index b = begin; b < end; ++b) {
      Index next = 0;
      Draws(b).draw(data.rows, [&](Index row) { resample.row(next++) = by_row.col(row); });
      const MatrixXd& r = qr.compute(resample).matrixQR();
      estimates.col(b) = r.topLeftCorner(p, p).triangularView<Eigen::Upper>().solve(r.col(p).head(p));
    }
  });
  summarise(both, estimates, answers);
}

void bootstrap_by_counts(const Data& data, std::int64_t replicates, int threads, Answers& answers) {
  const Index q = data.columns + 1;
  const MatrixXd both = joined(data);
  MatrixXd estimates(data.columns, replicates);
  in_parallel(replicates, threads, [&](Index begin, Index end) {
    std::vector<int> counts(static_cast<std::size_t>(data.rows));
    VectorXd roots(data.rows);
    MatrixXd weighted(data.rows, q);
    MatrixXd gram(q, q);
    Eigen::LLT<MatrixXd> llt(q - 1);
    for (Index b = begin; b < end; ++b) {
      Draws(b).count(counts);
      roots = Eigen::Map<const Eigen::VectorXi>(counts.data(), data.rows).cast<double>().cwiseSqrt();
      weighted = roots.asDiagonal() * both;
      lower_gram<false>(gram, weighted);
      estimates.col(b) = solve_gram(gram, llt);
    }
  });
  summarise(both, estimates, answers);
}

void bootstrap_by_tiles(const Data& data, std::int64_t replicates, int threads, Answers& answers) {
  constexpr Index kTile = 256;
  const Index q = data.columns + 1;
  const MatrixXd both = joined(data);
  MatrixXd estimates(data.columns, replicates);
  in_parallel(replicates, threads, [&](Index begin, Index end) {
    std::vector<int> counts(static_cast<std::size_t>(data.rows));
    VectorXd weights(kTile);
    MatrixXd weighted(kTile, q);
    MatrixXd gram(q, q);
    Eigen::LLT<MatrixXd> llt(q - 1);
    for (Index b = begin; b < end; ++b) {
      Draws(b).count(counts);
      gram.setZero();
      for (Index first = 0; first < data.rows; first += kTile) {
        const Index size = std::min(kTile, data.rows - first);
        const auto tile = both.middleRows(first, size);
        weights.head(size) = Eigen::Map<const Eigen::VectorXi>(counts.data() + first, size).cast<double>();
        weighted.topRows(size) = weights.head(size).asDiagonal() * tile;
        if (q <= 16) {
          gram.triangularView<Eigen::Lower>() += weighted.topRows(size).transpose().lazyProduct(tile);
        } else {
          gram.triangularView<Eigen::Lower>() += weighted.topRows(size).transpose() * tile;
        }
      }
      estimates.col(b) = solve_gram(gram, llt);
    }
  });
  summarise(both, estimates, answers);
}

void bootstrap_by_drawn_rows(const Data& data, std::int64_t replicates, int threads, Answers& answers) {
  constexpr Index kTile = 256;
  const Index q = data.columns + 1;
  const MatrixXd both = joined(data);
  const MatrixXd by_row = both.transpose();
  MatrixXd estimates(data.columns, replicates);
  in_parallel(replicates, threads, [&](Index begin, Index end) {
    std::vector<int> counts(static_cast<std::size_t>(data.rows));
    std::vector<Index> drawn(counts.size() + 1);
    MatrixXd packed(q, kTile);
    MatrixXd gram(q, q);
    Eigen::LLT<MatrixXd> llt(q - 1);
    for (Index b = begin; b < end; ++b) {
      Draws(b).count(counts);
      Index distinct = 0;
      for (Index row = 0; row < data.rows; ++row) {
        drawn.begin()[distinct] = row;
        distinct += Index{counts.begin()[row] > 0};
      }
      gram.setZero();
      for (Index first = 0; first < distinct; first += kTile) {
        const Index size = std::min(kTile, distinct - first);
        for (Index i = 0; i < size; ++i) {
          const Index row = drawn.begin()[first + i];
          packed.col(i) = std::sqrt(counts.begin()[row]) * by_row.col(row);
        }
        gram.selfadjointView<Eigen::Lower>().rankUpdate(packed.leftCols(size));
      }
      estimates.col(b) = solve_gram(gram, llt);
    }
  });
  summarise(both, estimates, answers);
}

}  // namespace bench
