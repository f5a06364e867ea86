#include "support/affine_fixture.h"

namespace {

struct Executable : Owned<cudaGraphExec_t, cudaGraphExecDestroy> {
    explicit Executable(cudaGraph_t graph) { CUDA_CHECK(cudaGraphInstantiateWithFlags(&handle, graph, 0)); }
};

class Graphs : public AffineFixture {
protected:
    template <class Work>
    void capture(Graph& into, Work enqueue) {
        CUDA_CHECK(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed));
        enqueue();
        CUDA_CHECK(cudaStreamEndCapture(stream(), &into.handle));
    }

    void run(cudaGraphExec_t executable) {
        CUDA_CHECK(cudaGraphLaunch(executable, stream()));
        stream().wait();
    }

    // The parameters of a kernel node. They point into this object.
    struct AffineNode {
        int* values;
        int factor, offset, count = kCount;
        void* arguments[4] = {&values, &count, &factor, &offset};
        cudaKernelNodeParams parameters{reinterpret_cast<void*>(affine), kBlocks, kThreads, 0, arguments, nullptr};
    };

    Graph graph;
};

}  // namespace

TEST_F(Graphs, captured_work_runs_once_for_each_launch) {
    capture(graph, [&] { enqueue_affine(stream(), data(), 2, 1); });
    Executable executable(graph);
    for (int i = 0; i < 3; ++i) run(executable);
    expect_data([](int x) { return 8 * x + 7; });
}

TEST_F(Graphs, capture_forks_and_joins) {
    DeviceArray<int> other(input);
    Stream branch;
    capture(graph, [&] {
        order_after(branch, stream());
        delay<<<1, 1, 0, branch>>>();
        enqueue_affine(branch, other, 5, 0);
        enqueue_affine(stream(), data(), 2, 1);
        order_after(stream(), branch);
        accumulate_into<<<kBlocks, kThreads, 0, stream()>>>(data(), other, kCount);
    });
    run(Executable(graph));
    expect_data([](int x) { return 7 * x + 1; });
}

TEST_F(Graphs, explicit_copy_and_kernel_nodes) {
    DeviceArray<int> scratch(input);
    AffineNode step{scratch, 3, 1};
    cudaGraphNode_t kernel, copy;
    CUDA_CHECK(cudaGraphCreate(&graph.handle, 0));
    CUDA_CHECK(cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &step.parameters));
    CUDA_CHECK(cudaGraphAddMemcpyNode1D(&copy, graph, &kernel, 1, data(), scratch, kBytes, cudaMemcpyDeviceToDevice));
    run(Executable(graph));
    expect_data([](int x) { return 3 * x + 1; });
}

TEST_F(Graphs, kernel_arguments_change_after_instantiation) {
    AffineNode before{data(), 3, 1}, after{data(), 2, 5};
    cudaGraphNode_t kernel;
    CUDA_CHECK(cudaGraphCreate(&graph.handle, 0));
    CUDA_CHECK(cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &before.parameters));
    Executable executable(graph);
    run(executable);
    CUDA_CHECK(cudaGraphExecKernelNodeSetParams(executable, kernel, &after.parameters));
    run(executable);
    expect_data([](int x) { return (3 * x + 1) * 2 + 5; });
}

TEST_F(Graphs, child_graph_used_twice) {
    Graph child;
    capture(child, [&] { enqueue_affine(stream(), data(), 3, 1); });
    cudaGraphNode_t first, second;
    CUDA_CHECK(cudaGraphCreate(&graph.handle, 0));
    CUDA_CHECK(cudaGraphAddChildGraphNode(&first, graph, nullptr, 0, child));
    CUDA_CHECK(cudaGraphAddChildGraphNode(&second, graph, &first, 1, child));
    run(Executable(graph));
    expect_data([](int x) { return 9 * x + 4; });
}

TEST_F(Graphs, allocation_nodes) {
    SKIP_WITHOUT(cudaDevAttrMemoryPoolsSupported, "memory pools");
    capture(graph, [&] {
        int* scratch = nullptr;
        CUDA_CHECK(cudaMallocAsync(&scratch, kBytes, stream()));
        CUDA_CHECK(cudaMemsetAsync(scratch, 0, kBytes, stream()));
        enqueue_affine(stream(), scratch, 1, 7);
        accumulate_into<<<kBlocks, kThreads, 0, stream()>>>(data(), scratch, kCount);
        CUDA_CHECK(cudaFreeAsync(scratch, stream()));
    });
    Executable executable(graph);
    run(executable);
    run(executable);
    expect_data([](int x) { return x + 14; });
}
