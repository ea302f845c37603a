#include "costmodel/networks.h"

#include <gmock/gmock.h>

#include <cmath>

namespace sptune {
namespace {

using ::testing::ElementsAre;

const Space kSpace{{"tile", {8, 16, 32, 64, 128}, /*ordered=*/true}, {"bind", {0, 1, 2}}};

Features encode(const Config& config) { return features(kSpace, config, {}); }
int64_t feature_count() { return std::ssize(encode({0, 0})); }

TEST(Features, ShowThePlaceOfAnOrderedKnobAndTheValueOfAnother) {
  Features knobs = encode({1, 2});
  knobs.resize(8);
  EXPECT_THAT(knobs,
              ElementsAre(-0.5, /*climbed*/ 0.5, -0.5, -0.5, -0.5, /*bind*/ -0.5, -0.5, 0.5));
}

TEST(Features, TellGraphsApartAndStaySmall) {
  const GraphStats huge{.rows = INT32_MAX,
                        .columns = INT32_MAX,
                        .entries = int64_t{1} << 36,
                        .empty_rows = 5,
                        .max_degree = 1 << 30,
                        .mean_degree = 32,
                        .degree_spread = 100};
  const Features seen = features(kSpace, {0, 0}, huge);
  EXPECT_NE(seen, encode({0, 0}));
  EXPECT_EQ(std::ssize(seen), feature_count());
  for (const float feature : seen) EXPECT_LT(std::abs(feature), 1.5);
}

TEST(CostModel, RanksConfigsThatItHasNotSeenAndKnowsWhereItIsUnsure) {
  const auto cost = [](int tile, int bind) { return 0.15 * std::abs(tile - 3) + 0.2 * bind; };
  CostModel model(feature_count(), /*seed=*/1);
  for (int tile = 0; tile < 5; ++tile) model.remember(encode({tile, 0}), cost(tile, 0));
  for (const int tile : {0, 2, 4}) model.remember(encode({tile, 1}), cost(tile, 1));
  for (int i = 0; i < 30; ++i) model.learn();

  const auto predicted =
      model.predict(std::vector{encode({1, 0}), encode({3, 1}), encode({1, 1}), encode({1, 2})});
  EXPECT_NEAR(predicted[0].cost, cost(1, 0), 0.08);
  EXPECT_LT(predicted[1].cost, predicted[2].cost);
  EXPECT_GT(predicted[3].spread, 2 * predicted[0].spread);
}

TEST(Judgers, ValueAMoveByWhatItLeadsTo) {
  // Both moves from the middle lose a little, but the one upward opens a large gain.
  Judgers judgers(kSpace, feature_count(), /*seed=*/1);
  const Move down{0, 1};
  const Move up{0, 3};
  const Move further{1, 1};
  judgers.remember({encode({2, 0}), down, -0.05, encode({1, 0}), {}});
  judgers.remember({encode({2, 0}), up, -0.05, encode({3, 0}), {further}});
  judgers.remember({encode({3, 0}), further, 0.5, encode({3, 1}), {}});
  for (int i = 0; i < 150; ++i) judgers.learn();

  const Judgers::Scores scores = judgers.score(std::vector{encode({2, 0}), encode({3, 0})});
  EXPECT_NEAR(scores(1, further), 0.5, 0.03);
  EXPECT_NEAR(scores(0, up), -0.05 + 0.5 * 0.5, 0.03);
  EXPECT_NEAR(scores(0, down), -0.05, 0.03);
}

}  // namespace
}  // namespace sptune
