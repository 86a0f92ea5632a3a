// Prints the cuSPARSE that loaded, then A B for a matrix and operands on standard input:
//   rows columns nnz width, the row offsets, the column indices, the values, then B row by row.
// It prints A times B's first column (SpMV), then A B (SpMM), in float and then in double.
#include <compatgen/sparse.hpp>

#include <iomanip>
#include <iostream>
#include <vector>

namespace sparse = compatgen::sparse;

template <class T>
std::vector<T> read(std::int64_t count) {
  std::vector<T> items(static_cast<std::size_t>(count));
  for (T& item : items) std::cin >> item;
  return items;
}

// Runs a plan on device copies that start one element past an aligned address, as slices often do.
template <class T, class Plan>
void print_product(Plan plan, const std::vector<T>& operand, std::int64_t count) {
  std::vector<T> result(static_cast<std::size_t>(count));
  T *in = nullptr, *out = nullptr;
  cudaMalloc(reinterpret_cast<void**>(&in), (operand.size() + 1) * sizeof(T));
  cudaMalloc(reinterpret_cast<void**>(&out), (result.size() + 1) * sizeof(T));
  cudaMemcpy(in + 1, operand.data(), operand.size() * sizeof(T), cudaMemcpyHostToDevice);
  cudaMemset(out, 0xff, (result.size() + 1) * sizeof(T));  // NaN, which beta = 0 must ignore
  plan(in + 1, out + 1);
  if (cudaMemcpy(result.data(), out + 1, result.size() * sizeof(T), cudaMemcpyDeviceToHost))
    throw sparse::error("the product failed on the GPU");
  cudaFree(in);
  cudaFree(out);
  for (T value : result) std::cout << std::setprecision(17) << value << ' ';
  std::cout << '\n';
}

template <class T>
void print_products(const std::vector<std::int64_t>& size, const std::vector<int>& offsets,
                    const std::vector<int>& indices, const std::vector<T>& values,
                    const std::vector<T>& b) {
  const std::int64_t rows = size[0], width = size[3];
  const sparse::csr<T> a{rows, size[1], size[2], offsets.data(), indices.data(), values.data()};
  std::vector<T> x;
  for (std::size_t i = 0; i < b.size(); i += static_cast<std::size_t>(width)) x.push_back(b[i]);
  print_product(sparse::spmv_plan<T>(a), x, rows);
  print_product(sparse::spmm_plan<T>(a, width, sparse::layout::row_major), b, rows * width);
}

int main() try {
  const compatgen_versions versions = compatgen_cusparse_versions();
  std::cout << "cuSPARSE " << versions.loaded[0] << '.' << versions.loaded[1] << '.'
            << versions.loaded[2]
            << (versions.order == COMPATGEN_VERSION_SAME ? "" : ", not the header's") << std::endl;
  const auto size = read<std::int64_t>(4);
  if (!std::cin) return 0;
  const auto offsets = read<int>(size[0] + 1), indices = read<int>(size[2]);
  const auto values = read<double>(size[2]), b = read<double>(size[1] * size[3]);
  print_products<float>(size, offsets, indices, {values.begin(), values.end()}, {b.begin(), b.end()});
  print_products<double>(size, offsets, indices, values, b);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
