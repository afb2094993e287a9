// Sorts a source graph. ONNX asks for sorted nodes, but graph editors do not always leave them so.
#include <algorithm>
#include <cstdint>
#include <unordered_map>

#include "compiler/frontend/source/source.h"

namespace vtakit::importer {
namespace {

constexpr int kGiven = -1;

class Sorter {
 public:
  explicit Sorter(SourceGraph& graph) : graph_(graph), reads_(graph.nodes.size()) {
    for (const SourceInput& input : graph.inputs) define(input.name, kGiven);
    for (const auto& [name, tensor] : graph.initializers) define(name, kGiven);
    for (int node = 0; node < std::ssize(graph.nodes); ++node) {
      for (const std::string& output : graph.nodes[node].outputs) define(output, node);
    }
  }

  void sort() {
    const std::vector<bool> live = trace_from_outputs();
    states_.assign(live.size(), State::kWaiting);
    for (int node = 0; node < std::ssize(live); ++node) {
      if (live[node]) place(node);
    }
    graph_.nodes = std::move(sorted_);
  }

 private:
  enum class State : uint8_t { kWaiting, kOpen, kPlaced };

  void define(const std::string& name, int producer) {
    require(name.empty() || producers_.emplace(name, producer).second, "value '{}' is defined twice", name);
  }

  void note_read(const std::string& name, std::vector<int>& producers) {
    if (name.empty()) return;
    const auto found = producers_.find(name);
    if (found == producers_.end()) {
      graph_.captures.insert(name);
    } else if (found->second != kGiven) {
      producers.push_back(found->second);
    }
  }

  // Finds the live nodes, and those that each reads from.
  std::vector<bool> trace_from_outputs() {
    std::vector<bool> live(graph_.nodes.size());
    std::vector<int> pending;
    for (const std::string& output : graph_.outputs) note_read(output, pending);
    while (!pending.empty()) {
      const int node = pending.back();
      pending.pop_back();
      if (live[node]) continue;
      live[node] = true;
      for (const std::string& input : graph_.nodes[node].inputs) note_read(input, reads_[node]);
      for (const auto& [name, subgraph] : graph_.nodes[node].graphs) {
        for (const std::string& capture : subgraph.captures) note_read(capture, reads_[node]);
      }
      pending.insert(pending.end(), reads_[node].begin(), reads_[node].end());
    }
    return live;
  }

  // Depth first, on a stack of its own, since chains can be long.
  void place(int root) {
    std::vector<int> path{root};
    while (!path.empty()) {
      const int node = path.back();
      if (states_[node] != State::kPlaced && !reads_[node].empty()) {
        states_[node] = State::kOpen;
        path.push_back(reads_[node].back());
        reads_[node].pop_back();
        const SourceNode& next = graph_.nodes[path.back()];
        require(states_[path.back()] != State::kOpen, "the graph has a cycle through {} '{}'", next.op,
                next.name);
        continue;
      }
      if (states_[node] != State::kPlaced) sorted_.push_back(std::move(graph_.nodes[node]));
      states_[node] = State::kPlaced;
      path.pop_back();
    }
  }

  SourceGraph& graph_;
  std::unordered_map<std::string, int> producers_;
  std::vector<std::vector<int>> reads_;
  std::vector<State> states_;
  std::vector<SourceNode> sorted_;
};

}  // namespace

void sort_topologically(SourceGraph& graph) { Sorter(graph).sort(); }

}  // namespace vtakit::importer
