#include "compiler/host/gpu/thread.h"

#include "compiler/host/llvm/statements.h"
#include "compiler/host/schedule/stage.h"
#include "runtime/module/kernel_abi.h"

namespace vtakit::codegen::gpu {
namespace {

using kernel::Buffer;

// NVPTX's address spaces.
constexpr int kGlobal = 1;
constexpr int kShared = 3;

class ThreadEmitter : public StatementEmitter {
 public:
  using StatementEmitter::StatementEmitter;

  void emit_function(const Launch& launch, const std::string& symbol) {
    declare(launch.thread, symbol);
    annotate("kernel", 1);
    ir_.move_to(ir_.new_block(function_));
    for (const int axis : {0, 1, 2}) {
      // The assembler then takes no more registers than let the block start.
      annotate(fmt::format("reqntid{}", "xyz"[axis]), launch.block[axis]);
      read_register(launch.block_index[axis], fmt::format("ctaid.{}", "xyz"[axis]));
      read_register(launch.thread_index[axis], fmt::format("tid.{}", "xyz"[axis]));
    }
    for (const Buffer& buffer : launch.shared)
      share(buffer, fmt::format("{}_shared{}", symbol, &buffer - launch.shared.data()));
    for (const Buffer& buffer : launch.thread.temporaries)
      evaluator_.buffers[buffer.node()] = ir_.stack_array(ir_.memory_type(buffer.dtype()), room_for(buffer));

    // Only a launch without barriers can set this, so those that have any see the same in all their threads.
    IrValue halted = ir_.load(ir_.integer_type(32), parameter(runtime::kHalted), 4);
    leave_if(LLVMBuildIsNotNull(ir_.builder(), halted, ""), [&] { LLVMBuildRetVoid(ir_.builder()); });
    emit(launch.thread.body);
    LLVMBuildRetVoid(ir_.builder());
  }

 private:
  static int64_t room_for(const Buffer& buffer) { return std::max<int64_t>(static_count(buffer).value(), 1); }

  IrValue parameter(int position) const { return LLVMGetParam(function_, position); }

  void declare(const kernel::Kernel& thread, const std::string& symbol) {
    std::vector<IrType> types(runtime::kFirstGpuArgument + thread.inputs.size() + thread.outputs.size(),
                              ir_.pointer_type(kGlobal));
    types[runtime::kTag] = ir_.integer_type(64);
    types.resize(types.size() + thread.sizes.size(), ir_.integer_type(64));
    function_ = ir_.add_function(symbol, ir_.void_type(), types);
    ir_.set_flag(function_, "convergent");
    int position = runtime::kFirstGpuArgument;
    // Two inputs may be one tensor, which does no harm as long as neither is written.
    for (const auto* buffers : {&thread.inputs, &thread.outputs}) {
      for (const Buffer& buffer : *buffers) {
        ir_.set_flag(function_, "noalias", position);
        if (buffers == &thread.inputs) ir_.set_flag(function_, "readonly", position);
        evaluator_.buffers[buffer.node()] = parameter(position++);
      }
    }
    for (const kernel::Expr& size : thread.sizes) evaluator_.variables[size.node()] = parameter(position++);
  }

  void annotate(std::string_view key, int value) const {
    LLVMContextRef context = LLVMGetModuleContext(ir_.module());
    std::array parts{LLVMValueAsMetadata(function_), LLVMMDStringInContext2(context, key.data(), key.size()),
                     LLVMValueAsMetadata(ir_.integer(32, value))};
    LLVMAddNamedMetadataOperand(
        ir_.module(), "nvvm.annotations",
        LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, parts.data(), parts.size())));
  }

  void read_register(const kernel::Expr& variable, const std::string& name) {
    evaluator_.variables[variable.node()] =
        ir_.resize(ir_.intrinsic("llvm.nvvm.read.ptx.sreg." + name, {}, {}), 64, false);
  }

  void share(const Buffer& buffer, const std::string& symbol) {
    IrType type = LLVMArrayType2(ir_.memory_type(buffer.dtype()), room_for(buffer));
    IrValue array = LLVMAddGlobalInAddressSpace(ir_.module(), type, symbol.c_str(), kShared);
    LLVMSetLinkage(array, LLVMInternalLinkage);
    LLVMSetInitializer(array, LLVMGetUndef(type));
    LLVMSetAlignment(array, kSharedAlignmentBytes);
    evaluator_.buffers[buffer.node()] = array;
  }

  // Of all the threads that fail, the one that halts the stream reports.
  void emit_failure(const kernel::Check& check, int status) override {
    constexpr auto kField = [](size_t offset) { return static_cast<int>(offset / sizeof(int64_t)); };
    IrValue was_halted =
        LLVMBuildAtomicRMW(ir_.builder(), LLVMAtomicRMWBinOpXchg, parameter(runtime::kHalted),
                           ir_.integer(32, 1), LLVMAtomicOrderingMonotonic, 0);
    emit_if(LLVMBuildIsNull(ir_.builder(), was_halted, ""), [&] {
      IrValue report = parameter(runtime::kReport);
      ir_.store(ir_.integer(64, status), slot(report, kField(offsetof(runtime::GpuReport, status))), 8);
      ir_.store(parameter(runtime::kTag), slot(report, kField(offsetof(runtime::GpuReport, tag))), 8);
      store_numbers(check, slot(report, kField(offsetof(runtime::GpuReport, failure))));
    });
    LLVMBuildRetVoid(ir_.builder());
  }

  IrValue function_ = nullptr;
};

}  // namespace

std::vector<std::string> emit_thread(const Ir& ir, const Launch& launch, const std::string& symbol) {
  std::vector<std::string> failures;
  ThreadEmitter(ir, failures).emit_function(launch, symbol);
  return failures;
}

}  // namespace vtakit::codegen::gpu
