#pragma once

#include <std/detail/type_categories.h>

// Defines a change of one type, named _T, with its _t form; then a pattern that gives _T instead.
#define __ANYSM_CHANGE(name, ...)              \
  template <class _T>                          \
  struct name : type_identity<__VA_ARGS__> {}; \
  template <class _T>                          \
  using name##_t = typename name<_T>::type;
#define __ANYSM_STRIPS(name, pattern) \
  template <class _T>                 \
  struct name<pattern> : type_identity<_T> {};

namespace std {

template <class _T, class = void>
struct __refer_to {
  using __lvalue = _T;
  using __rvalue = _T;
};
template <class _T>
struct __refer_to<_T, void_t<_T&>> {
  using __lvalue = _T&;
  using __rvalue = _T&&;
};

__ANYSM_CHANGE(remove_const, _T)
__ANYSM_STRIPS(remove_const, const _T)
__ANYSM_CHANGE(remove_volatile, _T)
__ANYSM_STRIPS(remove_volatile, volatile _T)
__ANYSM_CHANGE(remove_reference, _T)
__ANYSM_STRIPS(remove_reference, _T&)
__ANYSM_STRIPS(remove_reference, _T&&)
__ANYSM_CHANGE(remove_pointer, _T)
__ANYSM_STRIPS(remove_pointer, _T*)
__ANYSM_STRIPS(remove_pointer, _T* const)
__ANYSM_STRIPS(remove_pointer, _T* volatile)
__ANYSM_STRIPS(remove_pointer, _T* const volatile)
__ANYSM_CHANGE(remove_extent, _T)
__ANYSM_STRIPS(remove_extent, _T[])
template <class _T, size_t _N>
struct remove_extent<_T[_N]> : type_identity<_T> {};
__ANYSM_CHANGE(remove_all_extents, _T)
template <class _T>
struct remove_all_extents<_T[]> : remove_all_extents<_T> {};
template <class _T, size_t _N>
struct remove_all_extents<_T[_N]> : remove_all_extents<_T> {};
__ANYSM_CHANGE(remove_cv, remove_const_t<remove_volatile_t<_T>>)
__ANYSM_CHANGE(remove_cvref, remove_cv_t<remove_reference_t<_T>>)
__ANYSM_CHANGE(add_const, const _T)
__ANYSM_CHANGE(add_volatile, volatile _T)
__ANYSM_CHANGE(add_cv, const volatile _T)
__ANYSM_CHANGE(add_lvalue_reference, typename __refer_to<_T>::__lvalue)
__ANYSM_CHANGE(add_rvalue_reference, typename __refer_to<_T>::__rvalue)
__ANYSM_CHANGE(add_pointer, remove_reference_t<_T>*)

template <class _T>
using __decayed = conditional_t<is_array_v<_T> || is_function_v<_T>,
                                add_pointer<remove_extent_t<_T>>, remove_cv<_T>>;
__ANYSM_CHANGE(decay, typename __decayed<remove_reference_t<_T>>::type)

template <class _T, bool = is_enum_v<_T>>
struct underlying_type {};
template <class _T>
struct underlying_type<_T, true> : type_identity<__underlying_type(_T)> {};
template <class _T>
using underlying_type_t = typename underlying_type<_T>::type;

// The first of the types that is as large as _T, with _T's qualifiers.
template <class _T, class _First, class... _Rest>
struct __as_large : conditional_t<sizeof(_T) == sizeof(_First), __as_large<_T, _First>,
                                  __as_large<_T, _Rest...>> {};
template <class _T, class _Last>
struct __as_large<_T, _Last> {
  static_assert((is_integral_v<_T> || is_enum_v<_T>)&&sizeof(_T) == sizeof(_Last),
                "only an integer of up to 64 bits has a signed and an unsigned form");
  using __constant = conditional_t<is_const_v<_T>, const _Last, _Last>;
  using type = conditional_t<is_volatile_v<_T>, volatile __constant, __constant>;
};
template <class _T>
using __is_long = __is_one_of<_T, long, unsigned long>;
__ANYSM_CHANGE(make_signed,
               typename conditional_t<__is_long<_T>::value, __as_large<_T, long>,
                                      __as_large<_T, signed char, short, int, long long>>::type)
__ANYSM_CHANGE(make_unsigned,
               typename conditional_t<__is_long<_T>::value, __as_large<_T, unsigned long>,
                                      __as_large<_T, unsigned char, unsigned short, unsigned,
                                                 unsigned long long>>::type)

template <class _T>
struct rank : integral_constant<size_t, 0> {};
template <class _T>
struct rank<_T[]> : integral_constant<size_t, rank<_T>::value + 1> {};
template <class _T, size_t _N>
struct rank<_T[_N]> : rank<_T[]> {};
template <class _T>
constexpr size_t rank_v = rank<_T>::value;

template <class _T, unsigned _I = 0>
struct extent : integral_constant<size_t, 0> {};
template <class _T, unsigned _I>
struct extent<_T[], _I> : conditional_t<_I == 0, extent<void>, extent<_T, _I - 1>> {};
template <class _T, size_t _N, unsigned _I>
struct extent<_T[_N], _I>
    : conditional_t<_I == 0, integral_constant<size_t, _N>, extent<_T, _I - 1>> {};
template <class _T, unsigned _I = 0>
constexpr size_t extent_v = extent<_T, _I>::value;

template <size_t _Size, size_t _Alignment = 16>
struct aligned_storage {
  struct type {
    alignas(_Alignment) unsigned char __bytes[_Size];
  };
};
template <size_t _Size, size_t _Alignment = 16>
using aligned_storage_t = typename aligned_storage<_Size, _Alignment>::type;

}  // namespace std

#undef __ANYSM_CHANGE
#undef __ANYSM_STRIPS
