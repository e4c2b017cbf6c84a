#pragma once

// Stands for every standard header that only a host can use. Libraries name these things in
// functions that no kernel calls, so they are declared. None is defined: a kernel that uses one
// gets an error, which anysm explains by the name of the namespace.
#include <std/cstdlib>
#include <std/utility>

#define RAND_MAX 2147483647

namespace std {
inline namespace __host_only {

int rand();
void* realloc(void*, size_t);
void* calloc(size_t, size_t);
[[noreturn]] void abort();
struct nothrow_t {};

template <class _Char>
struct char_traits;
template <class _T>
class allocator {};

// As large as libstdc++'s and Microsoft's, so that a struct which holds one keeps its layout.
template <class _Char, class _Traits = char_traits<_Char>, class _Allocator = allocator<_Char>>
class basic_string {
 public:
  basic_string();
  basic_string(const _Char*);
  basic_string(const basic_string&);
  basic_string& operator=(const basic_string&);
  template <class _T>
  basic_string& operator+=(const _T&);
  template <class _T>
  basic_string operator+(const _T&) const;
  const _Char& operator[](size_t) const;
  const _Char* c_str() const;
  size_t size() const;
  size_t length() const;
  bool empty() const;

 private:
  void* __room[4];
};
using string = basic_string<char>;

using streamsize = ptrdiff_t;
struct ios_base {
  enum fmtflags { dec = 1, fixed = 2, left = 4, skipws = 8, scientific = 16 };
};
template <class _Char, class _Traits = char_traits<_Char>>
class basic_ostream : public ios_base {
 public:
  basic_ostream& operator<<(double);
  basic_ostream& operator<<(const _Char*);
  basic_ostream& operator<<(const basic_string<_Char>&);
  basic_ostream& operator<<(basic_ostream& (*)(basic_ostream&));
  streamsize precision(streamsize = 0);
  streamsize width(streamsize = 0);
  _Char fill(_Char = 0);
};
template <class _Char, class _Traits = char_traits<_Char>>
class basic_istream : public ios_base {
 public:
  template <class _T>
  basic_istream& operator>>(_T&);
};
template <class _Char, class _Traits = char_traits<_Char>>
class basic_stringstream : public basic_ostream<_Char, _Traits> {
 public:
  basic_stringstream();
  basic_string<_Char> str() const;
  template <class _T>
  basic_stringstream& copyfmt(const _T&);
};
template <class _Char, class _Traits = char_traits<_Char>>
using basic_ostringstream = basic_stringstream<_Char, _Traits>;
using ostream = basic_ostream<char>;
using istream = basic_istream<char>;
using stringstream = basic_stringstream<char>;
using ostringstream = basic_stringstream<char>;
ostream& endl(ostream&);

// A pointer or a reference to one of these may be declared. An object would need the host's layout.
#define __ANYSM_CONTAINER(name)                                                           \
  template <class... _Ts>                                                                 \
  class name {                                                                            \
    static_assert(sizeof...(_Ts) == 0, "std::" #name " is for the host: a GPU has none"); \
  };
__ANYSM_CONTAINER(deque)
__ANYSM_CONTAINER(list)
__ANYSM_CONTAINER(map)
__ANYSM_CONTAINER(set)
__ANYSM_CONTAINER(shared_ptr)
__ANYSM_CONTAINER(unordered_map)
__ANYSM_CONTAINER(unordered_set)
__ANYSM_CONTAINER(vector)
#undef __ANYSM_CONTAINER

}  // namespace __host_only
}  // namespace std

// A GPU computes long double as double.
inline long double fminl(long double __a, long double __b) {
  return fmin(double(__a), double(__b));
}
inline long double fmaxl(long double __a, long double __b) {
  return fmax(double(__a), double(__b));
}
