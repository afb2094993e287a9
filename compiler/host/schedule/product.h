// Recognises matrix products in sums that are not written as one, such as convolutions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/host/kernel/kernel.h"

namespace vtakit::kernel {

// For each index of `batch`: result[rows, columns] = the sum over `depth` of left * right. Each list holds
// loops without bodies, outermost first. Loops of one iteration are in none.
struct Product {
  std::vector<Loop> batch;
  std::vector<Loop> rows;     // Only `left` varies along these.
  std::vector<Loop> columns;  // Only `right` does. They include the innermost loop that is not of the batch.
  std::vector<Loop> depth;
  Expr left;
  Expr right;
};

// Nothing unless `stage` is a sum of products, alone in a nest whose extents use only the kernel's sizes.
std::optional<Product> find_product(const Kernel& kernel, const std::string& stage);

Exprs extents_of(const std::vector<Loop>& loops);

}  // namespace vtakit::kernel
