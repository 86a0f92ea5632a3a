// Kernels that read a matrix as the caller stores it: COO, or CSR, CSC or BSR when COMPRESSED.
// "Major" is the axis that `majors` describes; the indices have types OFFSET and INDEX.

struct Entries {
  const OFFSET* majors;
  const INDEX* minors;
  const VALUE* values;
  i64 major_count, minor_count, stored;  // in blocks
  i64 block_rows, block_columns, swapped;

  __device__ i64 major_of(i64 block) const {
    if (!COMPRESSED) return majors[block];
    unsigned low = 0, high = major_count;
    while (high - low > 1) {
      const unsigned middle = (low + high) / 2;
      (majors[middle] <= block ? low : high) = middle;
    }
    return low;
  }

  // The row and column of a stored value. False if they lie outside the matrix.
  __device__ bool locate(unsigned entry, int& row, int& column) const {
    const unsigned size = block_rows * block_columns, block = entry / size, within = entry % size;
    const unsigned long long major = major_of(block), minor = minors[block];
    const int i = major * block_rows + within / unsigned(block_columns);
    const int j = minor * block_columns + within % unsigned(block_columns);
    row = swapped ? j : i, column = swapped ? i : j;
    return major < major_count && minor < minor_count;
  }
};

// The first bad position in each array, the longest major, where the last one ends, and whether
// the indices of some major fail to rise.
struct Verdict { unsigned long long bad_major, bad_minor, longest, used, unordered; };
struct ValidateArguments : Entries { Verdict* verdict; };

extern "C" __global__ void validate(const ValidateArguments a) {
  const i64 at = thread_number(), used = COMPRESSED ? a.majors[a.major_count] : a.stored;
  unsigned length = 0;
  if (at == 0) a.verdict->used = used;
  if (COMPRESSED && at <= a.major_count) {
    const i64 offset = a.majors[at], before = at ? a.majors[at - 1] : 0;
    if (offset < before || offset > (at ? a.stored : 0)) atomicMin(&a.verdict->bad_major, at);
    length = offset - before;
  }
  if (at < used && at < a.stored) {
    if (!COMPRESSED && (unsigned long long)a.majors[at] >= a.major_count)
      atomicMin(&a.verdict->bad_major, at);
    if ((unsigned long long)a.minors[at] >= a.minor_count) atomicMin(&a.verdict->bad_minor, at);
    if (COMPRESSED && at && a.minors[at] <= a.minors[at - 1] && a.majors[a.major_of(at)] != at)
      a.verdict->unordered = 1;
  }
  for (int distance = 16; distance; distance /= 2)
    length = max(length, __shfl_down_sync(~0u, length, distance));
  if (threadIdx.x % 32 == 0 && length > *(volatile unsigned long long*)&a.verdict->longest)
    atomicMax(&a.verdict->longest, length);
}

struct ExpandArguments : Entries {
  int *rows, *columns, *order;
  i64 count;
};

// To 32-bit COO in the stored order. `rows` and `order` may be left out.
extern "C" __global__ void expand(const ExpandArguments a) {
  const i64 entry = thread_number();
  if (entry >= a.count) return;
  if (!a.rows) return void(a.columns[entry] = a.minors[entry]);
  a.locate(entry, a.rows[entry], a.columns[entry]);
  a.order[entry] = entry;
}

struct CompressArguments {
  const int* sorted_rows;
  int* offsets;
  i64 rows, count;
};

extern "C" __global__ void compress(const CompressArguments a) {
  const i64 row = thread_number();
  if (row > a.rows) return;
  unsigned low = 0, high = a.count;
  while (low < high) {
    const unsigned middle = (low + high) / 2;
    if (a.sorted_rows[middle] < row) low = middle + 1;
    else high = middle;
  }
  a.offsets[row] = low;
}

struct PermuteArguments {
  const VALUE* from;
  const int *order, *firsts;  // `firsts`, if given, marks off the runs of `order` to add up
  VALUE* to;
  i64 count;
};

extern "C" __global__ void permute(const PermuteArguments a) {
  const i64 at = thread_number();
  if (at >= a.count) return;
  if (!a.firsts) return void(a.to[at] = a.from[a.order[at]]);
  SUM sum = {};
  for (int k = a.firsts[at]; k < a.firsts[at + 1]; ++k) sum = sum + widen(a.from[a.order[k]]);
  narrow(sum, a.to[at]);
}

template <class R> __device__ void add_to(R* to, R value) { atomicAdd(to, value); }
template <class R> __device__ void add_to(complex<R>* to, complex<R> value) {
  atomicAdd(&to->re, value.re), atomicAdd(&to->im, value.im);
}

struct ScatterArguments : Call<VALUE, SUM> {
  Entries matrix;
  i64 x_row, x_column, out_row, out_column, count, width;
};

// out += alpha * A x with no copy of A, whatever its order. blockDim.x threads span the columns.
// For a vector, neighbouring entries of one row are first added up within the warp.
extern "C" __global__ void scatter(const ScatterArguments a) {
  follow_previous_kernel();
  const i64 entry = blockIdx.x * i64(blockDim.y) + threadIdx.y;
  int row, column;
  const bool valid = entry < a.count && a.matrix.locate(entry, row, column);
  const SUM value = valid ? widen(a.matrix.values[entry]) : SUM();
  const auto term = [&](i64 j) {
    return mad(value, widen(a.x[column * a.x_row + j * a.x_column]), SUM());
  };
  if (a.width > 1) {
    for (i64 j = threadIdx.x; valid && j < a.width; j += blockDim.x)
      add_to(a.out + row * a.out_row + j * a.out_column, scaled(a.alpha.value, term(j), SUM()));
    return;
  }
  const unsigned lane = threadIdx.y % 32;
  if (!valid) row = -1;
  const unsigned heads = __ballot_sync(~0u, __shfl_up_sync(~0u, row, 1) != row) | 1;
  const unsigned later = heads >> lane >> 1, run = later ? __ffs(later) : 32 - lane;
  SUM sum = valid ? term(0) : SUM();
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    const SUM next = from_lane(~0u, sum, distance);
    if (distance < run) sum = sum + next;
  }
  if (valid && heads >> lane & 1) add_to(a.out + row * a.out_row, scaled(a.alpha.value, sum, SUM()));
}
