// Which line of a table of edges is its header, if any, and which columns that names.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/io/edge_sample.h"

namespace sptune {

inline constexpr std::string_view kSourceNames =
    "source src from head sender origin subject node1 id1";
inline constexpr std::string_view kTargetNames =
    "target tgt dst dest destination to tail receiver object node2 id2";

/// The column with the earliest of `names`: bare, or else with a word such as "id" after it.
std::optional<size_t> find_column(const EdgeRow& header, std::string_view names);

/// The column that a word of `--columns` means: a number from 1, or a name in the header.
std::optional<size_t> given_column(const std::string& word, const EdgeRow& header);

/// The header, and those of `rows` that are edges. `rows` are the sample's lines, and `given` is
/// `--columns`. Throws `Error` on a header that could be read in two ways.
std::pair<std::optional<SampleRow>, SampleRows> find_header(const EdgeSample& sample,
                                                            SampleRows rows, char separator,
                                                            std::span<const std::string> given);

}  // namespace sptune
