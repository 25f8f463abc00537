// The API of aotpack/host/graphs.h, but for capturing.
#include "graphs.h"

#include <algorithm>
#include <memory>
#include <unordered_set>

using namespace aotpack::programs;

namespace {

struct Step {
  const hipGraphNode* origin;  // only compared: the graph may be gone
  Work work;
};

// A node can name only earlier ones when it's added, so one round is enough unless edges were added later.
std::vector<Step> in_order(const ihipGraph& graph) {
  std::vector<Step> steps;
  std::unordered_set<const hipGraphNode*> placed;
  const auto is_placed = [&](const hipGraphNode* node) { return placed.contains(node); };
  while (steps.size() < graph.nodes.size()) {
    const size_t before = steps.size();
    for (const hipGraphNode& node : graph.nodes)
      if (std::all_of(node.after.begin(), node.after.end(), is_placed) && placed.insert(&node).second)
        steps.push_back({&node, node.work});
    require(steps.size() > before);  // a cycle
  }
  return steps;
}

Work child_work(std::vector<Step> steps) {
  return {hipGraphNodeTypeGraph, [steps = std::move(steps)](const Current& current, hipStream_t stream) {
            for (const Step& step : steps) step.work.queue(current, stream);
          }};
}

}  // namespace

struct hipGraphExec {
  // Launches of one graph never overlap, even on different streams: each waits for the one before it.
  void launch(hipStream_t stream) {
    if (is_capturing(stream)) return submit(stream, child_work(steps));
    const std::lock_guard lock(mutex);
    if (!finished) {
      check(hipEventCreateWithFlags(&finished, hipEventDisableTiming));
    } else if (stream != last_stream || stream == hipStreamPerThread) {
      check(hipStreamWaitEvent(stream, finished));
    }
    last_stream = stream;
    const Current current;
    for (const Step& step : steps) step.work.queue(current, driver_stream(stream));
    check(hipEventRecord(finished, stream));
  }

  ~hipGraphExec() {
    if (finished) hipEventDestroy(finished);
  }

  std::vector<Step> steps;
  std::mutex mutex = {};
  hipEvent_t finished = nullptr;
  hipStream_t last_stream = nullptr;
};

namespace {

template <typename MakeWork>
hipError_t add_node(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after, size_t count, MakeWork make) {
  return api([&] {
    require(node && graph && (after || count == 0));
    for (size_t index = 0; index < count; ++index) require(out(after[index]).graph == graph);
    *node = graph->add(make(), {after, after + count});
  });
}

hipGraphExecUpdateResult compare(const std::vector<Step>& old, const std::vector<Step>& next,
                                 hipGraphNode_t& differing) {
  if (old.size() != next.size()) return hipGraphExecUpdateErrorTopologyChanged;
  for (size_t index = 0; index < old.size(); ++index) {
    if (old[index].work.type == next[index].work.type) continue;
    differing = const_cast<hipGraphNode*>(next[index].origin);
    return hipGraphExecUpdateErrorNodeTypeChanged;
  }
  return hipGraphExecUpdateSuccess;
}

}  // namespace

hipError_t hipGraphCreate(hipGraph_t* graph, unsigned flags) {
  return api([&] {
    require(graph && flags == 0);
    *graph = new ihipGraph;
  });
}

hipError_t hipGraphClone(hipGraph_t* clone, hipGraph_t graph) {
  return api([&] {
    auto made = std::make_unique<ihipGraph>();
    std::unordered_map<const hipGraphNode*, hipGraphNode*> twins;
    for (const hipGraphNode& node : out(graph).nodes) twins[&node] = made->add(node.work, node.after);
    for (hipGraphNode& node : made->nodes)
      for (hipGraphNode*& earlier : node.after) earlier = twins[earlier];
    require(clone != nullptr);
    *clone = made.release();
  });
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  return api([&] { delete &out(graph); });
}

hipError_t hipGraphGetNodes(hipGraph_t graph, hipGraphNode_t* nodes, size_t* count) {
  return api([&] {
    const size_t room = out(count), total = out(graph).nodes.size();
    *count = nodes ? std::min(room, total) : total;
    auto node = graph->nodes.begin();
    for (size_t index = 0; nodes && index < room; ++index) nodes[index] = index < total ? &*node++ : nullptr;
  });
}

