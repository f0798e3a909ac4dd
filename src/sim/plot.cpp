#include "sim/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace gangway::sim {
namespace {

constexpr double kWidth = 560;
constexpr double kHeight = 320;
constexpr double kLeft = 70;
constexpr double kRight = kWidth - 20;
constexpr double kTop = 12;
constexpr double kBottom = kHeight - 48;

using Tick = std::pair<double, std::string>;

// Maps values to one direction of the picture.
class Scale {
 public:
  Scale(const Axis& axis, double most, double from, double to)
      : is_logarithmic_{axis.is_logarithmic}, from_{from}, to_{to} {
    most = std::max(most, axis.is_logarithmic ? 10 : 1e-3);
    if (!axis.is_logarithmic) {
      const double magnitude = std::pow(10, std::floor(std::log10(most / 5)));
      const double leading = most / 5 / magnitude;
      const double step = magnitude * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
      for (int count = 0; ticks_.empty() || ticks_.back().first < most; ++count)
        ticks_.emplace_back(count * step, fmt::format("{:g}", count * step));
    } else if (axis.is_time) {
      static const std::array<Tick, 9> kTimes{{{1, "1 s"},
                                               {10, "10 s"},
                                               {60, "1 min"},
                                               {600, "10 min"},
                                               {3600, "1 h"},
                                               {86400, "1 day"},
                                               {604800, "1 week"},
                                               {5184000, "60 days"},
                                               {31536000, "1 year"}}};
      for (const Tick& tick : kTimes) {
        if (ticks_.empty() || ticks_.back().first < most) ticks_.push_back(tick);
      }
    } else {
      for (int power = 0; ticks_.empty() || ticks_.back().first < most; ++power)
        ticks_.emplace_back(std::pow(10, power), fmt::format("{:.0f}", std::pow(10, power)));
    }
  }

  [[nodiscard]] const std::vector<Tick>& ticks() const { return ticks_; }
  double operator()(double value) const {
    const double top = ticks_.back().first;
    const double part = is_logarithmic_ ? std::log(std::max(value, 1.0)) / std::log(top) : value / top;
    return from_ + std::min(part, 1.0) * (to_ - from_);
  }

 private:
  bool is_logarithmic_;
  double from_;
  double to_;
  std::vector<Tick> ticks_;
};

}  // namespace

std::string html_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool is_special = std::string_view{"&<>\"'"}.find(c) != std::string_view::npos;
    escaped += is_special ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return escaped;
}

std::string to_html(const Plot& plot) {
  double most_across = 0;
  double most_up = 0;
  for (const auto& line : plot.lines) {
    for (const auto& [across, up] : line) {
      most_across = std::max(most_across, across);
      most_up = std::max(most_up, up);
    }
  }
  const Scale x{plot.across, most_across, kLeft, kRight};
  const Scale y{plot.up, most_up, kBottom, kTop};
  std::string svg = fmt::format(
      R"(<figure><figcaption>{0}</figcaption><svg viewBox="0 0 {1} {2}" role="img" aria-label="{0}">)",
      html_escaped(plot.title), kWidth, kHeight);
  for (const auto& [value, label] : x.ticks()) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4}</text>)",
        x(value), kTop, kBottom, kBottom + 16, label);
  }
  for (const auto& [value, label] : y.ticks()) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text x="{3}" y="{4:.1f}" text-anchor="end">{5}</text>)",
        kLeft, y(value), kRight, kLeft - 6, y(value) + 4, label);
  }
  svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", (kLeft + kRight) / 2,
                     kHeight - 8, html_escaped(plot.across.title));
  svg += fmt::format(R"svg(<text transform="translate(12 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
                     (kTop + kBottom) / 2, html_escaped(plot.up.title));
  for (std::size_t index = 0; index < plot.lines.size(); ++index) {
    std::string points;
    for (const auto& [across, up] : plot.lines[index]) {
      points += fmt::format("{:.1f},{:.1f} ", x(across), y(up));
      if (plot.marks_points)
        svg += fmt::format(R"(<circle class="trial{}" cx="{:.1f}" cy="{:.1f}" r="3"/>)", index, x(across),
                           y(up));
    }
    svg += fmt::format(R"(<polyline class="trial{}" points="{}"/>)", index, points);
  }
  return svg + "</svg></figure>\n";
}

}  // namespace gangway::sim
