#include "compile/branches.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "ptx/survey/work.hpp"
#include "spec/names.hpp"

namespace anysm::compile {
namespace {

using Makers = std::span<ObjectMaker* const>;

Attempt<Objects> all_for_sm(Makers makers, Objects objects, arch::Sm sm) {
  for (size_t input = 0; input < objects.size(); ++input) {
    const Object*& object = objects[input];
    if (!object->is_from_source() || object->sm == sm) continue;
    const Attempt<const Object*> other = makers[input]->for_sm(sm);
    if (!other) return other.error();
    object = *other;
    if (object->form->kind != spec::FormKind::source || object->sm == sm) continue;
    return base::Error(ANYSM_ERROR_COMPILE,
                       base::format("'{}' has warp calls without _sync, which {} lacks",
                                    object->form->name, sm.name()),
                       "call __shfl_sync and its kin instead");
  }
  return objects;
}

// The newest SM among them; or else the oldest, which is what warp calls without _sync need.
Attempt<Objects> with_one_sm(Makers makers, const Objects& objects) {
  std::vector<arch::Sm> sms;
  for (const Object* object : objects) {
    if (object->is_from_source()) sms.push_back(object->sm);
  }
  if (sms.empty()) return objects;
  const auto [oldest, newest] = std::ranges::minmax(sms, {}, &arch::Sm::number);
  if (oldest.number == newest.number) return objects;
  Attempt<Objects> for_newest = all_for_sm(makers, objects, newest);
  if (for_newest) return for_newest;
  if (Attempt<Objects> for_oldest = all_for_sm(makers, objects, oldest)) return for_oldest;
  const base::Error& first = for_newest.error();
  return base::Error(
      first.code(),
      base::format("files that are linked must see one __CUDA_ARCH__, and one needs {}, but {}",
                   newest.name(), first.cause()),
      first.fix());
}

// LTO-IR cannot be read, so its source is compiled again.
const ptx::Module& code_of(ObjectMaker& maker, const Object& object) {
  if (object.ptx) return *object.ptx;
  return object.cubin_ptx ? *object.cubin_ptx : *maker.for_sm(object.sm).or_throw()->ptx;
}

struct Stub {
  std::optional<arch::Sm> body;  // the first SM for which it has one, if that is known
  base::Error refusal;
};
using Stubs = std::map<std::string, Stub, std::less<>>;

std::optional<Stub> as_stub(ObjectMaker& maker, const Object& object, const ptx::Module& module,
                            size_t kernel, const std::vector<arch::Sm>& other_sms) {
  const ptx::Work work = ptx::work_of(module, kernel);
  if (work == ptx::Work::writes) return std::nullopt;
  const std::string symbol(module.kernels()[kernel].name);
  const std::string subject =
      base::format("kernel '{}' of '{}' has no body for {}", spec::name_of_symbol(symbol),
                   object.form->name, object.sm.name());
  std::optional<Stub> in_doubt;
  for (const arch::Sm sm : other_sms) {
    const Attempt<const Object*> other = maker.for_sm(sm);
    if (other) {
      const std::optional<size_t> namesake = (*other)->ptx->find_kernel(symbol);
      if (!namesake || ptx::work_of(*(*other)->ptx, *namesake) <= work) continue;
      return Stub{
          sm,
          {ANYSM_ERROR_UNSUPPORTED, base::format("{}: its code is for {}", subject, sm.name()),
           "give it a branch for this GPU; or move it to a module of its own, whose code "
           "anysm can then lower without changing other kernels"}};
    }
    const bool is_not_for_that_sm = other.error().code() == ANYSM_ERROR_UNSUPPORTED;
    if (in_doubt || is_not_for_that_sm || work == ptx::Work::prints) continue;
    in_doubt = {
        std::nullopt,
        {ANYSM_ERROR_UNSUPPORTED,
         base::format("{}, and may have one for {}: {}", subject, sm.name(), other.error().cause()),
         other.error().fix()}};
  }
  return in_doubt;
}

Stubs find_stubs(Makers makers, const Objects& objects) {
  Stubs stubs;
  for (size_t input = 0; input < objects.size(); ++input) {
    const Object& object = *objects[input];
    if (!object.is_from_source()) continue;
    ObjectMaker& maker = *makers[input];
    const std::vector<arch::Sm> other_sms = maker.arch_tests().branches_beyond(object.sm);
    if (other_sms.empty()) continue;
    const ptx::Module& module = code_of(maker, object);
    for (size_t kernel = 0; kernel < module.kernels().size(); ++kernel) {
      if (auto stub = as_stub(maker, object, module, kernel, other_sms))
        stubs.emplace(module.kernels()[kernel].name, std::move(*stub));
    }
  }
  return stubs;
}

// A kernel that has a body for this GPU keeps it: its host code may count on that branch.
bool changes_only_stubs(Makers makers, const Objects& before, const Objects& after,
                        const Stubs& stubs) {
  for (size_t input = 0; input < before.size(); ++input) {
    if (before[input] == after[input]) continue;
    const ptx::Module& old_code = code_of(*makers[input], *before[input]);
    const ptx::Module& new_code = *after[input]->ptx;
    for (size_t kernel = 0; kernel < old_code.kernels().size(); ++kernel) {
      const std::string_view symbol = old_code.kernels()[kernel].name;
      const std::optional<size_t> namesake = new_code.find_kernel(symbol);
      if (!namesake) return false;
      if (!stubs.contains(symbol) &&
          ptx::comparable_code(old_code, kernel) != ptx::comparable_code(new_code, *namesake)) {
        return false;
      }
    }
  }
  return true;
}

// For the oldest SM that gives a stub its body. Nothing if that cannot be done.
std::optional<Objects> raised_for(Makers makers, const Objects& objects, const Stubs& stubs) {
  std::optional<arch::Sm> oldest;
  for (const auto& item : stubs) {
    const std::optional<arch::Sm>& body = item.second.body;
    if (body && (!oldest || body->number < oldest->number)) oldest = body;
  }
  if (!oldest) return std::nullopt;
  const Attempt<Objects> raised = all_for_sm(makers, objects, *oldest);
  if (raised && changes_only_stubs(makers, objects, *raised, stubs)) return *raised;
  return std::nullopt;
}

}  // namespace

Attempt<Branches> choose_branches(Makers makers, const Objects& given, bool may_raise) {
  Attempt<Objects> agreeing = with_one_sm(makers, given);
  if (!agreeing) return agreeing.error();
  Objects& objects = *agreeing;
  Stubs stubs = find_stubs(makers, objects);
  // Each round gives at least one of them a body.
  for (size_t rounds = may_raise ? stubs.size() : 0; rounds > 0 && !stubs.empty(); --rounds) {
    std::optional<Objects> raised = raised_for(makers, objects, stubs);
    if (!raised) break;
    objects = std::move(*raised);
    stubs = find_stubs(makers, objects);
  }
  Branches chosen{std::move(objects), {}};
  for (auto& [symbol, stub] : stubs) chosen.refused.emplace(symbol, std::move(stub.refusal));
  return chosen;
}

}  // namespace anysm::compile
