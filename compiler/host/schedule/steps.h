// What Schedule's steps do to a kernel. A step that fails may leave the kernel half changed.
#pragma once

#include <string>
#include <vector>

#include "compiler/host/schedule/schedule.h"

namespace vtakit::kernel {

// Where a statement stands. Valid until the tree changes.
struct Site {
  Body* body = nullptr;
  size_t position = 0;
  std::vector<Loop*> around;  // Outermost first.

  Stmt& stmt() const { return (*body)[position]; }
  Loop& loop() const { return std::get<Loop>(stmt()); }
  Store& store() const { return std::get<Store>(stmt()); }
};

// These fail with the nearest name.
Site find_loop(Kernel& kernel, const std::string& name);
Site find_stage(Kernel& kernel, const std::string& name);

// The outermost loop that holds nothing but the nest which `site` is in, and is no sequence.
Site root_of_nest(Kernel& kernel, Site site);
// The list that declares the temporaries of a new stage at `site`.
std::vector<Buffer>& innermost_scope(Kernel& kernel, const Site& site);
void insert(const Site& site, size_t offset, Body stmts);

// A kernel being changed.
struct Draft {
  Kernel kernel;
  bool enable_check;

  void soft_check(bool safe, const std::string& reason) const;
  // `stem`, or if a loop or a stage has that name, something like it.
  std::string fresh_name(const std::string& stem) const;
};

// Wraps the statements under `body`'s loops in a test, so that the loops stay perfectly nested.
void guard_innermost(Body& body, const Expr& condition);

// loop_steps.cc
std::vector<std::string> split(Draft& draft, const std::string& loop, int64_t factor, Tail tail);
std::string fuse_loops(Draft& draft, const std::string& outer, const std::string& inner);
void reorder(Draft& draft, const std::vector<std::string>& loops);
void set_mode(Draft& draft, const std::string& loop, Mode mode, const std::string& thread_axis = "");

// stage_steps.cc
void compute_inline(Draft& draft, const std::string& stage);
void compute_at(Draft& draft, const std::string& stage, const std::string& loop);
std::string cache_read(Draft& draft, const std::string& stage, const std::string& buffer);
std::string cache_write(Draft& draft, const std::string& stage);
void reorder_axes(Draft& draft, const std::string& stage, const std::vector<int64_t>& order);

// reduction_steps.cc
std::string decompose_reduction(Draft& draft, const std::string& stage, const std::string& loop);
std::string rfactor(Draft& draft, const std::string& loop);

// product.cc
std::vector<std::string> as_product(Draft& draft, const std::string& stage, const ProductTile& tile);

}  // namespace vtakit::kernel
