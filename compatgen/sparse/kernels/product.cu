// out = alpha * A x + beta * out, for a vector or a matrix x, over any of four storages.
//
// An item is ROWS rows or, with SPLIT, a piece of a row. LANES threads share its entries; each
// holds REPEAT packs of PACK neighbouring columns of the result, and has UNROLL entries in flight.
// A block is (LANES * groups) wide and covers blockDim.y items. The grid tiles the columns, so that
// one tile of x can stay in the cache. With CROWD, an item of more entries than that waits until
// the whole block can share it.
//
// STORAGE is one of the readers below. Padding is never multiplied, so it cannot spread a NaN.

struct Arguments : Call<VALUE, VALUE> {
  SUM* partials;
  const OFFSET *starts, *stops;
  const void* columns;
  const VALUE* values;
  const int* targets;  // with SPLIT: an item's row, or ~slot in `partials`
  i64 x_row, x_column, out_row, out_column;
  i64 items, width, rows_of_a, columns_of_a, stored;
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

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; ++i)

// One column of an item. For a single row, padding has column -1; `rows` marks several rows' entries.
struct Entry {
  int column;
  unsigned rows;
  VALUE values[ROWS];

  __device__ bool is_in(int row) const { return ROWS == 1 ? column >= 0 : rows >> row & 1; }
};

// CSR, and BSR with blocks of BLOCK_ROWS x BLOCK_COLUMNS. With BORROWED, the caller may have changed
// the arrays since they were validated: a bad index then gives NaN, and never a stray read.
struct csr {
  unsigned first, count, row_in_block;

  __device__ void open(const Arguments& a, unsigned item) {
    const OFFSET start = __ldg(a.starts + item / BLOCK_ROWS), stop = __ldg(a.stops + item / BLOCK_ROWS);
    const bool is_bad = BORROWED && (start < 0 || stop > OFFSET(a.stored) || stop < start);
    first = start, count = is_bad ? 0 : (stop - start) * BLOCK_COLUMNS, row_in_block = item % BLOCK_ROWS;
  }
  __device__ int read(const Arguments& a, unsigned k, Entry& entry) const {
    const unsigned block = first + k / BLOCK_COLUMNS;
    const INDEX column = load<ONCE>((const INDEX*)a.columns + block);
    const unsigned place = (block * BLOCK_ROWS + row_in_block) * BLOCK_COLUMNS + k % BLOCK_COLUMNS;
    entry.values[0] = load<ONCE>(a.values + place);
    if (BORROWED && (column < 0 || column >= int(a.columns_of_a) / BLOCK_COLUMNS)) {
      memset(entry.values, 0xff, sizeof(VALUE));
      return 0;
    }
    return int(column) * BLOCK_COLUMNS + k % BLOCK_COLUMNS;
  }
};

// Slices of 32 items, stored slot by slot, so that a warp reads whole cache lines.
struct slice {
  unsigned first, count, lane;
  int base;

  __device__ void open(const Arguments& a, unsigned item) {
    const int4 header = __ldg((const int4*)a.starts + item / 32);
    first = header.x, count = header.y, base = header.z, lane = item % 32;
  }
  template <class T> __device__ T at(const T* array, unsigned k) const {
    return load<ONCE>(array + (first * 32 + lane) + k * 32);
  }
};

// Each entry has its column as an INDEX, counted from the slice's lowest column.
struct sliced : slice {
  __device__ int read(const Arguments& a, unsigned k, Entry& entry) const {
    const INDEX offset = at((const INDEX*)a.columns, k);
    entry.values[0] = at(a.values, k);
    return offset == INDEX(-1) ? -1 : base + int(offset);
  }
};

// A slot is one diagonal: the column of its first lane, and a mask of the lanes that have an entry.
struct diagonal : slice {
  __device__ int read(const Arguments& a, unsigned k, Entry& entry) const {
    const int2 slot = __ldg((const int2*)a.columns + first + k);
    entry.values[0] = at(a.values, k);
    return slot.y >> lane & 1 ? slot.x + int(lane) : -1;
  }
};

// ROWS neighbouring rows share a list of columns, so each row of x is loaded once for all of them.
// The top bits of a column mark the rows that have it.
struct grouped : csr {
  static constexpr int per_load = ROWS * sizeof(VALUE) <= 16 ? ROWS : 16 / sizeof(VALUE);
  struct alignas(per_load * sizeof(VALUE)) Values { VALUE at[per_load]; };

  __device__ int read(const Arguments& a, unsigned k, Entry& entry) const {
    const unsigned word = load<false>((const unsigned*)a.columns + first + k);
    EACH(i, ROWS / per_load) {
      const Values some = load<false>((const Values*)a.values + i64(first + k) * (ROWS / per_load) + i);
      EACH(j, per_load) entry.values[i * per_load + j] = some.at[j];
    }
    entry.rows = word >> (32 - ROWS);
    return word << ROWS >> ROWS;
  }
};

struct alignas(PACK * sizeof(VALUE)) Pack { VALUE at[PACK]; };

// A thread's columns of the result. Past the last column it reads column 0 and drops the sums.
struct Columns {
  int first, step;

  __device__ int operator[](int r) const { return VECTOR ? 0 : first + r * step; }
  __device__ bool has(const Arguments& a, int r) const { return VECTOR || (*this)[r] < int(a.width); }
  __device__ const VALUE* of_x(const Arguments& a, int r) const {
    return a.x + (has(a, r) ? (*this)[r] : 0) * (PACK > 1 ? 1 : a.x_column);
  }
};

