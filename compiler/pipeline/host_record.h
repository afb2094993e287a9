// What a module remembers of the host's share of its work, so that a report can give the whole time.
#pragma once

#include "compiler/host/cost/host_cost.h"
#include "runtime/module/module.h"

namespace vtakit {

struct HostRecord {
  HostWork work;
  HostProcessor processor;  // of the board that the module was compiled for
};

void attach_host_record(runtime::Module& module, const HostRecord& record);

// A module of vtakit 0.2 has none. Its work is then counted from its layers and steps, for default_host().
HostRecord host_record_of(const runtime::Module& module);

}  // namespace vtakit
