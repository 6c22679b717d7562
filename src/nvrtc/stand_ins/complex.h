/* The host's std::complex is aligned as its parts are, and libcu++'s to twice that. So this one only
   borrows the arithmetic. */
#ifdef CUDACOMPAT_FROM_LIBCU
#include <cmath>
namespace std {
template <class T> class complex {
  T cudacompat_parts[2];

public:
  typedef T value_type;
  __device__ constexpr complex(const T &re = T(), const T &im = T()) : cudacompat_parts{re, im} {}
  template <class U>
  __device__ constexpr complex(const complex<U> &z) : cudacompat_parts{T(z.real()), T(z.imag())} {}
  __device__ constexpr complex(const ::cuda::std::complex<T> &z) : cudacompat_parts{z.real(), z.imag()} {}
  __device__ constexpr operator ::cuda::std::complex<T>() const { return {real(), imag()}; }

  __device__ constexpr T real() const { return cudacompat_parts[0]; }
  __device__ constexpr T imag() const { return cudacompat_parts[1]; }
  __device__ void real(T re) { cudacompat_parts[0] = re; }
  __device__ void imag(T im) { cudacompat_parts[1] = im; }

#define CUDACOMPAT_ASSIGNMENT(sign) \
  __device__ complex &operator sign##=(const T &x) { return *this = *this sign x; } \
  template <class U> __device__ complex &operator sign##=(const complex<U> &z) { return *this = *this sign complex(z); }
  CUDACOMPAT_ASSIGNMENT(+) CUDACOMPAT_ASSIGNMENT(-) CUDACOMPAT_ASSIGNMENT(*) CUDACOMPAT_ASSIGNMENT(/)
};

template <class T> __device__ constexpr ::cuda::std::complex<T> cudacompat_lent(const complex<T> &z) { return z; }
template <class T> __device__ constexpr const T &cudacompat_lent(const T &x) { return x; }
template <class T> __device__ constexpr complex<T> cudacompat_returned(const ::cuda::std::complex<T> &z) { return z; }
template <class T> __device__ constexpr T cudacompat_returned(const T &x) { return x; }

#define CUDACOMPAT_RESULT(call) -> decltype(cudacompat_returned(call)) { return cudacompat_returned(call); }
#define CUDACOMPAT_OF_ONE(name) \
  template <class T> __device__ constexpr auto name(const complex<T> &z) CUDACOMPAT_RESULT(::cuda::std::name(cudacompat_lent(z)))
#define CUDACOMPAT_OF_THESE(name, First, Second) \
  template <class T, class U> __device__ constexpr auto name(const First &a, const Second &b) \
      CUDACOMPAT_RESULT(::cuda::std::name(cudacompat_lent(a), cudacompat_lent(b)))
#define CUDACOMPAT_OF_TWO(name) \
  CUDACOMPAT_OF_THESE(name, complex<T>, complex<U>) CUDACOMPAT_OF_THESE(name, complex<T>, U) CUDACOMPAT_OF_THESE(name, T, complex<U>)

CUDACOMPAT_OF_TWO(operator+) CUDACOMPAT_OF_TWO(operator-) CUDACOMPAT_OF_TWO(operator*) CUDACOMPAT_OF_TWO(operator/)
CUDACOMPAT_OF_TWO(operator==) CUDACOMPAT_OF_TWO(pow)
CUDACOMPAT_OF_ONE(operator+) CUDACOMPAT_OF_ONE(operator-)
CUDACOMPAT_OF_ONE(real) CUDACOMPAT_OF_ONE(imag) CUDACOMPAT_OF_ONE(abs) CUDACOMPAT_OF_ONE(arg)
CUDACOMPAT_OF_ONE(norm) CUDACOMPAT_OF_ONE(conj) CUDACOMPAT_OF_ONE(proj) CUDACOMPAT_OF_ONE(sqrt)
CUDACOMPAT_OF_ONE(exp) CUDACOMPAT_OF_ONE(log) CUDACOMPAT_OF_ONE(log10)
CUDACOMPAT_OF_ONE(sin) CUDACOMPAT_OF_ONE(cos) CUDACOMPAT_OF_ONE(tan)
CUDACOMPAT_OF_ONE(sinh) CUDACOMPAT_OF_ONE(cosh) CUDACOMPAT_OF_ONE(tanh)
CUDACOMPAT_OF_ONE(asin) CUDACOMPAT_OF_ONE(acos) CUDACOMPAT_OF_ONE(atan)
CUDACOMPAT_OF_ONE(asinh) CUDACOMPAT_OF_ONE(acosh) CUDACOMPAT_OF_ONE(atanh)

template <class T, class Other> __device__ constexpr bool operator!=(const complex<T> &a, const Other &b) { return !(a == b); }
template <class T> __device__ constexpr bool operator!=(const T &a, const complex<T> &b) { return !(a == b); }
/* The pack makes this polar give way where libcu++'s is in sight too. */
template <class T, class... Angle> __device__ complex<T> polar(const T &length, const Angle &...angle) { return ::cuda::std::polar(length, angle...); }
template <class T> using cudacompat_complex = complex<T>;
}

/* `using namespace std` may bring libcu++'s complex into sight too. */
#ifdef CUDACOMPAT_OWN_COMPLEX
#define complex cudacompat_complex
#endif
#endif
