// Builds every kernel for one instruction set.
#pragma once

#include "simulator/behavioural/simd/alu_kernels.h"
#include "simulator/behavioural/simd/gemm_kernels.h"
#include "simulator/behavioural/simd/step_kernels.h"
#include "simulator/behavioural/simd/transfer_kernels.h"

namespace vtakit::behavioural {

template <typename Isa>
constexpr Kernels make_kernels(std::string_view name) {
  return {.name = name,
          .lanes = Isa::kLanes,
          .operand_bytes = sizeof(typename Isa::Operand),
          .load = TransferKernels<Isa>::load,
          .store = TransferKernels<Isa>::store,
          .multiply = GemmKernels<Isa>::multiply,
          .sweep = AluKernels<Isa>::sweep,
          .step = StepKernels<Isa>::step,
          .finish = AluKernels<Isa>::finish};
}

}  // namespace vtakit::behavioural
