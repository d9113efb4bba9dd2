#pragma once

#include <span>
#include <string>
#include <string_view>

#include "manyfit/types.hpp"

// Pieces of error messages.
namespace manyfit::host {

std::string in_quotes(std::string_view name);

/// "float64", "text", ...
std::string type_name(Type type);

/// A sentence, after a space, that offers the name nearest to `wanted`. Empty if none is near.
std::string suggestion(std::string_view wanted, std::span<const std::string> names);

/// Says that `wanted` is none of the columns `names`, and offers the nearest or lists the first few.
std::string no_such_column(std::string_view wanted, std::span<const std::string> names);

}  // namespace manyfit::host
