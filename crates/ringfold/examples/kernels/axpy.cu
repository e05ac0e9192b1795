// The kernel of ringfold's examples/axpy.rs, and no part of the library: y = a x + y, rounded once.

extern "C" __global__ void axpy(double a, const double *x, double *y, unsigned long long count) {
    unsigned long long i = blockIdx.x * (unsigned long long)blockDim.x + threadIdx.x;
    if (i < count) y[i] = fma(a, x[i], y[i]);
}
