#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gangway::sim {

struct Axis {
  std::string title;
  // Its values are seconds, marked as minutes, hours and days.
  bool is_time = false;
  bool is_logarithmic = false;
};

struct Plot {
  std::string title;
  Axis across;
  Axis up;
  // One line of points for each trial.
  std::vector<std::vector<std::pair<double, double>>> lines;
  bool marks_points = false;
};

// An inline SVG figure. Line N has the class "trialN".
std::string to_html(const Plot& plot);
std::string html_escaped(std::string_view text);

}  // namespace gangway::sim
