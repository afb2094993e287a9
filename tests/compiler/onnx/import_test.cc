#include <onnx/defs/parser.h>

#include "compiler/frontend/read_model.h"
#include "compiler/ops/evaluate.h"
#include "support/files.h"
#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

// `text` is a graph, then any functions, in ONNX's textual syntax.
onnx::ModelProto parse(const std::string& text, int opset = 17) {
  const std::string whole = fmt::format(R"(<ir_version: 8, opset_import: ["" : {}]> {})", opset, text);
  onnx::ModelProto proto;
  const onnx::Common::Status status = onnx::OnnxParser::Parse(proto, whole.c_str());
  require(status.IsOK(), "{}", status.ErrorMessage());
  return proto;
}

Tensor floats(const std::vector<float>& values) { return Tensor::of({std::ssize(values)}, values); }

Reals elements(const Tensor& tensor) {
  Reals values;
  for (int64_t i = 0; i < tensor.count(); ++i) values.push_back(tensor.as_double(i));
  return values;
}

class Import : public testing::Test {
 protected:
  Graph import(const onnx::ModelProto& proto, const ImportOptions& options = {}) {
    write_file(path, proto.SerializeAsString());
    return read_model(path).import(options);
  }
  std::string refusal(const onnx::ModelProto& proto, const ImportOptions& options = {}) {
    return error_of([&] { import(proto, options); });
  }

  ScratchDir scratch;
  std::filesystem::path path = scratch / "model/m.onnx";
};

TEST_F(Import, OneMessageListsAllThatAModelLacks) {
  const onnx::ModelProto proto = parse(R"(g (float[2] x, bool c, string[1] s) => (float[2] y) {
    a = acme.Foo(x)  b = acme.Foo(a)
    y = If(c) <then_branch = t () => (float[2] r) { r = Bernoulli(b) },
               else_branch = e () => (float[2] r) { r = Cast<to = 17>(b) }>
  })",
                                       99);
  EXPECT_THAT(refusal(proto),
              AllOf(HasSubstr("m.onnx"), HasSubstr("acme.Foo (2 nodes)"), HasSubstr("Bernoulli"),
                    HasSubstr("type string"), HasSubstr("float8e4m3fn"), HasSubstr("opset 99")));
}

TEST_F(Import, OtherKindsOfFileAreNamed) {
  using namespace std::string_literals;
  const std::string whole = parse("g (float[2] x) => (float[2] y) { y = Relu(x) }").SerializeAsString();
  const std::pair<std::string, std::string> files[] = {
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"\x1c\0\0\0ORTM\x14\0"s, ".ort format"},
      {"PK\x03\x04 archive/data.pkl", "PyTorch"},
      {"\n<!doctype html><html>", "HTML"},
      {"", "empty"},
      {whole.substr(0, whole.size() / 2), "cut short"},
  };
  for (const auto& [content, advice] : files) {
    write_file(path, content);
    EXPECT_THAT(error_of([&] { read_model(path); }), HasSubstr(advice));
  }
}

TEST_F(Import, MalformedGraphsAreRefused) {
  const std::pair<std::string, std::string> graphs[] = {
      {"g (float[2] x) => (float[2] y) { a = Add(x, y)  y = Relu(a) }", "has a cycle"},
      {"g (float[2] x) => (float[2] y) { y = Relu(x)  y = Neg(x) }", "'y' is defined twice"},
      {"g (float[2] x) => (float[2] y) { y = Add(x, z) }", "Add 'y': value 'z' is read"},
      {"g (float[65536, 65536] x) => (float[2] y) { y = Relu(x) }",
       "input 'x': shape 65536x65536 is past the limit"},
      {"g () => (float[2] y) <float[1000000000] w = {1.0}> { y = Relu(w) }", "it holds 1 values"},
      {R"(g (float[2] x) => (float[2] y) { y = f.F(x) } <domain: "f"> F (a) => (b) { b = f.F(a) })",
       "calls itself"},
  };
  for (const auto& [text, cause] : graphs) EXPECT_THAT(refusal(parse(text)), HasSubstr(cause));
}

TEST_F(Import, FunctionsThatExpandWithoutBoundAreRefusedUnexpanded) {
  std::string text =
      R"(g (float[2] x) => (float[2] y) { y = f.F30(x) } <domain: "f"> F0 (a) => (b) { b = Neg(a) })";
  for (int level = 1; level <= 30; ++level) {
    text +=
        fmt::format(R"(<domain: "f"> F{0} (a) => (b) {{ c = f.F{1}(a)  b = f.F{1}(c) }})", level, level - 1);
  }
  EXPECT_THAT(refusal(parse(text)), HasSubstr("past the limit of 1000000 nodes"));
}

