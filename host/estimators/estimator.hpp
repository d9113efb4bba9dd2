#pragma once

#include "host/estimators/least_squares.hpp"
#include "host/estimators/samples.hpp"

// What fitting, resampling and selection ask of whichever estimator a job names.
namespace manyfit::host {

/// Allocates the outcome's arrays that `bind_fits` and `fit_samples` fill.
void allocate_fits(Job& job);

/// The chunk's part of those arrays, with scratch for `extras` and for what the job itself needs.
kernels::Fits bind_fits(Chunk& chunk, Extras extras = {});

/// What the job's estimator needs for each row of each problem, beyond least squares.
double working_bytes_per_row(const Job& job);

/// Fits each of the chunk's samples. Returns the least-squares problems in which a row has the influence that it has
/// on the estimator, with the extras of `fits`.
Problems fit_samples(Chunk& chunk, const Samples& samples, const kernels::Fits& fits);

/// Fits views of the chunk's samples, whose own fits are `start`. `views.fits` must have room for the centre.
void fit_views(Chunk& chunk, const Problems& views, const kernels::Fits& start);

/// Blanks, with a note, the coefficients that are measured against a baseline level that their problem lacks.
/// `notes`, if null, is bound here where the design has factors.
void blank_without_baseline(Chunk& chunk, const Samples& samples, const kernels::Fits& fits,
                            kernels::Note* notes = nullptr);

/// The chunk's part of the outcome's notes, cleared.
kernels::Note* bind_notes(Chunk& chunk);

}  // namespace manyfit::host
