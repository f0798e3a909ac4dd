#include "sched/prediction.h"

#include <algorithm>
#include <ranges>

namespace gangway::sched {
namespace {

// Shorter runs count as this long, since nobody minds a wait of seconds.
constexpr Duration kShortestRun = std::chrono::seconds{10};
// Each earlier run of the same sort counts this much less.
constexpr double kFading = 0.7;
constexpr double kNegligible = 0.05;

double frequency_of(Duration run) {
  return run == kUnlimited ? 0 : 1000 / static_cast<double>(std::max(run, kShortestRun).count());
}

Prediction exactly(Duration run) { return {run, frequency_of(run)}; }

Prediction from_last_two(const std::vector<PastRun>& runs, Duration limit) {
  if (runs.size() < 2) return exactly(limit);
  const Duration mean = std::chrono::floor<std::chrono::seconds>((runs.back().ran + runs.end()[-2].ran) / 2);
  return exactly(std::min(limit, std::max(mean, Duration{1})));
}

class FadingMean {
 public:
  void add(Duration ran) {
    if (is_full()) return;
    total_ += weight_;
    run_ += weight_ * static_cast<double>(ran.count());
    frequency_ += weight_ * frequency_of(ran);
    weight_ *= kFading;
  }
  [[nodiscard]] bool empty() const { return total_ == 0; }
  [[nodiscard]] bool is_full() const { return weight_ < kNegligible; }
  [[nodiscard]] Prediction result() const {
    return {Duration{std::max<Duration::rep>(1, static_cast<Duration::rep>(run_ / total_))},
            frequency_ / total_};
  }

 private:
  double weight_ = 1;
  double total_ = 0;
  double run_ = 0;
  double frequency_ = 0;
};

Prediction from_similar(const std::vector<PastRun>& runs, Duration limit, Quantity cpus) {
  FadingMean same;
  FadingMean same_limit;
  FadingMean any;
  for (const PastRun& run : runs | std::views::reverse) {
    if (run.limit == limit && run.cpus == cpus) same.add(run.ran);
    if (same.is_full()) break;
    if (!same.empty()) continue;
    if (run.limit == limit) same_limit.add(run.ran);
    any.add(std::min(run.ran, limit));
  }
  if (any.empty() && same.empty()) return exactly(limit);
  Prediction prediction = (!same.empty() ? same : !same_limit.empty() ? same_limit : any).result();
  prediction.run = std::min(prediction.run, limit);
  prediction.is_guess = same.empty() && same_limit.empty();
  return prediction;
}

}  // namespace

Prediction predict(Predictor predictor, const RunHistory& history, Duration limit, Quantity cpus) {
  switch (predictor) {
    case Predictor::LastTwo: return from_last_two(history.runs, limit);
    case Predictor::Similar: return from_similar(history.runs, limit, cpus);
    case Predictor::None: break;
  }
  return exactly(limit);
}

}  // namespace gangway::sched
