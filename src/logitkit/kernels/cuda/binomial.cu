// The log-loss of two classes and its gradient, in float64, from one read of a matrix that is stored by row.
//
// A block of THREADS threads works through tiles of rows. LANES neighbouring threads share a row, and each keeps
// COLUMNS of its cells in registers between the score and the gradient. These three, and the type CELL, are set by
// the caller. Every sum has a fixed order, so a fit gives the same bits each time.

constexpr int WARP = 32;
constexpr int GROUPS = THREADS / LANES;
constexpr int WARPS_A_ROW = LANES > WARP ? LANES / WARP : 1;
constexpr int CELLS_A_THREAD = 16;
constexpr int ROWS = CELLS_A_THREAD / COLUMNS < LANES ? CELLS_A_THREAD / COLUMNS : LANES;  // a thread's, in each tile
constexpr int TILE_ROWS = GROUPS * ROWS;  // at most THREADS, so that each row's loss has a thread to itself

using float32 = float;
using float64 = double;
struct float16 { unsigned short bits; };
struct bfloat16 { unsigned short bits; };

__device__ inline double widened(double cell) { return cell; }

__device__ inline double widened(bfloat16 cell) { return __uint_as_float(static_cast<unsigned>(cell.bits) << 16); }

// With its exponent and fraction at the top of a double's, it is too small only by the difference of the two biases.
__device__ inline double widened(float16 cell) {
    const unsigned size = cell.bits & 0x7fffu, sign = cell.bits & 0x8000u;
    const unsigned not_finite = size >= 0x7c00u ? 0x7ff00000u : 0u;
    const double rebias = __hiloint2double((1023 + 1023 - 15) << 20, 0);
    return __hiloint2double(sign << 16 | size << 10 | not_finite, 0) * rebias;
}

struct Data {
    const CELL* X;
    long long rows, columns, row_stride;
    const int* labels;
    const double* weights;  // or null, as may be the offsets
    const double* offsets;
};

// A thread's part of a tile. Past the last row or column, the cells and the weight are zero.
struct Part {
    CELL cells[ROWS][COLUMNS];
    int label;
    double weight, offset;
};

__device__ inline Part load(const Data& data, long long first_row) {
    const int lane = threadIdx.x % LANES, group = threadIdx.x / LANES;
    Part part = {};
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        const long long row = first_row + r * GROUPS + group;
        const CELL* cells = data.X + row * data.row_stride + lane;
#pragma unroll
        for (int c = 0; c < COLUMNS; c++) {
            if (row < data.rows && c * LANES + lane < data.columns) part.cells[r][c] = cells[c * LANES];
        }
    }
    const long long own_row = first_row + threadIdx.x;
    if (threadIdx.x < TILE_ROWS && own_row < data.rows) {
        part.label = data.labels[own_row];
        part.weight = data.weights ? data.weights[own_row] : 1.0;
        part.offset = data.offsets ? data.offsets[own_row] : 0.0;
    }
    return part;
}

// The sum of `value` over the threads that are a multiple of `step` apart, for each of the first `step` threads.
__device__ inline double block_sum(double value, int step) {
    __shared__ double values[THREADS];
    values[threadIdx.x] = value;
    for (int half = THREADS / 2; half >= step; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) values[threadIdx.x] += values[threadIdx.x + half];
    }
    const double sum = values[threadIdx.x];
    __syncthreads();
    return sum;
}

// `sums` has a line for each block: the gradient, the intercept's gradient, and the loss.
extern "C" __global__ void __launch_bounds__(THREADS, COLUMNS <= 4 ? 2 : 1) block_sums(
    const CELL* X, long long rows, long long columns, long long row_stride, const int* labels, const double* weights,
    const double* offsets, const double* centre, const double* theta, double* sums
) {
    __shared__ double partial_scores[WARPS_A_ROW][TILE_ROWS];
    __shared__ double residuals[TILE_ROWS];
    const Data data = {X, rows, columns, row_stride, labels, weights, offsets};
    const int lane = threadIdx.x % LANES, group = threadIdx.x / LANES;

    double coef[COLUMNS], own_centre[COLUMNS], gradient[COLUMNS] = {};
#pragma unroll
    for (int c = 0; c < COLUMNS; c++) {
        const int column = c * LANES + lane;
        coef[c] = column < columns ? theta[column] : 0.0;
        own_centre[c] = column < columns ? centre[column] : 0.0;
    }
    const double intercept = theta[columns];
    double intercept_gradient = 0.0, loss = 0.0;

    const long long stride = static_cast<long long>(gridDim.x) * TILE_ROWS;
    long long first_row = static_cast<long long>(blockIdx.x) * TILE_ROWS;
    for (Part next = load(data, first_row); first_row < rows; first_row += stride) {
        const Part part = next;
        next = load(data, first_row + stride);  // it arrives while this tile is worked on

        double x[ROWS][COLUMNS];
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            double score = 0.0;
#pragma unroll
            for (int c = 0; c < COLUMNS; c++) {
                x[r][c] = widened(part.cells[r][c]) - own_centre[c];
                score += x[r][c] * coef[c];
            }
#pragma unroll
            for (int apart = 1; apart < LANES && apart < WARP; apart *= 2) {
                score += __shfl_xor_sync(0xffffffffu, score, apart);
            }
            if (lane % WARP == 0) partial_scores[lane / WARP][r * GROUPS + group] = score;
        }
        __syncthreads();

        if (threadIdx.x < TILE_ROWS) {
            double score = intercept + part.offset;
            for (int warp = 0; warp < WARPS_A_ROW; warp++) score += partial_scores[warp][threadIdx.x];
            const double sign = part.label == 1 ? 1.0 : -1.0;
            const double margin = sign * score, e = exp(-fabs(margin));
            const double residual = -sign * part.weight * ((margin > 0.0 ? e : 1.0) / (1.0 + e));
            residuals[threadIdx.x] = residual;
            intercept_gradient += residual;
            loss += part.weight * (log1p(e) + (margin > 0.0 ? 0.0 : -margin));
        }
        __syncthreads();

#pragma unroll
        for (int r = 0; r < ROWS; r++) {
#pragma unroll
            for (int c = 0; c < COLUMNS; c++) gradient[c] += residuals[r * GROUPS + group] * x[r][c];
        }
    }

    double* line = sums + blockIdx.x * (columns + 2);
#pragma unroll
    for (int c = 0; c < COLUMNS; c++) {
        const double sum = block_sum(gradient[c], LANES);
        if (group == 0 && c * LANES + lane < columns) line[c * LANES + lane] = sum;
    }
    intercept_gradient = block_sum(intercept_gradient, 1);
    loss = block_sum(loss, 1);
    if (threadIdx.x == 0) {
        line[columns] = intercept_gradient;
        line[columns + 1] = loss;
    }
}

// A block for each run of WARP columns.
extern "C" __global__ void __launch_bounds__(THREADS) add_lines(
    const double* lines, long long count, long long width, double* total
) {
    const int column = blockIdx.x * WARP + threadIdx.x % WARP;
    double sum = 0.0;
    for (long long line = threadIdx.x / WARP; line < count && column < width; line += THREADS / WARP) {
        sum += lines[line * width + column];
    }
    sum = block_sum(sum, WARP);
    if (threadIdx.x < WARP && column < width) total[column] = sum;
}
