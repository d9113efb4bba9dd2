#pragma once

#include <stdexcept>

#include "manyfit/export.hpp"

namespace manyfit {

/// The base of every exception that manyfit throws. Thrown as such when a device fails.
class MANYFIT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The request itself is wrong: an unknown column, a negative weight, a malformed formula.
class MANYFIT_API InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// The back end that was asked for cannot run on this machine. The message says why.
class MANYFIT_API BackendUnavailable : public Error {
 public:
  using Error::Error;
};

/// Not even one problem fits in the device's memory.
class MANYFIT_API OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// The progress callback asked to stop.
class MANYFIT_API Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace manyfit
