#include "compiler/graph/attributes.h"

#include <algorithm>

namespace vtakit {
namespace {

constexpr size_t kMaxAttributes = 256;

template <typename T>
const T& get(const std::vector<Attribute>& attributes, std::string_view name, std::string_view kind) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  require(found != attributes.end(), "attribute '{}' is missing", name);
  const T* value = std::get_if<T>(&found->value);
  require(value != nullptr, "attribute '{}' must be {}", name, kind);
  return *value;
}

}  // namespace

Attributes::Attributes(std::initializer_list<Attribute> attributes) {
  for (const Attribute& attribute : attributes) set(attribute);
}

bool Attributes::has(std::string_view name) const {
  return std::ranges::find(sorted_, name, &Attribute::name) != sorted_.end();
}

void Attributes::set(Attribute attribute) {
  const auto place = std::ranges::lower_bound(sorted_, attribute.name, {}, &Attribute::name);
  if (place != sorted_.end() && place->name == attribute.name) {
    *place = std::move(attribute);
  } else {
    require(sorted_.size() < kMaxAttributes, "a node is past the limit of {} attributes", kMaxAttributes);
    sorted_.insert(place, std::move(attribute));
  }
}

void Attributes::erase(std::string_view name) {
  std::erase_if(sorted_, [&](const Attribute& attribute) { return attribute.name == name; });
}

int64_t Attributes::integer(std::string_view name) const { return get<int64_t>(sorted_, name, "an integer"); }

int64_t Attributes::integer(std::string_view name, int64_t fallback) const {
  return has(name) ? integer(name) : fallback;
}

bool Attributes::flag(std::string_view name, bool fallback) const {
  return integer(name, static_cast<int64_t>(fallback)) != 0;
}

double Attributes::real(std::string_view name, double fallback) const {
  return has(name) ? get<double>(sorted_, name, "a float") : fallback;
}

std::string Attributes::text(std::string_view name) const {
  return get<std::string>(sorted_, name, "a string");
}

std::string Attributes::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? text(name) : std::string(fallback);
}

Ints Attributes::ints(std::string_view name) const { return get<Ints>(sorted_, name, "a list of integers"); }

Ints Attributes::ints(std::string_view name, Ints fallback) const {
  return has(name) ? ints(name) : std::move(fallback);
}

Reals Attributes::reals(std::string_view name, Reals fallback) const {
  if (!has(name)) return fallback;
  return get<Reals>(sorted_, name, "a list of floats");
}

Texts Attributes::texts(std::string_view name, Texts fallback) const {
  if (!has(name)) return fallback;
  return get<Texts>(sorted_, name, "a list of strings");
}

const Tensor& Attributes::tensor(std::string_view name) const {
  return get<Tensor>(sorted_, name, "a tensor");
}

}  // namespace vtakit
