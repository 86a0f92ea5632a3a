// out = alpha * x + beta * out for strided matrices of types SOURCE and TARGET. No x stands for 0.

struct Arguments : Call<SOURCE, TARGET> {
  i64 x_row, x_column, out_row, out_column, rows, width;
};

extern "C" __global__ void blend(const Arguments a) {
  follow_previous_kernel();
  const i64 row = thread_number() / a.width, column = thread_number() % a.width;
  if (row >= a.rows) return;
  const SUM value = a.x ? SUM(widen(a.x[row * a.x_row + column * a.x_column])) : SUM();
  a.finish(value, a.out[row * a.out_row + column * a.out_column]);
}