hipError_t hipGraphNodeGetType(hipGraphNode_t node, hipGraphNodeType* type) {
  return api([&] { out(type) = out(node).work.type; });
}

hipError_t hipGraphAddDependencies(hipGraph_t graph, const hipGraphNode_t* from, const hipGraphNode_t* to,
                                   size_t count) {
  return api([&] {
    require(graph && ((from && to) || count == 0));
    for (size_t index = 0; index < count; ++index)
      require(out(from[index]).graph == graph && out(to[index]).graph == graph && from[index] != to[index]);
    for (size_t index = 0; index < count; ++index) to[index]->after.push_back(from[index]);
  });
}

hipError_t hipGraphAddKernelNode(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after, size_t count,
                                 const hipKernelNodeParams* launch) {
  return add_node(node, graph, after, count, [&] { return launch_work(out(launch)); });
}

hipError_t hipGraphAddMemcpyNode(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after, size_t count,
                                 const hipMemcpy3DParms* copy) {
  return add_node(node, graph, after, count, [&] { return copy_work(out(copy)); });
}

hipError_t hipGraphAddMemcpyNode1D(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after, size_t count,
                                   void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  return add_node(node, graph, after, count, [&] { return copy_work(to, from, bytes, kind); });
}

hipError_t hipGraphAddMemsetNode(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after, size_t count,
                                 const hipMemsetParams* fill) {
  return add_node(node, graph, after, count, [&] { return fill_work(out(fill)); });
}

hipError_t hipGraphAddHostNode(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after, size_t count,
                               const hipHostNodeParams* call) {
  return add_node(node, graph, after, count, [&] { return host_work(out(call)); });
}

hipError_t hipGraphAddChildGraphNode(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after, size_t count,
                                     hipGraph_t child) {
  return add_node(node, graph, after, count, [&] { return child_work(in_order(out(child))); });
}

hipError_t hipGraphAddEventRecordNode(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after, size_t count,
                                      hipEvent_t event) {
  return add_node(node, graph, after, count, [&] { return record_work(event); });
}

hipError_t hipGraphAddEventWaitNode(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after, size_t count,
                                    hipEvent_t event) {
  return add_node(node, graph, after, count, [&] { return wait_work(event); });
}

hipError_t hipGraphAddEmptyNode(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after, size_t count) {
  return add_node(node, graph, after, count, [] { return no_work(hipGraphNodeTypeEmpty); });
}

hipError_t hipGraphKernelNodeSetParams(hipGraphNode_t node, const hipKernelNodeParams* launch) {
  return api([&] {
    require(out(node).work.type == hipGraphNodeTypeKernel);
    node->work = launch_work(out(launch));
  });
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph, unsigned long long) {
  return api([&] {
    require(executable && graph);
    *executable = new hipGraphExec{in_order(*graph)};
  });
}

hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph, hipGraphNode_t* bad_node, char* log,
                               size_t log_size) {
  if (bad_node) *bad_node = nullptr;
  if (log && log_size > 0) *log = 0;
  return hipGraphInstantiateWithFlags(executable, graph);
}

hipError_t hipGraphExecKernelNodeSetParams(hipGraphExec_t executable, hipGraphNode_t node,
                                           const hipKernelNodeParams* launch) {
  return api([&] {
    for (Step& step : out(executable).steps) {
      if (step.origin != node || step.work.type != hipGraphNodeTypeKernel) continue;
      step.work = launch_work(out(launch));
      return;
    }
    throw hipErrorInvalidValue;
  });
}

hipError_t hipGraphExecUpdate(hipGraphExec_t executable, hipGraph_t graph, hipGraphNode_t* bad_node,
                              hipGraphExecUpdateResult* result) {
  return api([&] {
    const std::vector<Step> next = in_order(out(graph));
    hipGraphNode_t differing = nullptr;
    out(result) = compare(out(executable).steps, next, differing);
    if (bad_node) *bad_node = differing;
    require(*result == hipGraphExecUpdateSuccess, hipErrorGraphExecUpdateFailure);
    for (size_t index = 0; index < next.size(); ++index) executable->steps[index].work = next[index].work;
  });
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  return api([&] { out(executable).launch(stream); });
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  return api([&] { delete &out(executable); });
}
