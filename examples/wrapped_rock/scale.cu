__global__ void scale(float *x, float a) {
  x[threadIdx.x] *= a;
}
