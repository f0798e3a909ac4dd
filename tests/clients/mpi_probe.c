// mpi_probe LABEL [abort|crash|names]
//
// Rank 0 prints "LABEL size=N sum=S nodes=K sharing=M": the sum of the ranks' squares, counted from 1, how
// many nodes they are on, and with how many the library takes rank 0 to share memory. Before that, the last
// rank aborts, crashes, or publishes a name that rank 0 looks up.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
  const char* twist = argc > 2 ? argv[2] : "";
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == size - 1 && strcmp(twist, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 7);
  if (rank == size - 1 && strcmp(twist, "crash") == 0) raise(SIGKILL);
  if (strcmp(twist, "names") == 0) {
    char port[MPI_MAX_PORT_NAME] = "harbour";
    if (rank == size - 1) MPI_Publish_name("service", MPI_INFO_NULL, port);
    MPI_Barrier(MPI_COMM_WORLD);
    port[0] = '\0';
    MPI_Lookup_name("service", MPI_INFO_NULL, port);
    if (strcmp(port, "harbour") != 0) MPI_Abort(MPI_COMM_WORLD, 9);
  }

  const int square = (rank + 1) * (rank + 1);
  int sum = 0;
  MPI_Allreduce(&square, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  const char* node = getenv(getenv("PBS_JOBID") != NULL ? "PBS_NODENUM" : "SLURM_NODEID");
  const unsigned mine = 1U << (node != NULL ? atoi(node) % 32 : 0);
  unsigned nodes = 0;
  MPI_Allreduce(&mine, &nodes, 1, MPI_UNSIGNED, MPI_BOR, MPI_COMM_WORLD);

  MPI_Comm neighbours;
  int sharing = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &neighbours);
  MPI_Comm_size(neighbours, &sharing);
  MPI_Comm_free(&neighbours);

  if (rank == 0)
    printf("%s size=%d sum=%d nodes=%d sharing=%d\n", argv[1], size, sum, __builtin_popcount(nodes), sharing);
  MPI_Finalize();
  return 0;
}
