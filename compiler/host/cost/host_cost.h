// Estimates the time that a board's processor spends on its share of a model. The rates are the board file's
// assumptions, which no board has checked. Reports, sweeps and the quantiser all price the host here.
#pragma once

#include <cstdint>

#include "boards/board.h"
#include "compiler/graph/graph.h"

namespace vtakit {

// For one sample. An If counts as its costlier branch, and a Loop as its body times ops::trip_count.
struct HostWork {
  int64_t macs = 0;
  int64_t bytes = 0;  // that layers, and the copies to and from the accelerator, read and write
  // Some of the work is left out: a size or a number of trips is known only at run time.
  bool is_lower_bound = false;
};

// Of all the graph's nodes. Those of one name are taken to fuse, so a value moves only where it leaves its
// layer: one write, and a read for each layer that takes it. To a launch, those are the copies.
HostWork count_host_work(const Graph& graph);
// Of one node that fuses with nothing: it reads each input and writes each output.
HostWork count_host_work(const Graph& graph, const Node& node);

// The Pynq-Z1's, which stands in where no board is named.
HostProcessor default_host();

// For `samples` times the work, and for starting `launches` launches.
double host_milliseconds(const HostWork& work, const HostProcessor& host, int64_t samples = 1,
                         int64_t launches = 0);

}  // namespace vtakit
