#include "host/runtime/host_access.hpp"

#include "host/runtime/staging.hpp"
#include "host/runtime/values.hpp"

namespace manyfit::host {

Input on_host(const Input& input, Index rows) {
  if (input.memory == Memory::kHost || rows == 0) return {input.source, Memory::kHost, input.owner};
  const Extent extent = extent_of(input.source, 0, rows);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto copy =
      copy_from_device(reinterpret_cast<const void*>(extent.begin), static_cast<Index>(extent.end - extent.begin));
  return {moved(input.source, extent.begin, copy.get()), Memory::kHost, std::move(copy)};
}

void evaluate_on_host(const Program& program, Index rows, const BlockVisitor& visit) {
  const Index block = std::min<Index>(rows, 4096);
  const auto worker = kernels::open_cpu({})->worker(1);
  kernels::Scope scope(*worker);
  std::vector<Input> inputs;
  std::vector<kernels::Source> sources;
  for (const Input& input : program.inputs) sources.push_back(inputs.emplace_back(on_host(input, rows)).source);
  std::vector<double*> outputs(program.copies.size());
  for (double*& output : outputs) output = scope.make<double>(block);
  kernels::Evaluate evaluate{.tape = program.tape.data(),
                             .length = std::ssize(program.tape),
                             .registers = program.registers,
                             .sources = sources.data(),
                             .outputs = outputs.data(),
                             .complete = scope.make<kernels::Flag>(block)};
  for (; evaluate.first < rows; evaluate.first += block) {
    evaluate.rows = std::min(block, rows - evaluate.first);
    worker->run(evaluate, evaluate.items());
    visit(evaluate.first, evaluate.rows, {static_cast<const double* const*>(outputs.data()), outputs.size()},
          evaluate.complete);
  }
}

}  // namespace manyfit::host
