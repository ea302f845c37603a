// What each step refuses, and what it says.
#include <gmock/gmock.h>

#include "core/error.h"
#include "schedule/lower.h"

namespace sptune {
namespace {

using ::testing::HasSubstr;

/// Most operators here have the graph A, features X and the result Y.
std::string op(const std::string& statements) {
  return "op test(A: [M, sparse N], X: [N, F]) -> (Y: [M, F]) {" + statements + "}";
}

const std::string kSpmm = op("Y[i, f] = sum(j in A[i]) A[i, j] * X[j, f]");
const std::string kLast = op("Y[i, f] = last(j in A[i], k < 2) X[j, f] * k");
const std::string kStages =
    op("s[i, j in A[i]] = 2 * A[i, j]\n"
       "top[i] = max(j in A[i]) s[i, j]\n"
       "Y[i, f] = top[i] + sum(j in A[i]) s[i, j] * X[j, f]");

WorkloadRequest request(const std::string& text, int64_t width = 20, int64_t columns = 4) {
  return {.program = parse_program(text, "test.sp", {}),
          .graph = from_csr(columns, std::vector<int64_t>{0, 2, 2, 3}, std::vector{1, 3, 0}),
          .dims = {{"F", width}},
          .generate_missing = true};
}

std::string refusal(const WorkloadRequest& request, const std::string& schedule) {
  const Workload workload = make_workload(request);
  const Schedule steps = parse_schedule(schedule);
  try {
    lower(workload, steps);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

std::string refusal(const std::string& text, const std::string& schedule) {
  return refusal(request(text), schedule);
}

/// Schedules, each with a part of the message that refuses it.
using Cases = std::initializer_list<std::pair<const char*, const char*>>;

template <typename Operator>
void expect_refused(const Operator& subject, Cases cases) {
  for (const auto& [schedule, reason] : cases) {
    EXPECT_THAT(refusal(subject, schedule), HasSubstr(reason)) << schedule;
  }
}

TEST(Refusal, NamesTheStepTheReasonAndTheLoopsThatExist) {
  EXPECT_EQ(refusal(kSpmm, "split f 8 -> tile lane; fuse lane j -> both"),
            "cannot `fuse lane j -> both`: j reduces and lane does not; "
            "the loops of Y are i, tile, lane, j");
  EXPECT_EQ(refusal(kStages, "top: unroll f"),
            "cannot `top: unroll f`: top has no loop f; the loops of top are i, j");
  EXPECT_EQ(refusal(kStages, "t: stream"),
            "cannot `t: stream`: there is no stage t; the stages are s, top, Y");
  EXPECT_EQ(refusal(kSpmm, "vectorize f"),
            "cannot `vectorize f`: it is not the innermost loop; the loops of Y are i, f, j");
}

TEST(Refusal, OfAnyLayout) {
  expect_refused(kSpmm, {{"Y: narrow_indices A", "a layout holds for every stage"},
                         {"narrow_indices X", "there is no structure X; the structures are: A"}});
  expect_refused(op("Y[i, f] = sum(j in A[0]) X[j, f]"),
                 {{"narrow_indices A", "no stage walks every row of A"}});
  expect_refused(
      "op test(A: [M, sparse N], X: [N, F]) -> (Y: [F]) {"
      "  Y[f] = last(i < M, j in A[i]) X[j, f] }",
      {{"row_order A community", "Y keeps the last row, so rows must stay in order"}});

  Workload huge = make_workload(request(kSpmm));
  huge.structures.at("A").levels[1].offsets = std::vector<int64_t>{0, 2, 2, int64_t{1} << 31};
  EXPECT_THAT([&] { lower(huge, parse_schedule("narrow_indices A")); },
              ::testing::ThrowsMessage<Error>(
                  HasSubstr("A has 2147483648 entries, and a layout holds at most 2147483647")));
}

TEST(Refusal, OfEachLayout) {
  expect_refused(
      kSpmm, {{"row_order A random", "the orders are natural and community"},
              {"sort_degrees A 1", "expected a whole number from 2 to 2147483647, but found `1`"},
              {"row_ranges A 1", "from 2 to 4096, but found `1`"},
              {"windows A 1025", "from 1 to 1024, but found `1025`"},
              {"row_groups A 3 0", "groups have 2 or 4 rows"},
              {"row_groups A 2 5%", "from 0 to 50, but found `5%`"},
              {"degree_buckets A 9", "from 1 to 8, but found `9`"},
              {"split_hubs A many", "from 2 to 2147483647, but found `many`"},
              {"column_blocks A 65", "from 2 to 64, but found `65`"},
              {"column_blocks A 2; degree_buckets A 2", "column_blocks cut the rows whose lengths"},
              {"degree_buckets A 2; column_blocks A 2", "column_blocks cut the rows whose lengths"},
              {"factor_values A", "A does not have one fixed value for each entry"}});
  expect_refused(kLast, {{"row_groups A 2 0", "Y keeps the last entry of a row"},
                         {"split_hubs A 2", "Y keeps the last entry of a row"},
                         {"column_blocks A 2", "Y keeps the last entry of a row"}});
  expect_refused(
      "op test(A: [M, sparse N], B: [M, sparse N], X: [N, F]) -> (Y: [B]) {"
      "  Y[i, k in B[i]] = sum(j in A[i]) X[j, 0] * X[k, 0] }",
      {{"split_hubs A 2", "Y has a result for each k, so its pieces cannot be merged"}});

  const WorkloadRequest wide = request(kSpmm, 20, 65537);
  expect_refused(wide, {{"narrow_indices A", "65537 columns in 1 blocks do not fit in 16 bits"}});
  EXPECT_EQ(refusal(wide, "column_blocks A 2; narrow_indices A"), "accepted");
  EXPECT_EQ(refusal(request(kSpmm, 20, 65536), "narrow_indices A"), "accepted");
}

TEST(Refusal, OfStepsOnALayoutsOwnLoops) {
  expect_refused(
      kSpmm,
      {{"row_groups A 2 0; split i.row 2 -> a b", "i.row belongs to a layout, which keeps it"},
       {"row_groups A 2 0; bind i.class rows", "i.class belongs to a layout, which keeps it"},
       {"row_groups A 2 0; prefetch X j.set 1", "j.set belongs to a layout, and has nothing ahead"},
       {"row_groups A 2 0; column_blocks A 2; unroll z",
        "the loops of Y are i.window, i.class, i, i.row, f, j.block, j.set, j"}});
}

TEST(Refusal, OfInline) {
  expect_refused(kStages, {{"t: inline", "there is no stage t; the stages are s, top, Y"},
                           {"inline", "Y is an output, and has to be stored in full"},
                           {"top: inline", "top has a reduction; use compute_at"}});
  std::string statements = "t0[i < M, f < F] = X[0, f]\n";
  std::string schedule;
  for (int k = 0; k < 14; ++k) {
    statements += fmt::format("t{1}[i, f] = t{0}[i, f] * t{0}[i, f]\n", k, k + 1);
    schedule += fmt::format("t{}: inline\n", k);
  }
  EXPECT_THAT(refusal(op(statements + "Y[i, f] = t14[i, f]"), schedule),
              HasSubstr("would grow past 10000 terms"));
}

TEST(Refusal, OfLocate) {
  expect_refused(kSpmm, {{"locate A", "Y has 0 look-ups of A, not one"},
                         {"locate X", "Y has 0 look-ups of X, not one"},
                         {"locate Z", "Y has 0 look-ups of Z, not one"}});
  const auto reading = [](const std::string& value, int64_t width = 3) {
    return request(op("Y[i, f] = " + value), width, 2000);
  };
  expect_refused(reading("A[i, f]"), {{"locate A", "Y walks no structure"}});
  expect_refused(reading("sum(j in A[0]) A[i, j] * X[j, f]"),
                 {{"locate A", "the path of j is not made of variables"}});
  expect_refused(reading("sum(j in A[i]) A[i, j / 2] * X[j, f]"),
                 {{"locate A", "j / 2 is not affine in the last walk and its path"}});
  expect_refused(reading("sum(j in A[i]) A[i, f] * X[j, f]", 1025),
                 {{"locate A", "there are more than 1024 look-ups for each entry"}});
  expect_refused(reading("A[i, 0] + sum(j in A[i]) X[j, f]"),
                 {{"locate A", "A is also read outside the walk of j"}});
  expect_refused(request(op("Y[i, f] = sum(j in A[i], k in A'[j]) A[k, i] * X[j, f]"), 3, 4),
                 {{"locate A", "i is not on the path of the last walk, yet leads to it"}});
}

TEST(Refusal, OfSkipMisses) {
  const auto reading = [](const std::string& statements) { return request(op(statements), 3, 9); };
  const char* counts = "a miss counts, unless the stage sums just what it looks up";
  expect_refused(reading("Y[i, f] = sum(j in A[i]) A[0, j] * X[j, f]"),
                 {{"skip_misses A", counts}});
  expect_refused(reading("Y[i, f] = max(j in A[i]) A[f, j]"), {{"skip_misses A", counts}});
  expect_refused(reading("Y[i, f] = sum(j in A[i]) A[i, f]"),
                 {{"skip_misses A", "Y has results that only misses may reach"}});
  expect_refused(reading("Y[i, f] = sum(k in A[i], j in A[i]) A[f, j]"),
                 {{"skip_misses A", "k is a walk beside that of j"}});
  expect_refused(
      "op test(A: [M, sparse N], X: [M, F]) -> (Y: [M]) { Y[i] = sum(j in A[i]) A[0, j] }",
      {{"skip_misses A; skip_misses A", "Y skips misses already"}});
  expect_refused(reading("s[i, j in A[i]] = A[0, j]\n Y[i, f] = sum(j in A[i]) s[i, j]"),
                 {{"s: skip_misses A", "s is neither a sum nor an output"}});
  expect_refused(
      "op test(A: [M, sparse N], X: [M, F]) -> (B: [A]) {"
      "  t[i] = sum(f) X[i, f]\n B[i, j in A[i]] = t[i] + A[0, j] }",
      {{"skip_misses A; t: compute_at B i", "skip_misses makes two stages of B"}});
}

TEST(Refusal, OfComputeAt) {
  expect_refused(
      kStages,
      {{"Y: compute_at top i", "Y is an output, and has to be stored in full"},
       {"top: compute_at s i", "s does not come after top"},
       {"top: compute_at Y k", "Y has no loop k; the loops of Y are i, f, j"},
       {"top: compute_at Y i; top: compute_at Y f", "top is placed already"},
       {"s: compute_at Y i", "its reader top is not computed inside Y; place that first"},
       {"split_hubs A 2; top: compute_at Y i", "split_hubs shares the rows of A between threads"}});
  expect_refused(
      op("a[i < M] = 1\n b[i] = a[i] + 1\n Y[i, f] = b[i]"),
      {{"a: compute_at b i; b: compute_at Y i", "a is computed inside b; place hosts first"}});
  expect_refused(op("t[i < M, f < F] = 1\n Y[i, f] = t[i, f] + sum(j in A[i]) X[j, f]"),
                 {{"t: compute_at Y f; reorder j f", "Y needs t outside loop j"}});
}

TEST(Refusal, OfSplit) {
  expect_refused(
      kSpmm, {{"split f 0 -> a b", "expected a whole number from 1 to 2147483647, but found `0`"},
              {"split f 4/ -> a b", "but found ``"},
              {"split f 8/4 -> a b", "several factors need row_groups"},
              {"row_groups A 4 0; split f 8/4 -> a b", "one factor for each size of group"},
              {"split f 4 -> a b.c", "`b.c` is not a name of letters, digits and underscores"},
              {"split f 4 -> a a", "the name a is taken"},
              {"split f 4 -> f a", "the name f is taken"},
              {"split f 4 -> root a", "the name root is taken"},
              {"split f 4 -> F a", "the name F is taken"},
              {"split f 4 -> X a", "the name X is taken"},
              {"unroll f; split f 4 -> a b", "f is already bound, unrolled, vectorized or fact"}});
}

TEST(Refusal, OfReorder) {
  expect_refused(kSpmm, {{"reorder f j f", "f is listed twice"},
                         {"reorder j i", "the range of j depends on i, so j must stay inside i"},
                         {"split f 8 -> a b; reorder b a", "the range of b depends on a"}});
  expect_refused(kLast, {{"reorder k j", "Y keeps the last point, so j, k must stay in order"}});
}

TEST(Refusal, OfFuse) {
  expect_refused(kSpmm, {{"fuse i j -> e", "j reduces and i does not"},
                         {"fuse f i -> e", "i is not directly inside f"},
                         {"fuse i f -> j", "the name j is taken"},
                         {"bind i rows; fuse i f -> e", "i is already bound"},
                         {"split f 8 -> a b; fuse a b -> e",
                          "the range of b depends on a, but not as one run after another"}});
}

TEST(Refusal, OfBind) {
  expect_refused(kSpmm, {{"bind i cores", "threads share a loop by rows, entries or dynamic"},
                         {"bind j rows", "j reduces, so threads would write to one place"},
                         {"bind i rows; bind f rows", "another loop of Y is already bound"},
                         {"unroll f; bind f rows", "f is already bound, unrolled or vectorized"}});
  expect_refused(op("t[i < M, f < F] = 1\n Y[i, f] = t[i, f]"),
                 {{"t: compute_at Y i; t: bind f rows", "t runs on the threads of its host Y"},
                  {"t: compute_at Y i; t: stream", "t is local to its host"}});
}

TEST(Refusal, OfUnroll) {
  expect_refused(kSpmm, {{"unroll j", "the length of j depends on the graph; split it first"}});
  expect_refused(request(kSpmm, 257), {{"unroll f", "f has 257 iterations, more than 256"}});
  expect_refused(request(kSpmm, 256), {{"split j 128 -> a b; unroll b; unroll f",
                                        "the schedule unrolls to more than 20000 statements"}});
}

TEST(Refusal, OfVectorize) {
  expect_refused(request(kSpmm, 65), {{"vectorize f", "f has 65 iterations, more than 64"}});
  const char* placed = "a cache, a prefetch or another stage is placed inside it";
  expect_refused(kSpmm, {{"vectorize j", "the length of j depends on the graph"},
                         {"split j 8 -> a b; vectorize b", "it reduces; rfactor it too"},
                         {"reorder j f; vectorize f; cache_write f", placed},
                         {"reorder j f; vectorize f; cache_read X f", placed},
                         {"reorder j f; vectorize f; prefetch X f 1", placed}});
  expect_refused(op("t[i < M, f < F] = 1\n Y[i, f] = t[i, f]"),
                 {{"t: compute_at Y f; vectorize f", placed}});
  expect_refused(request(op("Y[i, f] = A[i, f]"), 4),
                 {{"vectorize f", "each lane would need a search of its own"}});
}

TEST(Refusal, OfRfactor) {
  expect_refused(kSpmm, {{"rfactor f", "f does not reduce"},
                         {"rfactor j", "the length of j depends on the graph"},
                         {"split j 4 -> a b; rfactor b; reorder a b f",
                          "cannot `rfactor b`: it needs a cache_write outside it"}});
  expect_refused(kLast, {{"rfactor k", "Y keeps the last point, so partial results cannot be"}});
}

TEST(Refusal, OfReduceOnce) {
  expect_refused(kSpmm, {{"reduce_once j j", "j reduces, and has no results to share"},
                         {"reduce_once i f", "f does not reduce"},
                         {"reduce_once f j", "the terms of Y change with f"}});
  expect_refused(kLast, {{"reduce_once f j", "Y keeps the last point"}});
  expect_refused(
      op("Y[i, f] = sum(j in A[i], k < 2 from X[0, f]) X[j, k]"),
      {{"reduce_once f j; reduce_once f k", "Y has a reduce_once already"},
       {"reduce_once f j; split f 2 -> a b", "f takes part in reduce_once; do this first"},
       {"reduce_once f j", "the first is outside the second"},
       {"reorder j k f; reduce_once f j", "it needs a cache_write outside both"},
       {"reorder j k f; cache_write i; rfactor k; reduce_once f j", "another loop is factored"},
       {"reorder j k f; cache_write i; reduce_once f j; prefetch Y f 1",
        "the results are prefetched inside the first"}});
  expect_refused(op("Y[i, f] = sum(j in A[i]) X[j, f]"),
                 {{"row_groups A 2 0; column_blocks A 2; reorder j.block j.set j i.row f;"
                   "cache_write i; reduce_once i.row j.block",
                   "inside the second, each iteration of the first has terms of its own"}});
}

TEST(Refusal, OfCacheWrite) {
  expect_refused(kSpmm, {{"cache_write k", "Y has no loop k"},
                         {"cache_write i; cache_write f", "Y is cached already"},
                         {"cache_write root", "the length of i inside it depends on the graph"}});
  expect_refused(kStages, {{"s: cache_write i", "s has no reduction to accumulate"}});
  expect_refused(request(kSpmm, (1 << 20) + 1),
                 {{"cache_write i", "Y would need more than 1048576 accumulators"}});
  WorkloadRequest narrow = request(kSpmm);
  narrow.dtype = DType::BF16;
  expect_refused(narrow, {{"reorder j f", "would be rounded to bf16; cache_write outside j"}});
}

TEST(Refusal, OfCacheReadAndPrefetch) {
  expect_refused(kSpmm, {{"cache_read Y i", "Y does not read Y from an array of reals outside it"},
                         {"cache_read X k", "Y has no loop k"},
                         {"cache_read X i; cache_read X f", "X is cached already"},
                         {"prefetch X i 1", "what is read of X does not change with i"},
                         {"prefetch X j 65", "from 1 to 64, but found `65`"}});
  expect_refused(op("Y[i, f] = sum(j in A[i]) if f > 0 then X[j, f - 1] else 0"),
                 {{"cache_read X i", "Y reads X only under a condition"},
                  {"prefetch X j 1", "Y reads X only under a condition"}});
  expect_refused(op("Y[i, f] = sum(j in A[i]) X[j, if X[j, 0] > 0 then f else 0]"),
                 {{"cache_read X i", "where Y reads X depends on values"}});
}

}  // namespace
}  // namespace sptune
