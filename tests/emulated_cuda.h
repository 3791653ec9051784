// Just enough of CUDA to run the project's kernels on a CPU. Each thread of a block is a coroutine.
//
// A warp runs all the way to the next barrier before another starts, first to last in even blocks and last to first in
// odd ones. So a missing barrier gives a wrong sum.
#include <math.h>
#include <string.h>
#include <ucontext.h>

#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(...)

static struct { unsigned x; } threadIdx, blockIdx, gridDim;

namespace emulated {

enum Stop { AT_SHUFFLE, AT_BARRIER, AT_END };
using Word = long long;  // every argument is an address or a 64-bit count
using Kernel = void (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

static ucontext_t scheduler, threads[THREADS];
static char stacks[THREADS][1 << 15];
static Stop stop;
static Kernel kernel;
static const Word* words;

static void pause(Stop where) {
    stop = where;
    swapcontext(&threads[threadIdx.x], &scheduler);
}

static void run_thread() {
    kernel(words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], words[8], words[9]);
    pause(AT_END);
}

static void run_warp(unsigned warp) {
    do {
        for (unsigned lane = 0; lane < 32; lane++) {
            threadIdx.x = 32 * warp + (blockIdx.x % 2 ? 31 - lane : lane);
            swapcontext(&scheduler, &threads[threadIdx.x]);
        }
    } while (stop == AT_SHUFFLE);
}

extern "C" void launch(Kernel function, unsigned blocks, const Word* arguments) {
    kernel = function;
    words = arguments;
    gridDim.x = blocks;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
        for (int thread = 0; thread < THREADS; thread++) {
            getcontext(&threads[thread]);
            threads[thread].uc_stack.ss_sp = stacks[thread];
            threads[thread].uc_stack.ss_size = sizeof stacks[thread];
            makecontext(&threads[thread], run_thread, 0);
        }
        do {
            for (unsigned warp = 0; warp < THREADS / 32; warp++) run_warp(blockIdx.x % 2 ? THREADS / 32 - 1 - warp : warp);
        } while (stop != AT_END);
    }
}

}  // namespace emulated

static void __syncthreads() { emulated::pause(emulated::AT_BARRIER); }

static double __shfl_xor_sync(unsigned, double value, int mask) {
    static double offered[THREADS];
    offered[threadIdx.x] = value;
    emulated::pause(emulated::AT_SHUFFLE);
    value = offered[threadIdx.x ^ mask];
    emulated::pause(emulated::AT_SHUFFLE);
    return value;
}

static float __uint_as_float(unsigned bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double __hiloint2double(int high, int low) {
    const unsigned long long bits = static_cast<unsigned long long>(high) << 32 | static_cast<unsigned>(low);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
