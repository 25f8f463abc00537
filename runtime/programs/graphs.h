// Graphs are kept here, and replayed through the calls that any stream has. HIP's own graphs were beta until 7.0, and
// the structs that describe their nodes have changed between releases.
#pragma once

#include <list>
#include <vector>

#include "work.h"

struct hipGraphNode {
  ihipGraph* graph;
  aotpack::programs::Work work;
  std::vector<hipGraphNode*> after;
};

struct ihipGraph {
  hipGraphNode* add(aotpack::programs::Work work, std::vector<hipGraphNode*> after) {
    return &nodes.emplace_back(this, std::move(work), std::move(after));
  }

  std::list<hipGraphNode> nodes;  // in the order that they were added
};