// A thread's share of one item.
struct Share {
  STORAGE row;
  SUM sums[ROWS][REPEAT][PACK] = {};

  // Adds entries k, k + stride and so on; then the first of the LANES threads holds their sum.
  __device__ void add(const Arguments& a, const Columns& own, unsigned k, unsigned stride) {
#pragma unroll 1
    for (; k < row.count; k += stride * UNROLL) {
      Entry entries[UNROLL];
      Pack packs[UNROLL][REPEAT];
      EACH(u, UNROLL) {
        entries[u].rows = 0;
        entries[u].column = k + u * stride < row.count ? row.read(a, k + u * stride, entries[u]) : -1;
      }
      EACH(u, UNROLL) EACH(r, REPEAT) {  // Padding reads a valid address too, which saves a branch.
        const i64 offset = i64(max(entries[u].column, 0)) * STRIDE(a.x_row);
        packs[u][r] = load<false>((const Pack*)(own.of_x(a, r) + offset));
      }
      EACH(u, UNROLL) EACH(i, ROWS) EACH(r, REPEAT) EACH(p, PACK) {
        SUM& sum = sums[i][r][p];
        if (entries[u].is_in(i)) sum = mad(widen(entries[u].values[i]), widen(packs[u][r].at[p]), sum);
      }
    }
    EACH(i, ROWS) EACH(r, REPEAT) EACH(p, PACK) sums[i][r][p] = sum_over_lanes<LANES>(sums[i][r][p]);
  }

  __device__ void write(const Arguments& a, unsigned item, const Columns& own) const {
    if (threadIdx.x % LANES) return;
    EACH(i, ROWS) EACH(r, REPEAT) {
      const int target = SPLIT ? a.targets[item] : item * ROWS + i;
      if (!own.has(a, r) || (i && target >= int(a.rows_of_a))) continue;
      if (SPLIT && target < 0) {
        EACH(p, PACK) a.partials[~target * a.width + own[r] + p] = sums[i][r][p];
      } else {
        Pack* to = (Pack*)(a.out + target * a.out_row + own[r] * (PACK > 1 ? 1 : a.out_column));
        Pack result;
        if (a.adds) result = *to;
        EACH(p, PACK) a.finish(sums[i][r][p], result.at[p]);
        *to = result;
      }
    }
  }
};

// One long item, by all the threads of a block.
__device__ void multiply_together(const Arguments& a, unsigned item, const Columns& own) {
  __shared__ SUM pool[CROWD ? REPEAT : 1][CROWD ? PACK : 1][CROWD ? 256 / LANES : 1];
  const unsigned groups = blockDim.x / LANES, place = threadIdx.y * groups + threadIdx.x / LANES;
  const bool leads = threadIdx.x % LANES == 0;
  Share share;
  share.row.open(a, item);
  share.add(a, own, threadIdx.y * LANES + threadIdx.x % LANES, blockDim.y * LANES);
  for (unsigned left = blockDim.y; left > 1;) {  // Each round keeps an eighth of the rows of threads.
    const unsigned kept = (left + 7) / 8;
    if (leads && threadIdx.y < left) EACH(r, REPEAT) EACH(p, PACK) pool[r][p][place] = share.sums[0][r][p];
    __syncthreads();
    for (unsigned y = kept; leads && threadIdx.y < kept && threadIdx.y + y < left; y += kept)
      EACH(r, REPEAT) EACH(p, PACK) share.sums[0][r][p] = share.sums[0][r][p] + pool[r][p][place + y * groups];
    __syncthreads();
    left = kept;
  }
  if (threadIdx.y == 0) share.write(a, item, own);
}

extern "C" __global__ void __launch_bounds__(256) product(const Arguments a) {
  follow_previous_kernel();
  __shared__ unsigned crowded[CROWD ? 256 : 1], crowded_count;
  if (CROWD) {
    if (threadIdx.x == 0 && threadIdx.y == 0) crowded_count = 0;
    __syncthreads();
  }
  const int step = blockDim.x / LANES * PACK, tile = blockIdx.z * gridDim.y + blockIdx.y;
  const Columns own{tile * step * REPEAT + int(threadIdx.x / LANES * PACK), step};
  const unsigned item = blockIdx.x * blockDim.y + threadIdx.y;
  if (item < unsigned(a.items)) {
    Share share;
    share.row.open(a, item);
    if (!CROWD || share.row.count <= CROWD) {
      share.add(a, own, threadIdx.x % LANES, LANES);
      share.write(a, item, own);
    } else if (threadIdx.x == 0) {
      crowded[atomicAdd(&crowded_count, 1)] = item;
    }
  }
  if (CROWD) {
    __syncthreads();
    for (unsigned i = 0; i < crowded_count; ++i) multiply_together(a, crowded[i], own);
  }
}

struct GatherArguments : Call<VALUE, VALUE> {
  const SUM* partials;
  const int *rows, *first_slots;
  i64 out_row, out_column, count, width;
};

// Adds up the pieces of the rows that were split, in a fixed order: a warp for each result.
extern "C" __global__ void gather(const GatherArguments a) {
  follow_previous_kernel();
  const i64 result = thread_number() / 32, row = result / a.width, column = result % a.width;
  if (row >= a.count) return;
  SUM sum = {};
#pragma unroll 4
  for (int slot = a.first_slots[row] + threadIdx.x % 32; slot < a.first_slots[row + 1]; slot += 32)
    sum = sum + a.partials[slot * a.width + column];
  sum = sum_over_lanes<32>(sum);
  if (threadIdx.x % 32 == 0) a.finish(sum, a.out[a.rows[row] * a.out_row + column * a.out_column]);
}
