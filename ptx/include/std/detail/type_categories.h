#pragma once

#include <std/cstddef>

// Defines a trait of one type, named _T in the expression, with its _v form.
#define __ANYSM_TRAIT(name, ...)                 \
  template <class _T>                            \
  struct name : bool_constant<(__VA_ARGS__)> {}; \
  template <class _T>                            \
  constexpr bool name##_v = name<_T>::value;
// The same for a trait that is true of the types that match the patterns given to __ANYSM_MATCHES.
#define __ANYSM_PATTERN(name) __ANYSM_TRAIT(name, false)
#define __ANYSM_MATCHES(name, pattern) \
  template <class _T>                  \
  struct name<pattern> : true_type {};

namespace std {

template <class _T, _T _Value>
struct integral_constant {
  static constexpr _T value = _Value;
  using value_type = _T;
  using type = integral_constant;
  __device__ constexpr operator _T() const noexcept { return _Value; }
  __device__ constexpr _T operator()() const noexcept { return _Value; }
};
template <bool _Value>
using bool_constant = integral_constant<bool, _Value>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class _T>
struct type_identity {
  using type = _T;
};
template <class _T>
using type_identity_t = typename type_identity<_T>::type;
template <class...>
using void_t = void;

template <bool, class _T = void>
struct enable_if {};
template <class _T>
struct enable_if<true, _T> : type_identity<_T> {};
template <bool _If, class _T = void>
using enable_if_t = typename enable_if<_If, _T>::type;

template <bool, class _T, class>
struct conditional : type_identity<_T> {};
template <class _T, class _U>
struct conditional<false, _T, _U> : type_identity<_U> {};
template <bool _If, class _T, class _U>
using conditional_t = typename conditional<_If, _T, _U>::type;

template <class...>
struct conjunction : true_type {};
template <class _T, class... _Ts>
struct conjunction<_T, _Ts...>
    : conditional_t<bool(_T::value) && sizeof...(_Ts) != 0, conjunction<_Ts...>, _T> {};
template <class... _Ts>
constexpr bool conjunction_v = conjunction<_Ts...>::value;

template <class...>
struct disjunction : false_type {};
template <class _T, class... _Ts>
struct disjunction<_T, _Ts...>
    : conditional_t<!bool(_T::value) && sizeof...(_Ts) != 0, disjunction<_Ts...>, _T> {};
template <class... _Ts>
constexpr bool disjunction_v = disjunction<_Ts...>::value;

template <class, class>
struct is_same : false_type {};
template <class _T>
struct is_same<_T, _T> : true_type {};
template <class _T, class _U>
constexpr bool is_same_v = is_same<_T, _U>::value;

template <class _T, class... _Ts>
using __is_one_of = disjunction<is_same<const volatile _T, const volatile _Ts>...>;

__ANYSM_TRAIT(negation, !bool(_T::value))
__ANYSM_PATTERN(is_const)
__ANYSM_MATCHES(is_const, const _T)
__ANYSM_PATTERN(is_volatile)
__ANYSM_MATCHES(is_volatile, volatile _T)
__ANYSM_PATTERN(is_lvalue_reference)
__ANYSM_MATCHES(is_lvalue_reference, _T&)
__ANYSM_PATTERN(is_rvalue_reference)
__ANYSM_MATCHES(is_rvalue_reference, _T&&)
__ANYSM_PATTERN(is_pointer)
__ANYSM_MATCHES(is_pointer, _T*)
__ANYSM_MATCHES(is_pointer, _T* const)
__ANYSM_MATCHES(is_pointer, _T* volatile)
__ANYSM_MATCHES(is_pointer, _T* const volatile)
__ANYSM_PATTERN(is_array)
__ANYSM_MATCHES(is_array, _T[])
template <class _T, size_t _N>
struct is_array<_T[_N]> : true_type {};

template <class>
struct __points_to_member : false_type {};
template <class _T, class _Class>
struct __points_to_member<_T _Class::*const volatile> : true_type {};

template <class _T>
using __is_extra_integer = __is_one_of<_T, wchar_t, char16_t, char32_t
#ifdef __cpp_char8_t
                                       ,
                                       char8_t
#endif
#ifdef __CUDACC_RTC_INT128__
                                       ,
                                       __int128, unsigned __int128
#endif
                                       >;

__ANYSM_TRAIT(is_void, __is_one_of<_T, void>::value)
__ANYSM_TRAIT(is_null_pointer, __is_one_of<_T, nullptr_t>::value)
__ANYSM_TRAIT(
    is_integral,
    __is_one_of<_T, int, unsigned, bool, char, signed char, unsigned char, short, unsigned short,
                long, unsigned long, long long, unsigned long long>::value ||
        __is_extra_integer<_T>::value)
__ANYSM_TRAIT(is_floating_point, __is_one_of<_T, float, double, long double>::value)
__ANYSM_TRAIT(is_enum, __is_enum(_T))
__ANYSM_TRAIT(is_union, __is_union(_T))
__ANYSM_TRAIT(is_class, __is_class(_T))
__ANYSM_TRAIT(is_reference, is_lvalue_reference_v<_T> || is_rvalue_reference_v<_T>)
__ANYSM_TRAIT(is_function, !is_const_v<const _T> && !is_reference_v<_T>)
__ANYSM_TRAIT(is_member_pointer, __points_to_member<const volatile _T>::value)
__ANYSM_TRAIT(is_arithmetic, is_integral_v<_T> || is_floating_point_v<_T>)
__ANYSM_TRAIT(is_fundamental, is_arithmetic_v<_T> || is_void_v<_T> || is_null_pointer_v<_T>)
__ANYSM_TRAIT(is_compound, !is_fundamental_v<_T>)
__ANYSM_TRAIT(is_scalar, is_arithmetic_v<_T> || is_enum_v<_T> || is_pointer_v<_T> ||
                             is_member_pointer_v<_T> || is_null_pointer_v<_T>)
__ANYSM_TRAIT(is_object, !is_function_v<_T> && !is_reference_v<_T> && !is_void_v<_T>)
__ANYSM_TRAIT(is_signed, conditional_t<is_arithmetic_v<_T>, _T, bool>(-1) <
                             conditional_t<is_arithmetic_v<_T>, _T, bool>(1))
__ANYSM_TRAIT(is_unsigned, is_arithmetic_v<_T> && !is_signed_v<_T>)
__ANYSM_TRAIT(is_abstract, __is_abstract(_T))
__ANYSM_TRAIT(is_empty, __is_empty(_T))
__ANYSM_TRAIT(is_final, __is_final(_T))
__ANYSM_TRAIT(is_pod, __is_pod(_T))
__ANYSM_TRAIT(is_polymorphic, __is_polymorphic(_T))
__ANYSM_TRAIT(is_standard_layout, __is_standard_layout(_T))
__ANYSM_TRAIT(is_trivial, __is_trivial(_T))
__ANYSM_TRAIT(is_trivially_copyable, __is_trivially_copyable(_T))
#if __cplusplus >= 201703L
__ANYSM_TRAIT(is_aggregate, __is_aggregate(_T))
#endif

template <class _T>
struct alignment_of : integral_constant<size_t, alignof(_T)> {};
template <class _T>
constexpr size_t alignment_of_v = alignment_of<_T>::value;

}  // namespace std
