// Carries out a finished plan: the layers go into a network, and launches take their place in the graph.
#pragma once

#include "compiler/vta/partition/placement.h"
#include "compiler/vta/partition/plan.h"

namespace vtakit::placement {

struct Launches {
  accel::Network network;
  // They lack what only the back end knows: the layers' strategies and cycles.
  std::vector<Row> rows;
};

Launches form_launches(Graph& graph, const Config& config, Plan plan);

}  // namespace vtakit::placement
