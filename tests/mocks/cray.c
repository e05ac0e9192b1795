/* Linked to MPICH, this stands in for Cray's MPI: it says which file was loaded, and wants the GPU
 * transport library if GPU support is asked for. With -DTRANSPORT it is that library. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef TRANSPORT
int gpu_transport;
#endif

__attribute__((constructor)) static void on_load(void) {
  Dl_info self;
  dladdr(on_load, &self);
  fprintf(stderr, "loaded %s\n", self.dli_fname);
  if (getenv("MPICH_GPU_SUPPORT_ENABLED") && !dlsym(RTLD_DEFAULT, "gpu_transport")) abort();
}
