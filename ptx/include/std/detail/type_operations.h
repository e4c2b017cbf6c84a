#pragma once

#include <std/detail/type_changes.h>

// The traits of making, copying, moving and assigning, in one strength: `kind` is is, is_trivially
// or is_nothrow.
#define __ANYSM_OPERATIONS(kind)                                                                   \
  template <class _T, class... _Args>                                                              \
  struct kind##_constructible : bool_constant<__##kind##_constructible(_T, _Args...)> {};          \
  template <class _T, class... _Args>                                                              \
  constexpr bool kind##_constructible_v = kind##_constructible<_T, _Args...>::value;               \
  template <class _T, class _U>                                                                    \
  struct kind##_assignable : bool_constant<__##kind##_assignable(_T, _U)> {};                      \
  template <class _T, class _U>                                                                    \
  constexpr bool kind##_assignable_v = kind##_assignable<_T, _U>::value;                           \
  __ANYSM_TRAIT(kind##_destructible, __##kind##_destructible(_T))                                  \
  __ANYSM_TRAIT(kind##_default_constructible, kind##_constructible_v<_T>)                          \
  __ANYSM_TRAIT(kind##_copy_constructible,                                                         \
                kind##_constructible_v<_T, add_lvalue_reference_t<const _T>>)                      \
  __ANYSM_TRAIT(kind##_move_constructible, kind##_constructible_v<_T, add_rvalue_reference_t<_T>>) \
  __ANYSM_TRAIT(kind##_copy_assignable,                                                            \
                kind##_assignable_v<add_lvalue_reference_t<_T>, add_lvalue_reference_t<const _T>>) \
  __ANYSM_TRAIT(kind##_move_assignable,                                                            \
                kind##_assignable_v<add_lvalue_reference_t<_T>, add_rvalue_reference_t<_T>>)

namespace std {

template <class _T>
__device__ add_rvalue_reference_t<_T> declval() noexcept;

__ANYSM_OPERATIONS(is)
__ANYSM_OPERATIONS(is_trivially)
__ANYSM_OPERATIONS(is_nothrow)

template <class _Base, class _T>
struct is_base_of : bool_constant<__is_base_of(_Base, _T)> {};
template <class _Base, class _T>
constexpr bool is_base_of_v = is_base_of<_Base, _T>::value;

template <class _From, class _To, class = void>
struct __converts : bool_constant<is_void_v<_From> && is_void_v<_To>> {};
template <class _From, class _To>
struct __converts<_From, _To,
                  void_t<_To (*)(), decltype(declval<void (&)(_To)>()(declval<_From>()))>>
    : true_type {};
template <class _From, class _To>
struct is_convertible : __converts<_From, _To> {};
template <class _From, class _To>
constexpr bool is_convertible_v = is_convertible<_From, _To>::value;

template <class... _Ts>
struct common_type {};
template <class... _Ts>
using common_type_t = typename common_type<_Ts...>::type;
template <class _T, class _U, class = void>
struct __common_of_two {};
template <class _T, class _U>
struct __common_of_two<_T, _U, void_t<decltype(false ? declval<_T>() : declval<_U>())>>
    : decay<decltype(false ? declval<_T>() : declval<_U>())> {};
template <class, class _T, class _U, class... _Rest>
struct __common_of_many {};
template <class _T, class _U, class... _Rest>
struct __common_of_many<void_t<common_type_t<_T, _U>>, _T, _U, _Rest...>
    : common_type<common_type_t<_T, _U>, _Rest...> {};
template <class _T>
struct common_type<_T> : common_type<_T, _T> {};
template <class _T, class _U>
struct common_type<_T, _U>
    : conditional_t<is_same_v<_T, decay_t<_T>> && is_same_v<_U, decay_t<_U>>,
                    __common_of_two<_T, _U>, common_type<decay_t<_T>, decay_t<_U>>> {};
template <class _T, class _U, class _V, class... _Rest>
struct common_type<_T, _U, _V, _Rest...> : __common_of_many<void, _T, _U, _V, _Rest...> {};

// The object that a pointer to a member of _Class applies to.
template <class _Class, class _T, enable_if_t<is_base_of_v<_Class, decay_t<_T>>, int> = 0>
__device__ constexpr _T&& __object(_T&& __x) {
  return static_cast<_T&&>(__x);
}
template <class _Class, class _T, enable_if_t<!is_base_of_v<_Class, decay_t<_T>>, int> = 0>
__device__ constexpr auto __object(_T&& __x) -> decltype(*__x) {
  return *__x;
}

#define __ANYSM_RETURNS(...) \
  ->decltype(__VA_ARGS__) { return __VA_ARGS__; }
template <class _F, class... _Args>
__device__ constexpr auto invoke(_F&& __f, _Args&&... __args)
    __ANYSM_RETURNS(std::forward<_F>(__f)(std::forward<_Args>(__args)...));
template <class _M, class _Class, class _T, class... _Args, enable_if_t<is_function_v<_M>, int> = 0>
__device__ constexpr auto invoke(_M _Class::*__f, _T&& __x, _Args&&... __args)
    __ANYSM_RETURNS((std::__object<_Class>(std::forward<_T>(__x)).*
                     __f)(std::forward<_Args>(__args)...));
template <class _M, class _Class, class _T, enable_if_t<!is_function_v<_M>, int> = 0>
__device__ constexpr auto invoke(_M _Class::*__f, _T&& __x)
    __ANYSM_RETURNS(std::__object<_Class>(std::forward<_T>(__x)).*__f);

template <class, class... _Call>
struct __call_result {
  using __valid = false_type;
};
template <class... _Call>
struct __call_result<void_t<decltype(std::invoke(declval<_Call>()...))>, _Call...> {
  using __valid = true_type;
  using type = decltype(std::invoke(declval<_Call>()...));
};
template <class _F, class... _Args>
struct invoke_result : __call_result<void, _F, _Args...> {};
template <class _F, class... _Args>
using invoke_result_t = typename invoke_result<_F, _Args...>::type;
template <class _F, class... _Args>
struct is_invocable : invoke_result<_F, _Args...>::__valid {};
template <class _F, class... _Args>
constexpr bool is_invocable_v = is_invocable<_F, _Args...>::value;

}  // namespace std

#undef __ANYSM_OPERATIONS
