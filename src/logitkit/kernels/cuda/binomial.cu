// The log-loss of two classes and its gradient, in float64, from one read of a matrix that is stored by row.
//
// A block of THREADS threads works through tiles of rows. LANES neighbouring threads share a row. Each reads LOADS runs
// of VECTOR cells from ROWS rows, and keeps them in registers between the scores and the gradient. The caller sets
// these, the type CELL, IS_CENTRED, and the BLOCKS that share a multiprocessor. Every sum has a fixed order, so a fit
// gives the same bits each time.

constexpr int WARP = 32;
constexpr int COLUMNS = LOADS * VECTOR;  // a thread's
constexpr int GROUPS = THREADS / LANES;
constexpr int LANES_IN_A_WARP = LANES < WARP ? LANES : WARP;
constexpr int WARPS_A_ROW = LANES / LANES_IN_A_WARP;
constexpr int TILE_ROWS = GROUPS * ROWS;
static_assert(ROWS <= LANES_IN_A_WARP, "Each row's score and loss need a thread to themselves.");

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

// One instruction loads it.
struct alignas(VECTOR * sizeof(CELL)) Vector { CELL cells[VECTOR]; };

// A thread's part of a tile. Past the last row or column, the cells and the weight are zero.
struct Part {
    Vector vectors[ROWS][LOADS];
    int label;
    double weight, offset;
};

// The column of X that is this thread's c-th.
__device__ inline int column_of(int c) { return (c / VECTOR * LANES + threadIdx.x % LANES) * VECTOR + c % VECTOR; }

__device__ inline Part load(const Data& data, long long first_row) {
    Part part = {};
    const long long group_row = first_row + threadIdx.x / LANES;
    const int rows_left = data.rows - group_row < TILE_ROWS ? data.rows - group_row : TILE_ROWS;
    const CELL* cells = data.X + group_row * data.row_stride;
#pragma unroll
    for (int r = 0; r < ROWS; r++, cells += GROUPS * data.row_stride) {
#pragma unroll
        for (int v = 0; v < LOADS; v++) {
            const int column = column_of(v * VECTOR);
            if (r * GROUPS < rows_left && column < data.columns) {
                part.vectors[r][v] = *reinterpret_cast<const Vector*>(cells + column);
            }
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

// Over the lanes of this warp that share a row, the sum of the scores of row `lane % ROWS`. At each exchange a lane
// gives up half of its rows, so a row takes one or two shuffles and not five.
__device__ inline double sum_over_lanes(double (&scores)[ROWS]) {
#pragma unroll
    for (int half = ROWS / 2; half >= 1; half /= 2) {
        const bool keeps_upper = threadIdx.x & half;
#pragma unroll
        for (int r = 0; r < half; r++) {
            const double kept = keeps_upper ? scores[r + half] : scores[r];
            const double given = keeps_upper ? scores[r] : scores[r + half];
            scores[r] = kept + __shfl_xor_sync(0xffffffffu, given, half);
        }
    }
    double sum = scores[0];
#pragma unroll
    for (int apart = ROWS; apart < LANES_IN_A_WARP; apart *= 2) sum += __shfl_xor_sync(0xffffffffu, sum, apart);
    return sum;
}

// `sums` has a line for each block: the gradient, the intercept's gradient, and the loss.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) block_sums(
    const CELL* X, long long rows, long long columns, long long row_stride, const int* labels, const double* weights,
    const double* offsets, const double* centre, const double* theta, double* sums
) {
    __shared__ double partial_scores[WARPS_A_ROW][TILE_ROWS];
    __shared__ double residuals[TILE_ROWS];
    const Data data = {X, rows, columns, row_stride, labels, weights, offsets};
    const int lane = threadIdx.x % LANES, group = threadIdx.x / LANES;
    const bool has_own_row = threadIdx.x < TILE_ROWS;

    double coef[COLUMNS], own_centre[COLUMNS], gradient[COLUMNS] = {};
#pragma unroll
    for (int c = 0; c < COLUMNS; c++) {
        coef[c] = column_of(c) < columns ? theta[column_of(c)] : 0.0;
        own_centre[c] = IS_CENTRED && column_of(c) < columns ? centre[column_of(c)] : 0.0;
    }
    const double intercept = theta[columns];
    double intercept_gradient = 0.0, loss = 0.0;

    const long long stride = static_cast<long long>(gridDim.x) * TILE_ROWS;
    long long first_row = static_cast<long long>(blockIdx.x) * TILE_ROWS;
    for (Part next = load(data, first_row); first_row < rows; first_row += stride) {
        const Part part = next;
        next = load(data, first_row + stride);  // it arrives while this tile is worked on

        double x[ROWS][COLUMNS], scores[ROWS] = {};
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
#pragma unroll
            for (int c = 0; c < COLUMNS; c++) {
                x[r][c] = widened(part.vectors[r][c / VECTOR].cells[c % VECTOR]) - own_centre[c];
                scores[r] += x[r][c] * coef[c];
            }
        }
        const double partial_score = sum_over_lanes(scores);
        if (lane % WARP < ROWS) partial_scores[lane / WARP][lane % WARP * GROUPS + group] = partial_score;
        __syncthreads();

        double margin = 0.0, e = 0.0;
        if (has_own_row) {
            double score = intercept + part.offset;
            for (int warp = 0; warp < WARPS_A_ROW; warp++) score += partial_scores[warp][threadIdx.x];
            const double sign = part.label == 1 ? 1.0 : -1.0;
            margin = sign * score;
            e = exp(-fabs(margin));
            const double residual = -sign * part.weight * ((margin > 0.0 ? e : 1.0) / (1.0 + e));
            residuals[threadIdx.x] = residual;
            intercept_gradient += residual;
        }
        __syncthreads();

#pragma unroll
        for (int r = 0; r < ROWS; r++) {
#pragma unroll
            for (int c = 0; c < COLUMNS; c++) gradient[c] += residuals[r * GROUPS + group] * x[r][c];
        }
        // Last, so that no other warp waits for the logarithm.
        if (has_own_row) loss += part.weight * (log1p(e) + (margin > 0.0 ? 0.0 : -margin));
    }

    double* line = sums + blockIdx.x * (columns + 2);
#pragma unroll
    for (int c = 0; c < COLUMNS; c++) {
        const double sum = block_sum(gradient[c], LANES);
        if (group == 0 && column_of(c) < columns) line[column_of(c)] = sum;
    }
    intercept_gradient = block_sum(intercept_gradient, 1);
    loss = block_sum(loss, 1);
    if (threadIdx.x == 0) {
        line[columns] = intercept_gradient;
        line[columns + 1] = loss;
    }
}

// A block for each column.
extern "C" __global__ void __launch_bounds__(THREADS) add_lines(
    const double* lines, long long count, long long width, double* total
) {
    double sum = 0.0;
#pragma unroll 16
    for (long long line = threadIdx.x; line < count; line += THREADS) sum += lines[line * width + blockIdx.x];
    sum = block_sum(sum, 1);
    if (threadIdx.x == 0) total[blockIdx.x] = sum;
}
