// How each form of operator maps onto a layer. A rule is given a node that meets its capability's conditions.
// It may still refuse, for how the node is quantised or how its data lies on the device.
#pragma once

#include "compiler/vta/capabilities/capabilities.h"
#include "compiler/vta/partition/matcher.h"

namespace vtakit::placement {

PartialLayer match_form(Form form, Matcher& matcher, const Node& node);

// products.cc
PartialLayer match_conv(Matcher& matcher, const Node& node);
PartialLayer match_matrix_product(Matcher& matcher, const Node& node);

// activation_products.cc
PartialLayer match_product_of_activations(Matcher& matcher, const Node& node);

// images.cc
PartialLayer match_pool(Matcher& matcher, const Node& node);
PartialLayer match_global_pool(Matcher& matcher, const Node& node);
PartialLayer match_concat(Matcher& matcher, const Node& node);
PartialLayer match_resize(Matcher& matcher, const Node& node);
PartialLayer match_pad(Matcher& matcher, const Node& node);

// element_wise.cc
PartialLayer match_clamp(Matcher& matcher, const Node& node);
PartialLayer match_leaky_relu(Matcher& matcher, const Node& node);
PartialLayer match_hard_sigmoid(Matcher& matcher, const Node& node);
PartialLayer match_arithmetic(Matcher& matcher, const Node& node);
PartialLayer match_batch_norm(Matcher& matcher, const Node& node);

// rows.cc
PartialLayer match_softmax(Matcher& matcher, const Node& node);
PartialLayer match_normalization(Matcher& matcher, const Node& node);

}  // namespace vtakit::placement
