// One complex sum for each time slice of a 4-D processor grid. CMakeLists.txt builds it.
#include <mpi.h>
#include <ringfold.h>

#include <array>
#include <complex>
#include <iostream>
#include <memory>
#include <stdexcept>

namespace {

void check(int status) {
  if (status != RINGFOLD_SUCCESS) throw std::runtime_error(ringfold_last_error());
}

struct Free {
  void operator()(ringfold_comm *comm) const { ringfold_comm_free(&comm); }
};
using Comm = std::unique_ptr<ringfold_comm, Free>;

bool sum_slices() {
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  std::array<int, 4> extents{};
  MPI_Dims_create(size, 4, extents.data());
  const std::array space{0, 1, 2};
  const int slices = extents[3], time = rank % slices;

  ringfold_comm *created;
  check(ringfold_comm_from_mpi(MPI_COMM_WORLD, &created));
  const Comm world(created);
  check(ringfold_comm_with_grid(world.get(), extents.size(), extents.data(), &created));
  const Comm lattice(created);
  check(ringfold_comm_along(lattice.get(), space.size(), space.data(), &created));
  const Comm slice(created);

  const std::complex<double> own(1, time);
  std::complex<double> sum;
  check(ringfold_allreduce(slice.get(), &own, &sum, 1, RINGFOLD_COMPLEX_DOUBLE, RINGFOLD_SUM));
  if (rank < slices) std::cout << "slice " << time << " sums to " << sum << '\n';
  return sum == own * double(size / slices);
}

}  // namespace

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const bool right = sum_slices();
  MPI_Finalize();
  return right ? 0 : 1;
}
