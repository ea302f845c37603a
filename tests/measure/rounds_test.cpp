#include "measure/rounds.h"

#include <gtest/gtest.h>

namespace sptune {
namespace {

TEST(Rounds, WhatSlowsBothPlansLeavesTheirRatio) {
  Measurement result;
  summarise_rounds({1, 3, 1, 2, 1}, {2, 6, 2, 4, 2}, result);
  EXPECT_EQ(result.seconds, 1);
  EXPECT_EQ(result.default_seconds, 2);
  EXPECT_EQ(result.spread, 0);
}

TEST(Rounds, ADefaultThatStallsInHalfOfThemGivesThePlanNoTimeThatItNeverHad) {
  // The median ratio is that of a stalled round, 1/100, and the default's median is 2.
  Measurement result;
  summarise_rounds({1, 1, 1, 1}, {2, 100, 2, 100}, result);
  EXPECT_EQ(result.seconds, 1);
  EXPECT_EQ(result.default_seconds, 2);
}

}  // namespace
}  // namespace sptune
