/* Preloaded after the drop-in, this acts between the vendor's set-up and ringfold's. It takes from
 * rank DEPRIVED what WITHOUT names: a system call, or the room under a limit. FREE_MIB limits
 * the address space of all ranks. It also shows the mode of ringfold's shared memory, and when a
 * payload is spilt to it. */
#include "common.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* Fails a system call whenever its `argument` has all these `flags`. */
static void refuse(int call, int argument, unsigned flags) {
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + 8 * argument),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, flags),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, flags, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog program = {LENGTH(filter), filter};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
    perror("seccomp"), abort();
}

static void limit(int resource, rlim_t most) {
  if (setrlimit(resource, &(struct rlimit){most, most})) perror("setrlimit"), abort();
}

static rlim_t address_space(void) {
  rlim_t pages;
  FILE *statm = fopen("/proc/self/statm", "r");
  if (fscanf(statm, "%lu", &pages) != 1) abort();
  fclose(statm);
  return pages * getpagesize();
}

static rlim_t next_descriptor(void) {
  int next = dup(STDIN_FILENO);
  return close(next), next;
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  /* A call of PMPI_Init_thread would make this a profiler, which runs around both set-ups. */
  __typeof__(MPI_Init_thread) *vendor = dlsym(RTLD_NEXT, "MPI_Init_thread");
  int code = vendor(argc, argv, required, provided);
  const char *without = getenv("WITHOUT");
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (getenv("FREE_MIB")) limit(RLIMIT_AS, address_space() + (atol(getenv("FREE_MIB")) << 20));
  if (!without || rank != atoi(getenv("DEPRIVED"))) return code;
  if (is(without, "memfd_create")) refuse(SYS_memfd_create, 0, 0);
  if (is(without, "ftruncate")) refuse(SYS_ftruncate, 0, 0);
  if (is(without, "bind")) refuse(SYS_bind, 0, 0);
  if (is(without, "sendmsg")) refuse(SYS_sendmsg, 0, 0);
  if (is(without, "accept")) refuse(SYS_accept4, 0, 0);
  if (is(without, "pwrite")) refuse(SYS_pwrite64, 0, 0);
  if (is(without, "mmap")) refuse(SYS_mmap, 3, MAP_SHARED);
  if (is(without, "file-size")) limit(RLIMIT_FSIZE, 4096);
  /* Room for the segments of MPI itself, but not for a pool for each of three ranks. */
  if (is(without, "address-space")) limit(RLIMIT_AS, address_space() + (64 << 20));
  if (is(without, "descriptors")) limit(RLIMIT_NOFILE, next_descriptor() + 1);
  if (is(without, "any-descriptor")) limit(RLIMIT_NOFILE, next_descriptor());
  return code;
}

int close(int descriptor) {
  struct stat status;
  if (is_ringfolds(descriptor) && fstat(descriptor, &status) == 0)
    fprintf(stderr, "mode %o, %d links\n", status.st_mode & 0777, (int)status.st_nlink);
  return syscall(SYS_close, descriptor);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t count, off64_t offset) {
  ssize_t written = syscall(SYS_pwrite64, descriptor, bytes, count, offset);
  if (is_ringfolds(descriptor)) fputs(written < 0 ? "cannot spill\n" : "spilt\n", stderr);
  return written;
}
