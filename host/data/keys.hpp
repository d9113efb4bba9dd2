#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/data/input.hpp"

namespace manyfit::host {

/// Inputs whose sort_key order is the order of the groups: by each of `by` in turn, text in byte order, categories in
/// their own order, missing last. Throws InvalidArgument for an unknown or repeated name. A column may take two.
std::vector<Input> sortable_keys(const Table& data, std::span<const std::string> by, int threads = 1);

/// The given rows of `column`, as an owned, contiguous host column of the same type.
Column take(const Column& column, std::span<const Index> rows);

/// The text that names a group's random stream: each key's Column::string followed by the byte 0x1F, with the byte
/// 0x00 standing for a missing key. Empty for a table without columns.
std::string canonical_key(const Table& keys, Index group);

}  // namespace manyfit::host
