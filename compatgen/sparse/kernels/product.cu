// out = alpha * A x + beta * out, for a vector or a matrix x, over any of three storages.
//
// An item is a row or, with SPLIT, a piece of one. LANES threads share an item's non-zeros; each
// holds REPEAT packs of PACK neighbouring columns of the result. A block is (LANES * groups) wide
// and covers blockDim.y items; gridDim.y tiles the columns, so one tile of x can stay in the cache.
//
// STORAGE is one of the readers below. Padding has column -1 and is never multiplied.

struct Arguments : Call<VALUE, VALUE> {
  SUM* partials;
  const OFFSET *starts, *stops;
  const void* columns;
  const VALUE* values;
  const int* targets;  // with SPLIT: an item's row, or ~slot in `partials`
  i64 x_row, x_column, out_row, out_column;
  i64 items, width, columns_of_a, stored;
};

// Loads what is read once. With ONCE, the matrix is too large to stay cached, and leaves room for x.
template <int Bytes> struct Bits;
template <> struct Bits<2> { typedef unsigned short type; };
template <> struct Bits<4> { typedef unsigned type; };
template <> struct Bits<8> { typedef uint2 type; };
template <> struct Bits<16> { typedef uint4 type; };

template <bool Once, class T> __device__ T load(const T* from) {
  typedef typename Bits<sizeof(T)>::type Word;
  union { Word word; T value; } both;
  both.word = Once ? __ldcs((const Word*)from) : __ldg((const Word*)from);
  return both.value;
}

// CSR, and BSR with blocks of BLOCK_ROWS x BLOCK_COLUMNS. With BORROWED, the caller may have changed
// the arrays since they were validated: a bad index then gives NaN, and never a stray read.
struct csr {
  const Arguments& a;
  i64 first;
  unsigned count, row_in_block;

  __device__ csr(const Arguments& a, i64 item) : a(a), row_in_block(item % BLOCK_ROWS) {
    i64 stop = a.stops[item / BLOCK_ROWS];
    first = a.starts[item / BLOCK_ROWS];
    if (BORROWED && (first < 0 || stop > a.stored || stop < first)) first = stop = 0;
    count = (stop - first) * BLOCK_COLUMNS;
  }
  __device__ int read(unsigned k, VALUE& value) const {
    const i64 block = first + k / BLOCK_COLUMNS;
    const INDEX column = load<ONCE>((const INDEX*)a.columns + block);
    const i64 place = (block * BLOCK_ROWS + row_in_block) * BLOCK_COLUMNS + k % BLOCK_COLUMNS;
    value = load<ONCE>(a.values + place);
    if (BORROWED && (unsigned long long)column >= a.columns_of_a / BLOCK_COLUMNS) {
      memset(&value, 0xff, sizeof value);
      return 0;
    }
    return int(column) * BLOCK_COLUMNS + k % BLOCK_COLUMNS;
  }
};

// Slices of 32 items, stored slot by slot, so that a warp reads whole cache lines.
struct slice {
  const VALUE* values;
  i64 first;
  unsigned count, lane;
  int base;

  __device__ slice(const Arguments& a, i64 item) : lane(item & 31) {
    const int4 header = __ldg((const int4*)a.starts + (item >> 5));
    first = header.x, count = header.y, base = header.z;
    values = a.values + first * 32 + lane;
  }
};

// Each entry has its column as an INDEX, counted from the slice's lowest column.
struct sliced : slice {
  const INDEX* columns;

  __device__ sliced(const Arguments& a, i64 item)
      : slice(a, item), columns((const INDEX*)a.columns + first * 32 + lane) {}
  __device__ int read(unsigned k, VALUE& value) const {
    const INDEX offset = load<ONCE>(columns + k * 32);
    value = load<ONCE>(values + k * 32);
    return offset == INDEX(-1) ? -1 : base + int(offset);
  }
};

// A slot is one diagonal: the column of its first lane, and a mask of the lanes that have an entry.
struct diagonal : slice {
  const int2* slots;

