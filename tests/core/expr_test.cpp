#include "core/language/expr.h"

#include <gtest/gtest.h>

#include "core/error.h"

namespace sptune {
namespace {

TEST(Expr, MovesConstantsToTheEndOfASum) {
  EXPECT_EQ(to_string((var("i") + 2) * 8 + var("f") - 17), "i * 8 + f - 1");
}

TEST(Expr, SubstitutionFolds) {
  const Expr index = select(less(var("i"), 4), var("i") * var("n"), 7);
  EXPECT_EQ(to_string(substitute(index, {{"i", 1}})), "n");
  EXPECT_EQ(as_constant(substitute(index, {{"i", 4}})), 7);
}

TEST(Expr, SubstitutesAllAtOnce) {
  const Expr swapped =
      substitute(var("a") * var("b") + var("c"), {{"a", var("b")}, {"b", 1}, {"c", 0}});
  EXPECT_EQ(to_string(swapped), "b");
}

TEST(Expr, FindsStrides) {
  const Expr index = load(Type::Int, "columns", {var("j")}) * 128 + var("f") * 2;
  EXPECT_EQ(stride_along(index, "f"), 2);
  EXPECT_EQ(stride_along(index, "i"), 0);
  EXPECT_EQ(stride_along(index, "j"), std::nullopt);
}

TEST(Expr, RefusesOverflow) { EXPECT_THROW(Expr(INT64_MAX) + 1, Error); }

}  // namespace
}  // namespace sptune
