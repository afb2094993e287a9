// The kernel IR's statements: a kernel is a tree of loops over buffers.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "compiler/host/kernel/expr.h"

namespace vtakit::kernel {

struct Stmt;
using Body = std::vector<Stmt>;

// What a loop's iterations have to do with one another.
enum class Role : uint8_t {
  kSpatial,     // Nothing: they may run in any order.
  kReduction,   // They accumulate into the same elements.
  kSequential,  // Each may depend on those before it.
};

// How a loop is run. A schedule sets this; it never changes the result.
enum class Mode : uint8_t { kSerial, kUnrolled, kVectorized, kParallel, kBound };

// Counts `var` from 0 up to `extent`, which is evaluated once.
struct Loop {
  std::string name;
  Expr var;
  Expr extent;
  Role role = Role::kSequential;
  Mode mode = Mode::kSerial;
  std::string thread_axis;     // With Mode::kBound: "blockIdx.x", "threadIdx.y" and so on.
  std::vector<Buffer> locals;  // Each iteration has its own.
  Body body;
};

// buffer[index] = value. A schedule calls a store, with the loops that are its alone, a stage.
struct Store {
  std::string stage;
  Buffer buffer;
  Exprs index;
  Expr value;
  Expr initial;  // Of a reduction: what the element holds before the reduction loops around it begin.
};

struct If {
  Expr condition;
  Body body;
  Body otherwise;
};

struct While {
  Expr condition;
  Body body;
};

// Ends the kernel with `message` unless `condition` holds.
struct Check {
  Expr condition;
  std::string message;
  Exprs numbers;  // Indices for the message's placeholders: support/placeholders.h.
};

// Each thread of a GPU's block waits here for all the others. Only lowering for a GPU makes these.
struct Barrier {};

struct Stmt : std::variant<Loop, Store, If, While, Check, Barrier> {
  using variant::variant;
};

// Outputs overlap neither inputs nor one another. Outputs and temporaries start with arbitrary content.
struct Kernel {
  std::string name;
  Exprs sizes;  // Variables that the caller gives values to. Buffers' dimensions may use them.
  std::vector<Buffer> inputs;
  std::vector<Buffer> outputs;
  std::vector<Buffer> temporaries;
  Body body;
};

// Gives every loop and every stage a name of its own, by adding a number to those that repeat.
void make_names_unique(Kernel& kernel);

std::string to_string(const Expr& expr);
std::string to_string(const Kernel& kernel);
// The text with every name replaced by a number: equal for kernels that compile to the same code.
std::string to_anonymous_string(const Kernel& kernel);

}  // namespace vtakit::kernel