  __device__ diagonal(const Arguments& a, i64 item)
      : slice(a, item), slots((const int2*)a.columns + first) {}
  __device__ int read(unsigned k, VALUE& value) const {
    const int2 slot = __ldg(slots + k);
    value = load<ONCE>(values + k * 32);
    return slot.y >> lane & 1 ? slot.x + int(lane) : -1;
  }
};

struct alignas(PACK * sizeof(VALUE)) Pack { VALUE at[PACK]; };

__device__ void multiply(const Arguments& a, const STORAGE& row, i64 item, int first, int step) {
  const VALUE* x[REPEAT];
#pragma unroll
  for (int r = 0; r < REPEAT; ++r)  // Past the last column, repeat the first and drop the result.
    x[r] = a.x + (r && first + r * step >= a.width ? first : first + r * step) * a.x_column;

  SUM sums[REPEAT][PACK] = {};
  for (unsigned k = threadIdx.x % LANES; k < row.count; k += LANES * UNROLL) {
    int columns[UNROLL];
    VALUE values[UNROLL];
    Pack packs[UNROLL][REPEAT];
#pragma unroll
    for (int u = 0; u < UNROLL; ++u)
      columns[u] = k + u * LANES < row.count ? row.read(k + u * LANES, values[u]) : -1;
#pragma unroll
    for (int u = 0; u < UNROLL; ++u)
#pragma unroll
      for (int r = 0; r < REPEAT; ++r)
        if (columns[u] >= 0)
          packs[u][r] = load<false>((const Pack*)(x[r] + i64(columns[u]) * STRIDE(a.x_row)));
#pragma unroll
    for (int u = 0; u < UNROLL; ++u)
#pragma unroll
      for (int r = 0; r < REPEAT; ++r)
#pragma unroll
        for (int p = 0; p < PACK; ++p)
          if (columns[u] >= 0)
            sums[r][p] = mad(widen(values[u]), widen(packs[u][r].at[p]), sums[r][p]);
  }

#pragma unroll
  for (int r = 0; r < REPEAT; ++r)
#pragma unroll
    for (int p = 0; p < PACK; ++p) sums[r][p] = sum_over_lanes<LANES>(sums[r][p]);
  if (threadIdx.x % LANES) return;

  const i64 target = SPLIT ? a.targets[item] : item;
#pragma unroll
  for (int r = 0; r < REPEAT; ++r) {
    const int column = first + r * step;
    if (r && column >= a.width) break;
    if (SPLIT && target < 0) {
#pragma unroll
      for (int p = 0; p < PACK; ++p) a.partials[~target * a.width + column + p] = sums[r][p];
    } else {
      Pack* to = (Pack*)(a.out + target * a.out_row + column * a.out_column);
      Pack result;
      if (!a.beta.is_zero()) result = *to;
#pragma unroll
      for (int p = 0; p < PACK; ++p) a.finish(sums[r][p], result.at[p]);
      *to = result;
    }
  }
}

extern "C" __global__ void __launch_bounds__(256) product(const Arguments a) {
  const i64 item = blockIdx.x * i64(blockDim.y) + threadIdx.y;
  if (item >= a.items) return;
  const STORAGE row(a, item);
  if (VECTOR) return multiply(a, row, item, 0, 0);
  const int step = blockDim.x / LANES * PACK;
  const int start = blockIdx.y * step * REPEAT + threadIdx.x / LANES * PACK;
  for (int first = start; first < a.width; first += gridDim.y * step * REPEAT)
    multiply(a, row, item, first, step);
}

struct GatherArguments : Call<VALUE, VALUE> {
  const SUM* partials;
  const int *rows, *first_slots;
  i64 out_row, out_column, count, width;
};

// Adds up the pieces of the rows that were split, in a fixed order: a warp for each result.
extern "C" __global__ void gather(const GatherArguments a) {
  const i64 result = thread_number() / 32, row = result / a.width, column = result % a.width;
  if (row >= a.count) return;
  SUM sum = {};
  for (int slot = a.first_slots[row] + threadIdx.x % 32; slot < a.first_slots[row + 1]; slot += 32)
    sum = sum + a.partials[slot * a.width + column];
  sum = sum_over_lanes<32>(sum);
  if (threadIdx.x % 32 == 0) a.finish(sum, a.out[a.rows[row] * a.out_row + column * a.out_column]);
}
