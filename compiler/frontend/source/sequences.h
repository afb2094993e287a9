// Sequences whose length is known at compile time. They never reach the graph: each is a list of values,
// which the importer picks from. Exporters write them for split, chunk, unbind, stack and cat.
#pragma once

#include <vector>

#include "compiler/graph/graph.h"

namespace vtakit::importer {

// A sequence goes by an id below kNoValue, so that scopes and functions pass it on as they do a tensor.
constexpr bool is_sequence(ValueId id) { return id < kNoValue; }

// Fails if any is a sequence.
void require_tensors(const std::vector<ValueId>& ids, std::string_view role);

class Sequences {
 public:
  ValueId add(std::vector<ValueId> elements);
  // Fails unless `id` is a sequence.
  const std::vector<ValueId>& elements(ValueId id) const;

 private:
  std::vector<std::vector<ValueId>> lists_;
  int64_t stored_elements_ = 0;
};

}  // namespace vtakit::importer
