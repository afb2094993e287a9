#include "compiler/host/schedule/steps.h"

#include <algorithm>
#include <optional>

#include "compiler/host/kernel/traverse.h"
#include "support/text.h"

namespace vtakit::kernel {
namespace {

const std::string& name_of(const Loop& loop) { return loop.name; }
const std::string& name_of(const Store& store) { return store.stage; }

template <typename Kind>
std::optional<Site> search(Body& body, const std::string& name) {
  for (size_t position = 0; position < body.size(); ++position) {
    Stmt& stmt = body[position];
    if (const auto* each = std::get_if<Kind>(&stmt); each != nullptr && name_of(*each) == name)
      return Site{&body, position};
    for (Body* inner : bodies_of(stmt)) {
      std::optional<Site> site = search<Kind>(*inner, name);
      if (!site) continue;
      if (auto* loop = std::get_if<Loop>(&stmt)) site->around.insert(site->around.begin(), loop);
      return site;
    }
  }
  return {};
}

template <typename Kind>
std::vector<std::string> names_in(const Body& body) {
  std::vector<std::string> names;
  visit(body, [&](const Stmt& stmt) {
    if (const auto* each = std::get_if<Kind>(&stmt)) names.push_back(name_of(*each));
  });
  return names;
}

template <typename Kind>
Site find(Kernel& kernel, const std::string& name, std::string_view kind) {
  if (std::optional<Site> site = search<Kind>(kernel.body, name)) return *site;
  const std::vector<std::string> names = names_in<Kind>(kernel.body);
  fail("kernel '{}' has no {} '{}'{}", kernel.name, kind, name,
       names.empty() ? "" : "; the nearest is '" + nearest_word(name, names) + "'");
}

}  // namespace

Site find_loop(Kernel& kernel, const std::string& name) { return find<Loop>(kernel, name, "loop"); }
Site find_stage(Kernel& kernel, const std::string& name) { return find<Store>(kernel, name, "stage"); }

Site root_of_nest(Kernel& kernel, Site site) {
  while (!site.around.empty()) {
    const Loop& outer = *site.around.back();
    if (site.body != &outer.body || outer.body.size() != 1 || !outer.locals.empty() ||
        outer.role == Role::kSequential)
      break;
    site = find_loop(kernel, outer.name);
  }
  return site;
}

std::vector<Buffer>& innermost_scope(Kernel& kernel, const Site& site) {
  return site.around.empty() ? kernel.temporaries : site.around.back()->locals;
}

void insert(const Site& site, size_t offset, Body stmts) {
  site.body->insert(site.body->begin() + site.position + offset, stmts.begin(), stmts.end());
}

void Draft::soft_check(bool safe, const std::string& reason) const {
  require(safe || !enable_check, "{}. If you know that the step is safe, set enable_check = false", reason);
}

std::string Draft::fresh_name(const std::string& stem) const {
  const std::vector<std::string> loops = names_in<Loop>(kernel.body);
  const std::vector<std::string> stages = names_in<Store>(kernel.body);
  std::string name = stem;
  for (int copy = 2; std::ranges::count(loops, name) + std::ranges::count(stages, name) > 0; ++copy) {
    name = stem + "_" + std::to_string(copy);
  }
  return name;
}

void guard_innermost(Body& body, const Expr& condition) {
  if (condition.is(1)) return;
  for (Stmt& stmt : body) {
    if (auto* loop = std::get_if<Loop>(&stmt); loop != nullptr && !loop->extent->reads_memory) {
      guard_innermost(loop->body, condition);
    } else {
      stmt = If{condition, {stmt}};
    }
  }
}

}  // namespace vtakit::kernel
