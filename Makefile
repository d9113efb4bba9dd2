# A front for CMakePresets.json that also does the set-up: system packages, .venv and the build in build/dev.
PYTHON ?= python3
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=

PACKAGES := g++ cmake ninja-build python3-dev python3-venv libeigen3-dev libboost-dev libgtest-dev libgmock-dev \
  nlohmann-json3-dev
BUILD := build/dev
HAS_GPU = $(shell nvidia-smi -L 2>/dev/null)
CXX_SOURCES = $(shell find include host kernels tests bench examples -regex '.*\.\(cpp\|hpp\|cu\|cuh\)')

# Recipes run through `env`, because make itself would look for a program on the old PATH.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
CMAKE := env cmake
CTEST := env ctest
ifneq ($(shell command -v ccache),)
  export CMAKE_CXX_COMPILER_LAUNCHER ?= ccache
  export CMAKE_CUDA_COMPILER_LAUNCHER ?= ccache
endif

.NOTPARALLEL:
.PHONY: help demo build test test-gpu lint format bench gpu-check clean packages python configure-dev configure-bench

help:
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/make \1\t\2/p' Makefile | expand -t 18

demo: .venv/demo python ## Fit, bootstrap and select on Gapminder, then fit 100,000 groups
	.venv/bin/python examples/demo.py

build: python ## Build the library, the GPU module where there is nvcc, the Python package and the tests
	$(CMAKE) --build --preset dev -j $(JOBS)

test: .venv/test build ## Run the C++ and Python tests, with those for the GPU where there is one
	$(CTEST) --preset cpu -j $(JOBS)
	.venv/bin/pytest -m 'not gpu'
	$(if $(HAS_GPU),$(MAKE) test-gpu,@echo "There is no GPU here, so its tests did not run.")

test-gpu: .venv/test build ## Run the GPU tests, under GPU_RUNNER if given; a missing device is a failure
	MANYFIT_REQUIRE_GPU=1 $(GPU_RUNNER) $(CTEST) --preset gpu -j $(JOBS)
	MANYFIT_REQUIRE_GPU=1 $(GPU_RUNNER) .venv/bin/pytest -m gpu

lint: .venv/lint configure-bench ## Run ruff, mypy, clang-format and clang-tidy
	@tools/install-packages clang-format-19 clang-tidy-19
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	@clang-format-19 --dry-run --Werror $(CXX_SOURCES)
	tools/tidy

format: .venv/lint ## Format the Python and C++ sources
	@tools/install-packages clang-format-19
	.venv/bin/ruff format
	@clang-format-19 -i $(CXX_SOURCES)

bench: configure-bench ## Time the CPU workloads beside their baselines; ARGS go to the program
	$(CMAKE) --build --preset bench -j $(JOBS) --target manyfit_bench
	$(BUILD)/bench/manyfit_bench $(ARGS)

gpu-check: configure-bench ## Pack the tests and benchmarks for a machine with a GPU
	$(CMAKE) --build --preset bench -j $(JOBS) --target gpu-check

clean: ## Remove the build and .venv
	rm -rf build .venv host/python/manyfit/*.so

packages:
	@tools/install-packages $(PACKAGES)

configure-dev configure-bench: configure-%: .venv/ready
	$(CMAKE) --preset $* --log-level=WARNING $(CMAKE_FLAGS)

# The package runs from its sources and links to the extension in the build, so that the C++ is compiled only once.
python: configure-dev
	$(CMAKE) --build --preset dev -j $(JOBS) --target manyfit_python \
	  $(if $(HAS_GPU),$$(ninja -C $(BUILD) -t targets all | grep -o '^manyfit_cuda:' | tr -d :))
	ln -sfr $(BUILD)/lib/_core.*.so host/python/manyfit/

PIP := SKBUILD_WHEEL_CMAKE=false .venv/bin/pip install --quiet --disable-pip-version-check

# Ubuntu 22.04 has CMake 3.22.
.venv/ready: pyproject.toml | packages
	@echo "Making the virtual environment .venv"
	$(PYTHON) -m venv .venv
	$(PIP) 'nanobind>=3' --editable .
	@$(CMAKE) --list-presets >/dev/null 2>&1 || { echo "Installing a newer CMake in .venv"; $(PIP) 'cmake>=3.25'; }
	@touch $@

.venv/demo .venv/test .venv/lint: .venv/%: .venv/ready
	$(PIP) --editable '.[$*]'
	@touch $@
