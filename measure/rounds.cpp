#include "measure/rounds.h"

#include <algorithm>
#include <functional>

#include "measure/quantile.h"

namespace sptune {

void summarise_rounds(const std::vector<double>& own, const std::vector<double>& defaults,
                      Measurement& result) {
  // Ratios within a round are free of whatever changed between rounds.
  std::vector<double> ratios(own.size());
  std::ranges::transform(own, defaults, ratios.begin(), std::divides());
  const double ratio = median(ratios);
  result.default_seconds = median(defaults);
  // The two medians may come from unlike rounds, if the default stalled in half of them.
  const auto [least, most] = std::ranges::minmax(own);
  result.seconds = std::clamp(ratio * result.default_seconds, least, most);
  result.spread = (quantile(ratios, 0.75) - quantile(ratios, 0.25)) / 2 / ratio;
}

}  // namespace sptune
