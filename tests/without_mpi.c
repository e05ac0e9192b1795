/* A program without a real MPI still reaches its own functions. */
int MPI_Init(int *argc, char ***argv);
int MPI_Allreduce(const void *in, void *out, int count, int bytes, int op, int comm);
void mpi_init(long big_number[2]);

int main(void) {
  long number[2] = {0, 0}, copy[2] = {0, 0};
  mpi_init(number);
  return MPI_Init(0, 0) || MPI_Allreduce(number, copy, 2, sizeof(long), 0, 0) || copy[1] != -1;
}
