#pragma once

// The definitions behind functors.hpp, for the back ends.
#include "kernels/common/functors.hpp"
#include "kernels/common/householder.hpp"
#include "kernels/common/influence.hpp"
#include "kernels/common/intervals.hpp"
#include "kernels/common/logistic.hpp"
#include "kernels/common/move_trials.hpp"
#include "kernels/common/move_updates.hpp"
#include "kernels/common/refinement.hpp"
#include "kernels/common/screening.hpp"
#include "kernels/common/survey.hpp"
#include "kernels/common/tape.hpp"
#include "kernels/common/triangle.hpp"
#include "kernels/common/views.hpp"