TEST_F(Import, NodesMayComeInAnyOrderAndUnusedOnesMayBeAnything) {
  const Graph graph =
      import(parse("g (float[2] x) => (float[2] y) { y = Neg(a)  unused = acme.Foo(x)  a = Relu(x) }"));
  EXPECT_THAT(elements(ops::evaluate(graph, {floats({-1, 2})})[0]), ElementsAre(0, -2));
}

TEST_F(Import, AFunctionTakesItsAttributesFromEachCall) {
  onnx::ModelProto proto =
      parse(R"(g (float[1] x) => (float[1] y) { a = f.Leak<k = 0.5>(x)  y = f.Leak<k = 0.25>(a) }
                                    <domain: "f"> Leak <k> (a) => (b) { b = LeakyRelu<alpha = 1.0>(a) })");
  proto.mutable_functions(0)->mutable_node(0)->mutable_attribute(0)->set_ref_attr_name("k");
  EXPECT_EQ(to_string(import(proto)), R"(graph(%0: float32[1]) {
  %1: float32[1] = LeakyRelu(%0) alpha=0.5  # a/b
  %2: float32[1] = LeakyRelu(%1) alpha=0.25  # y/b
  return %2
}
)");
}

TEST_F(Import, ExternalDataIsReadFromTheModelsFolderOnly) {
  const Tensor stored = floats({9, 1, 2});
  write_file(scratch / "model/weights", stored.bytes());
  write_file(scratch / "outside", stored.bytes());
  std::filesystem::create_symlink(scratch / "outside", scratch / "model/link");
  const auto stored_at = [](const std::string& location, const std::string& offset) {
    onnx::ModelProto proto = parse("g () => (float[2] y) <float[2] w = {0.0, 0.0}> { y = Neg(w) }");
    onnx::TensorProto& tensor = *proto.mutable_graph()->mutable_initializer(0);
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : {std::pair("location", location), std::pair("offset", offset)}) {
      onnx::StringStringEntryProto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    return proto;
  };
  EXPECT_THAT(elements(ops::evaluate(import(stored_at("weights", "4")), {})[0]), ElementsAre(-1, -2));
  EXPECT_THAT(refusal(stored_at("weights", "8")), HasSubstr("it needs 8 bytes at byte 8"));
  EXPECT_THAT(refusal(stored_at("absent", "0")), HasSubstr("'absent' is missing"));
  for (const std::string& location : Texts{"../outside", "link", scratch / "outside"}) {
    EXPECT_THAT(refusal(stored_at(location, "0")), HasSubstr("outside the model's folder"));
  }
}

TEST_F(Import, FourBitWeightsAreWidened) {
  onnx::ModelProto proto = parse(
      "g () => (float[3] y) <int8[3] w = {0, 0, 0}, float s = {2.0}> { y = DequantizeLinear(w, s) }", 21);
  proto.mutable_graph()->mutable_initializer(0)->set_data_type(22);
  proto.mutable_graph()->mutable_initializer(0)->set_raw_data("\x87\x0f");
  EXPECT_THAT(elements(ops::evaluate(import(proto), {})[0]), ElementsAre(14, -16, -2));
}

TEST_F(Import, SymbolicSizesComeFromTheCallerAndABatchIsOne) {
  const onnx::ModelProto proto =
      parse("g (float[N, W] a, float[N, W] b) => (float[N, W] y) { y = Add(a, b) }");
  EXPECT_THAT(refusal(proto), AllOf(HasSubstr("[N, W]"), HasSubstr("--shape a=")));
  EXPECT_THAT(refusal(proto, {.shapes = {{"c", {1}}}}), HasSubstr("the model's inputs are: 'a', 'b'"));
  EXPECT_THAT(refusal(proto, {.shapes = {{"a", {1}}}}), HasSubstr("which 1 does not fit"));
  const Graph both = import(proto, {.shapes = {{"b", {2, 5}}}});
  EXPECT_THAT(both.type(both.inputs[0]).shape, ElementsAre(2, 5));
  const Graph single = import(parse("g (float[N, 3] x) => (float[N, 3] y) { y = Relu(x) }"));
  EXPECT_THAT(single.type(single.outputs[0]).shape, ElementsAre(1, 3));
}

TEST_F(Import, OnlyAnInputThatFixesAShapeIsCompiledIn) {
  const onnx::ModelProto proto =
      parse("g (float[4] x, int64[2] s) => (float[A, B] y) { t = Abs(s)  y = Reshape(x, t) }");
  const Graph graph =
      import(proto, {.values = {{"x", floats({1, 2, 3, 4})}, {"s", Tensor::of<int64_t>({2}, {4, -1})}}});
  EXPECT_THAT(to_string(graph), HasSubstr("float32[4x1] = Reshape(%0, [4, 1])"));
  EXPECT_THAT(to_string(import(proto)), HasSubstr("float32[?x?] = Reshape"));
}

