#include "compiler/vta/partition/rules/rules.h"

namespace vtakit::placement {

PartialLayer match_form(Form form, Matcher& matcher, const Node& node) {
  switch (form) {
    case Form::kConvolution: return match_conv(matcher, node);
    case Form::kMatrixProduct: return match_matrix_product(matcher, node);
    case Form::kArithmetic: return match_arithmetic(matcher, node);
    case Form::kBatchNorm: return match_batch_norm(matcher, node);
    case Form::kPool: return match_pool(matcher, node);
    case Form::kGlobalPool: return match_global_pool(matcher, node);
    case Form::kConcat: return match_concat(matcher, node);
    case Form::kResize: return match_resize(matcher, node);
    case Form::kPad: return match_pad(matcher, node);
    case Form::kClamp: return match_clamp(matcher, node);
    case Form::kLeakyRelu: return match_leaky_relu(matcher, node);
    case Form::kHardSigmoid: return match_hard_sigmoid(matcher, node);
    case Form::kSoftmax: return match_softmax(matcher, node);
    case Form::kNormalization: return match_normalization(matcher, node);
    case Form::kPick:
    case Form::kRearrangement:  // These two give views.
    case Form::kTable: break;   // A table is matched from the QuantizeLinear at its end.
  }
  refuse("the accelerator runs {} only in an element-wise function from one quantised tensor to another",
         node.op);
}

}  // namespace vtakit::placement