TEST_F(Import, StaticSizesSurviveArithmeticOnADynamicShape) {
  const Graph graph =
      import(parse(R"(g (float[3, 4] x) => (int64[2, N, 1] y) <int64[1] zero = {0}, int64[1] one = {1}> {
    found = NonZero(x)  shape = Shape(found)  rows = Gather(shape, zero)  count = Gather(shape, one)
    wanted = Concat<axis = 0>(rows, count, one)  y = Reshape(found, wanted)
  })"));
  EXPECT_EQ(to_string(graph.type(graph.outputs[0])), "int64[2x?x1]");
}

TEST_F(Import, QOperatorNodesBecomeFloatOnesBetweenQuantisations) {
  const Graph graph = import(parse(R"(g (uint8[1, 1, 3, 3] x) => (uint8[1, 2, 3, 3] y)
      <float[1] s = {0.5}, uint8 z = {3}, int8[2, 1, 2, 2] w = {1, 2, 3, 4, 5, 6, 7, 8}, float[2] ws = {2.0, 4.0},
       int8 wz = {0}, int32[2] b = {7, 8}> {
    y = QLinearConv<auto_pad = "SAME_LOWER">(x, s, z, w, ws, wz, s, z, b)
  })"));
  EXPECT_EQ(to_string(graph), R"(graph(%0: uint8[1x1x3x3]) {
  %1: float32[1x1x3x3] = DequantizeLinear(%0, 0.5, 3)  # y
  %2: float32[2x1x2x2] = DequantizeLinear(const int8[2x1x2x2], [2, 4], [0, 0]) axis=0  # y
  %3: float32[2] = DequantizeLinear([7, 8], [1, 2], [0, 0]) axis=0  # y
  %4: float32[1x2x3x3] = Conv(%1, %2, %3) pads=[1, 1, 0, 0]  # y
  %5: uint8[1x2x3x3] = QuantizeLinear(%4, 0.5, 3)  # y
  return %5
}
)");
}

TEST_F(Import, AnOldSoftmaxSpansAllTrailingAxes) {
  const onnx::ModelProto proto = parse("g (float[1, 2, 2] x) => (float[1, 2, 2] y) { y = Softmax(x) }", 11);
  const Tensor y = ops::evaluate(import(proto), {Tensor(DType::kFloat32, {1, 2, 2})})[0];
  EXPECT_THAT(elements(y), ElementsAre(0.25, 0.25, 0.25, 0.25));
}

TEST_F(Import, ABranchThatIsNeverTakenNeedNotMakeSense) {
  const Graph graph = import(parse(R"(g (float[2] x) => (float[2] y) <int64 two = {2}, int64[1] axis = {0}> {
    n = Size(x)  c = Equal(n, two)
    y = If(c) <then_branch = t () => (float[2] r) { r = Neg(x) }, else_branch = e () => (float r) { r = Squeeze(x, axis) }>
  })"));
  EXPECT_THAT(elements(ops::evaluate(graph, {floats({1, 2})})[0]), ElementsAre(-1, -2));
}

TEST_F(Import, ALoopMayGrowWhatItCarries) {
  const Graph graph =
      import(parse(R"(g (float[1] x, int64 n) => (float[N] y, int64[M] sizes) <bool go = {1}> {
    y, sizes = Loop(n, go, x) <body = b (int64 i, bool c, float[N] so_far) => (bool d, float[N] longer, int64 size) {
      d = Identity(c)  longer = Concat<axis = 0>(so_far, x)  size = Size(so_far)
    }>
  })"));
  const auto run = [&](int64_t trips) {
    return ops::evaluate(graph, {floats({5}), Tensor::of<int64_t>({}, {trips})});
  };
  EXPECT_THAT(elements(run(2)[0]), ElementsAre(5, 5, 5));
  EXPECT_THAT(elements(run(2)[1]), ElementsAre(1, 2));
  EXPECT_THAT(run(0)[1].shape(), ElementsAre(0));
}

TEST_F(Import, AScanMayRunBackwardsAlongAnyAxis) {
  const Graph graph = import(parse(R"(g (float[2] zero, float[2, 3] x) => (float[2] total, float[2, 3] y) {
    total, y = Scan(zero, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
                              scan_output_axes = [1], scan_output_directions = [1],
      body = b (float[2] sum, float[2] column) => (float[2] next, float[2] row) { next = Add(sum, column)  row = Identity(next) }>
  })"));
  const Tensor x = Tensor::of<float>({2, 3}, {1, 2, 4, 10, 20, 40});
  EXPECT_THAT(elements(ops::evaluate(graph, {floats({0, 0}), x})[1]), ElementsAre(7, 6, 4, 70, 60, 40));
  EXPECT_TRUE(graph.type(graph.outputs[1]).is_static());
}

}  // namespace
}  // namespace vtakit
